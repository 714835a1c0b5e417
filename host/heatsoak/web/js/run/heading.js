// A run's name and labels, and what can be done to it.
import { path } from "../api.js";
import { once } from "../controls.js";
import { h } from "../dom.js";
import { clock, date, duration, runName } from "../format.js";
import { compareLink, deviceLink, runLink } from "../location.js";
import { badge, simulatedBadge, stateBadge, tagBadges } from "../widgets.js";
import { downloadMenu } from "./downloads.js";
import { deleteRun, editRun } from "./edit.js";
import { capturePicker, placeCapture } from "./placing.js";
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

/** `changed()` reloads the run. Each dialog starts from the run as it is now, not as the page last saw it. */
export function actions(page, run, { hasFrames, addNote, changed }) {
  const fetched = (id) => page.get(path`runs/${id}`);
  const button = (label, act) => h("button", { onclick: once(() => page.attempt(async () => act(await fetched(run.id)))) }, label);
  const isCapture = run.kind === "capture";
  return [
    isCapture && button(run.parent ? "Move…" : "Place in a run…", async (now) => placeCapture(now, now.parent && (await fetched(now.parent)))),
    button("Edit", (now) => editRun(now, changed)),
    h("button", { onclick: addNote }, "Add note"),
    isCapture ? capturePicker(run) : h("a.button", { href: compareLink([run.id]) }, "Compare"),
    downloadMenu(run, hasFrames),
    button("Delete", deleteRun),
  ];
}
