// A comparison's figures, in the host's own words.
import { h } from "../dom.js";
import { UNKNOWN } from "../format.js";
import { badge, differenceBadge, table } from "../widgets.js";

/**
 * @typedef {object} Metric Each list has an entry for each run.
 * @property {string} label
 * @property {string[]} texts
 * @property {({interval: string} | null)[]} values
 * @property {({verdict: string, verdict_text: string, text: string} | null)[]} differences
 *
 * @typedef {Record<"name" | "unit" | "a_text" | "b_text" | "change_text" | "interval_text" | "verdict", string>} CaptureRow
 */

/** @type {Record<string, string>} */
const TONES = { better: "good", worse: "bad", differs: "warn" };

/**
 * @param {string[]} names
 * @param {Metric[]} metrics
 */
export function metricTable(names, metrics) {
  /** @type {(index: number) => (metric: Metric) => unknown} */
  const value = (index) => (metric) => [metric.texts[index] || UNKNOWN, h("small", metric.values[index]?.interval)];
  /** @type {(index: number) => (metric: Metric) => unknown} */
  const difference = (index) => (metric) => {
    const found = metric.differences[index];
    return found ? [badge(found.verdict_text, TONES[found.verdict]), " ", found.text] : UNKNOWN;
  };
  const columns = names.flatMap((name, index) => [
    [name, value(index), "number"],
    ...(index ? [["Difference", difference(index), "number.difference"]] : []),
  ]);
  return table([["", (/** @type {Metric} */ metric) => metric.label, "name"], ...columns], metrics);
}

/** @param {CaptureRow[]} rows */
export function captureTable(rows) {
  /** @param {CaptureRow} row */
  const change = (row) => [differenceBadge(row.verdict), " ", row.change_text, h("small", row.interval_text)];
  /** @type {[string, (row: CaptureRow) => unknown, string][]} */
  const columns = [
    ["", (row) => [row.name, " ", h("span.quiet", row.unit)], "name"],
    ["Baseline", (row) => row.a_text, "number"],
    ["Other", (row) => row.b_text, "number"],
    ["Change", change, "number.difference"],
  ];
  return table(columns, rows);
}
