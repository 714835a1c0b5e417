"""The whole agent: a recorder, with the loop, spool, uplink and endpoint that connect it to the world.

The thread that calls `run` samples and spools. The uplink and the endpoint each have a thread, so that neither a host
nor an app can delay a reading.
"""

from __future__ import annotations

import json
import os
import threading
import time

from heatsoak_agent import __version__, endings
from heatsoak_agent.annotate import Annotator
from heatsoak_agent.app.endpoint import Endpoint
from heatsoak_agent.errors import HeatsoakError, InvalidRun
from heatsoak_agent.link.connection import Connection
from heatsoak_agent.link.spool import Spool
from heatsoak_agent.link.uplink import Uplink
from heatsoak_agent.running.checkpoint import Checkpoint
from heatsoak_agent.running.settings import Settings
from heatsoak_agent.running.state import PID_FILE, READY_FILE, State, default_folder
from heatsoak_agent.running.ticker import Ticker
from heatsoak_agent.sampling.sampler import SampleOptions, Sampler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heatsoak_agent.app.bench.progress import Bench
    from heatsoak_agent.device import Device
    from heatsoak_agent.running.recorder import Recorder
    from heatsoak_agent.running.workload import Workload

__all__ = ["Agent", "Settings"]

#: A kill loses at most the readings of this long.
BATCH_S = 1.0
#: A request costs as much CPU as a reading does, and on Wi-Fi it wakes the radio.
BATCHES_PER_REQUEST = 2
#: Requests are fewer still once this many batches in a row have held no event.
_QUIET_AFTER_BATCHES = 30
QUIET_BATCHES_PER_REQUEST = 5


class Agent:
    """The constructor opens everything or raises `HeatsoakError`; `run` closes it all. `say` is given one line."""

    def __init__(self, device: Device, settings: Settings, say: Callable[[str], None] = lambda line: None) -> None:
        self._settings = settings
        self._say = say
        self._unsent = self._quiet_batches = 0
        self._closers: list[Callable[[], object]] = []
        try:
            self._open(device, settings)
        except BaseException:
            self._close()
            raise

    def _open(self, device: Device, settings: Settings) -> None:
        connection = Connection(settings.host, settings.token, settings.ca_file) if settings.host else None
        self._workload = _workload(settings)
        self._state = State(os.fspath(settings.state or default_folder()), self._say)
        self._closers.append(self._state.release)
        self._spool = Spool(self._state.path("spool"), self._say, int(settings.spool_mib * (1 << 20)))
        self._state.remove(READY_FILE)
        self._endpoint = None if settings.port is None else Endpoint(settings.port)
        self.port = self._endpoint.port if self._endpoint else None
        if self._endpoint:
            self._closers.append(self._endpoint.close)
        options = SampleOptions(settings.package, settings.frames, settings.counters, settings.hz)
        sampler = Sampler(device, options, threaded=True)
        self._closers.append(sampler.close)
        self._annotator = Annotator() if device.kind == "live" else None
        if self._annotator:
            self._closers.append(self._annotator.close)
        self._checkpoint = Checkpoint(self._state, self._spool, settings, device, sampler, self._say)
        self.recorder, self._window = self._checkpoint.recorder, self._checkpoint.window
        self.run_id, self.resumed = self.recorder.run.id, self.recorder.run.first_seq > 0
        if settings.calibrate:
            self.recorder.report_app({"calibrate": True})
        if self._workload:
            self._workload.attach(self.recorder, self._state, self.port)
        self._bench = _bench(settings, self.recorder)
        self.bench_url = self._bench.gate.url(self.port) if self._bench and self.port else None
        self._uplink = Uplink(connection, self._spool, self.recorder, self._say) if connection else None

    def run(self, stop: threading.Event, give_up: threading.Event | None = None) -> str:
        """Record until `stop` or the run's end, send what is left unless told to `give_up`, and say why it ended."""
        reason = None
        try:
            reason = self._record(stop)
        finally:
            self._finish(reason, give_up or threading.Event())
        if self._uplink and self._uplink.turned_away:
            raise HeatsoakError(f"the host did not take run {self.run_id}: {self._uplink.turned_away[1]}")
        if any(load and load.failed for load in (self._workload, self._bench)):
            raise InvalidRun(f"run {self.run_id} ended early: {reason}")
        return reason

    def _record(self, stop: threading.Event) -> str:
        ticker = Ticker(self._settings.hz, time.monotonic())
        ticks_per_batch = max(1, int(BATCH_S * self._settings.hz))
        values = self.recorder.tick()
        self._spool_batch()
        self._become_ready()
        unspooled = 0
        while True:
            t_s = values["t_s"]
            if reason := self._react(values):
                return reason
            self._checkpoint.keep_up(t_s)
            left_s = self._window.left_s(t_s)
            last_tick = left_s < ticker.period_s * 1.01
            if self._pause(stop, left_s if last_tick else ticker.wait_s(time.monotonic())):
                return endings.STOPPED
            if last_tick:
                return endings.TIME_UP
            missed = ticker.advance(time.monotonic())
            values = self.recorder.tick(missed)
            unspooled += 1 + missed
            if unspooled >= ticks_per_batch:
                unspooled = 0
                self._spool_batch()

    def _pause(self, stop: threading.Event, seconds: float) -> bool:
        """True if told to stop. However seldom readings are taken, what the app reports is spooled each second."""
        until_s = time.monotonic() + seconds
        while self._settings.hz * BATCH_S < 1 and until_s - time.monotonic() > BATCH_S:
            if stop.wait(BATCH_S):
                return True
            self._spool_batch()
        return stop.wait(max(0.0, until_s - time.monotonic()))

    def _react(self, values: dict[str, float]) -> str | None:
        """Pass a reading on to all that follow the run. Returns the reason to end it, if there is one."""
        raw_ns = self.recorder.clock()["raw_ns"]
        if self._annotator:
            self._annotator.publish(raw_ns, values)
        reason = self._window.step(values)
        while self.recorder.notices:
            t_s, kind, text = self.recorder.notices.popleft()
            if kind == "warning":
                self._say(text)
            elif self._annotator:
                self._annotator.mark(raw_ns + round((t_s - values["t_s"]) * 1e9), text)
            if kind == "marker":
                self._window.hear_marker(t_s, text)
        if self.recorder.stop_requested:
            return endings.STOPPED_BY_HOST
        if self._uplink and self._uplink.turned_away:
            return endings.TURNED_AWAY
        if self._bench:
            return self._bench.step(values, self._window.cooled) or reason
        if self._workload and self._window.cooled and not reason:
            return self._workload.step(values)
        return reason

    def _spool_batch(self, end: str | None = None) -> None:
        if batch := self.recorder.take_batch(end):
            self._spool.append(batch)
        self._unsent += 1
        self._quiet_batches = 0 if batch and "events" in batch else self._quiet_batches + 1
        due = QUIET_BATCHES_PER_REQUEST if self._quiet_batches > _QUIET_AFTER_BATCHES else BATCHES_PER_REQUEST
        if self._uplink and (self._unsent >= due or not self._spool.is_on_disk):
            self._unsent = 0
            self._uplink.notify()

    def _become_ready(self) -> None:
        if self._endpoint:
            self._endpoint.serve(self.recorder, self._bench)
        if self._uplink:
            self._uplink.start()
        ready = {"pid": os.getpid(), "run": self.run_id, "port": self.port, "device": self.recorder.run.device_id}
        if self.bench_url:
            ready["bench_url"] = self.bench_url
        self._state.write(PID_FILE, str(os.getpid()))
        self._state.write(READY_FILE, json.dumps({**ready, "version": __version__}))

    def _finish(self, reason: str | None, give_up: threading.Event) -> None:
        """With no reason an exception is on its way out. As after a kill, the next start carries the run on."""
        try:
            if self._workload:
                self._workload.close()
            if reason:
                self._window.finish(self.recorder.clock()["t_s"])
            for _, kind, text in list(self.recorder.notices):
                if kind == "warning":
                    self._say(text)
            self._spool_batch()
            if reason:
                self._spool_batch(reason)
            self._close(keep=1)  # all but the lock on the state folder
            self._checkpoint.save_run(ended=reason is not None)
            if self._uplink:
                self._uplink.drain(self._settings.drain_s, give_up)
            self._checkpoint.save_profile()
            if self._uplink and self._uplink.turned_away and self._uplink.turned_away[0] == "copied":
                self._checkpoint.forget_device()
            self._report_backlog(*self._spool.close())
            if reason:
                self._state.remove(READY_FILE)
                self._state.remove(PID_FILE)
        finally:
            self._close()

    def _report_backlog(self, left_bytes: int, lost_readings: int) -> None:
        if left_bytes:
            where = f"{max(1, left_bytes >> 10)} KiB of readings wait in {self._spool.folder}"
            self._say(f"{where}; the next run with this --state and a --host sends them")
        if lost_readings:
            self._say(f"{lost_readings} readings are lost: the disk has no room for them, and no host took them")

    def _close(self, keep: int = 0) -> None:
        while len(self._closers) > keep:
            self._closers.pop()()


def _workload(settings: Settings) -> Workload | None:
    if not (settings.command or settings.rate_from):
        return None
    from heatsoak_agent.running.workload import Workload

    return Workload(settings)


def _bench(settings: Settings, recorder: Recorder) -> Bench | None:
    if not settings.bench:
        return None
    from heatsoak_agent.app.bench.progress import Bench

    return Bench(settings, recorder)
