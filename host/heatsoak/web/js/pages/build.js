// A build's report: each model and scene against its baseline, and the night's progress while it runs.
import { path, url } from "../api.js";
import { disclosure, menu } from "../controls.js";
import { fill, h, refill } from "../dom.js";
import { downloadLink } from "../download.js";
import { labelled } from "../lists/choice.js";
import { buildLink, go } from "../location.js";
import { nightGrid, nightLine } from "../trends/nights.js";
import { reportBody } from "../trends/report.js";

/** @typedef {import("../trends/nights.js").Night} Night */
/** @typedef {import("../lists/replies.js").Page} Page */

const EVERY_S = 3;
const RECENT_NIGHTS = 10;
const RULES = ["allow_crashes", "allow_hangs", "min_duration_s"];
const FORMATS = { html: "HTML", md: "Markdown", json: "JSON" };

/**
 * @param {HTMLElement} root
 * @param {Page} page
 */
export async function render(root, page) {
  page.title = "Build report";
  const runs = page.query.get("runs") || "build=latest";
  let asked = questionOf(page, runs);
  const [progress, report] = [h(".card.stack", { hidden: true }), h(".stack")];

  /** @param {Night} [night] */
  async function showReport(night) {
    try {
      const found = await page.get("builds/report", asked);
      refill(report, reportBody(found, night?.state === "running"));
      return found.build;
    } catch (error) {
      if (!(error instanceof Error && "status" in error)) throw error;
      refill(report, h("p.card.bad", error.message));
      return runs;
    }
  }

  /** @param {Night} night */
  function showProgress(night) {
    const grid = disclosure("plan", "Each phone's runs", nightGrid(night), night.state !== "ended");
    refill(progress, nightLine(night), grid).hidden = false;
  }

  // Only the report knows which tags `latest` stands for.
  const tags = runs.includes("=latest") ? await showReport() : runs;
  let night = await nightOf(page, tags);
  if (night) {
    asked = questionOf(page, runs, night);
    showProgress(night);
  }
  if (night || tags === runs) await showReport(night);
  const downloads = Object.entries(FORMATS).map(([format, label]) =>
    downloadLink(url("builds/report", { ...asked, format }), label, `build-report.${format}`),
  );
  fill(root, h(".row", h("h1.grow", "Build report"), menu("Download", downloads)), question(asked), progress, report);

  page.every(EVERY_S, async () => {
    if (!night || night.state === "ended") return;
    const before = states(night);
    night = /** @type {Night} */ (await page.get(path`nights/${night.id}`));
    showProgress(night);
    if (states(night) !== before) await showReport(night);
  });
}

/**
 * What the link does not say is as the night's plan has it, so that the page judges it as its own report did.
 * @param {Page} page
 * @param {string} runs
 * @param {Night} [night]
 */
function questionOf({ query }, runs, night) {
  /** @type {string[]} */
  const baseline = query.has("baseline") ? query.getAll("baseline") : [night?.report.baseline ?? "previous"];
  return { runs, baseline, ...Object.fromEntries(RULES.map((name) => [name, query.get(name) ?? night?.report[name]])) };
}

/** @param {Night} night */
const states = (night) => [night.state, ...night.cells.map((cell) => cell.state)].join();

/**
 * The newest night that planned runs with these tags.
 * @param {Page} page
 * @param {string} tags KEY=VALUE,KEY=VALUE.
 * @returns {Promise<Night | undefined>}
 */
async function nightOf(page, tags) {
  const wanted = tags.split(",");
  const id = wanted.find((tag) => tag.startsWith("night="))?.slice("night=".length);
  // A user may tag runs with a night that no plan made.
  if (id) return page.get(path`nights/${id}`).catch((error) => (error.status ? undefined : Promise.reject(error)));
  /** @type {Night[]} */
  const nights = await page.get("nights", { limit: RECENT_NIGHTS });
  /** @param {Record<string, string>} has */
  const matches = (has) => wanted.every((tag) => Object.entries(has).some((pair) => pair.join("=") === tag));
  return nights.find((night) => night.cells.some((cell) => matches(cell.tags)));
}

/** @param {{runs: string, baseline: string[]}} asked */
function question(asked) {
  /** @type {(title: string, name: string, value: string) => HTMLElement} */
  const field = (title, name, value) => labelled(title, h("input", { name, value, required: true }));
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = new FormData(/** @type {HTMLFormElement} */ (event.target));
    go(buildLink({ ...asked, runs: typed.get("runs"), baseline: typed.getAll("baseline") }));
  };
  const baselines = asked.baseline.map((one) => field("Against", "baseline", one));
  return h(
    "form.filters",
    { onsubmit },
    field("Runs tagged", "runs", asked.runs),
    baselines,
    h("button", "Show"),
    h("span.quiet.small", "Each is key=value tags. The baseline may also be previous, or previous:N."),
  );
}
