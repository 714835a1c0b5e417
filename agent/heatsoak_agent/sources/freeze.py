"""Follows one stretch in which a named app is on the screen and presents nothing."""

from __future__ import annotations

#: For this long a freeze is read at every turn, so that a short one is not made longer by being noticed late to end.
_WATCHED_NS = 60_000_000_000
_SEARCH_PERIOD_NS = 15_000_000_000


class Freeze:
    def __init__(self, began_ns: int, on_screen_s: float) -> None:
        self.began_ns = began_ns
        #: Since when the app has been on the screen. If that changes, it left, and this freeze is over.
        self.on_screen_s = on_screen_s
        #: The last time at which none of the app's layers was drawing.
        self.confirmed_ns = began_ns
        self._searched_ns: int | None = None
        self._had_layer = True

    def is_watched(self, now_ns: int) -> bool:
        return now_ns - self.began_ns < _WATCHED_NS

    def takes_search(self, now_ns: int, has_layer: bool) -> bool:
        """Whether to look at the app's other layers now: it may have made a new surface, or be showing a web view."""
        replaced, self._had_layer = self._had_layer and not has_layer, has_layer
        due = replaced or self._searched_ns is None or now_ns - self._searched_ns >= _SEARCH_PERIOD_NS
        if due:
            self._searched_ns = now_ns
        return due

    def as_frame(self, frames: list[tuple[int, float]]) -> list[tuple[int, float]]:
        """The freeze as one frame, unless the first `frames` after it hold it. Its length is a lower bound."""
        if any(at_ns - ms * 1e6 < self.confirmed_ns for at_ns, ms in frames):
            return []
        return [(self.confirmed_ns, (self.confirmed_ns - self.began_ns) / 1e6)]
