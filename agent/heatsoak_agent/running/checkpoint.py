"""Opens a run from what the state folder remembers, and keeps that memory up to date."""

from __future__ import annotations

import threading

from heatsoak_agent.link import wire
from heatsoak_agent.running import resume
from heatsoak_agent.running.recorder import Recorder, RunInfo
from heatsoak_agent.running.run_window import RunWindow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heatsoak_agent.device import Device
    from heatsoak_agent.link.spool import Spool
    from heatsoak_agent.running.settings import Settings
    from heatsoak_agent.running.state import State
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
        device_id = settings.device_id or self._device_id(settings.device_name or str(facts.get("model") or ""))
        self._purpose = resume.purpose(settings, device_id)
        saved_run, saved_profile = state.documents.pop("run.json"), state.documents.pop("profile.json")
        if saved_profile.get("device") != device_id:
            saved_profile = {}
        boot_id = str(facts.get("boot_id") or "")
        start = resume.choose_start(saved_run, spool, settings, device_id, device.clocks(), boot_id)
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
        )
        self.recorder = Recorder(device, sampler, run, settings.goal, saved_profile.get("document"))
        self.recorder.profile_revision = saved_profile.get("revision")
        if start.gap:
            self.recorder.add_event(**start.gap)
        self.window = RunWindow(settings, self.recorder, start.progress, say)
        self._saved_s = start.t_s
        self._saved_gist = self._gist()
        self._saver: threading.Thread | None = None
        self.save_run(ended=False)

    def _device_id(self, name: str) -> str:
        device_id = self._state.documents["device.json"].get("id")
        if not wire.is_id(device_id):
            device_id = resume.new_device_id(name)
            self._state.save("device.json", {"id": device_id})
        return str(device_id)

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
        run = {"id": recorder.run.id, "device": recorder.identity, "clock": recorder.clock(), "ended": ended}
        saved = self._state.save("run.json", {**run, "purpose": self._purpose, "progress": self.window.progress()})
        if ended and not saved:
            self._state.remove("run.json")  # or the next start would take this run for a killed one

    def save_profile(self) -> None:
        recorder = self.recorder
        profile = {"device": recorder.run.device_id, "revision": recorder.profile_revision}
        self._state.save("profile.json", {**profile, "document": recorder.profile()})
