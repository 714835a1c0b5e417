"""One run, as pure steps: take a reading, hear from the app, give advice, hand over a batch, hear from the host.

There is no sleeping, socket or file here, and time comes from the device. So the live agent, tethered mode and the
simulator's virtual time all run this same code. Any thread may call any method, but only one may call `tick`.
"""

from __future__ import annotations

import threading
from collections import deque

from heatsoak_agent.app.allowance import Allowance
from heatsoak_agent.app.fields import Now
from heatsoak_agent.app.reports import AppState, Report
from heatsoak_agent.link import wire
from heatsoak_agent.link.batcher import Batcher
from heatsoak_agent.model import Goal
from heatsoak_agent.running.description import Description
from heatsoak_agent.running.model_runner import ModelRunner
from heatsoak_agent.running.run_clock import RunClock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.model.advice import Advice
    from heatsoak_agent.model.calibration import Calibration
    from heatsoak_agent.running.run_info import RunInfo
    from heatsoak_agent.sampling.sampler import Sampler

    class LiveAdvice(Advice):
        age_s: float | None
        simulated: bool


#: The host's profile arrives a moment after the start, and may replace this much that the model has learned since.
_EXPENDABLE_S = 60.0
_HOST_EVENT_KINDS = ("marker", "state", "excluded", "warning", "note")


class Recorder:
    def __init__(
        self,
        device: Device,
        sampler: Sampler,
        run: RunInfo,
        goal: Goal | None = None,
        profile: dict[str, Any] | None = None,
    ) -> None:
        self.run = run
        #: The latest markers, warnings and changes of advice, as (t_s, kind, text), for whoever wants to take them.
        self.notices: deque[tuple[float, str, str]] = deque(maxlen=256)
        #: The revision of the host's profile that the model was last offered.
        self.profile_revision: object = None
        self.stop_requested = False
        #: What the run's window and its command add to the run's meta.
        self.stated: dict[str, object] = {}
        self._device = device
        self._sampler = sampler
        self._lock = threading.RLock()
        facts = sampler.facts()
        model = str(facts.get("model") or "")[: wire.MAX_NAME_CHARS]
        self._simulated = device.kind == "simulated"
        name = run.device_name or model or run.device_id
        self.identity: wire.Identity = {"id": run.device_id, "name": name, "model": model, "simulated": self._simulated}
        if run.key:
            self.identity["key"] = run.key
        self._clock = RunClock(device.clocks(), run.start_s, str(facts.get("boot_id") or ""))
        self._batcher = Batcher(run.id, self.identity, run.first_seq)
        self._app = AppState(run.start_s)
        self._model = ModelRunner((goal or Goal()).over(Goal(app=run.package)), profile, run.ambient_c, self.add_event)
        #: The clocks at the latest reading.
        self._latest: Clocks | None = None
        self._missing: dict[str, str] = {}
        self._missed_ticks = 0
        self._description = Description(run, sampler, self._model)
        self._calibrations = Allowance(per_s=1 / 60, burst=1)
        self._obeyed: deque[object] = deque(maxlen=256)

    @property
    def next_seq(self) -> int:
        return self._batcher.next_seq

    def clock(self) -> wire.Clock:
        """The device's clocks and the run's at the latest reading. It is known even once the device has gone."""
        return self._clock.beside(self._latest or self._device.clocks())

    def _now_s(self) -> float:
        return self._clock.t_s(self._device.clocks())

    def tick(self, missed: int = 0) -> dict[str, float]:
        """Take one reading and return it, advice included. `missed` is how many ticks were skipped before it."""
        now = self._device.clocks()
        t_s = self._clock.t_s(now)
        reading = self._sampler.read(now)
        with self._lock:
            for gap in self._clock.breaks(self._latest, now, missed) if self._latest else ():
                self.add_event(**gap)
            self._latest = now
            self._missed_ticks += missed
            reported = self._app.series(t_s)
            values = {"t_s": t_s, **reading.values, **reported, "agent.missed_ticks": self._missed_ticks}
            if "fps" in reported:
                self._sampler.app_reports_frames(now)
            elif reading.frames:
                frames = ((t_s + (mono_ns - now.mono_ns) / 1e9, ms) for mono_ns, ms in reading.frames)
                self._batcher.add_frames(frame for frame in frames if frame[0] >= self.run.start_s)
            for event in reading.events:
                fields: dict[str, Any] = {"t_s": t_s, **event}
                self.add_event(**fields)
            values.update(self._model.observe(values))
            self._sampler.follow_advice(self._model.advice["throttling"], self._model.advice["time_to_throttle_s"])
            self._batcher.add_row(values)
            self._missing = reading.missing
            if reported:
                self._missing = {name: reason for name, reason in reading.missing.items() if name not in reported}
        return values

    def add_event(
        self,
        kind: str,
        text: str,
        t_s: float | None = None,
        end_s: float | None = None,
        data: dict[str, Any] | None = None,
    ) -> None:
        t_s = self._now_s() if t_s is None else t_s
        event: wire.Event = {"t_s": t_s, "kind": kind, "text": text[: wire.MAX_TEXT_CHARS]}
        if end_s is not None:
            event["end_s"] = end_s
        if data:
            event["data"] = data
        with self._lock:
            self._batcher.events.append(event)
            if kind in ("marker", "advice", "warning"):
                self.notices.append((t_s, kind, event["text"]))

    def report_app(self, document: Any) -> list[str]:
        """Take a report whole, or refuse it whole with a `HeatsoakError`. Returns the fields that mean nothing here."""
        clocks = self._device.clocks()
        now = Now(self._clock.t_s(clocks), clocks.mono_ns)
        report = Report(document, now)
        with self._lock:
            self._app.add(report, now.t_s)
            self._batcher.add_frames(self._app.frames)
            for event in self._app.events:
                self.add_event(**event)
            self._app.frames, self._app.events = [], []
            if report.scene:
                self._model.adviser.set_scene(report.scene)
            if report.calibrate and self._calibrations.take(now.t_s):
                self._model.adviser.calibrate()
        return report.ignored

    def calibrate(self, steps: Calibration) -> None:
        with self._lock:
            self._model.adviser.calibrate(steps)

    def hold(self, values: dict[str, float], for_s: float) -> None:
        """Put a benchmark's figures in every reading of the next `for_s`."""
        t_s = self._now_s()
        with self._lock:
            self._app.hold(values, t_s + for_s)

    def budget(self, goal: Goal | None = None) -> LiveAdvice:
        """The advice, with the age of the reading that it rests on. A goal that has a `level` also reports it."""
        t_s = self._now_s()
        with self._lock:
            if goal and goal.level is not None:
                self._app.set_level(goal.level, t_s)
            age_s = None if self._latest is None else round(max(0.0, t_s - self._clock.t_s(self._latest)), 3)
            return {**self._model.ask(goal, t_s), "age_s": age_s, "simulated": self._simulated}

    def profile(self) -> dict[str, Any]:
        with self._lock:
            return self._model.adviser.profile()

    def take_batch(self, end: str | None = None) -> wire.Batch | None:
        """Everything since the last batch, or None if there is nothing. `end` says why the run is over."""
        with self._lock:
            if not self._batcher and end is None:
                return None
            batch = self._batcher.take(self.clock())
            if end is not None:
                batch["end"] = end
            self._description.add_to(batch, self._missing, self.stated, has_readings=self._latest is not None)
            return batch

    def accept(self, ack: wire.Ack) -> None:
        """Act on the host's reply. What this version does not understand is ignored."""
        offer, commands = ack.get("profile"), ack.get("commands")
        with self._lock:
            if isinstance(offer, dict) and offer.get("revision") != self.profile_revision:
                self.profile_revision = offer.get("revision")
                if isinstance(offer.get("document"), dict) and not self._knows_more_than(offer["document"]):
                    self._model.adopt(offer["document"])
            for command in commands if isinstance(commands, list) else ():
                if isinstance(command, dict) and command.get("id") not in self._obeyed:
                    self._obeyed.append(command.get("id"))
                    self._obey(command)

    def _knows_more_than(self, offered: dict[str, Any]) -> bool:
        """An offer says how much of this agent's learning it covers. The host's next fit will cover the rest."""
        covered_s = offered.get("observed_s")
        return isinstance(covered_s, (int, float)) and self.profile().get("observed_s", 0) > covered_s + _EXPENDABLE_S

    def _obey(self, command: wire.Command) -> None:
        kind = command.get("kind")
        if kind == "calibrate":
            self._model.adviser.calibrate()
        elif kind == "stop" and command.get("run") in (None, self.run.id):
            self.stop_requested = True
        elif kind == "event" and isinstance(event := command.get("event"), dict):
            t_s, end_s = (at if type(at) in (int, float) else None for at in (event.get("t_s"), event.get("end_s")))
            if event.get("kind") in _HOST_EVENT_KINDS and isinstance(event.get("text"), str):
                self.add_event(event["kind"], event["text"], t_s, end_s)
