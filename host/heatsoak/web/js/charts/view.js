// The stretch of time that linked charts show.
import { clock } from "../format.js";

const NARROWEST_S = 0.001;
const TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400];

export class View {
  constructor(from, to) {
    this.from = from;
    this.to = Math.max(to, from + NARROWEST_S);
    this.span = this.to - this.from;
  }

  /** From a URL's parameters; null if they name no view. */
  static parse(query) {
    const [from, to] = ["from", "to"].map((name) => parseFloat(query.get(name)));
    return Number.isFinite(from) && Number.isFinite(to) && from < to ? new View(from, to) : null;
  }

  at(share) {
    return this.from + share * this.span;
  }

  shareOf(time) {
    return (time - this.from) / this.span;
  }

  /** The CSS that places a stretch of time, cut to the view. */
  place(from, to) {
    const [left, right] = [Math.max(0, this.shareOf(from)), Math.min(1, this.shareOf(to))];
    return { left: `${100 * left}%`, width: `${100 * Math.max(0, right - left)}%` };
  }

  scaled(factor, around = this.at(0.5)) {
    return new View(around - (around - this.from) * factor, around + (this.to - around) * factor);
  }

  moved(share) {
    return new View(this.at(share), this.at(1 + share));
  }

  /** Slid inside `whole`; null if it would cover all of it. */
  within(whole) {
    if (this.span >= whole.span) return null;
    const from = Math.min(Math.max(this.from, whole.from), whole.to - this.span);
    return new View(+from.toFixed(6), +(from + this.span).toFixed(6));
  }

  ticks(widthPx) {
    const least = this.span / Math.max(2, widthPx / 95);
    const decade = 10 ** Math.floor(Math.log10(least));
    const round = [1, 2, 5, 10].map((factor) => factor * decade);
    const step = [...(least < 1 ? [] : TICK_STEPS_S), ...round].find((candidate) => candidate >= least);
    const first = Math.ceil(this.from / step);
    return Array.from({ length: Math.floor(this.to / step) - first + 1 }, (_, index) => (first + index) * step).map((time) => [time, clock(time, step)]);
  }

  label(time) {
    return clock(time, this.span / 300);
  }
}
