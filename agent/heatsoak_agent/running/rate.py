"""Puts a benchmark's figures into the run's readings. Each stands until the next is overdue."""

from __future__ import annotations

import threading
import time

from heatsoak_agent.app.reports import OVERDUE_WAITS
from heatsoak_agent.running.figures import FigureReader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.running.figures import Figure
    from heatsoak_agent.running.recorder import Recorder
    from heatsoak_agent.running.settings import Settings

#: Figures may come in a burst and then a minute apart, so none is overdue sooner than this.
_SHORTEST_HOLD_S = 90.0


class Rate:
    def __init__(self, settings: Settings, recorder: Recorder) -> None:
        self._recorder = recorder
        self._reader = FigureReader(settings.throughput_pattern, settings.latency_pattern, settings.unit, self._warn)
        self._lock = threading.Lock()
        self._warned: set[str] = set()
        self._started_s = time.monotonic()
        self._heard_s: dict[str, float] = {}
        self._longest_wait_s = 0.0

    def hear(self, line: str) -> None:
        with self._lock:
            self._take(self._reader.read(line))

    def hear_exit(self) -> None:
        with self._lock:
            self._take(self._reader.at_exit())

    def close(self, source: str) -> None:
        if "throughput" not in self._heard_s:
            self._warn(f"{self._reader.remedy} in {source}.")

    def _take(self, figure: Figure | None) -> None:
        if figure is None:
            return
        now_s = time.monotonic()
        for name in figure.series:
            self._longest_wait_s = max(self._longest_wait_s, now_s - self._heard_s.get(name, self._started_s))
            self._heard_s[name] = now_s
        if figure.unit:
            self._recorder.stated["throughput_unit"] = figure.unit
        self._recorder.hold(figure.series, max(_SHORTEST_HOLD_S, OVERDUE_WAITS * self._longest_wait_s))

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._recorder.add_event("warning", text)
