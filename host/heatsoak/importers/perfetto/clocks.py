"""Converts a trace's timestamps, each on one of several clocks, to time since the capture's start on the raw clock."""

from __future__ import annotations

from typing import Any

from heatsoak.core.records import StartClocks

REALTIME, MONOTONIC, MONOTONIC_RAW, BOOTTIME = 1, 3, 5, 6


class TraceClocks:
    def __init__(self, start: StartClocks | None) -> None:
        """With no `start`, time zero is the trace's first snapshot or timestamp."""
        self.start = start
        #: What each clock read at time zero, judging by the latest snapshot. A suspend moves it.
        self._zero: dict[int, int] = {}
        if start:
            given = {MONOTONIC_RAW: start.raw_ns, MONOTONIC: start.mono_ns, BOOTTIME: start.boot_ns}
            self._zero = {clock: t_ns for clock, t_ns in given.items() if t_ns is not None}

    def snapshot(self, snapshot: Any) -> None:
        read = {
            clock.clock_id: clock.timestamp
            for clock in snapshot.clocks
            if not clock.is_incremental and clock.unit_multiplier_ns <= 1 and clock.timestamp < 1 << 63
        }
        anchors = [clock for clock in (MONOTONIC_RAW, BOOTTIME, *read) if clock in read and clock in self._zero]
        if self._zero and not anchors:
            return
        t_ns = read[anchors[0]] - self._zero[anchors[0]] if anchors else 0
        self._zero.update({clock: reading - t_ns for clock, reading in read.items()})
        if self.start is None and MONOTONIC_RAW in read:
            others = (self._zero.get(clock) for clock in (MONOTONIC, BOOTTIME, REALTIME))
            self.start = StartClocks(self._zero[MONOTONIC_RAW], *others)

    def since_start(self, clock: int, timestamp: int) -> int | None:
        """None if no snapshot has related this clock to the others."""
        if not self._zero:
            self._zero[clock] = timestamp
        return timestamp - self._zero[clock] if clock in self._zero else None
