// One model and scene across builds: a chart for each figure, its regressions, and its runs.
import { extent } from "../charts/marks.js";
import { plot } from "../charts/plot.js";
import { disclosure } from "../controls.js";
import { fill, h } from "../dom.js";
import { counted, date, duration, UNKNOWN } from "../format.js";
import { buildLink, compareLink, runLink } from "../location.js";
import { badge, simulatedBadge, table } from "../widgets.js";

/**
 * @typedef {object} Point One run.
 * @property {string} run
 * @property {string} name
 * @property {string} device
 * @property {number} started_at
 * @property {string | null} build
 * @property {number} duration_s
 * @property {boolean} valid
 * @property {string} note
 * @property {Record<string, number | null>} values
 * @property {Record<string, string>} texts
 * @property {string[]} unsettled
 * @property {string[]} regressions
 * @property {string} why
 * @property {string | null} previous_run
 *
 * @typedef {{id: string, label: string, unit: string}} Metric
 *
 * @typedef {object} Trend
 * @property {string} id
 * @property {string} model
 * @property {string} workload
 * @property {string} variant
 * @property {boolean} simulated
 * @property {Metric[]} metrics
 * @property {Point[]} points Oldest first.
 * @property {number} regressed_builds
 * @property {number} earlier_runs
 *
 * @typedef {import("../lists/replies.js").Page} Page
 */

const CHARACTER_PX = 6.5;
const LONGEST_TICK = 12;
const NAMED_REGRESSIONS = 3;
/** An axis spans at least this share of its values, so that noise looks as small as it is. */
const LEAST_SPAN = 0.1;

/**
 * The runs of each build, oldest first. A run with no build stands alone.
 * @param {Trend} trend
 */
export const buildsOf = ({ points }) => [...Map.groupBy(points, (point) => point.build ?? point).values()];

/** @param {Point} point */
export const hasRegressed = (point) => point.regressions.length > 0;

/** @param {string} build */
export const reportLink = (build) => buildLink({ runs: `build=${build}` });

/**
 * @param {Trend} trend
 * @param {Page} page
 * @param {string} wholeLink Where its earlier runs are shown too.
 */
export function trendCard(trend, page, wholeLink) {
  const { points, metrics, regressed_builds: regressed, earlier_runs: earlier } = trend;
  const builds = buildsOf(trend);
  const picked = h(".picked", { "aria-live": "polite" });
  /** @param {number} x */
  const pick = (x) => {
    const runs = builds[Math.max(0, Math.min(builds.length - 1, Math.round(x)))];
    page.kept[trend.id] = x;
    fill(picked, runsTable(runs, metrics));
  };
  if (trend.id in page.kept) pick(page.kept[trend.id]);
  const regressions = builds.filter((runs) => runs.some(hasRegressed)).slice(-NAMED_REGRESSIONS);
  const noun = points.some((point) => hasRegressed(point) && point.build != null) ? "build" : "run";
  // A year of runs is a large table, so it is built when it is opened.
  const all = h("div");
  const runs = disclosure(trend.id, counted(points.length, "run"), all);
  const fillIfOpen = () => runs.hasAttribute("open") && fill(all, runsTable(points, metrics));
  runs.addEventListener("toggle", fillIfOpen);
  fillIfOpen();
  return h(
    "section.card.stack.trend",
    h(
      ".row",
      h("h2", trend.model),
      h("span.quiet", `${trend.workload} ${trend.variant}`),
      simulatedBadge(trend),
      regressed > 0 && badge(`▼ ${counted(regressed, noun)} regressed`, "bad"),
      h(".grow"),
      earlier > 0 && h("a", { href: wholeLink }, `Add ${counted(earlier, "earlier run")}`),
    ),
    regressions.toReversed().map((runs) => regressionLine(runs, metrics)),
    h(
      ".trend-charts",
      metrics.map((metric) => chart(metric, builds, page, pick)),
    ),
    picked,
    runs,
  );
}

/**
 * @param {Point[]} runs
 * @param {Metric[]} metrics
 */
function regressionLine(runs, metrics) {
  const [point] = runs.filter(hasRegressed);
  const worse = metrics.filter(({ id }) => runs.some((one) => one.regressions.includes(id)));
  return h(
    "p.regression",
    h("strong.bad", `▼ ${point.build == null ? point.name : `Build ${point.build}`}`),
    ` · ${worse.map(({ label }) => label).join(" · ")}`,
    h("br"),
    `${point.why} `,
    point.build != null && [h("a", { href: reportLink(point.build) }, "Build report"), " "],
    previousLink(point),
  );
}

/** @param {Point} point */
const previousLink = ({ previous_run: previous, run }) =>
  previous && h("a", { href: compareLink([previous, run]) }, "Compare with previous");

/**
 * @param {Metric} metric
 * @param {Point[][]} builds
 * @param {Page} page
 * @param {(x: number) => void} onpick
 */
function chart({ id, label, unit }, builds, page, onpick) {
  const [scale, shownUnit] = { cycles: [1e-6, "Mcycles"], s: [1 / 60, "min"] }[unit] ?? [1, unit];
  /** @type {(runs: Point[], test: (point: Point) => boolean) => number[]} */
  const valuesOf = (runs, test) =>
    runs.filter(test).flatMap(({ values }) => (values[id] == null ? [] : values[id] * Number(scale)));
  /** @param {(runs: Point[]) => number[]} values */
  const across = (values) => {
    const each = builds.map(values);
    return { x: each.flatMap((found, index) => found.map(() => index)), y: each.flat() };
  };
  /** @param {(point: Point) => boolean} test */
  const where = (test) => across((runs) => valuesOf(runs, test));
  /** @param {Point} point */
  const unsettled = (point) => point.valid && point.unsettled.includes(id);
  /** @param {Point} point */
  const sound = (point) => point.valid && !unsettled(point);
  // Where no run settles, as in a lab that soaks briefly, the line is of where they ended.
  const neverSettles = !where(sound).y.length && where(unsettled).y.length > 0;
  const means = across((runs) => {
    const valid = valuesOf(runs, neverSettles ? unsettled : sound);
    return valid.length ? [valid.reduce((sum, value) => sum + value) / valid.length] : [];
  });
  /** @type {import("../charts/marks.js").Mark[]} */
  const marks = [
    { ...means, colour: "blue" },
    { ...where(sound), colour: "blue", shape: "dot", size: builds.length > 40 ? 3 : 6 },
    { ...where(unsettled), colour: "orange", shape: "ring" },
    { ...where((point) => !point.valid), colour: "grey", shape: "ring" },
    { ...where((point) => point.regressions.includes(id)), colour: "red", shape: "down", size: 12 },
  ];
  const names = tickNames(builds.map(([point]) => point));
  /** @type {(widthPx: number) => [number, string][]} */
  const ticks = (widthPx) => {
    const room = (Math.max(...names.map((name) => name.length)) + 2) * CHARACTER_PX;
    const step = Math.ceil((names.length * room) / widthPx);
    // A name is centred on its tick, so the last one needs room on its right.
    const last = names.length - 1 - Math.floor(Math.max(0, (room / 2 - 22) / (widthPx / names.length)));
    return names.flatMap((name, index) => (index > last || (last - index) % step ? [] : [[index, name]]));
  };
  const options = { label: `${label} by build; the table below has the figures`, onpick };
  const [low, high] = extent(marks, [0, builds.length]) ?? [0, 1];
  const reach = Math.max(0.58 * (high - low), (LEAST_SPAN / 2) * Math.abs(high)) || 1;
  const drawn = plot(page, options, {
    marks,
    x: { range: [-0.5, builds.length - 0.5], ticks, grid: false },
    y: { range: [(low + high) / 2 - reach, (low + high) / 2 + reach] },
  });
  return h(
    "div",
    h("h3", neverSettles ? label.replace("Sustained", "Latest") : label, " ", h("span.quiet", shownUnit)),
    drawn,
  );
}

/**
 * Long names lose the words that they all begin with, and then their middles.
 * @param {Point[]} points
 */
function tickNames(points) {
  const words = points.flatMap(({ build }) => (build == null ? [] : [build.split(/(?<=[-_./ ])/)]));
  const differs = words[0]?.findIndex((word, index) => words.some((other) => other[index] !== word));
  const shared = words.some((one) => one.join("").length > LONGEST_TICK) ? words[0].slice(0, differs).join("") : "";
  return points.map(({ build, started_at }) => {
    if (build == null) return new Date(started_at * 1000).toLocaleDateString([], { month: "short", day: "numeric" });
    const name = build.slice(shared.length) || build;
    return name.length > LONGEST_TICK ? `${name.slice(0, 4)}…${name.slice(5 - LONGEST_TICK)}` : name;
  });
}

/**
 * @param {Point[]} points
 * @param {Metric[]} metrics
 */
export function runsTable(points, metrics) {
  /** @typedef {[string, (point: Point) => unknown, string]} Column */
  /** @type {(metric: Metric) => Column} */
  const figures = ({ id, label }) => [
    label,
    (point) => [point.regressions.includes(id) && badge("▼ regressed", "bad"), " ", point.texts[id] || UNKNOWN],
    "number",
  ];
  /** @param {Point} point */
  const name = ({ run, name, valid, device, started_at, note }) => [
    h("a", { href: runLink(run) }, name),
    " ",
    !valid && badge("invalid", "bad"),
    h("small", `${device} · ${date(started_at)}`),
    note && h("small", note),
  ];
  /** @type {Column[]} */
  const columns = [
    ["Run", name, "name"],
    ["Build", ({ build }) => (build == null ? UNKNOWN : h("a", { href: reportLink(build) }, build)), "text"],
    ["Length", (point) => duration(point.duration_s), "number"],
    ...metrics.map(figures),
    ["", previousLink, "number"],
  ];
  return table(columns, points.toReversed());
}
