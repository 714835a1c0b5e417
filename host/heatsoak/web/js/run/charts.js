// Chooses a run's charts from the series that it has.
import { Chart } from "../charts/chart.js";
import { matching, picker } from "../controls.js";
import { h } from "../dom.js";
import { PALETTE } from "../theme.js";

const SPARSE_BELOW_CHARTS = 4;

/** `offered` are the host's panels. `catalogue` maps each of the run's series to its entry. `forecast()` gives the band that lies ahead of a live run. */
export function standardCharts(runId, offered, catalogue, forecast) {
  const present = (line) => (line.band ?? [line.name]).every((name) => catalogue.has(name)) && !catalogue.has(line.unless);
  const complete = (line, index) => {
    const entry = catalogue.get(line.name);
    const label = line.label + (entry?.provenance === "estimated" ? " (estimated)" : "");
    return { ...line, colour: line.colour ?? PALETTE[index % PALETTE.length], label, run: runId, meaning: entry?.meaning, ahead: line.forecast ? forecast : null };
  };
  const panels = offered.map((panel) => ({ ...panel, fromZero: panel.from_zero, lines: panel.lines.filter(present).map(complete) })).filter((panel) => panel.lines.length);
  return panels.filter((panel) => !panel.sparse_runs_only || panels.length <= SPARSE_BELOW_CHARTS).map((panel) => new Chart(panel));
}

/** A chart of one series that the user asked for. `line` says whose series it is. */
export function singleChart(entry, line, remove) {
  const actions = remove && h("button.key", { "aria-label": `Remove the chart of ${entry.label}`, onclick: remove }, "✕");
  const lines = [{ name: entry.id, label: entry.provenance, meaning: entry.meaning, colour: "blue", spikes: true, ...line }];
  return new Chart({ title: entry.label, unit: entry.unit, fromZero: entry.unit !== "°C", short: true, lines, actions });
}

export function seriesChooser(entries, choose) {
  const options = (typed) => matching(entries().toSorted((a, b) => a.id.includes(".") - b.id.includes(".")).map(({ id, label }) => ({ value: id, text: label, detail: id === label ? undefined : id })), typed);
  return picker("Add a chart", options, choose);
}
