// One chart of lines over time, with a legend that shows each line's value at the cursor.
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { stretches } from "./loader.js";
import { Plot } from "./plot.js";

const DOTS_BELOW_POINTS = 80;
/** A hitch is two pixels wide, and must still show. */
const SPIKE_OPACITY = 0.45;

export class Chart {
  #drawn = new Map();
  #hidden = new Set();

  /** `lines` are those of a panel from the host, each with its `run`. A `unit` of "share" is shown in percent. */
  constructor({ title, unit, lines, fromZero = true, short = false, actions = null }) {
    this.lines = lines;
    this.fromZero = fromZero;
    this.scale = unit === "share" ? 100 : 1;
    this.plot = h(short ? ".plot.short" : ".plot", { role: "img", "aria-label": `${title} over time` });
    this.canvas = new Plot(this.plot);
    this.overlay = h(".overlay");
    this.keys = new Map(lines.map((line) => [line, this.#key(line)]));
    const heading = h("h3", title, " ", h("span", { share: "%", percent: "%" }[unit] ?? unit));
    this.element = h("section.panel", h("header", heading, [...this.keys.values()], actions), h(".surface", this.plot, this.overlay));
  }

  #key(line) {
    const toggle = () => {
      key.ariaPressed = String(this.#hidden.delete(line) || !this.#hidden.add(line));
      this.draw();
    };
    const swatch = h(`span.swatch.${line.band ? "band" : (line.dash ?? "solid")}`, { style: { color: `var(--${line.colour})` } });
    const key = h("button.key", { "aria-pressed": "true", title: line.meaning, onclick: toggle }, swatch, line.label, h("b"));
    return key;
  }

  /** Take new data; `draw` shows it. */
  update({ view, seriesOf, shades }) {
    this.#drawn.clear();
    for (const line of this.lines) {
      const found = (line.band ?? [line.name]).map((name) => seriesOf(line, name));
      const [parts = [], upper] = found.includes(undefined) ? [] : found.map((series) => stretches(series, line.shift, this.scale));
      if (upper) parts.forEach((part, index) => Object.assign(part, { low: part.mean, high: upper[index]?.mean ?? part.mean }));
      parts.push(...(line.ahead?.() ?? []));
      if (parts.length) this.#drawn.set(line, { parts, thinned: found[0]?.bucket_s > 0 });
    }
    this.frame(view, shades);
  }

  /** Move to another view with the data that is already here. */
  frame(view, shades) {
    this.view = view;
    const anyInView = [...this.#drawn.values()].some(({ parts }) => parts.some(({ x }) => x[0] <= view.to && x.at(-1) >= view.from));
    const shade = ({ from, to, kind }) => from < view.to && to > view.from && h(`.shade.${kind}`, { style: view.place(from, to) });
    fill(this.overlay, shades.map(shade), !anyInView && h("p", "No readings in this interval."));
  }

  draw() {
    const { view } = this;
    if (!view) return;
    const marks = [...this.#drawn].filter(([line]) => !this.#hidden.has(line)).reverse().flatMap(([line, data]) => this.#marks(line, data));
    this.canvas.draw({ marks, x: { range: [view.from, view.to], ticks: (width) => view.ticks(width) }, y: { fromZero: this.fromZero } });
  }

  #marks(line, { parts, thinned }) {
    const joined = (field) => parts.flatMap((part) => [...part[field], null]);
    const { colour, dash, step, width } = line;
    const x = joined("x");
    const band = () => ({ x, low: joined("low"), high: joined("high"), colour });
    if (line.band) return [band()];
    const inView = x.filter((time) => time != null && time >= this.view.from && time <= this.view.to).length;
    const mean = { x, y: joined("mean"), colour, dash, step, width, dots: inView < DOTS_BELOW_POINTS && !dash };
    return thinned && line.spikes ? [{ ...band(), opacity: SPIKE_OPACITY }, mean] : [mean];
  }

  /** Show the values at `time`, or the last in view if it is null. */
  point(time) {
    for (const [line, key] of this.keys) {
      const parts = this.#drawn.get(line)?.parts ?? [];
      const part = time == null ? parts.findLast(({ x }) => x[0] <= this.view.to && x.at(-1) >= this.view.from) : parts.find(({ x }) => time >= x[0] && time <= x.at(-1));
      const index = part ? (line.step ? held : nearest)(part.x, time ?? this.view.to) : 0;
      const band = part && line.band && `${number(part.low[index])}–${number(part.high[index])}`;
      const text = band || number(part?.mean[index]);
      if (key.lastChild.textContent !== text) key.lastChild.textContent = text;
    }
  }

  release() {
    this.canvas.release();
  }
}

/** A stepped line keeps a reading until the next, however near that one is. */
const held = (times, time) => times.findLastIndex((each) => each <= time);

function nearest(times, time) {
  const after = times.findIndex((each) => each >= time);
  if (after <= 0) return after === 0 ? 0 : times.length - 1;
  return time - times[after - 1] < times[after] - time ? after - 1 : after;
}
