"""What batches say of a run besides its readings. Each part goes when it has changed, and all of it now and then."""

from __future__ import annotations

from heatsoak_agent import __version__
from heatsoak_agent.doctor.examination import examine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal

    from heatsoak_agent.link import wire
    from heatsoak_agent.running.model_runner import ModelRunner
    from heatsoak_agent.running.run_info import RunInfo
    from heatsoak_agent.sampling.sampler import Sampler

#: Health and facts are looked at this often once the sources have had time to start, and sent if they changed.
_REVIEW_EVERY_S = 10.0
#: Everything is sent again this often, so that no one batch is essential.
_REPEAT_EVERY_S = 300.0


class Description:
    def __init__(self, run: RunInfo, sampler: Sampler, model: ModelRunner) -> None:
        self._run = run
        self._sampler = sampler
        self._model = model
        self._sent: dict[str, object] = {}
        self._review_s = self._repeat_s = run.start_s
        self._examine_s = self._started_s = run.start_s + _REVIEW_EVERY_S

    def add_to(
        self, batch: wire.Batch, missing: dict[str, str], stated: Mapping[str, object], has_readings: bool
    ) -> None:
        """`stated` goes into the meta. The doctor needs a run that `has_readings`."""
        t_s, is_last = batch["clock"]["t_s"], "end" in batch
        if is_last or t_s >= self._repeat_s + _REPEAT_EVERY_S:
            self._repeat_s, self._review_s, self._sent = t_s, t_s, {}
            batch.setdefault("documents", {})["profile"] = self._model.adviser.profile()
        if has_readings and (is_last or t_s >= self._examine_s):
            self._examine_s = t_s + _REPEAT_EVERY_S
            batch.setdefault("documents", {})["doctor"] = examine(self._sampler)
        self._add_if_changed(batch, "advice", self._model.advice)
        self._add_if_changed(batch, "missing", missing)
        if t_s >= self._review_s:
            self._review_s = t_s + (_REVIEW_EVERY_S if t_s > self._started_s else 0)
            health = self._sampler.health()
            self._add_if_changed(batch, "health", health, {name: each["state"] for name, each in health.items()})
            if "health" in batch:  # the doctor's document says what the change means
                self._examine_s = min(self._examine_s, max(t_s, self._started_s))
            self._add_if_changed(batch, "meta", self._meta(stated))

    def _add_if_changed(
        self, batch: wire.Batch, key: Literal["advice", "missing", "health", "meta"], value: object, gist: object = None
    ) -> None:
        """Only the `gist` is compared with what was last sent, if there is one."""
        gist = value if gist is None else gist
        if self._sent.get(key) != gist:
            self._sent[key] = gist
            batch[key] = value

    def _meta(self, stated: Mapping[str, object]) -> dict[str, Any]:
        run, goal = self._run, self._model.goal
        if self._model.app_goal:
            goal = self._model.app_goal.over(goal)
        meta = {
            "name": run.name,
            "tags": run.tags,
            "package": run.package,
            "hz": run.hz,
            "target_fps": goal.target_fps,
            "levels": goal.levels,
            "limit_c": goal.limit_c,
            "ambient_c": run.ambient_c,
            "facts": self._sampler.facts(),
            "device_kind": self._sampler.kind,
            "agent_version": __version__,
            **stated,
        }
        return {key: value for key, value in meta.items() if value is not None}
