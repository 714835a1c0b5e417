// A client of the agent's budget: it plays the level that it is told, and reports the work that the GPU has finished.

import { Frames, Lost, sleep } from "./frames.js";
import { prepare } from "./loads.js";

/** @typedef {{phase: string, load: string, levels: number, left_s: number, text: string}} Orders */

const KEY = new URLSearchParams(location.search).get("key");
const SHOWN_WITHIN_MS = 10_000;
// The page must not go on heating a device that nothing watches.
const AGENT_SILENCE_MS = 10_000;

/**
 * @param {string} path
 * @param {object} [message]
 */
async function call(path, message) {
  const sending = message && { method: "POST", body: JSON.stringify(message), keepalive: true };
  const reply = await fetch(`${path}${path.includes("?") ? "&" : "?"}key=${KEY}`, sending);
  if (!reply.ok) throw new Error(`the agent answered ${reply.status}`);
  return reply.json();
}

/**
 * @param {object} message
 * @returns {Promise<Orders>}
 */
const tell = (message) => call("/bench", message);

/** @param {Record<string, string>} texts By the ids of their elements. */
function show(texts) {
  for (const [id, text] of Object.entries(texts)) document.getElementById(id)?.replaceChildren(text);
}

/**
 * A browser refuses a context without a `caveat` if it would draw in software.
 * @param {boolean} caveat
 */
function context(caveat) {
  return document.createElement("canvas").getContext("webgl2", {
    antialias: false,
    depth: false,
    powerPreference: "high-performance",
    failIfMajorPerformanceCaveat: !caveat,
  });
}

/** @param {WebGL2RenderingContext} gl */
function rendererOf(gl) {
  const name = gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER;
  return String(gl.getParameter(name) || "unnamed");
}

/** A browser slows a hidden tab's timers, and the screen may be off. */
class Hidden extends Error {}

async function untilShown() {
  for (let waitedMs = 0; document.hidden; waitedMs += 100) {
    if (waitedMs >= SHOWN_WITHIN_MS) throw new Hidden();
    await sleep(100);
  }
}

/**
 * Reports go out beside the drawing, so that the GPU never waits for the agent.
 * @param {Frames} frames
 * @param {Orders} orders
 */
async function play(frames, orders) {
  const top = orders.levels - 1;
  // The agent is up to a reading late in ending the bench.
  const endMs = performance.now() + 1000 * (orders.left_s + 1);
  let wasHidden = document.hidden;
  let heardMs = performance.now();
  let [level, advised, peak] = [top, top, frames.speed];
  // Said at once, since Android may freeze a hidden page before its next turn.
  addEventListener("pagehide", () => tell({ failure: "page_closed" }).catch(() => {}));
  document.addEventListener("visibilitychange", () => {
    wasHidden = true;
    tell({ failure: "hidden_tab" }).catch(() => {});
  });

  /** @param {{throughput: number, level: number}} report */
  async function exchange(report) {
    await call("/v1/app", report);
    const { budget } = await call(`/v1/budget?levels=${orders.levels}`);
    advised = budget.level ?? advised;
    orders = await tell({});
    heardMs = performance.now();
  }

  while (orders.phase === "stepped" || orders.phase === "full") {
    level = orders.phase === "full" ? top : advised;
    const tally = await frames.runAt(level === top ? Infinity : (peak * (level + 1)) / orders.levels, 1);
    if (wasHidden) throw new Hidden();
    if (performance.now() - heardMs > AGENT_SILENCE_MS || performance.now() > endMs) break;
    const throughput = tally.units / tally.seconds;
    peak = Math.max(peak, level === top ? throughput : 0);
    exchange({ throughput, level }).catch(() => {});
    const left = Math.round(orders.left_s);
    show({
      status: `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} to go`,
      detail: `Level ${level} of ${top}, ${throughput.toFixed(0)} units a second. Leave this page in front.`,
    });
  }
  return orders;
}

/** @returns {Promise<Orders>} */
async function bench() {
  await untilShown();
  const fast = context(false);
  const gl = fast ?? context(true);
  if (!gl) return tell({ failure: "no_webgl" });
  const renderer = rendererOf(gl);
  let orders = await tell({ renderer, slow: !fast });
  show({ renderer, note: orders.text });
  // Under adb the host holds the screen on as well, so a browser without this does no harm.
  navigator.wakeLock?.request("screen").catch(() => {});
  while (orders.phase === "wait") {
    show({ status: "Waiting for the device to cool…" });
    await sleep(1000);
    orders = await tell({});
  }
  if (orders.phase !== "ready") return orders;
  let load;
  try {
    load = prepare(gl, orders.load);
    load.draw(1);
    if (!load.hasDrawn()) throw new Error("the GPU drew nothing");
  } catch (error) {
    show({ renderer: `${renderer}: ${error}` });
    return tell({ failure: gl.isContextLost() ? "lost_context" : "no_webgl" });
  }
  const worker = load.cpu ? new Worker(new URL("cpu.js", import.meta.url)) : null;
  try {
    const frames = new Frames(gl, load);
    await frames.size();
    return await play(frames, await tell({ begin: true }));
  } finally {
    worker?.terminate();
  }
}

/** @param {unknown} error */
function named(error) {
  if (error instanceof Lost) return tell({ failure: "lost_context" });
  if (error instanceof Hidden) return tell({ failure: "hidden_tab" });
  throw error;
}

const detail = "The load is off, and this tab can be closed. The verdict is at the host.";
try {
  const { phase, text } = await bench().catch(named);
  show({ status: phase === "failed" ? "Stopped" : "Ended", note: text, detail });
} catch (error) {
  show({ status: "Stopped", note: String(error), detail });
}
