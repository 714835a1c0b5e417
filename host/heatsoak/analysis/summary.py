"""A run's summary, kept in its `summary` document until the run or the method changes."""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from heatsoak.analysis.ending import ending_of
from heatsoak.analysis.quality import Validity
from heatsoak.analysis.recording import EVENT_KINDS, has_expired, is_long, read_recording
from heatsoak.analysis.summarising import Details, summary_from
from heatsoak.core.records import Run
from heatsoak.counters import derived
from heatsoak.results.soak import Ending, SoakRecord
from heatsoak.results.summary import Stamp, Summary
from heatsoak.store import Store, Unavailable, soaks, versioned
from heatsoak.store.errors import NewerFormat

#: A live run's summary stands until the run has grown by this share, or by this much if that is more.
LIVE_GROWTH = 0.005
LIVE_GROWTH_S = 2.0
#: The split of a frame's cycles between queues and units is taken from this much of the run's end.
COUNTED_S = 3600.0


def run_summary(store: Store, run: Run) -> Summary:
    soak = soaks.record(store, run.id)
    kinds = [event.kind for event in store.events(run.id, EVENT_KINDS)]
    exclusions = kinds.count("excluded")
    stamp = Stamp(
        run=_run_stamp(run), exclusions=exclusions, events=len(kinds) - exclusions, ending=ending_of(run, soak)
    )
    stored = _readable(store.document(f"run:{run.id}", "summary"))
    if stored and _outlives_its_values(stored, run):
        return _with_ending(stored, stamp.ending)
    if stored and _is_current(stored, stamp, run):
        return stored
    fresh = _worked_out(store, run, soak)
    fresh.stamp = stamp
    # A full disk must not stop a run from being read, and a later release's summary is left as it is.
    with suppress(Unavailable, NewerFormat):
        versioned.write(store, f"run:{run.id}", "summary", fresh)
    return fresh


def listed_summaries(store: Store, runs: Sequence[Run]) -> list[Summary]:
    """For lists, in two queries. A live run has its last summary, however far it has gone since."""
    ids = [run.id for run in runs]
    stored, records = store.run_documents(ids, "summary"), store.run_documents(ids, soaks.RECORD)
    return [
        _for_a_list(_readable(stored.get(run.id)), run, records.get(run.id)) or run_summary(store, run) for run in runs
    ]


def listed_summary(store: Store, run: Run) -> Summary:
    return listed_summaries(store, [run])[0]


def _for_a_list(stored: Summary | None, run: Run, record: object) -> Summary | None:
    if stored is None or stored.stamp is None:
        return None
    # A soak records how it ended, with the app's last crash, after the agent's last batch.
    ending = ending_of(run, SoakRecord.model_validate(record) if record else None)
    if _outlives_its_values(stored, run):
        return _with_ending(stored, ending)
    will_do = stored.live if run.state == "live" else stored.stamp.run == _run_stamp(run) and stored.ending == ending
    return stored if will_do and stored.v == Summary.VERSION else None


def _worked_out(store: Store, run: Run, soak: SoakRecord | None) -> Summary:
    recording = read_recording(store, run)
    counters = None if run.state == "live" else derived.totals(store, run, run.duration_s - COUNTED_S)
    fps = store.read(run.id, ["fps"]).get("fps") if is_long(run) and not has_expired(run) else None
    if (is_long(run) or has_expired(run)) and (heat := store.overview(run.id, ["temp_c"]).get("temp_c")):
        recording.hottest_c = float(heat.high.max())
    return summary_from(recording, Details(soak, counters, partial(store.frames, run.id), fps))


def _readable(document: object) -> Summary | None:
    is_ours = isinstance(document, dict) and document.get("v") in (1, Summary.VERSION) and "stamp" in document
    return Summary.model_validate(document) if is_ours else None


def _run_stamp(run: Run) -> tuple[str, int, float, int]:
    return run.state, run.samples, run.duration_s, zlib.crc32(json.dumps(run.meta, sort_keys=True).encode())


def _is_current(stored: Summary, stamp: Stamp, run: Run) -> bool:
    if stored.v != Summary.VERSION or stored.stamp is None:
        return False
    if run.state == "live" and stored.live and stored.stamp.model_copy(update={"run": stamp.run}) == stamp:
        return run.duration_s - stored.duration_s < max(LIVE_GROWTH_S, LIVE_GROWTH * run.duration_s)
    return stored.stamp == stamp


def _outlives_its_values(stored: Summary, run: Run) -> bool:
    """Figures from raw values that have expired stand, in any version, unless more readings have come since."""
    return has_expired(run) and stored.stamp is not None and stored.stamp.run[1:3] == (run.samples, run.duration_s)


def _with_ending(kept: Summary, ending: Ending | None) -> Summary:
    """Version 1 ignored how a run ended."""
    kept.ending = ending
    kept.invalid = Validity().faults(kept)
    kept.valid = not kept.invalid
    return kept
