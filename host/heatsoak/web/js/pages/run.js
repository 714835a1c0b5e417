// One run: its verdict, then everything that it recorded on one time axis.
import { path } from "../api.js";
import { Timeline } from "../charts/timeline.js";
import { View } from "../charts/view.js";
import { fill, h, refill } from "../dom.js";
import { runName } from "../format.js";
import { remember } from "../location.js";
import { captureItems, captureList, capturePanels, captureVerdict, viewOf } from "../run/captures.js";
import { seriesChooser, singleChart, standardCharts } from "../run/charts.js";
import { actions, heading } from "../run/heading.js";
import { eventTracks, shadesOf } from "../run/events.js";
import { NxCards, queueTracks } from "../run/nx.js";
import { describeSelection } from "../run/selection.js";
import { adviceNow, forecastAhead, verdict } from "../run/verdict.js";
import { table } from "../widgets.js";

const LIVE_EVERY_S = 2;
const ROUNDS_PER_ANALYSIS = 5;
const FORECAST_SHOWN_S = 300;

export async function render(root, page, id) {
  const [run, names, captures] = await Promise.all(["", "/names", "/captures"].map((part) => page.get(path`runs/${id}` + part)));
  await new RunPage(page, run, names, captures).start(root);
}

class RunPage {
  /** The capture that is open, with its panels. */
  opened = null;
  #selections = 0;

  constructor(page, run, names, captures) {
    Object.assign(this, { page, run, route: path`runs/${run.id}`, catalogue: new Map(names.map((entry) => [entry.id, entry])) });
    this.setCaptures(captures);
    this.added = page.query.getAll("chart");
    this.choosers = h(".row");
    this.timeline = new Timeline(page, this.choosers);
    this.timeline.onZoom = () => this.showSelection();
    this.nx = new NxCards(page, run, this.timeline);
    const card = (name) => h(`section.card.stack.${name}`, { hidden: true });
    this.cards = { verdict: card("summary"), advice: card("advice"), captures: card("captures"), selection: card("selection"), missing: card("missing") };
    this.heading = h(".grow.stack.tight");
  }

  async start(root) {
    const { page, cards, timeline } = this;
    const buttons = actions(this.run.id, { current: () => this.run, view: () => timeline.zoomed, changed: () => this.refresh(true) });
    const aside = h("aside.stack", cards.advice, cards.captures, cards.selection, this.nx.activity, cards.missing);
    fill(root, h(".row", this.heading, buttons), cards.verdict, h(".with-aside", h(".stack", timeline.element, this.nx.operations), aside));
    this.showRun();
    if (this.run.summary) this.showCard("verdict", h("p.verdict", this.run.summary.verdict));
    this.buildCharts();

    const wanted = this.run.kind === "capture" ? this.run.id : page.query.get("capture");
    const capture = this.captures.find(({ id }) => id === wanted);
    this.showCaptures();
    await Promise.all([this.showVerdict(), capture ? this.openCapture(capture, timeline.zoomed) : timeline.load().then(() => this.showSelection())]);

    let round = 0;
    page.every(LIVE_EVERY_S, async () => this.run.state !== "finished" && this.refresh(++round % ROUNDS_PER_ANALYSIS === 0));
  }

  async refresh(withAnalysis) {
    this.run = await this.page.get(this.route);
    this.showRun();
    const thorough = withAnalysis || this.run.state === "finished" || !this.catalogue.size;
    if (thorough) {
      const [names, captures] = await Promise.all([this.page.get(`${this.route}/names`), this.page.get(`${this.route}/captures`), this.showVerdict()]);
      this.setCaptures(captures);
      this.showCaptures();
      if (names.length !== this.catalogue.size) {
        this.catalogue = new Map(names.map((entry) => [entry.id, entry]));
        this.buildCharts();
      }
    }
    await this.timeline.load();
    if (thorough) await this.showSelection();
  }

  showCard(name, ...content) {
    refill(this.cards[name], content).hidden = !content[0];
  }

  showRun() {
    const { run, timeline } = this;
    this.page.title = runName(run);
    refill(this.heading, heading(run));
    this.showCard("advice", run.state === "live" && run.advice && adviceNow(run.advice));
    const absent = Object.entries(run.missing ?? {}).filter(([name]) => !name.includes("."));
    const reasons = table([["", ([name]) => h("code", name), "whole"], ["", ([, reason]) => reason]], absent, "compact");
    this.showCard("missing", absent.length > 0 && h("details", h("summary", `Not measured (${absent.length})`), reasons));
    const ahead = forecastAhead(run).length ? Math.min(FORECAST_SHOWN_S, run.duration_s / 2) : 0;
    timeline.whole = new View(0, Math.max(run.duration_s + ahead, run.kind === "capture" ? 0 : 10));
    timeline.shades = shadesOf(run.summary);
  }

  async showVerdict() {
    const { run, page, captures } = this;
    this.showCard("verdict", run.kind === "capture" ? captureVerdict(captures[0]) : verdict(await page.get(`${this.route}/summary`)));
  }

  /** A capture's own page is a run with no charts of its own, in which that capture is open. */
  setCaptures(captures) {
    this.captures = this.run.kind === "capture" ? captures.map((capture) => ({ ...capture, offset_s: 0 })) : captures;
  }

  showCaptures() {
    const open = (capture) => this.page.attempt(() => this.openCapture(capture));
    this.showCard("captures", this.run.kind !== "capture" && this.captures.length > 0 && captureList(this.captures, this.opened, open));
  }

  async openCapture(capture, view = null) {
    this.opened = capture ? { ...capture, ...(await capturePanels(this.page, capture)) } : null;
    remember({ capture: capture?.id });
    this.showCaptures();
    this.layOut();
    await this.timeline.zoom(view ?? (capture && viewOf(capture)));
  }

  buildCharts() {
    const { id, kind } = this.run;
    const captures = () => captureItems(this.captures, (capture) => this.page.attempt(() => this.openCapture(capture)));
    this.charts = kind === "capture" ? [] : standardCharts(id, this.catalogue, () => forecastAhead(this.run));
    this.tracks = kind === "capture" ? [] : [eventTracks("Events", id, 0, captures), queueTracks(this.run, this.timeline)];
    this.layOut();
  }

  /** An open capture goes right under the temperature, which is what it must be read against. */
  layOut() {
    const { opened, catalogue, charts } = this;
    const change = (added) => {
      this.added = [...new Set(added)];
      remember({ chart: this.added });
      this.layOut();
      this.page.attempt(() => this.timeline.load());
    };
    const added = this.added.flatMap((name) => {
      const remove = () => change(this.added.filter((other) => other !== name));
      if (catalogue.has(name)) return singleChart(catalogue.get(name), { run: this.run.id }, remove);
      return opened?.catalogue.has(name) ? opened.chart(name, remove) : [];
    });
    const entries = new Map([...(opened?.catalogue ?? []), ...catalogue]);
    fill(this.choosers, seriesChooser("Add a chart", [...entries.values()], (name) => change([...this.added, name])));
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
    const inCapture = opened && zoomed && zoomed.span <= 2 * opened.duration_s && zoomed.from < viewOf(opened).to && zoomed.to > opened.offset_s;
    const description = await describeSelection(this.page, this.run, this.catalogue, zoomed, inCapture ? opened : { id: this.run.id });
    if (asked === this.#selections) this.showCard("selection", description);
    await this.nx.show();
  }
}
