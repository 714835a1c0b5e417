"""The simulated game's side of the agent's endpoint: what it reports, and whether it takes the advice."""

from __future__ import annotations

from typing import Any

from heatsoak.simulator.phone import SimulatedPhone
from heatsoak_agent.model import Goal
from heatsoak_agent.running.recorder import Recorder

_SUBMIT_LEAD_NS = 2_000_000


class App:
    """Without `reports`, it stands for a game with no heatsoak client: SurfaceFlinger gives its frames."""

    def __init__(self, phone: SimulatedPhone, recorder: Recorder, *, reports: bool, obeys: bool) -> None:
        self._phone = phone
        self._recorder = recorder
        self._reports = reports
        self._obeys = obeys
        self._scene = ""
        if phone.handset.game.calibrates:
            recorder.report_app({"calibrate": True})
        self._last_frame_ns = phone.clocks().mono_ns

    def step(self) -> None:
        handset = self._phone.handset
        if not self._reports or not handset.game.draws_at(handset.t_s):
            return
        self._recorder.report_app(self._report())
        budget = self._recorder.budget(Goal(target_fps=handset.game.target_fps, levels=handset.game.levels))["budget"]
        if budget["level"] is not None and (self._obeys or budget["calibrating"]):
            handset.level = budget["level"]
        elif not self._obeys:
            handset.level = handset.game.levels - 1

    def _report(self) -> dict[str, Any]:
        handset, frames_ns = self._phone.handset, self._phone.new_frames_ns
        report: dict[str, Any] = {"level": handset.level}
        if not frames_ns:
            self._last_frame_ns = self._phone.clocks().mono_ns
            return report
        starts_ns = [self._last_frame_ns, *frames_ns[:-1]]
        self._last_frame_ns = frames_ns[-1]
        report["frames_ms"] = [round((end - start) / 1e6, 3) for start, end in zip(starts_ns, frames_ns, strict=True)]
        if (scene := handset.scene.name) != self._scene:
            self._scene, report["markers"] = scene, [scene]
        rendered_ns = starts_ns[:: handset.game.presented_per_rendered]
        if self._phone.model.nx_count:
            report["rendered_frames"] = len(rendered_ns)
        if handset.game.nx_ms and handset.rendered_fps:
            report |= self._gpu_work(rendered_ns)
        return report

    def _gpu_work(self, frames_ns: list[int]) -> dict[str, Any]:
        """A frame's graph needs its picture, and may still be running when the next frame's graphics begin."""
        handset = self._phone.handset
        graphics_ns, graph_ns = round(1e9 * handset.gpu_util / handset.rendered_fps), round(handset.game.nx_ms * 1e6)

        def work(label: str, queue: int, frame_ns: int, after_ns: int, takes_ns: int) -> dict[str, Any]:
            start_ns = frame_ns + _SUBMIT_LEAD_NS + after_ns
            times = {"submit_ns": frame_ns, "start_ns": start_ns, "end_ns": start_ns + takes_ns}
            return {"label": label, "queue": queue, **times}

        return {
            "submits": [work("graphics", 0, frame_ns, 0, graphics_ns) for frame_ns in frames_ns],
            "dispatches": [work("NFRU", 1, frame_ns, graphics_ns, graph_ns) for frame_ns in frames_ns],
        }
