"""Places a capture by the clocks that it shares with the agent.

A capture's clock stops in suspend and a run's does not, so the two are joined by the run's joint readings on either
side of the capture. A capture has no boot id; but the differences between a device's clocks are as good as one.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from heatsoak.captures.alignment import Alignment, NoAlignment
from heatsoak.core.records import ClockPair, StartClocks

#: Each difference between two clocks, and how far the capture's may be from the run's, in seconds. gatord reads the
#: boot and wall clocks together, but some time after the others.
_DIFFERENCES = (
    ("mono_ns", "raw_ns", 0.005),
    ("boot_ns", "raw_ns", 1.0),
    ("wall_ns", "raw_ns", 1.0),
    ("wall_ns", "boot_ns", 0.1),
)
#: NTP may slew the other clocks against the raw one by this much, and an undisciplined crystal is off by the second.
_MOST_SLEW, _USUAL_SLEW = 500e-6, 20e-6
_READING_S = 50e-6
_LATE_READING_S = 0.005
_SAME_SIDE_S = 0.25
_UPTIME_S, _HOST_WALL_S = 0.1, 2.0


def by_clock(clocks: StartClocks, duration_s: float, pairs: Sequence[ClockPair]) -> Alignment:
    for _, same_boot in groupby(pairs, lambda pair: pair.boot_id):
        boot = list(same_boot)
        around = _around(boot, clocks.raw_ns)
        if _same_device(clocks, around):
            offset_s, uncertainty_s = _start(clocks, around)
            return Alignment(
                offset_s, "clock", uncertainty_s + _drift(clocks, duration_s, offset_s, boot), "the shared clock"
            )
        if alignment := _by_uptime(clocks, around[0]):
            return alignment
    raise NoAlignment("its clocks are from another boot or another phone")


def _by_uptime(clocks: StartClocks, pair: ClockPair) -> Alignment | None:
    """An agent that reads the phone through adb has its uptime, but no raw clock, and the host's wall clock."""
    if pair.raw_ns != pair.mono_ns or clocks.boot_ns is None or clocks.wall_ns is None:
        return None
    if abs((clocks.wall_ns - clocks.boot_ns) - (pair.wall_ns - pair.boot_ns)) / 1e9 > _HOST_WALL_S:
        return None
    return Alignment(_through_suspend(clocks, pair), "clock", _UPTIME_S, "the phone's uptime")


def _around(pairs: Sequence[ClockPair], raw_ns: int) -> list[ClockPair]:
    """The last reading before the moment and the first after it, where there are such."""
    return [pair for pair in pairs if pair.raw_ns <= raw_ns][-1:] + [pair for pair in pairs if pair.raw_ns > raw_ns][:1]


def _same_device(clocks: StartClocks, around: list[ClockPair]) -> bool:
    slew_s = _MOST_SLEW * min(abs(pair.raw_ns - clocks.raw_ns) for pair in around) / 1e9
    checks = []
    for one, other, tolerance_s in _DIFFERENCES:
        if getattr(clocks, one) is not None and getattr(clocks, other) is not None:
            own = getattr(clocks, one) - getattr(clocks, other)
            apart_s = [(getattr(pair, one) - getattr(pair, other) - own) / 1e9 for pair in around]
            slack_s = tolerance_s + (slew_s if other == "raw_ns" else 0)
            checks.append(min(apart_s) <= slack_s and max(apart_s) >= -slack_s)
    return bool(checks) and all(checks)


def _start(clocks: StartClocks, around: list[ClockPair]) -> tuple[float, float]:
    """The run's time at the capture's time zero, and its uncertainty."""
    away_s = [abs(pair.raw_ns - clocks.raw_ns) / 1e9 for pair in around]
    # While the device is awake, CLOCK_MONOTONIC and the run's clock tick exactly alike.
    if clocks.mono_ns is not None:
        starts, slew = [pair.t_s + (clocks.mono_ns - pair.mono_ns) / 1e9 for pair in around], 0.0
    else:
        starts, slew = [pair.t_s + (clocks.raw_ns - pair.raw_ns) / 1e9 for pair in around], _USUAL_SLEW
    if len(around) == 1:
        return starts[0], _READING_S + slew * away_s[0]
    if not _suspended(*around):
        share, spread_s = away_s[0] / sum(away_s), abs(starts[1] - starts[0])
        return starts[0] + share * (starts[1] - starts[0]), _READING_S + spread_s / 2
    # The capture's own boot or wall clock is less exact, but tells on which side of the suspend it began.
    rough = [_through_suspend(clocks, pair) for pair in around]
    side = min((0, 1), key=lambda one: abs(starts[one] - rough[one]))
    if abs(starts[side] - rough[side]) <= _SAME_SIDE_S:
        return starts[side], _READING_S + slew * away_s[side]
    return rough[0], _LATE_READING_S + abs(rough[1] - rough[0])


def _through_suspend(clocks: StartClocks, pair: ClockPair) -> float:
    if clocks.boot_ns is not None:
        return pair.t_s + (clocks.boot_ns - pair.boot_ns) / 1e9
    if clocks.wall_ns is not None:
        return pair.t_s + (clocks.wall_ns - pair.wall_ns) / 1e9
    raise NoAlignment("the phone was suspended about then, and the capture has no clock that counts through suspend")


def _suspended(before: ClockPair, after: ClockPair) -> bool:
    return (after.boot_ns - before.boot_ns) - (after.mono_ns - before.mono_ns) > 1_000_000


def _drift(clocks: StartClocks, duration_s: float, offset_s: float, pairs: list[ClockPair]) -> float:
    """One offset serves the whole capture; this is how far off it gets, by slew or by a suspend in the middle."""
    end_ns = clocks.raw_ns + round(duration_s * 1e9)
    during = (pair for pair in pairs if clocks.raw_ns < pair.raw_ns <= end_ns)
    drift_s = max((abs(pair.t_s - (pair.raw_ns - clocks.raw_ns) / 1e9 - offset_s) for pair in during), default=0.0)
    around = _around(pairs, end_ns)
    if len(around) == 1:
        return max(drift_s, _USUAL_SLEW * duration_s)
    before, after = around
    slew = abs((after.mono_ns - before.mono_ns) / (after.raw_ns - before.raw_ns) - 1)
    return max(drift_s, slew * duration_s)
