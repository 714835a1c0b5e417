// Keeps the GPU fed with frames, and counts those that it has finished. A frame is one draw of some units and a fence.
// Nothing is shown, so the screen's size and refresh rate play no part.

// A frame is short enough for the compositor and the driver's watchdog, and long enough to dwarf its overhead.
const FRAME_S = 0.016;
// A browser tells of a finished frame some milliseconds late. The GPU works on the others meanwhile.
const IN_FLIGHT = 4;
const POLL_MS = 4;
const STALL_MS = 10_000;

/** The GPU is gone, or finishes nothing. */
export class Lost extends Error {}

/** @typedef {{frames: number, units: number, seconds: number}} Tally */

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Frames {
  /** Units a second when flat out, as last seen. */
  speed = 1 / FRAME_S;
  #gl;
  #load;
  /** @type {{fence: WebGLSync, units: number}[]} */
  #flying = [];
  /** Units that the pace allows and that are not yet drawn. */
  #due = 0;
  #movedMs = 0;

  /**
   * @param {WebGL2RenderingContext} gl
   * @param {import("./loads.js").Load} load
   */
  constructor(gl, load) {
    this.#gl = gl;
    this.#load = load;
  }

  /** Finds the speed, from one unit a frame upwards, so that no GPU is ever handed a long draw. */
  async size() {
    for (let turn = 0, steady = 0; turn < 20 && steady < 3; turn++) {
      const before = this.speed;
      await this.runAt(Infinity, 0.25);
      steady = this.speed > 1.2 * before ? 0 : steady + 1;
    }
    await this.runAt(Infinity, 1);
    await this.finish();
  }

  /**
   * Draws at that many units a second, or flat out at Infinity. Frames still in flight count in the next call.
   * @param {number} pace
   * @param {number} seconds
   */
  async runAt(pace, seconds) {
    const tally = await this.run(Math.max(1, Math.round(Math.min(pace, this.speed) * FRAME_S)), pace, seconds);
    // One hitch must not shrink the frames until they no longer fill the GPU.
    if (pace === Infinity) this.speed = Math.max(tally.units / tally.seconds, this.speed / 2);
    return tally;
  }

  /**
   * @param {number} units The work for a frame.
   * @param {number} pace
   * @param {number} seconds
   * @returns {Promise<Tally>}
   */
  async run(units, pace, seconds) {
    const tally = { frames: 0, units: 0, seconds: 0 };
    const startMs = performance.now();
    while (tally.seconds < seconds) {
      while (this.#due >= units && this.#flying.length < IN_FLIGHT) this.#submit(units);
      await sleep(POLL_MS);
      this.#collect(tally);
      const now = (performance.now() - startMs) / 1000;
      this.#due = Math.min(this.#due + pace * (now - tally.seconds + Number.EPSILON), IN_FLIGHT * units);
      tally.seconds = now;
    }
    return tally;
  }

  /**
   * Waits for the frames in flight.
   * @returns {Promise<Tally>}
   */
  async finish() {
    const tally = { frames: 0, units: 0, seconds: 0 };
    const startMs = performance.now();
    while (this.#flying.length) {
      await sleep(POLL_MS);
      this.#collect(tally);
    }
    return { ...tally, seconds: (performance.now() - startMs) / 1000 };
  }

  /** @param {number} units */
  #submit(units) {
    const gl = this.#gl;
    this.#load.draw(units);
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    if (!fence) throw new Lost();
    gl.flush();
    if (!this.#flying.length) this.#movedMs = performance.now();
    this.#flying.push({ fence, units });
    this.#due -= units;
  }

  /** @param {Tally} tally */
  #collect(tally) {
    const gl = this.#gl;
    // The fences of a lost context may read as signalled.
    if (gl.isContextLost()) throw new Lost();
    while (this.#flying.length && gl.getSyncParameter(this.#flying[0].fence, gl.SYNC_STATUS) === gl.SIGNALED) {
      const [{ fence, units }] = this.#flying.splice(0, 1);
      gl.deleteSync(fence);
      tally.frames += 1;
      tally.units += units;
      this.#movedMs = performance.now();
    }
    if (this.#flying.length && performance.now() - this.#movedMs > STALL_MS) throw new Lost();
  }
}
