// The fitted profile: its constants, and what each app can hold against the room's temperature.
import { plot } from "../charts/plot.js";
import { disclosure } from "../controls.js";
import { h } from "../dom.js";
import { UNKNOWN, date } from "../format.js";
import { figureTiles } from "../run/verdict.js";
import { badge, table } from "../widgets.js";
import { governorChart } from "./governor.js";

// The first that the device shows is drawn: many phones hide their clock.
const SERIES = [["gpu_mhz", "GPU clock", "MHz"], ["fps", "Frame rate", "fps"], ["throughput", "Throughput", "units/s"], ["power_w", "Power", "W"]];

export const provenanceBadge = ({ provenance }) => badge(provenance, provenance === "simulated" ? "warn" : "quiet");

export function profileCard(profile, page, onreset) {
  const resettable = profile.runs.some((run) => run.used);
  return h(
    "section.card.stack.profile",
    h(".row", h("h2", "Profile"), profile.source && provenanceBadge(profile), h(".grow"), resettable && h("button", { onclick: onreset }, "Reset…")),
    h("p", profile.sentence, profile.fitted_at && h("span.quiet", ` Last fitted ${date(profile.fitted_at)}.`)),
    profile.figures.length > 0 && figureTiles(profile.figures),
    profile.apps.map((app) => [(app.governor || app.sustainable.length > 0) && h("h2.app", `With ${app.name}`), app.governor && governorChart(app.governor, page), appSection(app, page)]),
  );
}

function appSection(app, page) {
  const rows = app.sustainable;
  const known = SERIES.filter(([name]) => rows.filter((row) => row[name]).length > 1);
  if (!known.length) return null;
  const cell = ({ label }, index) => [label, ({ cells }) => [cells[index].text || UNKNOWN, h("small", cells[index].interval)], "number"];
  const columns = [["Room", (row) => row.room, "whole"], ...(app.rooms[0]?.cells ?? []).map(cell)];
  const [, label, unit] = known[0];
  return h(
    ".stack.tight",
    h("h3", `Sustainable ${label.replace(/^.[a-z]/, (start) => start.toLowerCase())} by room temperature `, h("span.quiet", unit)),
    h("p.quiet", "The band is the 90% interval."),
    curve(rows, known[0], page),
    app.notes.length > 0 && h("p.quiet", app.notes.join(" ")),
    disclosure(`rooms ${app.id}`, "As a table", table(columns, app.rooms, "compact")),
  );
}

function curve(rows, [name, label], page) {
  const held = rows.filter((row) => row[name]);
  const x = held.map((row) => row.ambient_c);
  const [value, low, high] = ["value", "low", "high"].map((end) => held.map((row) => row[name][end]));
  return plot(page, { label: `${label} against room temperature; the table below has the figures`, tall: true }, {
    marks: [{ x, low, high, colour: "blue" }, { x, y: value, colour: "blue", width: 2 }],
    x: { range: [rows[0].ambient_c, rows.at(-1).ambient_c], suffix: " °C" },
    y: { fromZero: true },
  });
}
