// A run's name and labels.
import { h } from "../dom.js";
import { clock, date, duration, runName } from "../format.js";
import { deviceLink, runLink } from "../location.js";
import { badge, simulatedBadge, stateBadge, tagBadges } from "../widgets.js";
import { isInvalid } from "./verdict.js";

export function heading(run, stale) {
  const origin = { log: "imported log", capture: "capture" }[run.kind];
  return [
    h(".row", h("h1", runName(run)), stateBadge(run.state), stale && badge(`last reading ${stale}`, "warn"), isInvalid(run.summary) && badge("invalid", "bad"), simulatedBadge(run), origin && badge(origin), run.pinned && badge("pinned"), tagBadges(run.tags)),
    h(
      "p.quiet",
      run.kind === "capture" && !run.parent ? run.device_name : h("a", { href: deviceLink(run.device) }, run.device_name),
      ` · ${date(run.started_at)} · ${duration(run.duration_s)}`,
      run.parent && [" · ", h("a", { href: runLink(run.parent, { capture: run.id }) }, `At ${clock(run.offset_s ?? 0)} of its run`)],
      run.meta.ambient_c != null && ` · room ${run.meta.ambient_c} °C`,
    ),
  ];
}
