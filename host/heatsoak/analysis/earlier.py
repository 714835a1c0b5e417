"""Which stored runs make a run's baseline: valid, earlier runs of other builds, of the same model and scene."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice

from heatsoak.analysis.baseline import MOST_BUILDS
from heatsoak.analysis.quality import Validity
from heatsoak.analysis.regression import are_comparable
from heatsoak.analysis.selection import Judge, Judged, Kin, Tags, named_run, select, tags_of
from heatsoak.core.records import Run
from heatsoak.core.wording import duration
from heatsoak.results.soak import BUILD_TAG, NIGHT_TAG, VARIANT_TAG, VERSION_TAG
from heatsoak.store import RunQuery, Store

#: `previous` is every earlier build, and `previous:3` the three newest of them.
_PREVIOUS = re.compile(r"previous(?::([1-9]\d{0,2}))?")
_PAGE = 15
#: Tags that say which build a run is of, and not what it ran.
_IDENTITY = (BUILD_TAG, NIGHT_TAG, VERSION_TAG)


@dataclass(frozen=True)
class _Source:
    """What one `--baseline` names: a run, or the runs with some tags."""

    run: Run | None = None
    tags: Tags = field(default_factory=dict)
    builds: int = MOST_BUILDS

    def differing(self, run: Run) -> set[str]:
        return {key for key, value in self.tags.items() if run.tags.get(key, value) != value}

    def admits(self, other: Run, run: Run, last: Run) -> bool:
        """Whether `other` may be a baseline for `run`. `last` is the newest run under test.

        A baseline that is named as another build or variant may have been interleaved with the runs under test. It
        then counts if it began before the last of them, or belongs to the same night or build.
        """
        if self.run:
            return True
        differing = self.differing(run)
        same_build, same_night = (_share(key, other, run) for key in (BUILD_TAG, NIGHT_TAG))
        if differing & {*_IDENTITY, VARIANT_TAG} or (same_build and differing):
            untagged = not _identity(run) and not _identity(other)  # Variants of no build are in no order.
            return same_build or same_night or untagged or other.started_at <= last.started_at
        if not self.tags and not counts_as_previous(other, run):
            return False
        return not same_build and (other.started_at, other.id) < (run.started_at, run.id)


@dataclass(frozen=True)
class Earlier:
    #: Newest first.
    runs: list[Judged]
    #: Why there are none, if the baseline was misnamed or its valid runs cannot be compared.
    obstacle: str = ""


class Baselines:
    def __init__(
        self, store: Store, references: Sequence[str], under_test: Sequence[Judged], validity: Validity
    ) -> None:
        """`under_test` is newest first."""
        self._store, self._validity, self._judge = store, validity, Judge(store)
        self._sources = [_source(store, reference) for reference in references]
        self._under_test = {one.run.id for one in under_test}
        self._workloads = {one.workload for one in under_test}
        self._newest = [one.run for one in under_test[:1]]
        self._pages: dict[tuple[int, Kin, int], list[Judged]] = {}

    def __bool__(self) -> bool:
        return bool(self._sources)

    def of(self, one: Judged, any_kin: bool = False) -> Earlier:
        """With `any_kin`, a baseline that is all of one other model or scene is taken as chosen on purpose."""
        found: dict[str, Judged] = {}
        unlike: list[Judged] = []
        for number, source in enumerate(self._sources):
            nights: set[str] = set()
            for other in self._candidates(number, one, any_kin):
                if other.run.id in self._under_test or not source.admits(other.run, one.run, self._newest[0]):
                    continue
                if len(nights) == source.builds and other.night not in nights:
                    break
                if other.summary.live or self._validity.faults(other.summary):
                    continue
                if are_comparable(one, other):
                    nights.add(other.night)
                    found[other.run.id] = other
                else:
                    unlike.append(other)
        runs = sorted(found.values(), key=lambda other: (other.run.started_at, other.run.id), reverse=True)
        if runs:
            return Earlier(without_failures(runs))
        if not unlike:
            return Earlier([], self._misnamed(one.run))
        ours, theirs = (duration(each.summary.analysed_s) for each in (one, unlike[0]))
        return Earlier([], f"a run that never settled is held only against its own length: {ours}, against {theirs}")

    def _misnamed(self, run: Run) -> str:
        """A job that names the wrong build as its baseline must not pass for want of one."""
        for source in self._sources:
            if source.run and source.run.id in self._under_test:
                return "the baseline is itself under test"
            if not source.tags.keys() & set(_IDENTITY):
                continue
            if not source.differing(run) and source.tags.keys() <= run.tags.keys():
                return "the baseline is the build under test"
            if not any(source.admits(other, run, self._newest[0]) for other in self._store.each_run(_query(source))):
                return "the baseline ran later, and only earlier runs count; 'heatsoak compare' takes any two"
        return ""

    def _candidates(self, number: int, one: Judged, any_kin: bool) -> Iterator[Judged]:
        source = self._sources[number]
        # Where variants are what is compared, they are not told apart.
        kin = one.kin._replace(variant=source.tags.get(VARIANT_TAG, one.kin.variant))
        if source.run:
            named = self._judge([source.run])
            return iter(named if any_kin or named[0].kin[:-1] == kin[:-1] else ())
        if any_kin and source.tags and not self._page(number, kin, 0):
            kins = map(self._judge.kin, self._store.each_run(_query(source)))
            first = next(kins, kin)
            kin = first if all(other == first for other in kins) else kin
        return (other for other in self._paged(number, kin) if other.kin == kin)

    def _paged(self, number: int, kin: Kin) -> Iterator[Judged]:
        for offset in count(0, _PAGE):
            page = self._page(number, kin, offset)
            yield from page
            if len(page) < _PAGE:
                return

    def _page(self, number: int, kin: Kin, offset: int) -> list[Judged]:
        if (key := (number, kin, offset)) not in self._pages:
            query = self._up_to_now(self._sources[number], {VARIANT_TAG: kin.variant} if kin.variant else None)
            query = replace(query, model=kin.model or None, workload=kin.workload, simulated=kin.simulated)
            self._pages[key] = self._judge(self._store.find_runs(query, limit=_PAGE, offset=offset))
        return self._pages[key]

    def _up_to_now(self, source: _Source, more: Tags | None = None) -> RunQuery:
        """Leaves later runs to the database where none could be admitted, so that an old build costs no more."""
        bounds = [run.started_at + 1 for run in self._newest if not source.differing(run)]
        return replace(_query(source, more), before=next(iter(bounds), None))

    def newest_build(self, run: Run, tags: Tags) -> list[Judged]:
        """The runs of the baseline's newest build before `run`: what a build with these tags was expected to run."""
        groups = [source for source in self._sources if tags and not source.run]
        newest = [(first, source) for source in groups for first in islice(self._admitted(source, run), 1)]
        if not newest:
            return []
        first, source = max(newest, key=lambda pair: pair[0].started_at)
        runs = [
            other
            for other in self._store.find_runs(_query(source, _identity(first)))
            if other.id not in self._under_test
        ]
        for key in tags.keys() - source.tags.keys() - set(_IDENTITY):
            runs = [other for other in runs if other.tags.get(key) == tags[key]] or runs
        return self._judge(runs)

    def _admitted(self, source: _Source, run: Run) -> Iterator[Run]:
        for other in self._store.each_run(replace(self._up_to_now(source), simulated=run.simulated)):
            # The store may hold another app's builds too.
            is_related = source.tags or other.workload in self._workloads
            if is_related and _identity(other) and other.id not in self._under_test and source.admits(other, run, run):
                yield other

    @property
    def compares_variants(self) -> bool:
        return any(VARIANT_TAG in source.tags for source in self._sources)


def counts_as_previous(other: Run, run: Run) -> bool:
    """For a run of a build, `previous` means builds, and a run made by hand is none."""
    return BUILD_TAG in other.tags or BUILD_TAG not in run.tags


def without_failures(runs: list[Judged]) -> list[Judged]:
    """Runs that crashed or hung are in a baseline only if it has no others."""
    return [one for one in runs if not one.summary.failures] or runs


def _share(key: str, one: Run, other: Run) -> bool:
    return key in one.tags and one.tags[key] == other.tags.get(key)


def _identity(run: Run) -> Tags:
    return next(({key: run.tags[key]} for key in _IDENTITY if key in run.tags), {})


def _query(source: _Source, more: Tags | None = None) -> RunQuery:
    return RunQuery(tags=list({**source.tags, **(more or {})}.items()))


def _source(store: Store, reference: str) -> _Source:
    if (previous := _PREVIOUS.fullmatch(reference)) and not named_run(store, reference):
        return _Source(builds=int(previous[1] or MOST_BUILDS))
    newest = select(store, reference, limit=1)[0]
    tags = tags_of(store, reference)
    return _Source(run=newest) if tags is None else _Source(tags=tags)
