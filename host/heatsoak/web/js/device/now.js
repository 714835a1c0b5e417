// How a device is doing now, for the fleet's rows and the top of its own page.
import { h } from "../dom.js";
import { UNKNOWN } from "../format.js";
import { badge, meter, tiles } from "../widgets.js";

/**
 * @typedef {object} Advice
 * @property {number | null} [limit_c]
 * @property {boolean} [throttling]
 * @property {{gpu_mhz?: {value: number} | null}} [sustainable]
 * @property {{level?: number | null, reason?: string}} [budget]
 *
 * @typedef {object} Device
 * @property {string | null} live_run
 * @property {number | null} age_s
 * @property {string | null} stale The age of `latest` and `advice`, once they no longer describe the present.
 * @property {Record<string, number | undefined>} latest
 * @property {{level: string, text: string}} trouble
 * @property {Record<"temperature" | "headroom" | "clock" | "sustainable_clock" | "rate" | "throttles", string | null>} texts
 * @property {Advice | null} advice
 */

/** Android's headroom scale: the limit is full, and 30 degrees below it is empty. */
const HEADROOM_SCALE_C = 30;
/** @type {Record<string, [string, string]>} */
export const TROUBLES = {
  not_recording: ["not recording", "bad"],
  lost: ["lost", "bad"],
  silent: ["silent", "bad"],
  throttling: ["throttling", "bad"],
  blind: ["with no temperature", "warn"],
  warming: ["about to throttle", "warn"],
};

const notLive = () => h("span.not-live", UNKNOWN);
const notReadable = () => h("span.quiet", "not readable");

/**
 * An old reading is shown with its age, and with nothing that was worked out from it.
 * @param {(device: Device) => string | null} text
 * @param {(device: Device) => unknown} [detail]
 * @returns {(device: Device) => unknown}
 */
const reading = (text, detail) => (device) => {
  if (!device.live_run) return notLive();
  const value = text(device);
  if (value == null) return notReadable();
  return device.stale ? [h("span.quiet", value), h("small", device.stale)] : [value, detail?.(device)];
};

const temperature = reading(
  ({ texts }) => texts.temperature,
  ({ latest: { temp_c = 0 }, advice, texts }) => {
    if (advice?.limit_c == null) return h("small", "limit not known yet");
    const room = advice.limit_c - temp_c;
    return [h("small", texts.headroom), meter(1 - room / HEADROOM_SCALE_C, { hot: room < 1 || advice.throttling })];
  },
);

const clock = reading(
  ({ texts }) => texts.clock,
  ({ latest: { gpu_mhz: now = 0, gpu_max_mhz: top }, advice, texts }) => {
    const holds = texts.sustainable_clock && advice?.sustainable?.gpu_mhz?.value;
    if (typeof holds !== "number") return top ? meter(now / top) : null;
    /** @type {object} */
    const marked = { mark: top && holds / top, hot: now > holds * 1.05 };
    return [h("small", `${texts.sustainable_clock} sustainable (estimated)`), top ? meter(now / top, marked) : null];
  },
);

const rate = reading(({ texts }) => texts.rate);

/** @param {Device} device */
function throttles({ live_run, trouble: { level }, texts }) {
  if (!live_run) return notLive();
  if (level === "throttling") return badge("▲ now", "bad");
  return level === "warming" ? badge(texts.throttles, "warn") : h("span.quiet", texts.throttles);
}

/** @type {[string, (device: Device) => unknown][]} */
export const READINGS = [
  ["Temperature", temperature],
  ["GPU clock", clock],
  ["Throttles (estimated)", throttles],
  ["Rate", rate],
];

/**
 * The model's advice, unless some trouble leaves it without ground.
 * @param {Device} device
 */
export function adviceOrTrouble({ trouble: { level, text }, advice, latest }) {
  if (!["throttling", "warming", "fine"].includes(level) || latest.temp_c == null) {
    return h(`span.${TROUBLES[level]?.[1] ?? "quiet"}`, text);
  }
  const { level: quality, reason } = advice?.budget ?? {};
  return [quality != null && h("strong", `Level ${quality}. `), reason ?? text];
}

/** @param {Device} device */
export function nowCard(device) {
  const figures = device.live_run && tiles(READINGS.map(([label, cell]) => ({ label, text: cell(device) })));
  return device.age_s != null && h("section.card.stack.now", figures, h("p", adviceOrTrouble(device)));
}
