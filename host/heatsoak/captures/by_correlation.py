"""Places a capture by sliding its signals along the run's.

The capture is first reduced to what the agent would have read, at several phases of the agent's tick. Each place is
scored by the log-likelihood that the run's readings there follow the capture's. A place is accepted only if it is far
likelier than chance, and than every other place: a periodic or featureless signal is refused, not guessed.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import signal

from heatsoak.captures.alignment import Alignment, NoAlignment
from heatsoak.captures.comparable import ACTIVE_MHZ
from heatsoak.core.records import Column, Floats
from heatsoak.core.wording import listed

_PHASES = 8
_FEWEST_READINGS = 8
_MOST_READINGS = 2_000_000
#: In natural-log likelihood: the lead over every place more than a tick away. That over chance is twice this.
_LEAD = 6.0
#: Noise alone sets the repeats of a long signal apart by more than that, so no other peak may score this share either.
_RIVAL = 0.6
#: No fit is trusted beyond this, so that rounding cannot choose between the repeats of a clean periodic signal.
_BEST_FIT = 0.995
_WORST_FIT = 0.6
_SAME_LEVEL = 0.25


@dataclass(frozen=True)
class _Shared:
    captured: str
    in_run: str
    #: A reading is the mean since the last one, rather than the value at its moment.
    averaged: bool
    same_unit: bool = True


#: Of those that stand for the same thing in the capture, the first that the run has is used.
SHARED = (
    _Shared(ACTIVE_MHZ, ACTIVE_MHZ, averaged=True),
    _Shared(ACTIVE_MHZ, "gpu_util", averaged=True, same_unit=False),
    _Shared("gpu_mhz", "gpu_mhz", averaged=False),
    _Shared("cpu_mhz", "cpu_mhz", averaged=False),
    _Shared("fps", "fps", averaged=True),
    _Shared("temp_c", "temp_c", averaged=False),
)


def by_correlation(captured: Mapping[str, Column], in_run: Mapping[str, Column], duration_s: float) -> Alignment:
    if "frame_ms" in captured:
        captured = {**captured, "fps": Column(captured["frame_ms"].t_s, 1000 / captured["frame_ms"].values)}
    chosen: dict[str, _Shared] = {}
    for shared in SHARED:
        if len(captured.get(shared.captured, ())) > 1 and len(in_run.get(shared.in_run, ())) > _FEWEST_READINGS:
            chosen.setdefault(shared.captured, shared)
    if not chosen:
        raise NoAlignment("they share no signal to correlate")
    densest = max((in_run[shared.in_run] for shared in chosen.values()), key=len)
    tick_s = _tick_s(densest)
    grid = densest.t_s[0] + tick_s * np.arange(round((densest.t_s[-1] - densest.t_s[0]) / tick_s) + 1)
    readings = int(duration_s / tick_s) - 1
    if readings < _FEWEST_READINGS:
        raise NoAlignment(f"the capture is too short to correlate with readings {tick_s:.2g} s apart")
    if readings >= len(grid):
        raise NoAlignment("the capture is too long to correlate with the run")
    # Row p has the capture's times of the agent's ticks at phase p. Later phases come first, so that offsets rise.
    ticks = tick_s * (1 + np.arange(readings) + np.arange(_PHASES)[::-1, None] / _PHASES)
    scores = {
        shared.in_run: _scores(
            _as_read(captured[name], ticks, tick_s, shared), _on(grid, in_run[shared.in_run]), shared
        )
        for name, shared in chosen.items()
    }
    total = np.sum(list(scores.values()), axis=0)
    best = int(total.argmax())
    if total[best] < 2 * _LEAD + math.log(len(total)):
        raise NoAlignment("their signals do not match anywhere, or are too flat to place")
    plausible = np.flatnonzero(total > total[best] - _LEAD)
    peaks = signal.find_peaks(np.pad(total, 1), height=_RIVAL * total[best], distance=_PHASES)[0] - 1
    if np.abs(np.concatenate([plausible, peaks]) - best).max() > _PHASES:
        raise NoAlignment("their signals are ambiguous: they repeat or change too slowly, and fit in several places")
    offset_s = float(grid[0] - ticks[0, 0] + (plausible[0] + plausible[-1]) / 2 * tick_s / _PHASES)
    used = [name for name, score in scores.items() if score[best] > 0]
    return Alignment(offset_s, "correlation", tick_s, f"cross-correlation of {listed(used)}")


def _tick_s(column: Column) -> float:
    """The mean step, gaps aside: the median's small error would put a long grid out of phase with the readings."""
    steps = np.diff(column.t_s)
    usual = steps[steps <= 1.5 * np.median(steps)]
    return max(float(usual.mean()), float(steps.sum()) / _MOST_READINGS, 1e-3)


def _on(grid: Floats, column: Column) -> Floats:
    return np.interp(grid, column.t_s, column.values)


def _as_read(column: Column, ticks: Floats, tick_s: float, shared: _Shared) -> Floats:
    if not shared.averaged:
        return column.values[np.maximum(np.searchsorted(column.t_s, ticks, "right") - 1, 0)]
    # Each value holds over the interval that it ends; the first and the last also hold beyond the samples.
    edges = np.concatenate([[min(column.t_s[0], 0) - 1], column.t_s, [max(column.t_s[-1], ticks.max()) + 1]])
    area = np.concatenate([[0], np.cumsum(np.diff(edges) * np.append(column.values, column.values[-1]))])
    return np.asarray((np.interp(ticks, edges, area) - np.interp(ticks - tick_s, edges, area)) / tick_s)


def _scores(phases: Floats, run: Floats, shared: _Shared) -> Floats:
    """The log-likelihood of every place, in order of offset."""
    count = phases.shape[1]
    level = run.mean()
    run = run - level
    sums, squares = (signal.correlate(power, np.ones(count), "valid") for power in (run, run**2))
    spread = np.maximum(squares - sums**2 / count, 0)
    varies = spread > 1e-9 * (squares.max() + count * level**2 * 1e-3)
    fits = np.zeros((len(sums), _PHASES))
    for phase, readings in enumerate(phases):
        shape = readings - readings.mean()
        if shape @ shape <= 1e-12 * (readings @ readings):
            continue
        usable = varies
        if shared.same_unit:
            usable = varies & (np.abs(sums / count + level - readings.mean()) <= _SAME_LEVEL * abs(readings.mean()))
        fits[usable, phase] = signal.correlate(run, shape, "valid")[usable] / np.sqrt(spread[usable] * (shape @ shape))
    place, phase = divmod(int(fits.argmax()), _PHASES)
    if fits[place, phase] < _WORST_FIT:
        return np.zeros(fits.size)
    independent = _independent_readings(phases[phase], run[place : place + count])
    return np.asarray(-independent / 2 * np.log1p(-(fits.ravel().clip(0, _BEST_FIT) ** 2)))


def _independent_readings(captured: Floats, run: Floats) -> float:
    """Two slow signals match by luck; then what is left of their difference is slow too, and counts for less."""
    residual = run - np.polyval(np.polyfit(captured - captured.mean(), run, 1), captured - captured.mean())
    energy = max(float(residual @ residual), (1 - _BEST_FIT**2) * len(run) * float(run.var()))
    # A short stretch shows less memory than it has, by about 2/n.
    memory = float(residual[1:] @ residual[:-1]) / energy + 2 / len(run)
    memory = min(max(memory, 0.0), 1.0)
    return (len(run) - 2) * (1 - memory) / (1 + memory)
