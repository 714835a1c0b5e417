"""SurfaceFlinger's frame timeline: when each of an app's frames reached the screen.

Newer releases of Perfetto's schema leave these packets out, so they are read by the field numbers of
`frame_timeline_event.proto`.
"""

from __future__ import annotations

from array import array

import numpy as np

from heatsoak.captures.model import Capture
from heatsoak.core.wording import counted
from heatsoak.importers.perfetto.render_stages import text_of
from heatsoak.importers.raw_message import RawMessage
from heatsoak_agent.errors import HeatsoakError

PACKET_FIELD = 76
_DISPLAY_START, _SURFACE_START, _END = 2, 4, 5
_COOKIE, _TOKEN, _DISPLAY_TOKEN, _LAYER, _PRESENT_TYPE, _IS_BUFFER = 1, 2, 3, 5, 6, 11
_DROPPED = 4
#: A day at 120 Hz.
_MOST_EVENTS = 10_000_000
_MOST_LAYERS = 2000


class FrameTimeline:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        #: A cookie pairs a start with its end, and a token names a frame of the display.
        self._display_cookies, self._display_tokens = array("q"), array("q")
        self._end_cookies, self._ends_ns = array("q"), array("q")
        #: For each layer, the display's frames that showed a new buffer of it.
        self._shown_in: dict[str, array[int]] = {}

    def add(self, t_ns: int, data: bytes) -> None:
        for kind, body in RawMessage(data).strings[:1]:
            event = RawMessage(body)
            if max(len(self._end_cookies) // 4, len(self._display_cookies)) >= _MOST_EVENTS or abs(t_ns) >= 1 << 63:
                self._capture.losses.count("frames beyond a day's worth")
            elif kind == _END:
                self._end_cookies.append(event.number(_COOKIE))
                self._ends_ns.append(t_ns)
            elif kind == _DISPLAY_START:
                self._display_cookies.append(event.number(_COOKIE))
                self._display_tokens.append(event.number(_TOKEN))
            elif kind == _SURFACE_START and event.number(_PRESENT_TYPE) != _DROPPED and event.number(_IS_BUFFER, 1):
                layer = text_of(event.string(_LAYER) or b"").removeprefix("TX - ")
                if layer in self._shown_in or len(self._shown_in) < _MOST_LAYERS:
                    self._shown_in.setdefault(layer, array("q")).append(event.number(_DISPLAY_TOKEN))

    def finish(self, part: str | None) -> None:
        """The frames of one layer become the capture's: the busiest, of those whose name has `part` in it."""
        layers = [layer for layer in self._shown_in if (part or "") in layer]
        if part and not layers:
            raise HeatsoakError(f"no layer of its frame timeline has {part!r} in its name")
        if not layers or len(self._capture.presents):
            return
        layer = max(layers, key=lambda name: len(self._shown_in[name]))
        cookies = np.array(self._display_cookies)[np.isin(self._display_tokens, self._shown_in[layer])]
        t_ns = np.unique(np.array(self._ends_ns)[np.isin(self._end_cookies, cookies)])
        self._capture.presents.add(t_ns, np.ones(len(t_ns), np.int64))
        self._capture.facts["frame_layer"] = layer
        if others := len(self._shown_in) - 1:
            self._capture.notes.append(
                f"Frames are those of the layer {layer!r}. --part picks by name among {counted(others, 'other layer')}."
            )
