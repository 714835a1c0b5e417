// What each phone model sustains, across builds and nights.
import { queryString } from "../api.js";
import { disclosure, picker } from "../controls.js";
import { fill, h, refill } from "../dom.js";
import { counted, date } from "../format.js";
import { anyOr, choice, labelled } from "../lists/choice.js";
import { remember } from "../location.js";
import { buildsOf, hasRegressed, reportLink, runsTable, trendCard } from "../trends/card.js";
import { endedCells, nightLine } from "../trends/nights.js";
import { card, emptyState } from "../widgets.js";

const RECENT_RUNS = 120;
const CARDS_AT_ONCE = 8;
const NIGHTS = 3;
const EVERY_S = 5;

export async function render(root, page) {
  page.title = "Trends";
  const [list, nights, reports] = [h(".stack"), h(".stack"), h("span")];
  let [everything, ended] = await Promise.all([page.get("trends", { limit: 1 }), showNights()]);
  const filter = (name, names) => choice(name, anyOr("Any", names), page.query.get(name) ?? "");
  const [model, scene] = [filter("model", everything.map((group) => group.model)), filter("scene", everything.map((group) => group.workload))];
  let [turn, limit] = [0, page.query.get("limit") ?? RECENT_RUNS];

  async function showNights() {
    const found = await page.get("nights", { limit: NIGHTS });
    refill(nights, found.length > 0 && card("Nights", found.map(nightLine))).hidden = !found.length;
    return found.flatMap(endedCells).length;
  }

  async function refresh() {
    const mine = ++turn;
    list.ariaBusy = true;
    const groups = await page.get("trends", { model: model.value, scene: scene.value, limit }).finally(() => mine === turn && (list.ariaBusy = null));
    if (mine !== turn) return;
    const regressed = (group) => buildsOf(group).at(-1).some(hasRegressed);
    groups.sort((a, b) => regressed(b) - regressed(a) || b.points.length - a.points.length);
    const { true: charted = [], false: lone = [] } = Object.groupBy(groups, (group) => buildsOf(group).length > 1);
    const hint = h("p", "Each finished run adds a point for its phone model. Label builds with ", h("code", "heatsoak soak --tag build=1234"), ".");
    const none = everything.length ? emptyState("No run of that model and scene") : emptyState("No finished runs yet", hint);
    fill(list, groups.length ? [cards(charted, page), loneRuns(lone, !charted.length)] : none);
    fill(reports, reportChooser(groups));
  }

  function onchange() {
    limit = RECENT_RUNS;
    remember({ model: model.value, scene: scene.value, limit: null });
    page.attempt(refresh);
  }

  await refresh();
  const filters = everything.length > 0 && h(".filters", { onchange }, labelled("Model", model), labelled("Scene", scene));
  fill(root, h(".row", h("h1.grow", "Trends"), reports), nights, filters, list);
  page.every(EVERY_S, async () => {
    const before = ended;
    ended = await showNights();
    if (ended !== before) await refresh();
  });
}

function cards(groups, page) {
  const whole = ({ model, workload, points, earlier_runs }) => `#/trends${queryString({ model, scene: workload, limit: points.length + earlier_runs + RECENT_RUNS })}`;
  const shown = h(".stack");
  const more = h("button", { onclick: () => add((page.kept.cards = shown.childElementCount + CARDS_AT_ONCE)) });
  function add(upTo) {
    shown.append(...groups.slice(shown.childElementCount, upTo).map((group) => trendCard(group, page, whole(group))));
    fill(more, `Show more (${groups.length - upTo} left)`).hidden = upTo >= groups.length;
  }
  add(page.kept.cards ?? CARDS_AT_ONCE);
  const key = h("p.quiet.small", "A dot is a run, the line each build's mean, a grey ring an invalid run, an orange ring one that never settled, and ▼ a regression. Click a chart for that build's runs.");
  return groups.length > 0 && [key, shown, h(".row", more)];
}

function loneRuns(groups, open) {
  const points = groups.flatMap((group) => group.points).sort((a, b) => a.started_at - b.started_at);
  const metrics = [...new Map(groups.flatMap((group) => group.metrics).map((metric) => [metric.id, metric])).values()];
  const hint = h("p.quiet", "A trend needs two builds of one model and scene. A log joins one once it is given its phone, under Edit on its page.");
  return points.length > 0 && h(".card", disclosure("lone", `${counted(points.length, "run")} in no trend yet`, [hint, runsTable(points, metrics)], open));
}

function reportChooser(groups) {
  const points = groups.flatMap((group) => group.points).filter((point) => point.build != null).sort((a, b) => b.started_at - a.started_at);
  const options = [...Map.groupBy(points, (point) => point.build)].map(([build, runs]) => ({
    value: build,
    text: `Build ${build}`,
    detail: `${date(runs[0].started_at)}${runs.some(hasRegressed) ? " · ▼ regressed" : ""}`,
  }));
  return options.length > 0 && picker("Build report", options, (build) => (location.hash = reportLink(build)));
}
