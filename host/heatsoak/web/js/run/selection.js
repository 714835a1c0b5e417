// The statistics and explanation of the stretch in view.
import { path } from "../api.js";
import { disclosure } from "../controls.js";
import { h } from "../dom.js";
import { duration, number } from "../format.js";
import { badge, table } from "../widgets.js";
import { figureTiles } from "./verdict.js";

const SERIES = ["temp_c", "gpu_mhz", "gpu.active_mhz", "gpu_util", "nx_util", "fps", "throughput", "frame_ms", "power_w", "cpu_mhz", "cpu_util"];

/** `subject` is the run or capture that explains the view, with its `id` and `offset_s`. */
export async function describeSelection(page, run, catalogue, zoomed, subject) {
  if (zoomed && zoomed.from >= run.duration_s) {
    const why = run.state === "live" ? "This stretch has not happened yet. The band on the temperature is the 90% forecast." : "This stretch lies after the run's end.";
    return [h("h2", "Selection"), h("p.quiet", why)];
  }
  if (zoomed?.to <= 0) return [h("h2", "Selection"), h("p.quiet", "This stretch lies before the run's start.")];
  const between = (offset = 0) => (zoomed ? { from_s: zoomed.from - offset, to_s: zoomed.to - offset } : {});
  const names = SERIES.filter((name) => catalogue.has(name));
  const orReason = (error) => {
    if (error.name === "AbortError") throw error;
    return { reason: error.message };
  };
  const [stats, explanation] = await Promise.all([
    names.length ? readStatistics(page, run, names, zoomed).catch(orReason) : { series: {} },
    page.get(path`runs/${subject.id}/explain`, between(subject.offset_s)).catch(orReason),
  ]);
  return [
    h(".row", h("h2.grow", zoomed ? "Selection" : run.kind === "capture" ? "Whole capture" : "Whole run"), !zoomed && h("span.quiet.small", "Drag on a chart to select")),
    stats.reason ? h("p.quiet", stats.reason) : statistics(stats, catalogue),
    h(".row", h("h2.grow", "What bounds it"), subject.id !== run.id && badge("from the capture"), explanation.provenance && badge(explanation.provenance)),
    explanation.reason ? h("p.quiet", explanation.reason) : explanation.findings.map(finding),
  ];
}

/** A selection can fall between two readings of a series. That series is then given by the readings around it. */
async function readStatistics(page, run, names, zoomed) {
  const read = (wanted, margin) => page.get(path`runs/${run.id}/stats`, { names: wanted.join(), ...(zoomed && { from_s: zoomed.from - margin, to_s: zoomed.to + margin }) });
  const found = await read(names, 0);
  const step = Math.max(1, run.duration_s / run.samples);
  const absent = zoomed?.span < 2 * step ? names.filter((name) => name !== "frame_ms" && !found.series[name]?.count) : [];
  const around = absent.length ? (await read(absent, step)).series : {};
  const borrowed = Object.keys(around).filter((name) => around[name].count);
  const series = Object.fromEntries(names.map((name) => [name, around[name] ?? found.series[name]]).filter(([, spread]) => spread));
  const note = borrowed.length ? [`* No reading falls in the selection, so these are from the ${duration(step)} on either side.`] : [];
  return { ...found, series, borrowed, notes: [...note, ...found.notes] };
}

function statistics({ series, figures, borrowed, notes }, catalogue) {
  const rows = Object.entries(series).filter(([, found]) => found.count);
  if (!rows.length) return h("p.quiet", "No reading falls in this stretch.");
  const cell = (field) => ([, found]) => number(found[field] * (found.unit === "share" ? 100 : 1));
  const label = ([name, { unit }]) => [catalogue.get(name)?.label ?? name, " ", h("span.quiet", unit === "share" ? "%" : unit), borrowed.includes(name) && "\u00a0*"];
  return [
    table([["", label, "name"], ["Min", cell("min"), "number"], ["Mean", cell("mean"), "number"], ["Max", cell("max"), "number"]], rows, "compact"),
    notes.map((text) => h("p.quiet.small", text)),
    figures.length > 0 && disclosure("selection figures", "Frames and energy", h(".panel", figureTiles(figures))),
  ];
}

function finding({ id, title, text, numbers }) {
  const used = table([["", (one) => one.label, "name"], ["", (one) => one.text, "number"]], numbers, "compact");
  return h(".stack.tight", h("h3", title), h("p", text), numbers.length > 0 && h(".small", disclosure(`numbers ${id}`, "The numbers used", used)));
}
