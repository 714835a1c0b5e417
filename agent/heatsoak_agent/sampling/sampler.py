"""Merges every source of a device into one reading a tick.

Each series comes from one source for the whole run: when that source fails there is a gap, not another sensor.
"""

from __future__ import annotations

import time

from heatsoak_agent.sampling.changes import ChangeMarker
from heatsoak_agent.sampling.cross_checks import CrossChecks
from heatsoak_agent.sampling.guard import GuardedDevice
from heatsoak_agent.sampling.limits import PublishedLimits
from heatsoak_agent.sampling.missing import STOPPED_REMEDY, MissingSeries
from heatsoak_agent.sampling.pace import Pace
from heatsoak_agent.sampling.remedies import remedy_for
from heatsoak_agent.sampling.slot import Slot
from heatsoak_agent.sampling.spawns import SpawnPacer
from heatsoak_agent.sampling.temperature import GoverningTemperature
from heatsoak_agent.sampling.watchdog import Watchdog, probe_all
from heatsoak_agent.sources.base import Reading, SampleOptions
from heatsoak_agent.sources.battery_termux import TermuxBattery
from heatsoak_agent.sources.probing import COMMAND_TIMEOUT_S, most_telling
from heatsoak_agent.sources.registry import NOT_SENSED, SOURCES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Source, Unavailable
    from heatsoak_agent.sources.facts import Facts, Health

__all__ = ["SampleOptions", "Sampler", "sampled"]

#: How long construction waits for the probes. A source that takes longer joins when it is ready.
PROBE_WAIT_S = 3.0
#: Loads are changes over time, so one look at a running device is two readings, a little over their period apart.
_LOOK_S = 1.2
#: A source that has waited this many of its periods goes before one that is urgent.
_STARVED_PERIODS = 8


class Sampler:
    """With `threaded` off, due sources are read inline and `now` is the only clock, which suits virtual time."""

    def __init__(
        self,
        device: Device,
        options: SampleOptions | None = None,
        threaded: bool = True,
        sources: Sequence[Sequence[type[Source]]] = SOURCES,
        probe_wait_s: float = PROBE_WAIT_S,
    ) -> None:
        given = options or SampleOptions()
        self.options = SampleOptions(given.package, given.frames, given.counters, given.hz)
        self.kind = device.kind
        #: The latest result of `read`.
        self.last = Reading()
        #: Which source gives each series that any can give.
        self.owners: dict[str, str] = {}
        self._device = device
        now = device.clocks()
        self._pacer = SpawnPacer(now.boot_ns / 1e9, 1 / given.hz)
        self._slots = [
            Slot(kinds, GuardedDevice(device, self._pacer, threaded), self.options, threaded) for kinds in sources
        ]
        self._waiting = list(self._slots)
        self._starting: list[Slot] = []
        self._active: list[Slot] = []
        self._spawning: list[Slot] = []
        self._reasons: dict[str, str] = {}
        self._changes = ChangeMarker(self.options.hints)
        self._checks = CrossChecks(self.options.hints)
        self._pace = Pace(now.boot_ns / 1e9, self.options.hints)
        self._temperature = GoverningTemperature(now.boot_ns / 1e9)
        self._limits = PublishedLimits()
        self._watchdog = None
        if threaded:
            probe_all(self._slots, now, probe_wait_s)
            self._watchdog = Watchdog(max(min(0.1, 0.25 / given.hz), 0.03, device.slow_read_s))
        else:
            for slot in self._slots:
                slot.probe(now)
        self._admit()
        self._missing = MissingSeries(self.facts().get("route", "other"))

    def __enter__(self) -> Sampler:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, now: Clocks) -> Reading:
        now_s = now.boot_ns / 1e9
        self._device.begin_tick()
        if self._waiting and any(slot.probed and (slot.source is None or not slot.fault) for slot in self._waiting):
            self._admit()
        self._give_turns(now, now_s)
        if self._watchdog:
            reading = self._watchdog.collect(self._active, now)
        else:
            reading = Reading()
            for slot in self._active:
                slot.contribute(reading, now, now_s)
        values = reading.values
        missing = reading.missing = self._reasons | reading.missing
        for name in missing.keys() & values.keys():
            del missing[name]
        self._add_temperature(reading, now_s)
        self._checks.apply(reading, now_s)
        self._missing.explain(reading, now_s)
        self._changes.mark(reading, now_s)
        if self._spawning:
            self._pace.watch(reading, now_s)
        self.last = reading
        return reading

    def app_reports_frames(self, now: Clocks) -> None:
        """The app's own frame times cost nothing, so SurfaceFlinger is left alone while they keep coming."""
        self.options.hints.app_frames_ns = now.boot_ns

    def follow_advice(self, throttling: bool, time_to_throttle_s: float | None) -> None:
        """Let the model set the pace of Android's commands. Until it does, they use their whole budget."""
        self._pace.follow(throttling, time_to_throttle_s)

    def pause(self, paused: bool) -> None:
        """Stop or restart the sources that keep their own time. The others run only when `read` is called."""
        for slot in self._slots:
            slot.paused = paused

    def health(self) -> dict[str, Health]:
        """A source that still answers is broken all the same if some of its series have stopped."""
        found = {slot.name: slot.health() for slot in self._slots}
        for name, health in found.items():
            stopped = [series for series in self._missing.stopped if self.owners.get(series) == name]
            if stopped and health["state"] == "working":
                health["state"] = "broken"
                health["reason"] = f"{', '.join(sorted(stopped))} stopped: {self._missing.stopped[min(stopped)]}"
            if health["state"] != "working" and not health["remedy"]:
                health["remedy"] = STOPPED_REMEDY if stopped else remedy_for(name, self._missing.route)
        return found

    def has_stopped(self, series: str) -> bool:
        """Whether it was read earlier in the run, and has now failed for a while."""
        return series in self._missing.stopped

    def offers(self) -> dict[str, tuple[str, ...]]:
        """What each source gives on a device where it works."""
        return {slot.name: slot.offers for slot in self._slots}

    def facts(self) -> Facts:
        facts: Facts = {}
        estimated: list[str] = []
        for slot in self._slots:
            if slot.source:
                facts.update(found := slot.source.facts())
                estimated += found.get("estimated", ())
        if facts.get("route") == "other" and self._spawning:  # Android's commands answer, though `getprop` did not
            facts["route"] = "termux" if self._spawning[0].name == TermuxBattery.name else "adb shell"
        if self._temperature.series:
            facts["temp_source"] = self._temperature.series
        self._limits.describe(facts)
        facts["estimated"] = estimated
        return facts

    def close(self) -> None:
        if self._watchdog:
            self._watchdog.close()
        slots, self._slots, self._active, self._spawning, self._waiting = self._slots, [], [], [], []
        for slot in slots:
            slot.close()

    def _admit(self) -> None:
        """Take in the sources whose probes have ended, and settle who gives what."""
        # Looked at once, since other threads go on probing and reading meanwhile.
        self._starting = [slot for slot in self._waiting if not slot.probed]
        probed = [slot for slot in self._slots if slot not in self._starting and slot.source]
        failed = [slot for slot in probed if slot in self._waiting and slot.fault]
        working = [(slot, slot.source) for slot in probed if slot.source and slot not in failed]
        for standing_in in (False, True):
            for slot, source in working:
                for name in source.provides:
                    if (name in source.stands_in) == standing_in:
                        self.owners.setdefault(name, slot.name)
        # One that failed its first read stays waiting, and is tried again with the others.
        self._waiting = self._starting + failed
        self._active = [slot for slot in probed if slot.source and not slot.source.facts_only]
        self._spawning = [slot for slot in self._active if slot.source and slot.source.spawns]
        faults: dict[str, list[Unavailable]] = {}
        for slot in self._slots:
            slot.shadowed = tuple(name for name in slot.offers if self.owners.get(name, slot.name) != slot.name)
            for name in slot.offers:
                faults.setdefault(name, []).extend([slot.fault] if slot.fault else [])
        self._reasons = NOT_SENSED | {
            name: most_telling(found).explanation() if found else "this device does not report it"
            for name, found in faults.items()
            if found or name not in NOT_SENSED
        }
        self._limits.choose(self._slots, self._temperature.series)

    def _give_turns(self, now: Clocks, now_s: float) -> None:
        pacer, pace = self._pacer, self._pace
        while self._spawning and pacer.has_turn(now_s, None):
            saved = pacer.saved(now_s)
            urgent = [slot for slot in self._spawning if slot.urgency(now, now_s)] if pace.allows_urgency(saved) else []
            if not urgent and not pacer.has_turn(now_s, pace.per_minute(now_s, saved)):
                return
            slot = max(self._spawning, key=lambda slot: slot.overdue(now, now_s))
            lateness = slot.overdue(now, now_s)
            if urgent and lateness < _STARVED_PERIODS:
                slot = max(urgent, key=lambda slot: slot.urgency(now, now_s))
            elif lateness < 0.95:
                return
            pacer.take_turn()
            slot.give_turn()

    def _add_temperature(self, reading: Reading, now_s: float) -> None:
        temperature = self._temperature
        if not temperature.settled:
            before = temperature.series
            temperature.choose(reading, now_s, any("skin_c" in slot.offers for slot in self._starting))
            if temperature.series != before or temperature.settled:
                self._limits.choose(self._slots, temperature.series)
        temperature.add_to(reading)
        self._limits.add_to(reading, now_s, temperature.series)


def sampled(device: Device, options: SampleOptions) -> Sampler:
    """For commands that only look at a device: a sampler whose `last` reading is as complete as it can be made."""
    sampler = Sampler(device, options, probe_wait_s=2 * COMMAND_TIMEOUT_S + 1)
    try:
        sampler.read(device.clocks())
        if device.kind != "snapshot":
            time.sleep(_LOOK_S)
            sampler.read(device.clocks())
    except BaseException:
        sampler.close()
        raise
    return sampler
