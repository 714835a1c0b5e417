"""Runs as users name them: one run, or every run with some tags."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from heatsoak.analysis.summary import run_summary
from heatsoak.core.records import Run
from heatsoak.results.soak import BUILD_TAG, SCENE_TAG, VARIANT_TAG
from heatsoak.results.summary import Summary
from heatsoak.store import NotFound, Store
from heatsoak_agent.errors import HeatsoakError


class Kin(NamedTuple):
    """Runs with the same kin measure the same thing."""

    model: str
    simulated: bool
    #: The `scene` tag, or else the app's package.
    workload: str
    variant: str

    @property
    def title(self) -> str:
        return " · ".join(filter(None, (self.model, self.workload, self.variant, "simulated" * self.simulated)))


@dataclass(frozen=True)
class Judged:
    run: Run
    summary: Summary
    device_name: str
    #: Empty if it is not known, as for a log imported without `--device`.
    model: str

    @property
    def title(self) -> str:
        return self.run.name or self.run.id

    @property
    def workload(self) -> str:
        return str(self.run.tags.get(SCENE_TAG) or self.run.meta.get("package") or "")

    @property
    def build(self) -> str | None:
        return self.run.tags.get(BUILD_TAG)

    @property
    def kin(self) -> Kin:
        return Kin(self.model, self.run.simulated, self.workload, self.run.tags.get(VARIANT_TAG, ""))


def select(store: Store, reference: str) -> list[Run]:
    """An id, a name or "latest"; failing those, KEY=VALUE. Newest first."""
    try:
        return [store.run(reference)]
    except NotFound:
        key, equals, value = reference.partition("=")
        if not equals:
            raise
    if tagged := store.runs(tags={key: value}):
        return tagged
    raise NotFound(f"no run is tagged {reference!r}; 'heatsoak runs' lists them")


def judged(store: Store, run: Run) -> Judged:
    if run.kind == "capture":
        raise HeatsoakError(f"{run.name or run.id} is a capture, which has no verdict; see 'heatsoak explain {run.id}'")
    try:
        device = store.device(run.device)
    except NotFound:
        return Judged(run, run_summary(store, run), run.device, "")
    return Judged(run, run_summary(store, run), device.name, device.model)
