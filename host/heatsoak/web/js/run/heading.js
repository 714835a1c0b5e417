// A run's name and labels, and what can be done to it.
import { path, send, url } from "../api.js";
import { menu } from "../controls.js";
import { h } from "../dom.js";
import { date, duration, runName } from "../format.js";
import { compareLink, deviceLink, runLink } from "../location.js";
import { ask, badge, simulatedBadge, stateBadge, tagBadges } from "../widgets.js";

const DOWNLOADS = [
  ["Report (HTML)", "report", "html"],
  ["Report (Markdown)", "report", "md"],
  ["CSV", "export", "csv"],
  ["Parquet", "export", "parquet"],
  ["Perfetto trace", "export", "perfetto"],
  ["Archive, for another host", "export", "archive"],
];

export function heading(run) {
  const origin = { log: "imported log", capture: "capture" }[run.kind];
  return [
    h(".row", h("h1", runName(run)), stateBadge(run.state), simulatedBadge(run), origin && badge(origin), run.pinned && badge("pinned"), tagBadges(run.tags)),
    h(
      "p.quiet",
      h("a", { href: deviceLink(run.device) }, run.device_name),
      ` · ${date(run.started_at)} · ${duration(run.duration_s)}`,
      run.parent && [" · ", h("a", { href: runLink(run.parent, { capture: run.id }) }, "Show in its run")],
    ),
  ];
}

/** `current()` gives the run as it is now, `view()` the zoomed stretch if any, and `changed()` reloads. */
export function actions(id, { current, view, changed }) {
  const route = path`runs/${id}`;
  const field = (label, name, value, more = {}) => h("label", label, h("input", { name, value, ...more }));

  const edit = () => {
    const run = current();
    const tags = Object.entries(run.tags).map((pair) => pair.join("=")).join(", ");
    const pin = h("p", h("input", { type: "checkbox", name: "pinned", checked: run.pinned, "aria-label": "Pinned" }), " Pinned: retention never trims it");
    ask("Edit run", [field("Name", "name", run.name), field("Tags, as key=value, separated by commas", "tags", tags), pin], "Save", async (form) => {
      await send("PATCH", route, { name: form.name, pinned: "pinned" in form, ...(form.tags !== tags && { tags: parseTags(form.tags) }) });
      await changed();
    });
  };
  const note = () => {
    const stretch = view();
    const where = h("p.quiet", stretch ? "It will cover the selection." : "It will go at the start; select a stretch first to place it.");
    ask("Add a note", [field("Note", "text", "", { required: true }), where], "Add", async ({ text }) => {
      await send("POST", `${route}/events`, { kind: "note", text, t_s: stretch?.from ?? 0, end_s: stretch?.to });
      await changed();
    });
  };
  const remove = () =>
    ask("Delete this run?", h("p", `${runName(current())} and its captures will be gone for good.`), "Delete", async () => {
      await send("DELETE", route);
      location.hash = "#/runs";
    });
  const downloads = DOWNLOADS.map(([label, kind, format]) => h("a", { href: url(`${route}/${kind}`, { format }), download: "" }, label));

  return h(
    ".row",
    h("button", { onclick: edit }, "Edit"),
    h("button", { onclick: note }, "Add note"),
    h("a.button", { href: compareLink([id]) }, "Compare"),
    menu("Download", downloads),
    h("button", { onclick: remove }, "Delete"),
  );
}

function parseTags(text) {
  const pairs = text.split(",").map((pair) => pair.trim()).filter(Boolean);
  return Object.fromEntries(
    pairs.map((pair) => {
      const found = /^([^=]+)=(.*)$/.exec(pair);
      if (!found) throw new Error(`"${pair}" is not key=value.`);
      return [found[1].trim(), found[2].trim()];
    }),
  );
}
