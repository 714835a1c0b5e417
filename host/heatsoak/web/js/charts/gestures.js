// Pointer and keyboard input on linked charts, turned into calls on their timeline.
import { View } from "./view.js";

const SHORTEST_DRAG_PX = 5;
const CURSOR_STEP = 0.01;

export const HELP = "Drag to select and zoom · Ctrl+wheel or W/S zooms · A/D pans · ←/→ moves the cursor · double-click or 0 resets";

export function listen(timeline, element) {
  let drag = null;
  const shareAt = (event, overlay) => {
    const { left, width } = overlay.getBoundingClientRect();
    return Math.min(1, Math.max(0, (event.clientX - left) / width));
  };
  const showDrag = (from, to) => {
    Object.assign(timeline.dragged.style, { left: `${100 * Math.min(from, to)}%`, width: `${100 * Math.abs(to - from)}%` });
  };
  const endDrag = () => ((drag = null), showDrag(0, 0));
  const onOverlay = (type, handle, options) =>
    element.addEventListener(type, (event) => {
      const overlay = event.target.closest(".overlay");
      if (overlay) handle(event, shareAt(event, overlay), overlay);
    }, options);

  onOverlay("pointerdown", (event, share, overlay) => {
    if (event.button !== 0 || event.target.closest("button")) return;
    drag = { share, x: event.clientX };
    overlay.setPointerCapture(event.pointerId);
  });
  onOverlay("pointermove", (event, share) => {
    timeline.point(share);
    if (drag) showDrag(drag.share, share);
  });
  onOverlay("pointerup", (event, share) => {
    if (drag && Math.abs(event.clientX - drag.x) >= SHORTEST_DRAG_PX) {
      const { view } = timeline;
      timeline.zoom(new View(view.at(Math.min(share, drag.share)), view.at(Math.max(share, drag.share))));
    }
    endDrag();
  });
  onOverlay("dblclick", () => timeline.zoom(null));
  onOverlay("wheel", (event, share) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    timeline.zoom(timeline.view.scaled(event.deltaY > 0 ? 1.4 : 1 / 1.4, timeline.view.at(share)));
  }, { passive: false });
  element.addEventListener("pointercancel", endDrag);
  element.addEventListener("pointerleave", () => timeline.point(null));

  const scale = (factor) => () => timeline.zoom(timeline.view.scaled(factor, timeline.view.at(timeline.cursor ?? 0.5)));
  const pan = (share) => () => timeline.zoom(timeline.view.moved(share));
  const nudge = (share) => () => timeline.point(Math.min(1, Math.max(0, (timeline.cursor ?? 0.5) + share)));
  const keys = {
    w: scale(0.5), "+": scale(0.5), "=": scale(0.5), s: scale(2), "-": scale(2),
    a: pan(-0.25), d: pan(0.25), ArrowLeft: nudge(-CURSOR_STEP), ArrowRight: nudge(CURSOR_STEP),
    0: () => timeline.zoom(null),
  };
  element.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, .menu")) return;
    event.preventDefault();
    keys[event.key]();
  });
}
