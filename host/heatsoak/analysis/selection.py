"""Runs as users name them: one run, or every run with a tag."""

from __future__ import annotations

from dataclasses import dataclass

from heatsoak.analysis.summary import summary
from heatsoak.analysis.verdict import Summary
from heatsoak.core.records import Run
from heatsoak.store import NotFound, Store
from heatsoak_agent.errors import HeatsoakError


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
        return str(self.run.tags.get("scene") or self.run.meta.get("package") or "")

    @property
    def kin(self) -> tuple[str, bool, str]:
        """Runs with the same kin measure the same thing."""
        return self.model, self.run.simulated, self.workload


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
        return Judged(run, summary(store, run), run.device, "")
    return Judged(run, summary(store, run), device.name, device.model)
