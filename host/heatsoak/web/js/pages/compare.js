// Runs laid over each other, with their differences from the first.
import { path } from "../api.js";
import { Chart } from "../charts/chart.js";
import { Timeline } from "../charts/timeline.js";
import { View } from "../charts/view.js";
import { MOST_COMPARED, captureChooser, choosers, storedRun, whereTaken } from "../compare/choosing.js";
import { captureTable, metricTable } from "../compare/tables.js";
import { fill, h } from "../dom.js";
import { date } from "../format.js";
import { compareLink, runLink } from "../location.js";
import { payoffCard } from "../run/nx.js";
import { PALETTE } from "../theme.js";
import { badge, emptyState, notice, simulatedBadge, tagBadges } from "../widgets.js";

const OVERLAID = ["temp_c", "fps", "throughput", "gpu_mhz", "gpu.active_mhz", "power_w", "level", "nx_util", "cpu_mhz"];
const dashOf = (index) => [null, "dash", "dot"][Math.floor(index / 3) % 3];

export async function render(root, page) {
  page.title = "Compare";
  const asked = page.query.getAll("run");
  const stored = await Promise.all(asked.map((id) => storedRun(page, id)));
  const runs = stored.filter(Boolean).slice(0, MOST_COMPARED);
  const ids = runs.map((run) => run.id);
  const leftOut = [
    ...asked.filter((_, index) => !stored[index]).map((id) => `${id} is not in the store; it may have been deleted.`),
    ...stored.filter(Boolean).slice(MOST_COMPARED).map((run) => `${run.label}: at most ${MOST_COMPARED} runs can be compared.`),
  ];
  const places = await Promise.all(runs.map((run) => run.kind === "capture" && whereTaken(page, run)));
  const top = (names, states = []) => [
    h(".row", h("h1.grow", "Compare"), choosers(page, runs)),
    notice("Left out", leftOut),
    runs.length > 0 && h(".columns.compared", runs.map((run, index) => runCard(run, index, ids, names[index], [places[index], states[index]]))),
  ];
  const instead = async (title, ...body) =>
    fill(root, top(runs.map((run) => run.title)), emptyState(title, h("p", body)), await captureChooser(page, runs, runs.map((run) => run.label)));
  const captures = runs.filter((run) => run.kind === "capture").length;
  if (runs.length < 2) {
    const title = captures ? "Add a second capture" : ids.length ? "Add a second run" : "Choose two runs, or two captures";
    return instead(title, "Add them above, or tick them on the ", h("a", { href: captures ? "#/runs?show=captures" : "#/runs" }, "Runs"), " page. The first is the baseline.");
  }
  if (captures && (captures !== 2 || runs.length !== 2)) return instead("These cannot be compared", "Runs are compared with runs, and one capture with another. Remove some with ✕.");
  const compared = captures ? page.get("captures/compare", { a: ids[0], b: ids[1] }) : page.get("compare", { side: ids });
  const [comparison, catalogues] = await Promise.all([compared.catch((error) => (error.status ? error : Promise.reject(error))), Promise.all(ids.map((id) => page.get(path`runs/${id}/names`)))]);
  if (comparison instanceof Error) return instead("These cannot be compared", comparison.message);
  const names = captures ? runs.map((run, index) => (runs[0].title === runs[1].title ? `${run.title} (${index ? "other" : "baseline"})` : run.title)) : comparison.runs.map((side) => side.name);
  const [payoff, ofCaptures] = await Promise.all([payoffCard(page, runs, catalogues), !captures && captureChooser(page, runs, names)]);
  const timeline = new Timeline(page);
  timeline.whole = new View(0, Math.max(...runs.map((run) => run.duration_s)));
  timeline.panels = overlays(runs, catalogues, names);
  const { true: first = [], false: rest = [] } = Object.groupBy(comparison.metrics ?? [], (metric) => metric.headline);
  fill(
    root, top(names, comparison.captures?.map((capture) => capture.thermal.sentence)),
    h(".card.stack.tight.answer", h("p.verdict", comparison.sentence), comparison.uncertainty && h("p.quiet", comparison.uncertainty)),
    notice(captures ? "Bear in mind" : "This comparison may be unfair", comparison.warnings),
    payoff,
    h(".card.flush.differences", captures ? captureTable(comparison.rows) : metricTable(names, first)),
    ofCaptures,
    timeline.element,
    rest.length > 0 && h(".card.flush.differences", metricTable(names, rest)),
  );
  await timeline.load();
}

function runCard(run, index, ids, name, sentences) {
  const others = ids.toSpliced(index, 1);
  const remove = h("a.quiet", { href: compareLink(others), "aria-label": `Remove ${name}` }, "✕");
  const role = index ? h("a.small", { href: compareLink([run.id, ...others]) }, "Make baseline") : badge("baseline");
  return h(
    ".card.stack.tight",
    { style: { borderTop: `3px solid var(--${PALETTE[index % PALETTE.length]})` } },
    h(".row", h("a.grow", { href: runLink(run.id), style: { flexBasis: 0 } }, h("strong", name)), role, remove),
    h(".row.quiet", `${run.device_name} · ${date(run.started_at)}`, simulatedBadge(run), tagBadges(run.tags)),
    [run.summary?.verdict, ...sentences].map((text) => text && h("p", text)),
  );
}

function overlays(runs, catalogues, labels) {
  const entries = (name) => catalogues.map((catalogue) => catalogue.find((entry) => entry.id === name));
  const names = OVERLAID.filter((name) => entries(name).some(Boolean) && (name !== "gpu.active_mhz" || !entries("gpu_mhz").every(Boolean)));
  return names.map((name, position) => {
    const found = entries(name);
    const { label, unit } = found.find(Boolean);
    const line = (run, index) => ({ run: run.id, name, label: labels[index], colour: PALETTE[index % PALETTE.length], dash: dashOf(index) ?? undefined });
    return new Chart({ title: label, unit, fromZero: unit !== "°C", short: position > 2, lines: runs.map(line).filter((_, index) => found[index]) });
  });
}
