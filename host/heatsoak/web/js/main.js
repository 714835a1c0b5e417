// Shows the page that the URL names. A page's module exports `render(root, page, id)`.
import { send } from "./api.js";
import { fill, h } from "./dom.js";
import { startImporting } from "./importing.js";
import { current } from "./location.js";
import { Page } from "./page.js";
import { startTheme } from "./theme.js";
import { currentVisit } from "./visits.js";
import { emptyState } from "./widgets.js";

const ROUTES = {
  fleet: /^\/$/,
  runs: /^\/runs$/,
  run: /^\/runs\/([^/]+)$/,
  compare: /^\/compare$/,
  trends: /^\/trends$/,
  build: /^\/builds$/,
  device: /^\/devices\/([^/]+)$/,
};

let shown = null;
let visit = null;

async function navigate() {
  const { route, query } = current();
  const name = Object.keys(ROUTES).find((key) => ROUTES[key].test(route));
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.pages.split(" ").includes(name) ? "page" : null;
  }
  if (shown) {
    if (shown.drawn) visit.scrollY = scrollY;
    shown.leave();
  }
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  visit = currentVisit();
  const page = (shown = new Page(query, visit.kept));
  const root = h(".stack", { "aria-busy": "true" }, h("p.quiet", "Loading…"));
  fill(document.querySelector("main"), root).focus({ preventScroll: true });
  scrollTo(0, 0);
  try {
    if (!name) throw new Error("There is no page at this address.");
    const { render } = await import(`./pages/${name}.js`);
    await render(root, page, ...ROUTES[name].exec(route).slice(1).map(decodeURIComponent));
  } catch (error) {
    fill(root, emptyState("This page cannot be shown", h("p", error.message), h(".row", h("button", { onclick: () => location.reload() }, "Reload"), h("a", { href: "#/" }, "Back to the fleet"))));
  }
  root.removeAttribute("aria-busy");
  page.drawn = true;
  if (page === shown && !scrollY) scrollTo(0, visit.scrollY);
}

history.scrollRestoration = "manual";
document.getElementById("sign-out").addEventListener("click", () => shown.attempt(() => send("DELETE", "session").then(() => location.reload())));
startTheme(document.getElementById("theme"));
startImporting(document.getElementById("import"));
addEventListener("hashchange", navigate);
navigate();
