// Rows of things that happened: markers, captures, and work on the GPU's queues.
import { fill, h } from "../dom.js";
import { duration } from "../format.js";

const MARGINS_PX = 74;
const CHARACTER_PX = 6.5;
const LONGEST_LABEL_PX = 260;
const MOST_ROWS = 6;

export class Tracks {
  lines = [];

  /**
   * `source(view, signal)` gives `{items, note}`. An item has a `track`, `from`, `text` and `colour`, and may have
   * `to` and `onclick`. A track whose items are `spelled` gets as many rows as it takes to show their whole text.
   */
  constructor(title, source) {
    this.source = source;
    this.note = h("span.quiet.small");
    this.overlay = h(".overlay");
    this.element = h("section.panel.tracks", { hidden: true }, h("header", h("h3", title), this.note), this.overlay);
  }

  update({ view }, found) {
    this.found = found;
    this.frame(view);
  }

  frame(view) {
    const { items, note } = this.found;
    const width = (this.element.parentElement?.clientWidth ?? 0) - MARGINS_PX;
    this.view = view;
    const inView = items.filter((item) => item.from <= view.to && (item.to ?? item.from) >= view.from);
    const tracks = [...Map.groupBy(inView.toSorted((a, b) => a.from - b.from), (item) => item.track)].sort(([a], [b]) => a.localeCompare(b));
    const plain = (ofTrack) => h(".track", ofTrack.map((item, index) => mark(item, ofTrack[index + 1], view)));
    const row = ([name, ofTrack]) => [h(".track-name", name), ofTrack[0].spelled ? spelledRows(ofTrack, view, width) : plain(ofTrack)];
    fill(this.overlay, tracks.map(row));
    this.note.textContent = note ?? "";
    this.element.hidden = !tracks.length && !note;
  }

  draw() {}
  point() {}
  release() {}
}

/** Each item goes in the first row where it and its label cover no other. A label with no room to its right goes left. */
function spelledRows(items, view, width) {
  const rows = [];
  for (const item of items) {
    const [left, right] = [item.from, item.to ?? item.from].map((time) => width * Math.min(1, Math.max(0, view.shareOf(time))));
    const label = Math.min(LONGEST_LABEL_PX, CHARACTER_PX * item.text.length) + 12;
    const leftwards = left + label > width && left > label;
    const [start, end] = leftwards ? [left - label, right + 8] : [left, Math.max(right, left + label)];
    let row = rows.find((one) => one.end <= start);
    if (!row && rows.length < MOST_ROWS) rows.push((row = { marks: [] }));
    row ??= rows.reduce((a, b) => (b.end < a.end ? b : a));
    const element = mark(item, item, view);
    element.classList.toggle("leftwards", leftwards);
    row.marks.push(element);
    row.end = end;
  }
  return rows.map(({ marks }) => h(".track.spelled", marks));
}

function mark(item, next, view) {
  const instant = item.to == null;
  // An instant's label may use the room up to the next one.
  const style = { ...view.place(item.from, item.to ?? next?.from ?? view.to), color: `var(--${item.colour})` };
  const title = `${view.label(item.from)}  ${item.text}${instant ? "" : ` (${duration(item.to - item.from)})`}`;
  return h(item.onclick ? "button" : instant ? ".instant" : "div", { style, title, onclick: item.onclick }, h("span", item.text));
}
