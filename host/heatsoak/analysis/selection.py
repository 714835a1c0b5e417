"""Runs as users name them: one run, or every run with some tags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from heatsoak.analysis.listing import title
from heatsoak.analysis.metrics import Metric
from heatsoak.analysis.summary import listed_summaries, run_summary
from heatsoak.core.estimate import Estimate
from heatsoak.core.records import Run
from heatsoak.results.soak import BUILD_TAG, NIGHT_TAG, VARIANT_TAG
from heatsoak.results.summary import Summary
from heatsoak.store import NotFound, RunQuery, Store, soaks
from heatsoak_agent.errors import HeatsoakError

Tags = dict[str, str]
#: `build=latest` looks this far back for a run with a `build` tag.
_SEARCHED_FOR_LATEST = 500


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
    _figures: dict[tuple[str, str], Estimate | None] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    @property
    def title(self) -> str:
        return title(self.run, self.device_name)

    @property
    def workload(self) -> str:
        return self.run.workload

    @property
    def build(self) -> str | None:
        return self.run.tags.get(BUILD_TAG)

    @property
    def planned_night(self) -> str | None:
        return self.run.tags.get(NIGHT_TAG)

    @property
    def night(self) -> str:
        """What it shares with the runs that were made together with it: its build, or else its plan's night."""
        return self.build or self.planned_night or self.run.id

    @property
    def kin(self) -> Kin:
        return _kin(self.run, self.model)

    def figure(self, metric: Metric) -> Estimate | None:
        """`Metric.at_least`, kept: a trend asks for it once for each later build."""
        if (key := (metric.path, metric.scene)) not in self._figures:
            self._figures[key] = metric.at_least(self.summary)
        return self._figures[key]


def _kin(run: Run, model: str) -> Kin:
    return Kin(model, run.simulated, run.workload, run.tags.get(VARIANT_TAG, ""))


class Judge:
    """Judges many stored runs in a few queries."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._devices = {device.id: (device.name, device.model) for device in store.devices()}

    def __call__(self, runs: Sequence[Run]) -> list[Judged]:
        summaries = listed_summaries(self._store, [_with_verdict(run) for run in runs])
        return [Judged(run, summary, *self._device(run)) for run, summary in zip(runs, summaries, strict=True)]

    def kin(self, run: Run) -> Kin:
        return _kin(run, self._device(run)[1])

    def _device(self, run: Run) -> tuple[str, str]:
        return self._devices.get(run.device, (run.device, ""))


def judged(store: Store, run: Run) -> Judged:
    summary = run_summary(store, _with_verdict(run))
    try:
        device = store.device(run.device)
    except NotFound:
        return Judged(run, summary, run.device, "")
    return Judged(run, summary, device.name, device.model)


def _with_verdict(run: Run) -> Run:
    if run.kind == "capture":
        raise HeatsoakError(f"{run.name or run.id} is a capture, which has no verdict; see 'heatsoak explain {run.id}'")
    return run


def named_run(store: Store, reference: str) -> Run | None:
    try:
        return store.run(reference)
    except NotFound:
        return None


def tags_of(store: Store, reference: str) -> Tags | None:
    """Those of KEY=VALUE,KEY=VALUE; None if the reference is not that, or is a run's name."""
    if "=" not in reference or named_run(store, reference):
        return None
    pairs = store.parse_tags(reference)
    if len(tags := dict(pairs)) < len(set(pairs)):
        raise HeatsoakError(f"{reference!r} gives one tag two values, and no run has both")
    open_keys = [key for key, value in pairs if value == "latest" and not store.runs(tags={key: value}, limit=1)]
    if open_keys:
        tags |= _latest(store, open_keys, [pair for pair in pairs if pair[0] not in open_keys])
    return tags


def _latest(store: Store, keys: list[str], fixed: list[tuple[str, str]]) -> Tags:
    """Planned nights count as well as runs, or a night on which no phone ran would be judged by the one before."""
    runs = store.find_runs(RunQuery(tags=fixed), limit=_SEARCHED_FOR_LATEST)
    planned = [
        (night.started_at, tags)
        for night in soaks.night_headings(store)
        for tags in night.tag_sets
        if set(fixed) <= tags.items()
    ]
    dated = [each for each in (*((run.started_at, run.tags) for run in runs), *planned) if set(keys) <= each[1].keys()]
    return {key: max(dated, key=lambda each: each[0])[1][key] for key in keys} if dated else {}


def select(store: Store, reference: str, limit: int | None = None) -> list[Run]:
    """An id, a name or "latest"; failing those, KEY=VALUE,KEY=VALUE. Newest first."""
    if (tags := tags_of(store, reference)) is None:
        return [store.run(reference)]
    if tagged := store.runs(tags=tags, limit=limit):
        return tagged
    raise NotFound(f"no run is tagged {reference!r}; 'heatsoak runs' lists them")
