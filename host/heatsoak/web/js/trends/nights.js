// A night's plan, and how far it has got.
import { h } from "../dom.js";
import { date, duration } from "../format.js";
import { buildLink, runLink } from "../location.js";
import { badge, meter, table } from "../widgets.js";

/**
 * @typedef {object} Cell One run of one scene on one phone.
 * @property {string} phone
 * @property {string} serial
 * @property {string} scene
 * @property {string} variant
 * @property {number} repeat
 * @property {Record<string, string>} tags
 * @property {string} state
 * @property {string} why
 * @property {string | null} run
 *
 * @typedef {object} Night
 * @property {string} id
 * @property {string} name
 * @property {"running" | "ended" | "interrupted"} state
 * @property {number} started_at
 * @property {number} expected_s
 * @property {{baseline: string} & Record<string, unknown>} report Its plan's baseline and rules.
 * @property {Cell[]} cells
 */

const TO_COME = ["waiting", "cooling", "running"];
/** @type {Record<string, string>} */
const TONES = { running: "good", done: "good", failed: "bad", invalid: "warn", missing: "warn" };

/** @param {Night} night */
export const endedCells = ({ cells }) => cells.filter((cell) => !TO_COME.includes(cell.state));

/** @param {Night} night */
export function nightLine(night) {
  const { cells, state } = night;
  const ended = endedCells(night).length;
  const faults = ["failed", "invalid", "missing"].map((name) => {
    const count = cells.filter((cell) => cell.state === name).length;
    return count > 0 && badge(`${count} ${name}`, TONES[name]);
  });
  const link = h("a", { href: buildLink({ runs: `night=${night.id}` }) }, h("strong", night.name || night.id));
  const expected = state === "running" ? `, and should take ${duration(night.expected_s)} (estimated)` : "";
  return h(
    ".row.night",
    link,
    state === "running" ? badge("● running", "good") : state === "interrupted" && badge("interrupted", "bad"),
    state !== "ended" && meter(ended / cells.length),
    `${ended} of ${cells.length} runs ended`,
    faults,
    h("span.quiet", `Began ${date(night.started_at)}${expected}`),
  );
}

/**
 * Each phone's runs, in their order.
 * @param {Night} night
 */
export function nightGrid(night) {
  /** @param {Cell} cell */
  const step = ({ scene, variant, repeat, state, why, run }) => {
    const title = [scene, variant, repeat > 1 && `repeat ${repeat}`].filter(Boolean).join(", ") || "Run";
    const abandoned = night.state !== "running" && TO_COME.includes(state);
    const status = abandoned ? badge("not finished", "warn") : badge(state, TONES[state]);
    return h(".step", run ? h("a", { href: runLink(run) }, title) : title, " ", status, why && h("small", why));
  };
  /** @type {[string, (cells: Cell[]) => unknown, string][]} */
  const columns = [
    ["Phone", (cells) => cells[0].phone, "name"],
    ["Runs", (cells) => h(".steps", cells.map(step)), "prose"],
  ];
  return table(columns, [...Map.groupBy(night.cells, (cell) => cell.serial).values()]);
}
