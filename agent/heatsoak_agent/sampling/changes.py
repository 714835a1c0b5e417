"""Marks each change in what else affects speed, so that it is not mistaken for heat."""

from __future__ import annotations

from heatsoak_agent.catalogue import GAME_MODES, THERMAL_STATUSES
from heatsoak_agent.sources.base import Hints, Reading

#: What each value of a series means.
_STATES = {
    "screen.on": ("Screen off", "Screen on"),
    "battery.saver": ("Battery saver off", "Battery saver on"),
    "battery.plugged": ("Unplugged", "Plugged in"),
    "charging": ("Charging stopped", "Charging started"),
    "app.foreground": ("The app left the foreground", "The app is in the foreground"),
    "game.mode": tuple(f"Game mode: {mode}" for mode in GAME_MODES),
    "thermal_status": tuple(f"Thermal status: {status}" for status in THERMAL_STATUSES),
}
#: How to word a level, and the smallest step worth a marker.
_LEVELS = {"screen.brightness": ("Brightness {:.0%}", 0.05), "screen.refresh_hz": ("Refresh rate {:.0f} Hz", 2.0)}
_WATCHED = (*_STATES, *_LEVELS)


class ChangeMarker:
    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._marked: dict[str, float] = {}

    def mark(self, reading: Reading, now_s: float) -> None:
        for name in _WATCHED:
            value = reading.values.get(name)
            if value is None or value == (before := self._marked.setdefault(name, value)):
                continue
            if name in _STATES:
                text = _STATES[name][int(value)]
            elif abs(value - before) >= _LEVELS[name][1]:
                text = _LEVELS[name][0].format(value)
            else:
                continue
            self._marked[name] = value
            if name == "app.foreground":  # the screen may have gone off, or another app come up
                self._hints.doubted_s = now_s
            reading.events.append({"kind": "state", "text": text, "data": {"series": name, "value": value}})
