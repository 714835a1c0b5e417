// The build report's verdict, table and causes, in the host's own words.
import { h } from "../dom.js";
import { UNKNOWN } from "../format.js";
import { compareLink, runLink } from "../location.js";
import { badge, bullets, simulatedBadge, table } from "../widgets.js";

/**
 * @typedef {Record<"id" | "label" | "marker" | "text" | "baseline_text" | "change_text" | "movement", string>} Metric
 *
 * @typedef {object} Cell One model and scene.
 * @property {string} id
 * @property {string} model
 * @property {string} scene
 * @property {string} variant
 * @property {string} provenance
 * @property {string} outcome
 * @property {string} what
 * @property {string} why
 * @property {Metric[]} metrics
 * @property {{id: string, label: string, verdict: string}[]} runs
 * @property {string[]} baseline_runs
 * @property {(Record<"state" | "baseline" | "capture" | "sentence" | "text", string> & {warnings: string[]})[]} captures
 * @property {string[]} warnings
 *
 * @typedef {{sentence: string, baseline_text: string, exit_code: number, cells: Cell[], warnings: string[]}} Report
 */

/** @type {Record<string, string>} */
const TONES = { failed: "bad", regressed: "bad", invalid: "warn", missing: "warn", improved: "good" };
/** @type {Record<string, [string, string]>} */
const MOVEMENTS = {
  worse: ["▼ worse", "bad"],
  better: ["▲ better", "good"],
  warmer: ["warmer", "warn"],
  unclear: ["unclear", "warn"],
};

/**
 * @param {Report} report
 * @param {boolean} unfinished Whether its night is still running.
 */
export function reportBody({ sentence, baseline_text: against, exit_code: code, cells, warnings }, unfinished) {
  const tone = code === 1 ? "bad" : code || unfinished ? "warn" : "good";
  return [
    h(
      `section.card.stack.tight.outcome.is-${tone}`,
      unfinished && h("p.warn", "The night is still running. Runs that have not ended count as missing or invalid."),
      h("p.verdict", sentence),
      h(
        "p.quiet",
        against && `Against ${against}. `,
        "Each figure is the mean of the valid runs of one model and scene.",
        against && " A change with no mark is within its margin, which allows for noise.",
      ),
      warnings.length > 0 && h(".quiet", bullets(warnings)),
    ),
    h(".card.flush.cells", cellTable(cells)),
    h(".columns", cells.filter(isNoted).map(causeCard)),
  ];
}

/** @param {Cell} cell */
const isNoted = ({ what, why, warnings, outcome }) => what || warnings.length || (why && outcome !== "no_baseline");

/** @param {Cell} cell */
const outcomeBadge = ({ outcome }) => badge(outcome.replace("_", " "), TONES[outcome]);

/** @param {Cell} cell */
const comparison = ({ baseline_runs: [before], runs: [run] }) =>
  before && run && h("a", { href: compareLink([before, run.id]) }, "Compare runs");

/** @param {Metric | undefined} metric */
function figureOf(metric) {
  if (!metric) return UNKNOWN;
  const { text, baseline_text: before, change_text: change, movement } = metric;
  const detail = [change, before && `was ${before}`].filter(Boolean).join(", ");
  return [movement in MOVEMENTS && badge(...MOVEMENTS[movement]), " ", text, h("small", detail)];
}

/** @param {Cell[]} cells */
function cellTable(cells) {
  /** @typedef {[string, (cell: Cell) => unknown, string]} Column */
  /** @param {Cell} cell */
  const whole = (cell) => cell.metrics.filter((metric) => !metric.marker);
  const labels = new Map(cells.flatMap(whole).map(({ id, label }) => [id, label]));
  /** @type {Column[]} */
  const figures = [...labels].map(([id, label]) => [
    label,
    (cell) => figureOf(whole(cell).find((metric) => metric.id === id)),
    "number",
  ]);
  /** @param {Cell} cell */
  const name = ({ model, scene, variant, provenance, runs: [run] }) => [
    h(run ? "a" : "span", { href: run && runLink(run.id) }, h("strong", model || "Unknown model")),
    h("small", `${scene} ${variant} `, simulatedBadge({ simulated: provenance === "simulated" })),
  ];
  /** @type {Column[]} */
  const columns = [
    ["Model and scene", name, "name"],
    ["Outcome", outcomeBadge, "whole"],
    ...figures,
    ["", comparison, "number"],
  ];
  return table(columns, cells);
}

/** @param {Cell} cell */
function causeCard(cell) {
  const captures = cell.captures.map(({ state, baseline, capture, sentence, text }) =>
    h("p", h("a", { href: compareLink([baseline, capture]) }, `Captures, ${state}`), `: ${sentence} ${text}`),
  );
  const runs = cell.runs.map(({ id, label, verdict }) =>
    h("p.quiet.small", h("a", { href: runLink(id) }, label), `: ${verdict}`),
  );
  return h(
    "section.card.stack.tight.cause",
    h(".row", h("h2", cell.id), outcomeBadge(cell)),
    cell.why && h("p", cell.why),
    cell.what && h("p.quiet", cell.what),
    captures,
    h(".quiet.small", bullets([...new Set([...cell.warnings, ...cell.captures.flatMap((pair) => pair.warnings)])])),
    runs,
  );
}
