"""Why a build's runs differ from its baseline's: the work in a frame, the room, or a cap."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from heatsoak.analysis.fairness import Side, mean_of_known
from heatsoak.analysis.metrics import METRICS
from heatsoak.analysis.selection import Judged
from heatsoak.core.wording import figure, listed
from heatsoak.results.builds import Cause
from heatsoak.results.summary import Summary, Work

_CYCLES, _LEVEL = METRICS["frame_gpu_cycles"], METRICS["sustained_level"]
#: CPU load includes whatever else the phone does, so only a large rise in it is the app's.
MORE_CPU = 0.08
LOWER_CAP = 0.03
#: A smaller difference in temperature is not named as a cause.
WARMER_C = 1.0
#: Under this share of its peak, a phone may also slow its memory, and the same frame then takes more cycles.
DEEPLY_THROTTLED = 0.5
#: A queue or unit is named if it gained at least this share of the extra cycles.
_MAIN_PART = 0.3


@dataclass(frozen=True)
class Circumstances:
    new: Side
    old: Side

    def means(self, read: Callable[[Summary], float | None]) -> tuple[float, float] | None:
        """The new and the old, if both sides have it."""
        new, old = (mean_of_known(read(one.summary) for one in side.runs) for side in (self.new, self.old))
        return None if new is None or old is None else (new, old)

    def rise(self, read: Callable[[Summary], float | None]) -> float | None:
        found = self.means(read)
        return found[0] / found[1] - 1 if found and found[1] else None

    @property
    def gpu_rise(self) -> float | None:
        """Counted cycles are not held against estimated ones."""
        works = _works([*self.new.runs, *self.old.runs])
        return self.rise(_gpu_cycles) if len({one.gpu_cycles_from for one in works} - {None}) == 1 else None

    @property
    def cpu_rise(self) -> float | None:
        """Of CPU cycles a frame, or of CPU time where a clock is missing."""
        if len({one.cpu_ms_of for one in _works([*self.new.runs, *self.old.runs])} - {None}) != 1:
            return None
        time = self.rise(lambda one: one.work.cpu_ms.value if one.work and one.work.cpu_ms else None)
        return None if time is None else (1 + time) * self._cpu_clock_ratio - 1

    @property
    def _cpu_clock_ratio(self) -> float:
        return 1 + (self.rise(lambda one: one.work.cpu_mhz if one.work else None) or 0)

    @property
    def more_gpu_work(self) -> bool:
        return (self.gpu_rise or 0) > _CYCLES.tolerance

    @property
    def more_cpu_work(self) -> bool:
        """A steady background load also rises for each frame when frames get fewer, so the load itself must rise."""
        load = self.rise(lambda one: one.work.cpu_load if one.work else None) or 0
        return (self.cpu_rise or 0) > MORE_CPU and (1 + load) * self._cpu_clock_ratio > 1 + MORE_CPU / 2

    @property
    def adapts(self) -> bool:
        """An app that lowers its quality as it heats does work that depends on the room."""
        return any(one.summary.level_changes_per_hour for side in (self.new, self.old) for one in side.runs)

    @property
    def levels(self) -> tuple[float, float] | None:
        """The quality levels that the two sides sustained, if the app chose them and they clearly differ."""
        found = self.means(lambda one: level.value if (level := _LEVEL.of(one)) else None)
        return found if self.adapts and found and abs(found[0] - found[1]) > _LEVEL.least_change else None

    @property
    def room(self) -> tuple[float, float] | None:
        return self.means(lambda one: one.temperature.ambient_c)

    @property
    def start(self) -> tuple[float, float] | None:
        return self.means(lambda one: one.temperature.start_c)

    def warmer_c(self, for_onset: bool) -> float:
        """A known room settles what is sustained. The start stands in for it, and also moves the onset."""
        room, start = ((found[0] - found[1] if found else None) for found in (self.room, self.start))
        if room is None or start is None:
            return room or start or 0.0
        return max(room, start, key=abs) if for_onset else room

    @property
    def rise_c(self) -> float | None:
        """How far the baseline ran above its room."""
        hottest_c = mean_of_known(one.summary.temperature.max_c for one in self.old.runs)
        room_c = self.old.start_c if self.old.ambient_c is None else self.old.ambient_c
        return None if hottest_c is None or room_c is None else hottest_c - room_c


def _works(runs: Sequence[Judged]) -> list[Work]:
    return [one.summary.work for one in runs if one.summary.work]


def _gpu_cycles(summary: Summary) -> float | None:
    return summary.work.gpu_cycles.value if summary.work and summary.work.gpu_cycles else None


def causes(both: Circumstances) -> list[Cause]:
    """Of a regression. A lower clock cap follows from any of the others, so it is named only in their absence."""
    found = [*_gpu_work(both), *_frame_cap(both), *(_cpu_work(both) if both.more_cpu_work else ()), *warmth(both)]
    found = found or list(_clock_caps(both))
    if not found and (both.cpu_rise or 0) > MORE_CPU and both.gpu_rise is not None:
        found = list(_cpu_work(both))  # A thread that was already saturated shows no more load, only fewer frames.
    if found:
        return found
    unread = "Nothing that was read explains it."
    if both.gpu_rise is None:
        unread += " It would take counters, or a clock and a load, in both builds to tell heavier work."
    return [Cause(kind="unknown", text=unread)]


def _each(both: Circumstances) -> str:
    return "a unit of work" if any(one.per == "unit" for one in _works(both.new.runs)) else "a frame"


def _gpu_work(both: Circumstances) -> Iterator[Cause]:
    if not both.more_gpu_work or not (cycles := both.means(_gpu_cycles)):
        return
    new, old = cycles
    estimated = ", estimated" * any(one.gpu_cycles_from == "clock and load" for one in _works(both.new.runs))
    amounts = f"{_CYCLES.text(new)} against {_CYCLES.text(old)}{estimated}"
    text = f"{new / old - 1:.0%} more GPU cycles {_each(both)} ({amounts})"
    parts = [*_grew_most(both, "queues", "queue", new - old), *_grew_most(both, "units", "unit", new - old)]
    text = f"{text}, most of all in {listed(parts)}." if parts else f"{text}."
    kept = both.means(lambda one: one.sustained_over_peak if one.throttled else 1.0)
    if kept and kept[0] < min(DEEPLY_THROTTLED, kept[1]) and any(warmth(both)):
        text += " Throttling this deep can add cycles by itself, so repeat the run in the baseline's room."
    yield Cause(kind="gpu_work", text=text)


def _grew_most(both: Circumstances, field: str, noun: str, extra_cycles: float) -> Iterator[str]:
    new, old = ([getattr(work, field) for work in _works(side.runs)] for side in (both.new, both.old))
    gains = {}
    for name in {name for parts in new for name in parts}:
        now, before = (mean_of_known(parts.get(name) for parts in side) for side in (new, old))
        if now is not None and before is not None:
            gains[name] = now - before
    if gains and gains[name := max(gains, key=gains.__getitem__)] >= _MAIN_PART * extra_cycles:
        yield f"the {name} {noun} (+{_CYCLES.text(gains[name])})"


def _cpu_work(both: Circumstances) -> Iterator[Cause]:
    yield Cause(kind="cpu_work", text=f"{both.cpu_rise:.0%} more CPU work {_each(both)} (estimated from its load).")


def warmth(both: Circumstances, least_c: float = WARMER_C) -> Iterator[Cause]:
    room, start = both.room, both.start
    room_c = room[0] - room[1] if room else 0.0
    if room and room_c >= least_c:
        yield Cause(kind="room", text=f"The room was {room_c:.1f} °C warmer ({room[0]:.1f} against {room[1]:.1f} °C).")
    if start and start[0] - start[1] >= max(room_c, 0) + least_c:
        text = f"The start was {start[0] - start[1]:.1f} °C warmer ({start[0]:.1f} against {start[1]:.1f} °C)"
        yield Cause(kind="start", text=f"{text}." if room else f"{text}, as it would be in a warmer room.")


def _frame_cap(both: Circumstances) -> Iterator[Cause]:
    """A rate may pass through a round number by chance, so a throttled run is not said to be capped."""
    caps = {None if one.summary.throttled else one.summary.caps.fps for one in both.new.runs}
    before = mean_of_known(held.value for one in both.old.runs if (held := one.summary.sustained.get("fps")))
    if len(caps) == 1 and (cap := caps.pop()) and before and cap < (1 - LOWER_CAP) * before and not both.more_cpu_work:
        yield Cause(
            kind="cap", text=f"The rate sits at {figure(cap)} fps with time to spare, as under a lower frame cap."
        )


def _clock_caps(both: Circumstances) -> Iterator[Cause]:
    found = {"GPU": both.means(lambda one: one.caps.gpu_mhz), "CPU": both.means(lambda one: one.caps.cpu_mhz)}
    for unit, caps in found.items():
        if caps and caps[0] < (1 - LOWER_CAP) * caps[1]:
            text = f"A lower cap held the {unit} clock ({caps[0]:.0f} against {caps[1]:.0f} MHz)"
            yield Cause(kind="cap", text=f"{text}; look for a new system image or power mode.")
