// What `heatsoak bench` found, in the host's own words.
import { disclosure } from "../controls.js";
import { h } from "../dom.js";
import { counted, date, UNKNOWN } from "../format.js";
import { runLink } from "../location.js";
import { bullets, card, simulatedBadge, table } from "../widgets.js";

/**
 * @typedef {Record<"label" | "text" | "basis" | "later_text" | "check", string>} Figure
 *
 * @typedef {object} Bench
 * @property {string | null} run
 * @property {number | null} started_at
 * @property {string} provenance
 * @property {{id: string} | null} workload
 * @property {string | null} renderer
 * @property {string} sentence
 * @property {object | null} failure
 * @property {Figure[]} figures
 * @property {string[]} caveats
 */

/** @param {Bench[]} benches Newest first. */
export function benchCard([newest, ...earlier]) {
  if (!newest) return card("Bench", h("p.quiet", "Run ", h("code", "heatsoak bench"), " to size it up with no app."));
  const lines = earlier.map((bench) => h("li", bench.sentence, origin(bench)));
  return h(
    "section.card.stack.bench",
    h(".row", h("h2", "Bench"), simulatedBadge({ simulated: newest.provenance === "simulated" })),
    h(newest.failure ? "p.bad" : "p", h("strong", newest.sentence)),
    newest.figures.length > 0 && figureTable(newest.figures),
    newest.caveats.length > 0 && h(".quiet", bullets(newest.caveats)),
    origin(newest),
    lines.length > 0 && disclosure("benches", counted(lines.length, "earlier result"), h("ul", lines)),
  );
}

/** @param {Bench} bench */
function origin({ run, started_at, workload, renderer }) {
  const facts = [started_at && date(started_at), workload?.id, renderer].filter(Boolean).join(" · ");
  return h("p.quiet.small", facts, run && [" · ", h("a", { href: runLink(run) }, "Its run")]);
}

/** @param {Figure[]} figures */
function figureTable(figures) {
  /** @type {[string, (figure: Figure) => unknown, string][]} */
  const columns = [
    ["", (one) => one.label, "name"],
    ["After three minutes", (one) => [one.text || UNKNOWN, h("small", one.basis)], "text"],
    ["In the longer run", (one) => [one.later_text || UNKNOWN, h("small", one.check)], "text"],
  ];
  return table(figures.some((one) => one.later_text) ? columns : columns.slice(0, 2), figures, "compact.cards");
}
