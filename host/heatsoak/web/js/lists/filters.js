// The Runs page's filters. They live in the URL, and the host applies them to the whole store.
import { h } from "../dom.js";
import { anyOr, choice, labelled } from "./choice.js";

/** @type {Record<string, object>} */
const ORDERS = {
  "Newest first": {},
  "Oldest first": { descending: false },
  "By name": { order: "name", descending: false },
  "By phone": { order: "device", descending: false },
  "Longest first": { order: "duration_s" },
  "Soonest to throttle": { worst: "time_to_throttle_s" },
  "Least of peak kept": { worst: "sustained_over_peak" },
  "Worst 1% low": { worst: "low_1pct_fps" },
};
/** @type {Record<string, [string, object]>} */
const KINDS = {
  "": ["Runs", {}],
  live: ["Live runs", { state: "live" }],
  pinned: ["Pinned runs", { pinned: true }],
  logs: ["Imported logs", { kind: "log" }],
  captures: ["Captures", { kind: "capture" }],
};
export const FILTERS = ["q", "device", "model", "tag", "from", "to", "show"];

/**
 * @param {URLSearchParams} query
 * @param {import("./replies.js").Device[]} devices
 * @returns {HTMLFormElement}
 */
export function filterForm(query, devices) {
  /** @param {string} name */
  const asked = (name) => query.get(name) ?? "";
  /** @type {(name: string, attributes: object) => HTMLElement} */
  const input = (name, attributes) => h("input", { name, value: asked(name), ...attributes });
  const shared = Map.groupBy(devices, (device) => device.name);
  const phones = devices.map(({ id, name }) => [id, shared.get(name)?.length === 1 ? name : `${name} (${id})`]);
  const models = devices.map((device) => device.model);
  const kinds = Object.entries(KINDS).map(([value, [text]]) => [value, text]);
  const orders = Object.keys(ORDERS).map((name, index) => [index ? name : "", name]);
  return h(
    "form.filters",
    { role: "search", onsubmit: (/** @type {Event} */ event) => event.preventDefault() },
    labelled("Search", input("q", { type: "search", placeholder: "Pixel 8 build=1438" })),
    labelled("Phone", choice("device", [["", "Any"], ...phones], asked("device"))),
    labelled("Model", choice("model", anyOr("Any", models), asked("model"))),
    labelled("Tags", input("tag", { placeholder: "key=value" })),
    labelled("From", input("from", { type: "date" })),
    labelled("To", input("to", { type: "date" })),
    labelled("Show", choice("show", kinds, asked("show") in KINDS ? asked("show") : "")),
    labelled("Order", choice("order", orders, asked("order") in ORDERS ? asked("order") : "")),
  );
}

/**
 * The parameters of /v1/search for the form's values. Days are the browser's own, and both ends are included.
 * @param {Record<string, string>} values
 * @returns {Record<string, unknown>}
 */
export function searchFor({ q, device, model, tag, from, to, show, order }) {
  const days = { since: midnight(from, 0), before: midnight(to, 1) };
  return { q, device, model, tag, ...days, ...KINDS[show][1], ...ORDERS[order] };
}

/** @type {(day: string, daysLater: number) => number | null} */
function midnight(day, daysLater) {
  const time = new Date(`${day}T00:00`);
  return time.setDate(time.getDate() + daysLater) / 1000 || null;
}
