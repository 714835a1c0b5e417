// What each phone model sustains, across builds and nights.
import { plot } from "../charts/plot.js";
import { fill, h } from "../dom.js";
import { counted, date, figure } from "../format.js";
import { compareLink, runLink } from "../location.js";
import { badge, emptyState, simulatedBadge, table } from "../widgets.js";

const MOST_TICKS = 6;
const LABEL_CHARS = 10;

export async function render(root, page) {
  page.title = "Trends";
  const groups = await page.get("trends");
  const regressed = (group) => group.points.at(-1).regressions.length;
  groups.sort((a, b) => regressed(b) - regressed(a) || b.points.length - a.points.length);
  const hint = h("p", "Each finished run adds a point for its phone model. Label builds with ", h("code", "heatsoak soak --tag build=1234"), ".");
  fill(root, h("h1", "Trends"), groups.length ? groups.map((group) => groupCard(group, page)) : emptyState("No finished runs yet", hint));
}

function groupCard(group, page) {
  const { points } = group;
  const metrics = group.metrics.filter(({ id }) => points.some((point) => point.values[id] != null));
  const regressions = points.filter((point) => point.regressions.length).length;
  const runs = runsTable(points, metrics);
  return h(
    "section.card.stack.trend",
    h(".row", h("h2", group.model), h("span.quiet", group.workload), simulatedBadge(group), regressions > 0 && badge(`▼ ${counted(regressions, "regression")}`, "bad")),
    points.length > 1 && h(".columns", metrics.map((metric) => chart(metric, points, page))),
    points.length > 1 ? h("details", { open: points.at(-1).regressions.length > 0 }, h("summary.quiet", counted(points.length, "run")), runs) : runs,
  );
}

function chart({ id, label, unit }, points, page) {
  const x = points.map((_, index) => index);
  const where = (test) => {
    const chosen = x.filter((index) => test(points[index]) && points[index].values[id] != null);
    return { x: chosen, y: chosen.map((index) => points[index].values[id]) };
  };
  const tickvals = x.filter((index) => (points.length - 1 - index) % Math.ceil(points.length / MOST_TICKS) === 0);
  const tick = ({ build, started_at }) => build?.slice(0, LABEL_CHARS) || new Date(started_at * 1000).toLocaleDateString([], { month: "short", day: "numeric" });
  const marks = [
    { ...where((point) => point.valid), colour: "blue", dots: true, size: 7 },
    { ...where((point) => !point.valid), colour: "grey", shape: "ring" },
    { ...where((point) => point.regressions.includes(id)), colour: "red", shape: "down", size: 12 },
  ];
  const axis = { range: [-0.5, points.length - 0.5], ticks: () => tickvals.map((index) => [index, tick(points[index])]), grid: false };
  return h("div", h("h3", label, " ", h("span.quiet", unit)), plot(page, { label: `${label} by run; the table below has the figures` }, { marks, x: axis }));
}

function runsTable(points, metrics) {
  const previous = (point) => points.slice(0, points.indexOf(point)).findLast((earlier) => earlier.valid);
  const value = ({ id, unit }) => (point) => [point.regressions.includes(id) && badge("▼ regressed", "bad"), " ", figure(point.values[id], unit)];
  const columns = [
    ["Run", (point) => [h("a", { href: runLink(point.run) }, point.name || point.run.slice(0, 8)), " ", !point.valid && badge("invalid")], "name"],
    ["Build", (point) => point.build],
    ["When", (point) => date(point.started_at), "whole"],
    ...metrics.map((metric) => [metric.label, value(metric), "number"]),
    ["", (point) => previous(point) && h("a", { href: compareLink([previous(point).run, point.run]) }, "Compare with previous"), "number"],
  ];
  return table(columns, points.toReversed());
}
