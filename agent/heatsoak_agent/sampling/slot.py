"""One source with its schedule, its health and its last result."""

from __future__ import annotations

from collections import deque
from time import perf_counter

from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.sampling.guard import STRIKES
from heatsoak_agent.sampling.threads import Worker
from heatsoak_agent.sources.base import Reading, Unavailable
from heatsoak_agent.sources.probing import SNAPSHOT, most_telling, unavailable_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.sampling.guard import GuardedDevice
    from heatsoak_agent.sources.base import SampleOptions, Source
    from heatsoak_agent.sources.facts import Health

#: A held value expires after this many periods, which allows for waiting on the spawn budget.
LIFETIME_PERIODS = 6
#: While all is well, it lasts this many times longer, since a calm pace may not have asked for a new one.
_CALM_STRETCH = 3
MIN_LIFETIME_S = 5.0
MAX_RETRY_S = 60.0
#: How often a source that stalled the sampling thread is read, and the read time that earns its way back.
DEMOTED_PERIOD_S = 1.0
QUICK_READ_S = 0.02
#: Waking a thread costs as much as reading 20 files.
_RESTING_PERIOD_S = 5.0
_STARTING = Unavailable("slow", "it has not answered yet", "Wait a few seconds.")
_APART = "Nothing is needed: it is read at every tick again once it is quick."
_BETWEEN_READINGS = "there is no new reading. Wait for the next one."
_SILENT = Unavailable("slow", "it stopped answering")


class Slot:
    """`kinds` are the ways to get the same series, best first; the first that works is used."""

    def __init__(
        self, kinds: Sequence[type[Source]], device: GuardedDevice, options: SampleOptions, threaded: bool
    ) -> None:
        self.name = kinds[0].name
        self.facts_only = kinds[0].facts_only
        self.device = device
        self.source: Source | None = None
        self.probed = False
        self.fault: Unavailable | None = _STARTING
        #: All that this kind of source can give on some device, and the part of it that another source gives here.
        self.offers = tuple(dict.fromkeys(series for kind in kinds for series in kind.provides))
        self.shadowed: tuple[str, ...] = ()
        self.busy = False
        self.paused = False
        self.read_at_s = float("-inf")
        self._kinds = kinds
        self._options = options
        self._threaded = threaded
        self._worker: Worker | None = None
        #: It was given a thread because it held up a tick.
        self._demoted = False
        self._has_turn = False
        self._retry_at_s = float("-inf")
        self._failures = 0
        self._quick_reads = 0
        self._cost_s: float | None = None
        self._results: deque[tuple[float, Reading]] = deque()
        self._held: Reading | None = None
        self._held_at_s = float("inf")
        self._needed: dict[str, float] = {}

    def probe(self, now: Clocks) -> None:
        faults = []
        for kind in self._kinds:
            self.fault, self._failures, self._retry_at_s = _STARTING, 0, float("-inf")
            self.device.close_quick_files()
            try:
                source = kind(self.device, self._options)  # type: ignore[call-arg]
                if not source.blocks:
                    self.fault = None
                else:
                    self._read_aside(source, now)
                    if self.fault and self.fault.state != "broken":
                        source.close()
                        raise self.fault
            except Exception as error:
                faults.append(_as_fault(error))
                continue
            self.name, self.source = source.name, source
            self._start(source)
            break
        else:
            self.fault = most_telling(faults)
            self.device.close_quick_files()
        self.probed = True

    def _start(self, source: Source) -> None:
        if not source.spawns:
            self.device.pacer = None
        self._start_worker(source)

    def _start_worker(self, source: Source) -> None:
        if source.blocks and self._threaded:
            self._worker = Worker(self._work, None if source.spawns else source.period_s or 1 / self._options.hz)

    def overdue(self, now: Clocks, now_s: float) -> float:
        """Periods since the last read of a source that spawns; 0 if it could not use a turn."""
        assert self.source is not None
        if self.busy or self._has_turn or now_s < self._retry_at_s or self.source.resting(now):
            return 0.0
        return (now_s - self.read_at_s) / self.source.period_s

    def urgency(self, now: Clocks, now_s: float) -> float:
        assert self.source is not None
        urgency = self.source.urgency(now)
        return urgency if urgency and self.overdue(now, now_s) else 0.0

    def give_turn(self) -> None:
        self._has_turn = True
        if self._worker:
            self._worker.wake()

    def contribute(self, reading: Reading, now: Clocks, now_s: float) -> None:
        """Add what this source knows now, reading it first if that is safe on this thread."""
        source = self.source
        assert source is not None
        values, missing = reading.values, reading.missing
        others = [(name, values.get(name), missing.get(name)) for name in self.shadowed] if self.shadowed else ()
        if self._worker or source.period_s or source.blocks:
            if source.needs:
                self._needed = {name: values[name] for name in source.needs if name in values}
            if not self._worker:
                self._start_worker(source)
            if not self._worker and self._due(source, now, now_s):
                self._read_aside(source, now)
            self._merge(source, reading, now, now_s)
        elif now_s >= self._retry_at_s:
            self._read(source, reading, now)
        for name, value, reason in others:  # put back what their own sources said
            if value is not None:
                values[name] = value
            else:
                values.pop(name, None)
            if reason is not None:
                missing[name] = reason
        if self.fault:
            self._explain(source, reading, self.fault.explanation())

    def _due(self, source: Source, now: Clocks, now_s: float) -> bool:
        if source.spawns:
            return self._has_turn
        # Ticks jitter, so a period as long as a tick must not slip to every second one.
        waited = now_s - self.read_at_s >= source.period_s * 0.95
        return waited and now_s >= self._retry_at_s and not source.resting(now)

    def _read(self, source: Source, reading: Reading, now: Clocks) -> bool:
        self.busy = True
        started_s = perf_counter()
        try:
            source.read(reading, now)
            self.fault, self._failures = None, 0
        except Exception as error:
            self.fault, self._failures = _as_fault(error), self._failures + 1
            wait_s = min(MAX_RETRY_S, 2.0 ** min(self._failures, 8) - 2)
            self._retry_at_s = float("inf") if self.fault.state == "denied" else now.boot_ns / 1e9 + wait_s
        cost_s = perf_counter() - started_s
        self._cost_s = cost_s if self._cost_s is None else self._cost_s + (cost_s - self._cost_s) / 8
        self._quick_reads = self._quick_reads + 1 if cost_s < QUICK_READ_S else 0
        self.busy = False
        return self.fault is None

    def _read_aside(self, source: Source, now: Clocks) -> None:
        result, needed = Reading(), self._needed
        result.values.update(needed)
        self.read_at_s = now.boot_ns / 1e9
        if self._read(source, result, now):
            for name in needed:
                result.values.pop(name, None)
            self._results.append((self.read_at_s, result))
        self._has_turn = False

    def _work(self) -> float | None:
        """One round on this source's own thread. Returns the wait until the next, or None to wait for a turn."""
        source, now = self.source, self.device.clocks()
        assert source is not None
        if source.spawns:
            self._read_aside(source, now)
            return None
        if source.resting(now):
            return _RESTING_PERIOD_S
        if not (self.busy or self.paused) and now.boot_ns / 1e9 >= self._retry_at_s:
            self._read_aside(source, now)
        if source.blocks:
            spent_s = (self.device.clocks().boot_ns - now.boot_ns) / 1e9
            period_s = source.period_s or 1 / self._options.hz
            return max(period_s - spent_s, period_s / 4)
        if self._worker and (self._quick_reads >= STRIKES or not self._demoted):
            self._worker.stop()
            self._worker, self._demoted = None, False
        return max(source.period_s, DEMOTED_PERIOD_S)

    def move_to_background(self) -> None:
        self._quick_reads, self._demoted = 0, True
        self._results.clear()
        if self.source and not self.source.period_s:
            self._held, self._held_at_s = None, float("inf")
        self._worker = self._worker or Worker(self._work, QUICK_READ_S)

    def _merge(self, source: Source, reading: Reading, now: Clocks, now_s: float) -> None:
        while self._results:
            self._held_at_s, self._held = self._results.popleft()
            reading.events += self._held.events
            reading.frames += self._held.frames
        if reason := source.resting(now):
            self._held, self._held_at_s = None, now_s
            self._explain(source, reading, reason)
            return
        held = self._held
        if now_s - self._held_at_s > MIN_LIFETIME_S and self._has_expired(source, now_s):
            held = None
            self.fault = self.fault or _SILENT
        if held is None:
            self._explain(source, reading, self.fault.explanation() if self.fault else _BETWEEN_READINGS)
            return
        for name, value in held.values.items():
            reading.values.setdefault(name, value)  # an earlier source's value is fresher
        reading.missing.update(held.missing)
        if not source.holds:
            self._held = None

    def _has_expired(self, source: Source, now_s: float) -> bool:
        lifetime_s = max(LIFETIME_PERIODS * source.period_s, 2.5 / self._options.hz)
        hung = self.busy and now_s - self.read_at_s > MIN_LIFETIME_S
        if source.spawns and not (self.fault or hung):
            lifetime_s *= _CALM_STRETCH
        return now_s - self._held_at_s > lifetime_s

    def _explain(self, source: Source, reading: Reading, reason: str) -> None:
        for name in source.provides:
            if name not in self.shadowed:
                reading.missing[name] = reason

    def health(self) -> Health:
        fault = self.fault
        if fault is None and (slow := sorted(file.path for file in self.device.slow_files())):
            more = f" and {len(slow) - 1} more" if slow[1:] else ""
            fault = Unavailable("slow", f"{slow[0]}{more} proved slow, so it is read apart and less often", _APART)
        elif fault is None and self._demoted:
            fault = Unavailable("slow", "it held up a tick, so it is read apart and less often", _APART)
        return {
            "state": fault.state if fault else "working",
            "reason": fault.reason if fault else "",
            "remedy": fault.remedy if fault else "",
            "cost_ms": None if self._cost_s is None or self.source is None else round(self._cost_s * 1000, 3),
        }

    def close(self) -> None:
        source, worker = self.source, self._worker
        if worker:
            worker.stop(wait_s=1.0)
        try:
            if source is not None:
                source.close()
        except Exception as error:  # the others must still get to undo their changes
            self.fault = _as_fault(error)
        self.device.close()


def _as_fault(error: Exception) -> Unavailable:
    if isinstance(error, Unavailable):
        return Unavailable(error.state, error.reason, error.remedy)  # a copy holds no traceback
    if isinstance(error, OSError):
        return unavailable_from(error, str(error.filename or "the device"))
    if isinstance(error, HeatsoakError):
        return Unavailable("broken", str(error))
    remedy = f"Please report this, with {SNAPSHOT}."
    return Unavailable("broken", f"{type(error).__name__}: {error}", remedy)
