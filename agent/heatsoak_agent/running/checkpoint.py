"""Opens a run from what the state folder remembers, and keeps that memory up to date."""

from __future__ import annotations

import os
import threading

from heatsoak_agent.link import wire
from heatsoak_agent.running import resume
from heatsoak_agent.running.recorder import Recorder
from heatsoak_agent.running.run_info import RunInfo
from heatsoak_agent.running.run_window import RunWindow
from heatsoak_agent.running.state import DEVICE_FILE, PROFILE_FILE, RUN_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heatsoak_agent.device import Device
    from heatsoak_agent.link.spool import Spool
    from heatsoak_agent.running.settings import Settings
    from heatsoak_agent.running.state import DeviceFile, RunFile, State
    from heatsoak_agent.sampling.sampler import Sampler

SAVE_EVERY_S = 120.0


class Checkpoint:
    def __init__(
        self,
        state: State,
        spool: Spool,
        settings: Settings,
        device: Device,
        sampler: Sampler,
        say: Callable[[str], None],
    ) -> None:
        self._state = state
        facts = sampler.facts()
        serial = facts.get("serial")
        if state.is_copy(serial):
            say(f"{state.folder} is a copy of another agent's state, so this one starts afresh as a device of its own")
            self.forget_device()
        device_id, key = self._identify(settings, settings.device_name or str(facts.get("model") or ""), serial)
        self._purpose = resume.purpose(settings, device_id)
        saved_run, saved_profile = state.run, state.profile if state.profile.get("device") == device_id else {}
        state.run, state.profile = {}, {}  # to free their memory
        boot_id = str(facts.get("boot_id") or "")
        start = resume.choose_start(saved_run, spool, settings, device_id, device.clocks(), boot_id)
        self._earlier = start.earlier
        run = RunInfo(
            start.run_id,
            device_id,
            device_name=settings.device_name,
            name=settings.name,
            tags=settings.tags,
            package=settings.package,
            hz=settings.hz,
            ambient_c=settings.ambient_c,
            start_s=start.t_s,
            first_seq=start.first_seq,
            key=start.key or key,
        )
        self.recorder = Recorder(device, sampler, run, settings.goal, saved_profile.get("document"))
        self.recorder.profile_revision = saved_profile.get("revision")
        if start.gap:
            self.recorder.add_event(**start.gap)
        self.window = RunWindow(settings, self.recorder, start.progress or {}, say)
        self._saved_s = start.t_s
        self._saved_gist = self._gist()
        self._saver: threading.Thread | None = None
        self.save_run(ended=False)

    def _identify(self, settings: Settings, name: str, serial: str | None) -> tuple[str, str]:
        """The device's id and the folder's key, which are made at the first start."""
        found = self._state.device
        known: DeviceFile = {**found, "folder": self._state.folder, "serial": serial or found.get("serial")}
        if not isinstance(known.get("key"), str):
            known["key"] = os.urandom(12).hex()
        if not (settings.device_id or wire.is_id(known.get("id"))):
            known["id"] = resume.new_device_id(name)
        if known != found:
            self._state.save(DEVICE_FILE, known)
        return settings.device_id or known["id"], known["key"]

    def forget_device(self) -> None:
        """device.json goes last: a kill before that leaves a copy that still knows that it is one."""
        for name in (RUN_FILE, PROFILE_FILE, DEVICE_FILE):
            self._state.remove(name)
        self._state.device, self._state.run, self._state.profile = {}, {}, {}

    def _gist(self) -> tuple[object, object]:
        return self.window.began_s, self.recorder.profile_revision

    def keep_up(self, t_s: float) -> None:
        """Save now and then, on another thread: a flush to a phone's storage can take longer than a tick."""
        due = t_s - self._saved_s >= SAVE_EVERY_S or self._gist() != self._saved_gist
        if due and not (self._saver and self._saver.is_alive()):
            self._saved_s, self._saved_gist = t_s, self._gist()
            self._saver = threading.Thread(target=self._save_both, name="saver")
            self._saver.start()

    def _save_both(self) -> None:
        self._write_run(ended=False)
        self.save_profile()

    def save_run(self, ended: bool) -> None:
        if self._saver:
            self._saver.join()
        self._write_run(ended)

    def _write_run(self, ended: bool) -> None:
        recorder = self.recorder
        run: RunFile = {"id": recorder.run.id, "device": recorder.identity, "clock": recorder.clock(), "ended": ended}
        run.update({"purpose": self._purpose, "progress": self.window.progress(), "earlier": self._earlier})
        if not self._state.save(RUN_FILE, run) and ended:
            self._state.remove(RUN_FILE)  # or the next start would take this run for a killed one

    def save_profile(self) -> None:
        recorder = self.recorder
        device, revision = recorder.run.device_id, recorder.profile_revision
        self._state.save(PROFILE_FILE, {"device": device, "revision": revision, "document": recorder.profile()})
