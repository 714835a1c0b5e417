// A run's events, as tracks and as shading.
import { get, path } from "../api.js";
import { Tracks } from "../charts/tracks.js";
import { PALETTE } from "../theme.js";

const MOST_EVENTS = 1500;
const KINDS = {
  marker: ["Markers", "blue"],
  note: ["Notes", "pink"],
  loading: ["Loading", "grey"],
  advice: ["Advice", "green"],
  state: ["Device state", "grey"],
  warning: ["Warnings", "red"],
  gap: ["Missing or left out", "red"],
  excluded: ["Missing or left out", "grey"],
};

/** The first `MOST_EVENTS` in view; `crowded` says that there are more. */
async function eventsIn(run, kinds, view, shift, signal) {
  const query = { kinds: kinds.join(), from_s: view.from - shift, to_s: view.to - shift, limit: MOST_EVENTS };
  const events = await get(path`runs/${run}/events`, query, signal);
  const items = events.map((event) => ({ ...event, from: event.t_s + shift, to: event.end_s == null ? null : event.end_s + shift }));
  return { items, crowded: events.length >= MOST_EVENTS };
}

/** `others()` gives further items to show with them. */
export function eventTracks(title, run, shift = 0, others = () => []) {
  return new Tracks(title, async (view, signal) => {
    const { items, crowded } = await eventsIn(run, Object.keys(KINDS), view, shift, signal);
    const placed = items.map((item) => ({ ...item, track: KINDS[item.kind][0], colour: KINDS[item.kind][1], spelled: item.kind === "note" }));
    return { items: [...(await others()), ...placed], note: crowded ? `Only the first ${MOST_EVENTS} are shown; zoom in for the rest.` : null };
  });
}

export function spanTracks(title, run, shift = 0) {
  const colours = new Map();
  const colourOf = (text) => colours.get(text) ?? colours.set(text, PALETTE[colours.size % PALETTE.length]).get(text);
  return new Tracks(title, async (view, signal) => {
    const { items, crowded } = await eventsIn(run, ["span"], view, shift, signal);
    if (crowded) return { items: [], note: "There is too much work to draw; zoom in to see it." };
    return { items: items.map((item) => ({ ...item, track: String(item.data.track ?? "Work"), colour: colourOf(item.text) })) };
  });
}

export function shadesOf(summary) {
  return [
    ...(summary?.throttled_spans ?? []).map(([from, to]) => ({ from, to, kind: "throttled" })),
    ...(summary?.excluded ?? []).map(({ from_s, to_s }) => ({ from: from_s, to: to_s, kind: "excluded" })),
    ...(summary?.failures ?? []).map(({ t_s, duration_s }) => ({ from: t_s, to: t_s + (duration_s ?? 0), kind: "failure" })),
  ];
}
