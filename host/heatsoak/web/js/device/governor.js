// The governor's curve against the heat line. They cross at the speed that the device can sustain.
import { plot } from "../charts/plot.js";
import { h } from "../dom.js";
import { badge } from "../widgets.js";

/**
 * @typedef {{speed: number, temp_c: number, low_c: number | null, high_c: number | null}} Point
 *
 * @typedef {object} Governor
 * @property {string} label
 * @property {string} unit
 * @property {string} source
 * @property {string} sentence
 * @property {Point[]} curve
 * @property {Point[]} heat_line
 * @property {Point | null} meets_at
 * @property {Point[]} allowed
 * @property {Point[]} denied
 */

/** The heat line runs far above the curve, and would flatten it if all of it were shown. */
const MARGIN_C = 5;

/**
 * @param {Governor} governor
 * @param {import("../lists/replies.js").Page} page
 */
export function governorChart(governor, page) {
  const { sentence, label, unit, source, curve, heat_line: heat, meets_at: meeting, allowed, denied } = governor;
  /** @param {Point[]} points */
  const line = (points) => ({ x: points.map((one) => one.speed), y: points.map((one) => one.temp_c) });
  const temperatures = [...curve, ...allowed, ...denied, heat[0]].map((one) => one.temp_c);
  const [coolest, hottest] = [Math.min(...temperatures) - 1, Math.max(...temperatures) + MARGIN_C];
  /** @param {Point[]} points */
  const band = (points) => ({
    x: points.map((one) => one.speed),
    low: points.map((one) => Math.max(coolest, one.low_c ?? one.temp_c)),
    high: points.map((one) => one.high_c ?? one.temp_c),
  });
  const speeds = [...curve, ...heat].map((one) => one.speed);
  const [slowest, fastest] = [Math.min(...speeds), Math.max(...speeds)];
  const room = 0.02 * (fastest - slowest) || 1;
  /** @type {import("../charts/marks.js").Mark[]} */
  const marks = [
    { ...band(heat), colour: "orange" },
    { ...band(curve), colour: "blue" },
    { ...line(heat), colour: "orange", width: 2 },
    { ...line(curve), colour: "blue", width: 2, dash: source === "learned" ? null : "dash" },
    { ...line(allowed), colour: "green", shape: "dot", size: 6 },
    { ...line(denied), colour: "red", shape: "cross", size: 6 },
    { ...line(meeting ? [meeting] : []), colour: "ink", shape: "ring", size: 14 },
  ];
  /** @type {(sign: string, colour: string, text: string) => HTMLElement} */
  const key = (sign, colour, text) => h("span", h("b", { style: { color: `var(--${colour})` } }, sign), ` ${text}`);
  return h(
    ".stack.tight.governor",
    h("h3", "The governor against the heat ", h("span.quiet", "°C"), " ", badge(`curve ${source}`)),
    h("p", sentence),
    plot(
      page,
      { label: sentence, tall: true },
      {
        marks,
        x: { range: [slowest - room, fastest + room], suffix: ` ${unit}` },
        y: { range: [coolest, hottest] },
      },
    ),
    h("p.quiet.small.axis", label),
    h(
      ".row.quiet.small.legend",
      key("━", "blue", "Governor: the hottest at which it allows each speed"),
      key("━", "orange", "Heat: where each speed would end"),
      allowed.length > 0 && key("●", "green", "Seen running"),
      denied.length > 0 && key("✕", "red", "Seen capped"),
    ),
  );
}
