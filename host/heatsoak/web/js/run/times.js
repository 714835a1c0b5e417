// Times in a run, as users type them.
import { clock } from "../format.js";
import { field } from "../widgets.js";

/**
 * A field for a time. `read` gives null if it is empty, and the exact `seconds` if it was left as it was.
 * @param {string} label
 * @param {number | null} seconds
 */
export function timeField(label, seconds, required = false) {
  const shown = seconds == null ? "" : clock(seconds, 0.001).replace(/\.?0+$/, "");
  /** @type {HTMLElement} */
  const element = field(label, null, shown, { placeholder: "m:ss", required, autocomplete: "off" });
  const input = /** @type {HTMLInputElement} */ (element.lastChild);
  return { element, read: () => (input.value === shown ? seconds : parse(input.value.trim())) };
}

/** @param {string} text Seconds, m:ss or h:mm:ss. */
function parse(text) {
  if (!text) return null;
  const [, sign, parts] = /^([-−]?)(\d+(?::[0-5]?\d){0,2}(?:\.\d+)?)$/.exec(text) ?? [];
  if (!parts) throw new Error(`"${text}" is not a time. Write it as 90, 1:30 or 1:02:30.`);
  return (sign ? -1 : 1) * parts.split(":").reduce((total, part) => 60 * total + Number(part), 0);
}
