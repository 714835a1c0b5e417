"""Presented and rendered frame rates. One is never worked out from the other: 45 rendered may present 60."""

from __future__ import annotations

#: The series that give each, best first, with their sources.
PRESENTED = {"layer.present_hz": "layer", "app.presented_fps": "app", "fps": "frame source"}
RENDERED = {"app.rendered_fps": "app"}
NO_RENDERED = "The rendered frame rate is not known: only the app can tell, by sending rendered_frames."
