// NX: its activity in the selection, its queues on the timeline, and whether it pays.
import { get, path } from "../api.js";
import { View } from "../charts/view.js";
import { disclosure } from "../controls.js";
import { h, refill } from "../dom.js";
import { UNKNOWN, number, percent } from "../format.js";
import { remember } from "../location.js";
import { badge, differenceBadge, bullets, table } from "../widgets.js";
import { Payoff } from "./payoff.js";

const GROUPINGS = ["operator", "chain", "graph", "dispatch"];
const MOST_ROWS = 50;
const MOST_SPANS = 1500;
/** Longer views would draw each dispatch thinner than a pixel. */
const LONGEST_DRAWN_S = 3;
const FRAMES_SHOWN_S = 0.2;

const sourceBadge = (source) => badge(source, source.startsWith("simulator") ? "warn" : "quiet", "Where these figures came from");
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/** The whole run's answers, above the charts, and the selection's figures beside them. Both stay hidden without NX. */
export class NxCards {
  activity = h("section.card.stack.nx", { hidden: true });
  #leads = h(".stack.tight");
  #operations = h(".nx-operations");
  #requests = 0;

  constructor(page, run, timeline) {
    Object.assign(this, { page, route: path`runs/${run.id}/nx`, timeline });
    this.groupBy = GROUPINGS.find((name) => name === page.query.get("group_by"));
    this.payoff = run.kind === "capture" ? null : new Payoff(page, run);
    this.answers = h("section.card.stack.nx-answers", { hidden: true }, h(".columns", this.#leads, this.payoff?.element), this.#operations);
  }

  async showAnswers(scenes) {
    const found = await this.#showWhole();
    this.answers.hidden = !(found.counters.length || found.queue.length || found.graphs.length || found.operations.length || found.accelerators > 0);
    if (!this.timeline.zoomed) this.#showActivity(found, null);
    if (!this.answers.hidden) await this.payoff?.show(scenes);
  }

  async #showWhole() {
    const found = await this.page.get(this.route, { group_by: this.groupBy });
    const regroup = ({ target }) => {
      remember({ group_by: (this.groupBy = target.value) });
      this.page.attempt(() => this.#showWhole());
    };
    const quiet = found.missing.counters ?? "Nothing stands out in NX's work.";
    refill(this.#leads, h("h2", "NX: where to look"), found.leads.length ? found.leads.map(lead) : h("p.quiet", quiet));
    refill(this.#operations, found.operations.length ? operations(found, regroup) : h("p.quiet.small", `There is no table of operations. ${found.missing.operations}`));
    return found;
  }

  async showSelection() {
    const [asked, { zoomed }] = [++this.#requests, this.timeline];
    if (this.answers.hidden) return;
    const found = await this.page.get(this.route, { from_s: zoomed?.from, to_s: zoomed?.to });
    if (asked === this.#requests) this.#showActivity(found, zoomed);
  }

  #showActivity(found, zoomed) {
    refill(this.activity, activity(found, zoomed)).hidden = this.answers.hidden;
  }
}

const lead = ({ topic, text, source }) => h("p", h("strong", `${capitalised(topic)}. `), text, " ", sourceBadge(source));

function activity(found, zoomed) {
  const ms = (field) => (row) => number(row[field]);
  const graphs = [["Graph", (row) => row.id, "name"], ["Mean ms", ms("mean_ms"), "number"], ["P95", ms("p95_ms"), "number"], ["Wait", ms("wait_ms"), "number"]];
  const { counters, queue, rendered_fps } = found.missing;
  return [
    h("h2", zoomed ? "NX in the selection" : "NX in the whole run"),
    zoomed && found.leads.length > 0 && h(".stack.tight", h("h3", "Where to look"), found.leads.map(lead)),
    figures("Counters", found.counters),
    figures("Frames", found.frames),
    figures("Queue", found.queue),
    bySource("In the windows of detail", found.graphs, graphs),
    [counters, queue, rendered_fps, ...found.notes].filter(Boolean).map((text) => h("p.quiet.small", text)),
  ];
}

const figures = (title, rows) => bySource(title, rows, [["", (one) => one.label, "name"], ["", (one) => one.text, "number"]]);

const bySource = (title, rows, columns) =>
  [...Map.groupBy(rows, (row) => row.source)].map(([source, ofSource]) =>
    h(".stack.tight", h(".row", h("h3.grow", title), sourceBadge(source)), table(columns, ofSource, "compact")),
  );

function operations(found, onchange) {
  const options = GROUPINGS.map((name) => h("option", { value: name, selected: name === found.group_by }, `By ${name}`));
  const ofCapture = ({ name, mode, source, rows, notes }) => {
    const units = [...new Set(rows.flatMap((row) => Object.keys(row.units)))];
    const columns = [
      [capitalised(found.group_by), (row) => [row.id, h("small", row.labels.join(", "))], "operation"],
      ["Ran on", (row) => row.placement],
      ["Cycles", (row) => row.cycles?.toLocaleString("en") ?? UNKNOWN, "number"],
      ["Share", (row) => percent(row.share), "number"],
      ...units.map((unit) => [capitalised(unit), (row) => percent(row.units[unit]), "number"]),
      ["Main stall", ({ main_stall: stall }) => (stall ? `${stall.name} ${percent(stall.share)}` : UNKNOWN), "number"],
    ];
    const more = rows.length > MOST_ROWS ? [`${rows.length - MOST_ROWS} more rows are not shown; "heatsoak nx --json" lists them.`] : [];
    return [h(".row", h("h3", name), sourceBadge(source), badge(`mode ${mode}`)), table(columns, rows.slice(0, MOST_ROWS), "compact"), h(".quiet.small", bullets([...notes, ...more]))];
  };
  const note = h("p.quiet.small.grow", "A statistics capture holds no times, so this is the same for every selection. Units work side by side: their shares do not add up.");
  const body = h(".stack", h(".row", note, h("select", { "aria-label": "Group operations", onchange }, options)), found.operations.map(ofCapture));
  return disclosure("operations", "NX operations, dearest first", body);
}

/** Each queue's work from submit to end, where graphs ran beside other submits, and the gaps between graphs. */
export async function queueWork(run, timeline, view, signal) {
  const drawn = view.span <= LONGEST_DRAWN_S;
  // Work that started after the view may have been waiting in it.
  const query = { kinds: "span", from_s: view.from, to_s: view.to + (drawn ? view.span : 0), limit: drawn ? MOST_SPANS : 1 };
  const spans = await get(path`runs/${run.id}/events`, query, signal);
  if (!spans.length) return { items: [] };
  const sources = [...new Set(spans.map(({ data }) => data.source))].filter(Boolean).join(" and ");
  const note = sources && `From the ${run.simulated ? `simulator (${sources})` : sources}. Detail is kept for 2 s of each minute.`;
  if (drawn) return { items: queueItems(spans), note };
  const [{ t_s: from }] = spans;
  const onclick = () => timeline.zoom(new View(from, from + FRAMES_SHOWN_S));
  return { items: [{ track: "Detail", from, to: view.to, text: "Zoom in to the first frames", colour: "blue", onclick }], note };
}

function queueItems(spans) {
  const [graphs, others, items] = [[], [], []];
  for (const { t_s: from, end_s: to, text, data } of spans) {
    const track = capitalised(String(data.track || "work"));
    const isGraph = data.kind !== "submit";
    if (data.timed === false) {
      items.push({ track: `${track}: submitted, not timed`, from, text, colour: "grey" });
      continue;
    }
    const handed = data.queued_s ?? data.submit_s;
    items.push({ track: `${track}: executing`, from, to, text, colour: isGraph ? "green" : "blue" });
    if (isGraph && handed < from) items.push({ track: `${track}: submitted and waiting`, from: handed, to: from, text, colour: "orange" });
    if (isGraph || !data.graphs) (isGraph ? graphs : others).push({ from, to });
  }
  const [busy, beside] = [merged(graphs), merged(others)];
  const overlaps = busy.flatMap((a) => beside.map((b) => ({ from: Math.max(a.from, b.from), to: Math.min(a.to, b.to) }))).filter(({ from, to }) => from < to);
  const gaps = busy.slice(1).map((next, index) => ({ from: busy[index].to, to: next.from }));
  const measured = (track, colour) => (span) => ({ ...span, track, colour, text: `${number(1000 * (span.to - span.from))} ms` });
  return [...items, ...overlaps.map(measured("Overlap with graphics", "pink")), ...gaps.map(measured("Gaps between dispatches", "grey"))];
}

/** `spans` are in the order of their starts. */
function merged(spans) {
  const joined = [];
  for (const span of spans) {
    const last = joined.at(-1);
    if (last && span.from <= last.to) last.to = Math.max(last.to, span.to);
    else joined.push({ ...span });
  }
  return joined;
}

/** Null unless one of the two runs uses NX and the other much less. The host works out which. */
export async function payoffCard(page, runs, catalogues) {
  const showsUse = catalogues.flat().some(({ id }) => id === "nx_util" || id.endsWith(".dispatch_hz"));
  if (runs.length !== 2 || runs[0].id === runs[1].id || !showsUse || runs.some((run) => run.kind === "capture" || run.meta.raw_expired_at)) return null;
  const found = await page.get("nx/payoff", { on: runs[1].id, off: runs[0].id });
  if (!found.nx_use_differs) return null;
  const side = (name) => [`${capitalised(name)}: ${found[name].name}`, (row) => (row[name] ? [row[name].text, h("small", row[name].interval)] : UNKNOWN), "number"];
  const change = ({ difference: one }) => (one ? [differenceBadge(one.verdict), " ", one.text] : UNKNOWN);
  const from = (row) => [...new Set([row.on?.source, row.off?.source])].filter(Boolean).map(sourceBadge);
  return h(
    "section.card.stack.payoff",
    h("h2", "Does it pay?"),
    h("p.verdict", found.sentence),
    h("p", found.details.join(" ")),
    table([["", (row) => row.label, "name"], side("off"), side("on"), ["Difference", change, "number.difference"], ["From", from]], found.metrics),
    h(".quiet.small", bullets(found.notes)),
  );
}
