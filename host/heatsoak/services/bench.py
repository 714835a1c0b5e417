"""The result of a bench, however it was started. It is worked out once, and kept with the run."""

from __future__ import annotations

from contextlib import suppress

from heatsoak.analysis.quality import STARTED_HOT, Validity
from heatsoak.analysis.summary import run_summary
from heatsoak.core.records import DeviceRecord, Run
from heatsoak.profiles import bench, device_fit, refit
from heatsoak.profiles.bench import Progress, progress_of
from heatsoak.profiles.evidence import Unusable
from heatsoak.results.bench import BenchFailure, BenchResult, BenchWorkload
from heatsoak.services import bench_wording
from heatsoak.services.bench_wording import failure_of
from heatsoak.store import Store, Unavailable, versioned
from heatsoak_agent.app.bench import STEPPED_S, workload_name
from heatsoak_agent.errors import HeatsoakError

DOCUMENT = "bench"
MOST_LISTED = 10
_RUNS_SEARCHED = 1000


def device_benches(store: Store, device: DeviceRecord) -> list[BenchResult]:
    """Those that are over, newest first."""
    runs = [run for run in store.runs(device.id, limit=_RUNS_SEARCHED) if _is_over(run)]
    return [bench_result(store, run) for run in runs[:MOST_LISTED]]


def bench_result(store: Store, run: Run, seen: BenchFailure | None = None) -> BenchResult:
    """`seen` is a failure that only the host could see. The first call seeds the device's profile."""
    if not (progress := progress_of(run)):
        newest = next((one for one in store.runs(limit=_RUNS_SEARCHED) if progress_of(one)), None)
        hint = f". The newest bench is run {newest.id}" if newest else ""
        raise HeatsoakError(f"run {run.id} is not a bench; 'heatsoak report' gives its verdict{hint}")
    if not (seen or _is_over(run)):
        raise HeatsoakError(f"the bench of run {run.id} has not ended yet")
    device, owner = store.device(run.device), f"run:{run.id}"
    if kept := versioned.read(store, owner, DOCUMENT, BenchResult):
        return kept.model_copy(update={"name": device.name})
    result = _worked_out(store, device, run, progress, seen)
    # The rest of a lost run may yet arrive.
    if progress.ended_s is not None or run.state == "finished":
        with suppress(Unavailable):
            if result.forecast and run.id not in device_fit.choices(store, device.id):
                refit.set_included(store, run, True)  # three minutes would otherwise be too short to count
            versioned.write(store, owner, DOCUMENT, result)
    return result


def without_a_run(device_id: str, name: str, failure: BenchFailure) -> BenchResult:
    return BenchResult(id=device_id, run=None, device=device_id, name=name, sentence=failure.sentence, failure=failure)


def _is_over(run: Run) -> bool:
    progress = progress_of(run)
    return progress is not None and (progress.ended_s is not None or run.state != "live")


def _worked_out(
    store: Store, device: DeviceRecord, run: Run, progress: Progress, seen: BenchFailure | None
) -> BenchResult:
    began_s, ended_s = progress.began_s, run.duration_s if progress.ended_s is None else progress.ended_s
    workload = workload_name(progress.load, progress.version)
    result = BenchResult(
        id=run.id,
        run=run.id,
        device=device.id,
        name=device.name,
        model=device.model,
        started_at=run.started_at,
        provenance=run.provenance,
        workload=BenchWorkload(id=workload, version=progress.version, load=progress.load),
        renderer=progress.renderer,
        duration_s=0.0 if began_s is None else max(0.0, round(ended_s - began_s, 1)),
        sentence="",
        failure=_failure(run, progress, seen),
    )
    if began_s is not None and not progress.software and result.duration_s >= STEPPED_S:
        _add_figures(result, store, run, began_s)
    elif not result.failure:
        result.failure = failure_of("cut_short", "it was shorter than the three stepped minutes")
    result.figures = bench_wording.figures(result)
    result.sentence = bench_wording.sentence(result)
    return result


def seen_by_the_agent(run: Run) -> BenchFailure | None:
    progress = progress_of(run)
    if progress and progress.software:
        return failure_of("software_renderer", f"the browser draws with {progress.renderer}")
    return failure_of(progress.failure) if progress and progress.failure else None


def _failure(run: Run, progress: Progress, seen: BenchFailure | None) -> BenchFailure | None:
    if (own := seen_by_the_agent(run)) or progress.ended_s is not None:
        return own
    if seen or progress.began_s is None:
        return seen or failure_of("not_opened")
    return failure_of("cut_short", f"its run ended early ({run.meta.get('end') or 'the agent fell silent'})")


def _add_figures(result: BenchResult, store: Store, run: Run, began_s: float) -> None:
    summary = run_summary(store, run)
    top = bench.flat_out(store, run, began_s, summary)
    # How long it lasted and how it ended are judged above, and a peak needs no temperature.
    faults = Validity(min_duration_s=0).faults(summary.model_copy(update={"ending": None}))
    if hot := next((fault for fault in faults if fault.startswith(STARTED_HOT)), None):
        result.failure = failure_of("not_ready", f"it {hot}")
        return
    if not top.peak:
        result.failure = result.failure or failure_of("not_ready", "it never ran flat out without throttling")
        return
    result.peak_speed = top.peak
    try:
        if faults or top.seconds < bench.LEAST_FLAT_OUT_S:
            raise Unusable(faults[0] if faults else "it throttled too soon to show its heat flat out")
        result.forecast = bench.forecast(store, run, began_s, top.peak, summary)
    except Unusable as reason:
        result.caveats.append(f"What it can sustain cannot be estimated: {reason}.")
    if result.duration_s >= bench.MEASURES_AFTER_S and not result.failure:
        result.measurement = bench.measurement(store, run, summary)
    result.caveats += bench_wording.caveats(result, top, summary)
