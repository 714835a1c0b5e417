// A list of runs with their headline figures.
import { h } from "./dom.js";
import { UNKNOWN, clock, date, duration, runName } from "./format.js";
import { deviceLink, runLink } from "./location.js";
import { badge, simulatedBadge, stateBadge, table, tagBadges } from "./widgets.js";

export function runTable(runs, { first, ofOneDevice } = {}) {
  return table(
    [
      first,
      ["Run", name, "name"],
      !ofOneDevice && ["Device", (run) => (run.kind === "capture" && !run.parent ? run.device_name : h("a", { href: deviceLink(run.device) }, run.device_name)), "name"],
      ["Length", (run) => duration(run.duration_s), "number"],
      ["Throttled after", throttled, "number"],
      ["Sustained", ({ summary, texts }) => [texts[`sustained_${summary?.headline}`] ?? UNKNOWN, summary?.settled === false && h("small", "not settled")], "number"],
      ["Of peak", (run) => run.texts.sustained_over_peak ?? UNKNOWN, "number"],
      ["1% low", (run) => run.texts.low_1pct_fps ?? UNKNOWN, "number"],
      ["Data", (run) => run.texts.completeness ?? UNKNOWN, "number"],
    ].filter(Boolean),
    runs,
  );
}

function name(run) {
  const invalid = run.state !== "live" && run.summary?.valid === false && badge("invalid", "bad", run.summary.invalid.join("\n"));
  const link = h("a", { href: runLink(run.id), title: run.summary?.verdict }, h("strong", runName(run)));
  const place = run.parent && [" · ", h("a", { href: runLink(run.parent, { capture: run.id }) }, `at ${clock(run.offset_s)} in its run`)];
  return [h(".row", link, stateBadge(run.state), simulatedBadge(run), run.kind === "capture" && badge(run.parent ? "capture" : "capture, not placed"), run.pinned && badge("pinned"), invalid, run.summary?.crashes > 0 && badge("crashed", "bad"), run.summary?.hangs > 0 && badge("hung", "bad"), tagBadges(run.tags)), h("small", date(run.started_at), place)];
}

function throttled({ summary, state, texts }) {
  if (summary?.throttled) return summary.time_to_throttle_s ? texts.time_to_throttle_s : "from the start";
  return { held: state === "live" ? "not yet" : "not reached", dropped: ["slowed", h("small", summary?.drop?.cause ?? "cause unknown")] }[summary?.outcome] ?? UNKNOWN;
}
