// Charts that share one time axis, cursor and zoom. The zoomed stretch is also the selection.
import { fill, h } from "../dom.js";
import { duration } from "../format.js";
import { remember } from "../location.js";
import { HELP, listen } from "./gestures.js";
import { Loader } from "./loader.js";
import { View } from "./view.js";

const PIXELS_PER_POINT = 2;
const SHADES = { throttled: "Throttled", excluded: "Left out", failure: "Crash or hang" };
/** How long the view must stand before the host is asked for more than what is on screen. */
const SETTLE_MS = 200;
/** How long the charts may show the last view while the next one's readings are on their way. */
const PATIENCE_MS = 1000;
/** A pinch or a held key zooms more often than this, and only its first and last views are fetched. */
const BURST_MS = 80;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Timeline {
  /** The whole of the data, and the part of it that was zoomed to, if any. */
  whole = new View(0, 1);
  zoomed = null;
  /** Where the cursor is, as a share of the view. */
  cursor = null;
  /** Stretches drawn behind every chart: `{from, to, kind}`. */
  shades = [];
  onZoom = () => {};
  #panels = [];
  #loading = null;
  #loader = new Loader();
  #drawnZoom = null;
  #width = 0;
  #lastZoom = { at: -Infinity };

  constructor(page, ...tools) {
    this.page = page;
    this.zoomed = View.parse(page.query);
    const button = (text, label, view) => h("button", { "aria-label": label, title: label, onclick: () => this.zoom(view()) }, text);
    this.reset = button("Whole run", "Show the whole run", () => null);
    this.readout = h("output.grow", { "aria-live": "off" });
    this.shadeKey = h("span.row.quiet.small");
    this.body = h("div");
    this.cursorLine = h(".cursor", { hidden: true });
    this.dragged = h(".dragged");
    const toolbar = h(
      ".toolbar.row",
      button("−", "Zoom out", () => this.view.scaled(2)),
      button("+", "Zoom in", () => this.view.scaled(0.5)),
      this.reset, this.readout, this.shadeKey, tools,
    );
    const help = h("p.help.quiet.small", HELP);
    this.element = h(".card.flush.timeline", { tabindex: 0, role: "group", "aria-label": `Charts. ${HELP}` }, toolbar, h(".surface", this.body, h(".pointers", this.dragged, this.cursorLine)), help);
    listen(this, this.element);

    const sizes = new ResizeObserver(() => this.#width && this.#width !== this.element.clientWidth && page.attempt(() => this.load()));
    sizes.observe(this.element);
    addEventListener("themechange", () => this.#panels.forEach((panel) => panel.draw()), { signal: page.signal });
    page.onLeave(() => {
      sizes.disconnect();
      this.#loading?.abort();
      this.panels = [];
    });
  }

  get view() {
    return this.zoomed ?? this.whole;
  }

  set panels(panels) {
    this.#panels.filter((panel) => !panels.includes(panel)).forEach((panel) => panel.release());
    this.#panels = panels;
    fill(this.body, panels.map((panel) => panel.element));
  }

  zoom(view) {
    this.zoomed = view?.within(this.whole) ?? null;
    const before = this.#lastZoom;
    const mine = (this.#lastZoom = { at: performance.now() });
    return this.page.attempt(async () => {
      if (mine.at - before.at < BURST_MS) {
        this.#loading?.abort();
        this.#reframe(this.#panels.filter(({ element }) => onScreen(element)));
        await pause(BURST_MS);
        if (mine !== this.#lastZoom || this.page.signal.aborted) return;
      }
      const loading = this.load();
      // Changing the address keeps the browser busy, so the readings are asked for first.
      remember({ from: this.zoomed?.from, to: this.zoomed?.to });
      await loading;
      if (mine === this.#lastZoom) await this.onZoom();
    });
  }

  /** Fetch and draw the view. A newer call cancels this one. */
  async load() {
    this.page.signal.throwIfAborted();
    this.#loading?.abort();
    const { signal } = (this.#loading = new AbortController());
    const stopgap = setTimeout(() => signal.aborted || this.#reframe(this.#panels), PATIENCE_MS);
    try {
      await this.#show(signal, () => clearTimeout(stopgap));
    } catch (error) {
      if (signal.aborted) return;
      this.element.ariaBusy = "false";
      throw error;
    }
  }

  /** The toolbar and cursor already speak of the new view, so the charts must too, if only with the old readings. */
  #reframe(panels) {
    const { view } = this;
    const moved = this.zoomed !== this.#drawnZoom;
    for (const panel of panels.filter((one) => one.view && (one.view.from !== view.from || one.view.to !== view.to))) {
      panel.element.classList.toggle("waiting", moved);
      panel.frame(view, this.shades);
      panel.draw();
    }
    this.point(this.cursor);
  }

  /** What is on screen comes first. The rest follows a panel at a time, so that input is never kept waiting. */
  async #show(signal, onDrawn) {
    this.#width = this.element.clientWidth;
    this.element.ariaBusy = "true";
    this.reset.disabled = !this.zoomed;
    const shaded = Object.entries(SHADES).filter(([kind]) => this.shades.some((shade) => shade.kind === kind));
    fill(this.shadeKey, shaded.map(([kind, label]) => h("span", h(`span.shade.${kind}`), label)));
    const { true: seen = [], false: unseen = [] } = Object.groupBy(this.#panels, ({ element }) => onScreen(element));

    await this.#update(seen, signal);
    seen.forEach((panel) => panel.draw());
    const moved = this.#drawnZoom !== this.zoomed;
    this.#drawnZoom = this.zoomed;
    onDrawn();
    this.element.dispatchEvent(new Event("drawn", { bubbles: true }));
    await pause(SETTLE_MS);
    if (moved && !signal.aborted) unseen.forEach((panel) => panel.element.classList.add("waiting"));
    await this.#update(unseen, signal);
    for (const panel of unseen) {
      await pause(0);
      signal.throwIfAborted();
      panel.draw();
    }
    this.element.ariaBusy = "false";
  }

  async #update(panels, signal) {
    const { view } = this;
    const points = Math.max(100, Math.round(this.#width / PIXELS_PER_POINT));
    const [seriesOf, items] = await Promise.all([
      this.#loader.load(panels.flatMap((panel) => panel.lines), view, points, Boolean(this.zoomed), signal),
      Promise.all(panels.map((panel) => panel.source?.(view, signal))),
    ]);
    signal.throwIfAborted();
    panels.forEach((panel, index) => panel.update({ view, seriesOf, shades: this.shades }, items[index]));
    panels.forEach((panel) => panel.element.classList.remove("waiting"));
    this.point(this.cursor);
  }

  /** Resolves when the charts on screen have next been drawn. */
  drawn() {
    return new Promise((resolve) => this.element.addEventListener("drawn", resolve, { once: true }));
  }

  point(share) {
    const { view } = this;
    const time = share == null ? null : view.at(share);
    this.cursor = share;
    this.cursorLine.hidden = share == null;
    this.cursorLine.style.translate = `${100 * share}%`;
    const range = `${view.label(view.from)} – ${view.label(view.to)} (${duration(view.span)})`;
    fill(this.readout, h("span.quiet", range), time != null && h("strong", ` at ${view.label(time)}`));
    this.#panels.forEach((panel) => panel.point(time));
  }
}

function onScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}
