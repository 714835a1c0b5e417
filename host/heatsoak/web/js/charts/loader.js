// Fetches what a set of charts needs for one view, in one request for each run and time shift.
import { get, path } from "../api.js";

/** Readings just outside the view are fetched too, so that a line reaches the chart's edges. */
const LEAST_MARGIN_S = 1.5;
const MARGIN_SHARE = 0.02;
/** How far to look for the neighbouring readings of a series that is read seldom. */
const WIDE_MARGIN_S = 900;
const WIDE_POINTS = 2000;

export class Loader {
  /** Whether a series' readings lie further apart than the usual margin, once that is known. */
  #seldom = new Map();

  /** A line shows `name` (or a `band` of two names) of `run`, drawn `shift` seconds later than it was stored. */
  async load(lines, view, points, zoomed, signal) {
    const key = (line) => `${line.shift ?? 0} ${line.run}`;
    const groups = [...Map.groupBy(lines, key)];
    const replies = new Map(await Promise.all(groups.map(async ([id, group]) => [id, await this.#ofRun(group, view, points, zoomed, signal)])));
    return (line, name = line.name) => replies.get(key(line))?.[name];
  }

  async #ofRun(lines, view, points, zoomed, signal) {
    const { run, shift = 0, dense } = lines[0];
    const [from, to] = [view.from - shift, view.to - shift];
    const fetched = async (names, margin, most) =>
      names.length ? (await get(path`runs/${run}/series`, { names, points: most, from_s: from - margin, to_s: to + margin }, signal)).series : {};
    const wide = (names) => fetched(names, WIDE_MARGIN_S, WIDE_POINTS);
    // A capture has thousands of samples a second, and a wide margin would spend the points outside the view.
    const margin = Math.max(dense ? 0 : LEAST_MARGIN_S, view.span * MARGIN_SHARE);
    const names = [...new Set(lines.flatMap((line) => line.band ?? line.name))];
    const seldom = (name) => this.#seldom.get(`${run} ${name}`);
    const { true: far = [], false: near = [] } = Object.groupBy(names, (name) => margin < WIDE_MARGIN_S && seldom(name) === true);
    const series = Object.assign(...(await Promise.all([fetched(near, margin, points), wide(far)])));

    const reachesEdges = (found) => found && (found.bucket_s > 0 || (found.t_s[0] <= from && found.t_s.at(-1) >= to));
    const doubtful = zoomed && !dense ? near.filter((name) => seldom(name) === undefined && !reachesEdges(series[name])) : [];
    for (const [name, found] of Object.entries(await wide(doubtful))) {
      const isSeldom = !found.bucket_s && found.t_s.at(-1) - found.t_s[0] > LEAST_MARGIN_S * (found.t_s.length - 1);
      this.#seldom.set(`${run} ${name}`, isSeldom);
      if (isSeldom) series[name] = found;
    }
    return series;
  }
}

/** The series cut at its gaps, as `{x, mean, low, high}` for each unbroken stretch. */
export function stretches(series, shift = 0, scale = 1) {
  const breaks = new Set(series.gaps.map(([, after]) => after));
  const parts = [];
  series.t_s.forEach((time, index) => {
    if (index === 0 || breaks.has(time)) parts.push({ x: [], mean: [], low: [], high: [] });
    const part = parts.at(-1);
    part.x.push(time + shift);
    part.mean.push(series.values[index] * scale);
    part.low.push(series.low[index] * scale);
    part.high.push(series.high[index] * scale);
  });
  return parts;
}
