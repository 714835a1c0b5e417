// The Streamline captures that lie in a run.
import { path } from "../api.js";
import { View } from "../charts/view.js";
import { h } from "../dom.js";
import { clock, duration } from "../format.js";
import { runLink } from "../location.js";
import { bullets } from "../widgets.js";
import { singleChart } from "./charts.js";
import { eventTracks, spanTracks } from "./events.js";
import { capturePicker } from "./placing.js";

const HEADLINE_SERIES = 6;

export const viewOf = (capture) => new View(capture.offset_s, capture.offset_s + capture.duration_s);
const nameOf = (capture) => capture.name || "Capture";

export const captureItems = (captures, open) =>
  captures.map((capture) => ({ track: "Captures", ...viewOf(capture), text: nameOf(capture), colour: "orange", spelled: true, onclick: () => open(capture) }));

export const captureVerdict = ({ thermal, warnings }, run) => [
  h("p.verdict", thermal.sentence),
  !run.parent && h("p", "Use “Place in a run…” to see it against the phone's temperature and clock."),
  warnings.length > 0 && h(".quiet.small", bullets(warnings)),
];

export function captureList(captures, opened, open, move) {
  const entry = (capture) => {
    const { alignment, thermal, agreement, warnings } = capture;
    const within = alignment?.uncertainty_s == null ? "to an unknown accuracy" : `to within ${duration(alignment.uncertainty_s)}`;
    const shown = capture.id === opened?.id;
    return h(
      ".stack.tight",
      h(
        ".row",
        h("h3.grow", nameOf(capture), h("span.quiet", ` at ${clock(capture.offset_s)}`)),
        h("button", { "aria-label": `${shown ? "Close" : "Open"} ${nameOf(capture)}`, onclick: () => open(shown ? null : capture) }, shown ? "Close" : "Open"),
      ),
      h("p", thermal.sentence),
      h("p.quiet.small", alignment && `Placed by ${alignment.method}, ${within}. `, agreement.sentence),
      shown && h(".warn.small", bullets(warnings)),
      h(".row.small", capturePicker(capture), h("button", { onclick: () => move(capture) }, "Move…"), h("a", { href: runLink(capture.id) }, "Its own page")),
    );
  };
  return [h("h2", "Captures"), captures.map(entry)];
}

/** A capture's own timeline and counters, and its catalogue. `offset_s` puts them on the time axis of its run. */
export async function capturePanels(page, capture) {
  const { id, offset_s: shift } = capture;
  const catalogue = new Map((await page.get(path`runs/${id}/names`)).map((entry) => [entry.id, entry]));
  const chart = (name, remove) => {
    const entry = catalogue.get(name);
    return singleChart({ ...entry, label: `Capture: ${entry.label}` }, { run: id, shift, dense: true, colour: "orange", width: 1.2 }, remove);
  };
  const headlines = capture.series.filter((name) => catalogue.has(name)).slice(0, HEADLINE_SERIES);
  const panels = [spanTracks("Capture: timeline", id, shift), eventTracks("Capture: markers", id, shift), ...headlines.map((name) => chart(name))];
  return { catalogue, chart, panels };
}
