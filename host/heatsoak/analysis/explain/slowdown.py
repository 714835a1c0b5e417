"""Whether a slowdown came from a lower clock or from more cycles per frame.

Frames a second = clock × busy share ÷ cycles per frame, so a fall in the first is a change in one of the other three.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heatsoak.analysis.explain.findings import THRESHOLDS, amount, share
from heatsoak.analysis.explain.windows import Window, Windows, mean_of
from heatsoak.core.wording import figure, large, percent
from heatsoak.results.explain import Finding, Number

#: What one piece of work is called, for each measure of pace.
_WORK = {"fps": "frame", "throughput": "unit of work"}
_FEWEST_EARLIER_WINDOWS = 3
_LAST_PART = 5
_FASTEST_PART = 10
#: The best of ten stretches of a steady rate is seldom this many standard errors above another.
_CLEAR_ERRORS = 3


@dataclass(frozen=True)
class _Stretch:
    pace: float
    mhz: float | None
    busy: float | None
    cycles: float | None
    cpu_mhz: float | None

    @classmethod
    def of(cls, windows: list[Window], pace_series: str) -> _Stretch:
        pace = mean_of(windows, pace_series) or 0.0
        active_mhz = mean_of(windows, "gpu.active_mhz")
        cycles = active_mhz * 1e6 / pace if active_mhz else None
        return cls(pace, mean_of(windows, "gpu_mhz"), mean_of(windows, "gpu_util"), cycles, mean_of(windows, "cpu_mhz"))


def find_slowdown(interval: Windows, before: Windows | None, throughput_unit: str) -> Finding | None:
    """The interval against the fastest tenth of what came before; if nothing did, its own last fifth stands for it."""
    series = next((name for name in _WORK if mean_of(interval.each, name)), None)
    if series is None:
        return None
    later, earlier = (_at_work(part.each, series) if part else [] for part in (interval, before))
    subject = "This interval"
    if len(earlier) < _FEWEST_EARLIER_WINDOWS:
        split = len(later) - max(len(later) // _LAST_PART, 1)
        earlier, later, subject = earlier + later[:split], later[split:], "The end of the interval"
    if not earlier:
        return None
    fastest = _fastest(earlier, series)
    then, now = _Stretch.of(fastest, series), _Stretch.of(later, series)
    unit, work = "fps" if series == "fps" else throughput_unit, _WORK[series]
    text = f"{subject} runs at {figure(now.pace)} {unit}, against {figure(then.pace)} at best before it."
    numbers = _numbers(then, now, unit, work, "gpu_mhz" in interval.estimated)
    if 1 - now.pace / then.pace < THRESHOLDS.change:
        return Finding("slowdown", "No slowdown", text, numbers)
    if _is_noise(fastest, later, series):
        return Finding("slowdown", "No clear slowdown", f"{text} The rate swings by as much all along.", numbers)
    title, cause = _cause(then, now, work)
    return Finding("slowdown", title, f"{text} {cause}", numbers)


def _at_work(windows: list[Window], series: str) -> list[Window]:
    """No frames is a pause. But a job may report its work in bursts, and the time between those counts."""
    working = [index for index, window in enumerate(windows) if window.means.get(series)]
    if series == "fps" or not working:
        return [windows[index] for index in working]
    return [window for window in windows[working[0] : working[-1] + 1] if series in window.means]


def _fastest(windows: list[Window], series: str) -> list[Window]:
    """One unbroken stretch: the best windows of an uneven rate, picked out, would give one that was never held."""
    count = max(len(windows) // _FASTEST_PART, 1)
    first = int(np.convolve([window.means[series] for window in windows], np.ones(count), "valid").argmax())
    return windows[first : first + count]


def _is_noise(then: list[Window], now: list[Window], series: str) -> bool:
    before, after = (np.array([window.means[series] for window in part]) for part in (then, now))
    if not (before.all() and after.all()):  # Bursts scatter widely about a rate that may be quite steady.
        return False
    error = np.sqrt(before.var() / len(before) + after.var() / len(after))
    return bool(before.mean() - after.mean() < _CLEAR_ERRORS * error)


def _cause(then: _Stretch, now: _Stretch, work: str) -> tuple[str, str]:
    sentences = []
    lower_clock = more_cycles = False
    if then.mhz and now.mhz:
        lower_clock = 1 - now.mhz / then.mhz >= THRESHOLDS.change
        sentences.append(f"The GPU clock {_moved(then.mhz, now.mhz, figure(then.mhz), figure(now.mhz) + ' MHz')}.")
    if then.cycles and now.cycles:
        more_cycles = now.cycles / then.cycles - 1 >= THRESHOLDS.change
        sentences.append(f"Cycles per {work} {_moved(then.cycles, now.cycles, large(then.cycles), large(now.cycles))}.")
    # A governor lowers the clock of a GPU that is short of work, and then the clock is the effect, not the cause.
    waiting = now.busy is not None and now.busy < THRESHOLDS.gpu_busy
    if waiting and then.busy is not None and now.busy is not None:
        lower_clock = lower_clock and now.busy > then.busy * (1 + THRESHOLDS.change)
        sentences.append(f"The GPU is busy {percent(now.busy)} of the time, against {percent(then.busy)} before.")

    if lower_clock and more_cycles:
        title = f"Slower from both a lower clock and more cycles per {work}"
    elif more_cycles:
        title = f"Slower from more cycles per {work}"
        sentences.append("The content got heavier, or slower memory makes the same work take more cycles.")
    elif lower_clock and now.cycles:
        title = "Slower from a lower clock"
    elif lower_clock:
        title = "Slower, with a lower clock"
        sentences.append(f"Without the GPU's load, cycles per {work} are unknown.")
    elif waiting:
        title = "Slower, but not because of the GPU"
        sentences.append("It is being given less to do: look at the CPU and its clock, or for a new frame cap.")
    elif not now.mhz and then.cpu_mhz and now.cpu_mhz and 1 - now.cpu_mhz / then.cpu_mhz >= THRESHOLDS.change:
        title = "Slower, with a lower CPU clock"
        moved = _moved(then.cpu_mhz, now.cpu_mhz, figure(then.cpu_mhz), figure(now.cpu_mhz) + " MHz")
        sentences.append(f"The CPU clock {moved}. The GPU's is unknown.")
    else:
        title = "Slower, for a cause that cannot be told"
        if not now.mhz:
            sentences.append("Without the GPU's clock, a lower clock cannot be told from more idle time.")
    return title, " ".join(sentences)


def _moved(then: float, now: float, then_text: str, now_text: str) -> str:
    change = now / then - 1
    if abs(change) < THRESHOLDS.change:
        return f"stayed near {now_text}"
    return f"{'rose' if change > 0 else 'fell'} {percent(abs(change))}, from {then_text} to {now_text}"


def _numbers(then: _Stretch, now: _Stretch, unit: str, work: str, clock_estimated: bool) -> list[Number]:
    numbers = []
    for when, stretch in (("before", then), ("now", now)):
        numbers.append(amount(f"Rate {when}", stretch.pace, unit))
        if stretch.mhz:
            numbers.append(amount(f"GPU clock {when}" + " (estimated)" * clock_estimated, stretch.mhz, "MHz"))
        if stretch.busy is not None:
            numbers.append(share(f"GPU busy {when}", stretch.busy))
        if stretch.cycles:
            numbers.append(amount(f"Cycles per {work} {when}", stretch.cycles, "cycles"))
    return numbers
