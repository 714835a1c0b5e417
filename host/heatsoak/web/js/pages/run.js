// One run: its verdict, then everything that it recorded on one time axis.
import { path } from "../api.js";
import { Timeline } from "../charts/timeline.js";
import { Tracks } from "../charts/tracks.js";
import { View } from "../charts/view.js";
import { disclosure } from "../controls.js";
import { fill, h, refill } from "../dom.js";
import { runName } from "../format.js";
import { remember } from "../location.js";
import { seriesChooser, singleChart, standardCharts } from "../run/charts.js";
import { heading } from "../run/heading.js";
import { eventTracks, shadesOf } from "../run/events.js";
import { adviceNow, forecastAhead, verdict } from "../run/verdict.js";
import { emptyState, table } from "../widgets.js";

const LIVE_EVERY_S = 2;
const ROUNDS_PER_ANALYSIS = 5;
const FORECAST_SHOWN_S = 300;
const MARKERS_AHEAD = 20;

/** The module of that name, once it has run. */
let details;
const loadDetails = async () => (details = await import("../run/details.js"));

export async function render(root, page, id) {
  const [run, names, panels] = await Promise.all(["", "/names", "/panels"].map((part) => page.get(path`runs/${id}` + part)));
  await new RunPage(page, run, names, panels).start(root);
}

class RunPage {
  /** The capture that is open, with its panels. */
  opened = null;
  captures = [];
  /** How old a live run's last reading is, as text, once its agent has fallen silent. */
  stale = null;
  #selections = 0;

  constructor(page, run, names, panels) {
    Object.assign(this, { page, run, panels, route: path`runs/${run.id}`, catalogue: new Map(names.map((entry) => [entry.id, entry])) });
    this.added = page.query.getAll("chart");
    const series = () => [...new Map([...(this.opened?.catalogue ?? []), ...this.catalogue]).values()];
    this.timeline = new Timeline(page, seriesChooser(series, (name) => this.changeCharts([name, ...this.added])));
    const card = (name) => [name, h(`section.card.stack.${name}`, { hidden: true })];
    this.cards = Object.fromEntries(["summary", "failures", "advice", "captures", "selection", "missing"].map(card));
    this.heading = h(".grow.stack.tight");
    this.buttons = h(".row");
  }

  async start(root) {
    const { page, cards, timeline, run } = this;
    const aside = h("aside.stack", cards.advice, cards.captures, cards.selection, cards.missing);
    fill(root, h(".row", this.heading, this.buttons), cards.summary, cards.failures, h(".with-aside", timeline.element, aside));
    this.showRun();
    if (run.summary) this.showCard("summary", h("p.verdict", run.summary.verdict));
    this.buildCharts();

    const wanted = run.kind === "capture" ? run.id : page.query.get("capture");
    if (wanted) await loadDetails().then(() => this.loadCaptures());
    const capture = this.captures.find(({ id }) => id === wanted);
    const drawing = page.attempt(() => (capture ? this.openCapture(capture, timeline.zoomed) : timeline.load()));
    // The rest would keep the browser and the host from the charts' readings, so it waits for them.
    await Promise.race([timeline.drawn(), drawing]);
    await this.addDetails();
    await page.attempt(() => this.analyse(drawing));

    let round = 0;
    const isDeleted = () => page.get(this.route).then(() => false, ({ status }) => status === 404);
    const follow = () =>
      this.refresh(++round % ROUNDS_PER_ANALYSIS === 0).catch(async (error) => {
        // What is missing may be only the open capture.
        if (error.status !== 404 || !(await isDeleted())) throw error;
        page.leave();
        fill(root, emptyState(`${runName(this.run)} has been deleted`, h("a", { href: "#/runs" }, "All runs")));
      });
    page.every(LIVE_EVERY_S, () => this.run.state !== "finished" && follow());
  }

  async addDetails() {
    const { page, cards, timeline, run } = this;
    const { NxCards, Notes } = await loadDetails();
    this.nx = new NxCards(page, run, timeline);
    this.notes = new Notes(page, run.id, this.showStretch, () => timeline.load());
    timeline.onZoom = () => Promise.all([this.showSelection(), this.nx.showSelection()]);
    cards.failures.after(this.nx.answers);
    cards.advice.after(this.notes.element);
    cards.selection.after(this.nx.activity);
    this.showButtons();
  }

  async refresh(withAnalysis) {
    const before = this.run;
    // The summary that comes with a live run is older than the one that the last analysis gave.
    this.run = { ...(await this.page.get(this.route)), summary: before.summary };
    const silent = this.run.state === "live" && this.run.duration_s === before.duration_s;
    this.stale = silent ? (await this.page.get(path`devices/${this.run.device}`)).stale : null;
    this.showRun();
    const thorough = withAnalysis || this.run.state !== before.state || !this.catalogue.size;
    if (thorough) {
      const names = await this.page.get(`${this.route}/names`);
      if (names.length !== this.catalogue.size) {
        this.catalogue = new Map(names.map((entry) => [entry.id, entry]));
        this.buildCharts();
        this.showButtons();
      }
    }
    const drawing = this.timeline.load();
    await (thorough ? this.analyse(drawing) : drawing);
  }

  /** Explaining hours of readings is the slowest part, so it waits for `drawing` to end. */
  async analyse(drawing) {
    const nx = async (summary) => {
      await this.nx.showAnswers(summary?.scenes ?? []);
      if (this.timeline.zoomed) await this.nx.showSelection();
    };
    const captures = this.loadCaptures();
    await Promise.all([this.showVerdict(captures).then(nx), captures, this.notes.load(), drawing.then(() => this.showSelection())]);
  }

  showStretch = (from, to) => {
    this.timeline.element.scrollIntoView({ behavior: "smooth" });
    return this.timeline.zoom(new View(from, to));
  };

  showButtons() {
    const { page, run, timeline } = this;
    const addNote = () => this.notes.add({ t_s: timeline.zoomed?.from ?? (this.run.state === "live" ? this.run.duration_s : 0), end_s: timeline.zoomed?.to ?? null });
    const changed = () => page.attempt(() => this.refresh(true));
    fill(this.buttons, details.actions(page, run, { hasFrames: this.catalogue.has("frame_ms"), addNote, changed }));
  }

  showCard(name, ...content) {
    refill(this.cards[name], content).hidden = !content[0];
  }

  showRun() {
    const { run, timeline } = this;
    this.page.title = runName(run);
    refill(this.heading, heading(run, this.stale));
    this.showCard("advice", run.state === "live" && run.advice && adviceNow(run, this.stale));
    const absent = Object.entries(run.missing ?? {}).filter(([name]) => !name.includes("."));
    const reasons = table([["", ([name]) => h("code", name), "whole"], ["", ([, reason]) => reason]], absent, "compact");
    this.showCard("missing", absent.length > 0 && disclosure("missing", `Not measured (${absent.length})`, reasons));
    const ahead = forecastAhead(run).length ? Math.min(FORECAST_SHOWN_S, run.duration_s / 2) : 0;
    timeline.whole = new View(0, Math.max(run.duration_s + ahead, run.kind === "capture" ? 0 : 10));
    timeline.shades = shadesOf(run.summary);
  }

  async showVerdict(captures) {
    const { run, page, route, catalogue } = this;
    if (run.kind === "capture") return void this.showCard("summary", details.captureVerdict((await captures)[0], run));
    const summary = await page.get(`${route}/summary`);
    const showScene = (from) =>
      page.attempt(async () => {
        const markers = await page.get(`${route}/events`, { kinds: "marker", from_s: from, limit: MARKERS_AHEAD });
        const own = markers.find(({ t_s }) => t_s >= from);
        await this.showStretch(from, own?.end_s ?? markers.find(({ t_s }) => t_s > from)?.t_s ?? this.run.duration_s);
      });
    this.showCard("summary", verdict(summary, details.sceneTable(summary, showScene), catalogue.has("advice.gpu_mhz")));
    const { failures } = summary;
    this.showCard("failures", failures.length > 0 && details.failureList(failures, (await page.get(`${route}/log`)).excerpts, this.showStretch));
    // The summary that came with the run may be missing, or a little behind.
    const behind = JSON.stringify(shadesOf(summary)) !== JSON.stringify(this.timeline.shades);
    this.run.summary = summary;
    this.showRun();
    if (behind) await this.timeline.load();
    return summary;
  }

  /** A capture's own page is a run with no charts of its own, in which that capture is open. */
  async loadCaptures() {
    const found = await this.page.get(`${this.route}/captures`);
    const captures = this.run.kind === "capture" ? found.map((capture) => ({ ...capture, offset_s: 0 })) : found;
    if (JSON.stringify(captures) !== JSON.stringify(this.captures)) {
      this.captures = captures;
      this.showCaptures();
      if (this.tracks[0]?.view) await this.timeline.load();
    }
    return captures;
  }

  showCaptures() {
    const open = (capture) => this.page.attempt(() => this.openCapture(capture));
    const move = (capture) => details.placeCapture(capture, this.run);
    const buttons = () => [...this.cards.captures.querySelectorAll("button")];
    const focused = buttons().indexOf(document.activeElement);
    const shown = this.run.kind !== "capture" && this.captures.length > 0;
    fill(this.cards.captures, shown && details.captureList(this.captures, this.opened, open, move)).hidden = !shown;
    if (focused >= 0) buttons()[focused]?.focus({ preventScroll: true });
  }

  async openCapture(capture, view = null) {
    this.opened = capture ? { ...capture, ...(await details.capturePanels(this.page, capture)) } : null;
    remember({ capture: capture?.id });
    this.showCaptures();
    this.layOut();
    await this.timeline.zoom(view ?? (capture && details.viewOf(capture)));
  }

  buildCharts() {
    const { id, kind } = this.run;
    const open = (capture) => this.page.attempt(() => this.openCapture(capture));
    const others = () => loadDetails().then(() => [...details.captureItems(this.captures, open), ...details.failureItems(this.run.summary?.failures ?? [])]);
    const work = (view, signal) => loadDetails().then(() => details.queueWork(this.run, this.timeline, view, signal));
    this.charts = kind === "capture" ? [] : standardCharts(id, this.panels, this.catalogue, () => forecastAhead(this.run));
    this.tracks = kind === "capture" ? [] : [eventTracks("Events", id, 0, others), new Tracks("GPU work", work)];
    this.layOut();
  }

  changeCharts(added) {
    const adding = added.length > this.added.length;
    this.added = [...new Set(added)];
    remember({ chart: this.added });
    this.layOut();
    if (adding) this.timeline.body.firstChild.scrollIntoView({ block: "nearest" });
    this.page.attempt(() => this.timeline.load());
  }

  /** An open capture goes right under the temperature, which is what it must be read against. */
  layOut() {
    const { opened, catalogue, charts } = this;
    const added = this.added.flatMap((name) => {
      const remove = () => this.changeCharts(this.added.filter((other) => other !== name));
      if (catalogue.has(name)) return singleChart(catalogue.get(name), { run: this.run.id }, remove);
      return opened?.catalogue.has(name) ? opened.chart(name, remove) : [];
    });
    this.timeline.panels = [...added, ...charts.slice(0, 1), ...(opened?.panels ?? []), ...charts.slice(1, 4), ...this.tracks, ...charts.slice(4)];
  }

  async showSelection() {
    this.cards.selection.ariaBusy = "true";
    try {
      await this.#describe();
    } finally {
      this.cards.selection.ariaBusy = "false";
    }
  }

  async #describe() {
    const { opened, timeline } = this;
    const [asked, zoomed] = [++this.#selections, timeline.zoomed];
    this.cards.selection.parentElement.classList.toggle("selecting", Boolean(zoomed && !opened));
    const inCapture = opened && zoomed && zoomed.span <= 2 * opened.duration_s && zoomed.from < details.viewOf(opened).to && zoomed.to > opened.offset_s;
    const description = await details.describeSelection(this.page, this.run, this.catalogue, zoomed, inCapture ? opened : { id: this.run.id });
    if (asked === this.#selections) this.showCard("selection", description);
  }
}
