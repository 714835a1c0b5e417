// The only file that talks to uPlot, which keeps the canvas, scales and axes. Cursor, zoom and legends are the page's
// own, so that they can be shared between charts and worked by keyboard.
import { h } from "../dom.js";
import { colour } from "../theme.js";
import { extent, paint } from "./marks.js";

/**
 * @typedef {object} Figure
 * @property {import("./marks.js").Mark[]} marks From back to front.
 * @property {XAxis} x
 * @property {{fromZero?: boolean, range?: [number, number]}} [y]
 *
 * @typedef {object} XAxis
 * @property {[number, number]} range
 * @property {(widthPx: number) => [number, string][]} [ticks] Each tick's value and text; by default round numbers.
 * @property {string} [suffix] Follows the default ticks' numbers.
 * @property {boolean} [grid]
 */

// The left and right are --left and --right in charts.css.
const MARGIN = { left: 52, right: 22, top: 6, bottom: 22 };
const PLAIN = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });
const COMPACT = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, notation: "compact" });
const FONT = '11px Inter, system-ui, -apple-system, "Segoe UI", sans-serif';

/** A canvas that fills `element`. The element's `figure` is what was last drawn. */
export class Plot {
  /** @type {uPlot | null} */
  #chart = null;

  /** @param {HTMLElement & {figure?: Figure}} element */
  constructor(element) {
    this.element = element;
  }

  /** @param {Figure} figure */
  draw(figure) {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!width) return;
    this.element.figure = figure;
    const chart = this.#chart;
    if (!chart) {
      this.#chart = new uPlot(this.#options(width, height), [figure.x.range, [0, 0]], this.element);
      return;
    }
    if (chart.width !== width || chart.height !== height) chart.setSize({ width, height });
    chart.setData([figure.x.range, [0, 0]]);
    // Ticks and colours can change while the scales stay.
    chart.redraw(false, true);
  }

  /** @param {MouseEvent} event */
  xAt(event) {
    return this.#chart?.posToVal(event.clientX - this.element.getBoundingClientRect().left - MARGIN.left, "x");
  }

  release() {
    this.#chart?.destroy();
    this.#chart = null;
  }

  /**
   * uPlot's series share one list of times, and ours each have their own. So it is given one blank series, and the
   * marks are painted on its scales.
   * @param {number} width
   * @param {number} height
   * @returns {uPlot.Options}
   */
  #options(width, height) {
    const figure = () => /** @type {Figure} */ (this.element.figure);
    const ticks = () => figure().x.ticks?.((this.#chart?.width ?? width) - MARGIN.left - MARGIN.right);
    const grid = { stroke: () => colour("grid"), width: 1 };
    const axis = { font: FONT, stroke: () => colour("quiet"), ticks: { show: false }, gap: 5, grid };
    const { ticks: ownTicks, grid: showGrid = true } = figure().x;
    /** @type {uPlot.Axis} */
    const xTicks = ownTicks
      ? { splits: () => ticks()?.map(([value]) => value) ?? [], values: () => ticks()?.map(([, text]) => text) ?? [] }
      : { space: 70, values: (_, splits) => labels(splits).map((text) => text + (figure().x.suffix ?? "")) };
    return {
      width,
      height,
      padding: [MARGIN.top, MARGIN.right, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: () => figure().x.range }, y: { range: () => yRange(figure()) } },
      series: [{}, { paths: () => null, points: { show: false } }],
      axes: [
        { ...axis, ...xTicks, size: MARGIN.bottom, grid: { ...grid, show: showGrid } },
        { ...axis, size: MARGIN.left, space: 18, values: (_, splits) => (figure().marks.length ? labels(splits) : []) },
      ],
      hooks: { draw: [(chart) => paint(chart, figure().marks)] },
    };
  }
}

/**
 * A chart that stays drawn through changes of size and theme until its page is left.
 * @param {{signal: AbortSignal}} page
 * @param {{label: string, tall?: boolean, onpick?: (x: number) => unknown}} options
 * @param {Figure} figure
 * @returns {HTMLElement}
 */
export function plot({ signal }, { label, tall = false, onpick }, figure) {
  /** @type {HTMLElement} */
  const element = h(tall ? ".plot.tall" : ".plot", { role: "img", "aria-label": label });
  const canvas = new Plot(element);
  const dropped = new AbortController();
  const stop = () => {
    dropped.abort();
    sizes.disconnect();
    canvas.release();
  };
  // A live page replaces its charts, and one that was taken out is told so by its size.
  const redraw = () => (element.isConnected ? canvas.draw(figure) : "figure" in element && stop());
  const sizes = new ResizeObserver(redraw);
  sizes.observe(element);
  addEventListener("themechange", redraw, { signal: dropped.signal });
  signal.addEventListener("abort", stop, { signal: dropped.signal });
  if (onpick) {
    element.style.cursor = "pointer";
    element.addEventListener("click", (event) => onpick(canvas.xAt(event) ?? figure.x.range[0]));
  }
  return element;
}

/** @param {number[]} values */
function labels(values) {
  const large = values.some((value) => Math.abs(value) >= 1e5);
  return values.map((value) =>
    large ? COMPACT.format(value).replace("K", "k").replace("B", "G") : PLAIN.format(value),
  );
}

/**
 * @param {Figure} figure
 * @returns {[number, number]}
 */
function yRange({ marks, x, y = {} }) {
  if (y.range) return y.range;
  const [least, most] = extent(marks, x.range) ?? [0, 1];
  const [low, high] = y.fromZero ? [Math.min(0, least), Math.max(0, most)] : [least, most];
  const room = 0.08 * (high - low) || 0.02 * Math.abs(high) || 1;
  return [y.fromZero && low === 0 ? 0 : low - room, high + room];
}
