// What a chart can show: lines, bands and points, each with x values of its own.
import { colour } from "../theme.js";

/**
 * A line has `y`, points have `y` and a `shape`, and a band has `low` and `high`. A null breaks a line or a band.
 * @typedef {object} Mark
 * @property {(number | null)[]} x
 * @property {(number | null)[]} [y]
 * @property {(number | null)[]} [low]
 * @property {(number | null)[]} [high]
 * @property {string} colour A name from theme.css.
 * @property {"dash" | "dot" | null} [dash]
 * @property {boolean} [step] The value holds until the next.
 * @property {number | null} [width]
 * @property {boolean} [dots] Mark each of a line's values.
 * @property {"dot" | "ring" | "down" | "cross"} [shape]
 * @property {number} [opacity] A band's.
 * @property {number} [size] A point's width.
 *
 * @typedef {[number, number]} Point
 */

const DASHES = { dash: [6, 4], dot: [2, 3] };
const BAND_OPACITY = 0.2;

/**
 * The least and greatest value in `range`, with those just outside it that a line runs to. Null if there is none.
 * @param {Mark[]} marks
 * @param {[number, number]} range
 */
export function extent(marks, [from, to]) {
  let [least, most] = [Infinity, -Infinity];
  for (const { x, y, low, high } of marks) {
    x.forEach((at, index) => {
      if (at == null) return;
      const [before, after] = [x[index - 1] ?? at, x[index + 1] ?? at];
      if (Math.max(before, at, after) < from || Math.min(before, at, after) > to) return;
      least = Math.min(least, (y ?? low)?.[index] ?? least);
      most = Math.max(most, (y ?? high)?.[index] ?? most);
    });
  }
  return least <= most ? [least, most] : null;
}

/**
 * @param {uPlot} chart
 * @param {Mark[]} marks
 */
export function paint(chart, marks) {
  const { ctx, bbox } = chart;
  const ratio = ctx.canvas.width / chart.width;
  /** @type {(x: Mark["x"], y?: Mark["y"]) => Point[][]} */
  const stretches = (x, y = []) => {
    /** @type {Point[][]} */
    const found = [[]];
    x.forEach((at, index) => {
      const value = y[index];
      if (at == null || value == null) found.push([]);
      else found.at(-1)?.push([chart.valToPos(at, "x", true) / ratio, chart.valToPos(value, "y", true) / ratio]);
    });
    return found.filter((points) => points.length);
  };
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, 0, bbox.width, ctx.canvas.height);
  ctx.clip();
  ctx.scale(ratio, ratio);
  ctx.lineJoin = "bevel";
  for (const mark of marks) {
    ctx.strokeStyle = ctx.fillStyle = colour(mark.colour, mark.y ? 1 : (mark.opacity ?? BAND_OPACITY));
    ctx.lineWidth = mark.width ?? 1.6;
    ctx.setLineDash(mark.dash ? DASHES[mark.dash] : []);
    if (!mark.y) band(ctx, stretches(mark.x, mark.low), stretches(mark.x, mark.high));
    else if (mark.shape) points(ctx, stretches(mark.x, mark.y).flat(), mark.shape, mark.size ?? 8);
    else line(ctx, stretches(mark.x, mark.y), mark);
  }
  ctx.restore();
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {Point[][]} stretches
 * @param {Mark} mark
 */
function line(ctx, stretches, { step, dots, size = 4 }) {
  ctx.beginPath();
  for (const stretch of stretches) {
    ctx.moveTo(...stretch[0]);
    for (let index = 1; index < stretch.length; index++) {
      if (step) ctx.lineTo(stretch[index][0], stretch[index - 1][1]);
      ctx.lineTo(...stretch[index]);
    }
  }
  ctx.stroke();
  // A lone reading has no line to show it.
  points(ctx, stretches.filter((stretch) => dots || stretch.length === 1).flat(), "dot", size);
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {Point[][]} lows
 * @param {Point[][]} highs
 */
function band(ctx, lows, highs) {
  lows.forEach((low, index) => {
    ctx.beginPath();
    for (const point of [...low, ...(highs[index] ?? []).toReversed()]) ctx.lineTo(...point);
    ctx.fill();
  });
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {Point[]} centres
 * @param {Mark["shape"]} shape
 * @param {number} size
 */
function points(ctx, centres, shape, size) {
  const r = size / 2;
  /** @type {(x: number, y: number) => string} */
  const outline = (x, y) => {
    if (shape === "down") return `M${x - r} ${y - r}h${size}l${-r} ${size}z`;
    if (shape === "cross") return `M${x - r} ${y - r}l${size} ${size}m0 ${-size}l${-size} ${size}`;
    return `M${x - r} ${y}a${r} ${r} 0 1 0 ${size} 0a${r} ${r} 0 1 0 ${-size} 0`;
  };
  const path = new Path2D(centres.map(([x, y]) => outline(x, y)).join(""));
  if (shape === "ring" || shape === "cross") ctx.stroke(path);
  else ctx.fill(path);
}
