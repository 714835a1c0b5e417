// Every run, to search, sort and pick for comparison.
import { fill, h, refill } from "../dom.js";
import { counted } from "../format.js";
import { FILTERS, filterForm, searchFor } from "../lists/filters.js";
import { Ticks } from "../lists/ticks.js";
import { remember } from "../location.js";
import { runTable } from "../run-table.js";
import { emptyState } from "../widgets.js";

const PAGE_SIZE = 50;
const EVERY_S = 5;
const TYPING_MS = 200;

export async function render(root, page) {
  page.title = "Runs";
  let [found, captures, turn, typing] = [null, 0, 0, null];
  let offset = Math.max(0, (parseInt(page.query.get("page")) || 1) - 1) * PAGE_SIZE;
  const [list, count] = [h(".stack"), h("span.quiet.grow", { role: "status" })];
  const form = filterForm(page.query, await page.get("devices"));
  const values = () => Object.fromEntries(new FormData(form));
  const ticks = new Ticks(page.kept, show);

  function moveTo(first) {
    offset = first;
    remember({ ...values(), page: offset ? offset / PAGE_SIZE + 1 : null });
    list.ariaBusy = true;
    clearTimeout(typing);
    turn++;
    typing = setTimeout(() => page.attempt(refresh), TYPING_MS);
  }

  function filter(changes) {
    for (const [name, value] of Object.entries(changes)) form.elements[name].value = value;
    moveTo(0);
  }

  function pager() {
    const step = (text, by, possible) => h("button", { disabled: !possible, onclick: () => (moveTo(offset + by), scrollTo(0, 0)) }, text);
    const last = found.offset + found.runs.length;
    return h(".row", step("Previous", -PAGE_SIZE, found.offset > 0), step("Next", PAGE_SIZE, last < found.total), h("span.quiet", `${found.offset + 1} to ${last}`));
  }

  function show() {
    if (!found) return;
    const filtered = FILTERS.some((name) => values()[name]);
    const clear = h("button.link", { onclick: () => filter(Object.fromEntries(FILTERS.map((name) => [name, ""]))) }, "Clear the filters");
    const none = filtered
      ? emptyState("No run matches", h("p", "The whole store was searched. A tag, a phone and a model must match exactly."))
      : emptyState("No runs yet", h("p", "Start one with ", h("code", "heatsoak soak --package APP --minutes 30"), ", or drop a log on this page."));
    const others = captures > 0 && [", and ", h("button.link", { name: "captures", onclick: () => filter({ show: "captures" }) }, counted(captures, "capture"))];
    refill(count, counted(found.total, values().show === "captures" ? "capture" : "run"), others, filtered && [" · ", clear]);
    refill(list, found.total ? [h(".card.flush", runTable(found.runs, { first: ["", (run) => ticks.box(run), "tick"] })), found.total > PAGE_SIZE && pager()] : none);
  }

  async function refresh() {
    const mine = ++turn;
    const search = searchFor(values());
    try {
      const [runs, others] = await Promise.all([
        page.get("search", { ...search, limit: PAGE_SIZE, offset }),
        !values().show && page.get("search", { ...search, worst: null, kind: "capture", limit: 1 }),
      ]);
      if (mine !== turn) return;
      if (runs.total && !runs.runs.length) return moveTo(Math.floor((runs.total - 1) / PAGE_SIZE) * PAGE_SIZE);
      [found, captures] = [runs, others.total];
      show();
    } catch (error) {
      if (!error.status) throw error;
      if (mine !== turn) return;
      found = null;
      fill(count);
      fill(list, h("p.card.bad", error.message));
    }
    list.ariaBusy = null;
  }

  form.addEventListener("input", () => moveTo(0));
  await refresh();
  fill(root, h(".row", h("h1", "Runs"), count), form, list, ticks.bar);
  page.every(EVERY_S, () => searchFor(values()).worst || list.ariaBusy || refresh());
}
