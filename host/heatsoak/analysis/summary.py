"""A run's verdict and figures, kept in its `summary` document until the run or the method changes."""

from __future__ import annotations

import json
import zlib
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from heatsoak.analysis import quality
from heatsoak.analysis.energy import energy, plug_state
from heatsoak.analysis.frames import frame_metrics
from heatsoak.analysis.heat import Heat
from heatsoak.analysis.recording import Recording, has_expired, read_recording
from heatsoak.analysis.sustained import Sustained, find_sustained
from heatsoak.analysis.throttling import FALLEN, Throttling, find_throttling, rate_falls
from heatsoak.analysis.verdict import Summary, caveats, verdict
from heatsoak.core import spans
from heatsoak.core.records import Run
from heatsoak.store import Store, Unavailable

#: The document's format. Raise it when a definition changes, and stored summaries are worked out again.
VERSION = 1
SHORTEST_JUDGED_S = 60.0
#: A live run's summary stands until the run has grown by this share, or by this much if that is more.
LIVE_GROWTH = 0.005
LIVE_GROWTH_S = 2.0
MOST_SPANS = 200


def summary(store: Store, run: Run) -> Summary:
    stored, stamp = _stored(store, run), _stamp(store, run)
    if stored and _is_current(stored, stamp, run):
        return stored
    fresh = summarise(read_recording(store, run)) | {"stamp": stamp}
    # A full disk must not stop a run from being read, and a later release's summary is left as it is.
    with suppress(Unavailable):
        if _stored_version(store, run) <= VERSION:
            store.put_document(f"run:{run.id}", "summary", fresh)
    return fresh


def cached_summary(store: Store, run: Run) -> Summary:
    """For lists: a live run's last summary, however far the run has gone since."""
    stored = _stored(store, run)
    if stored and (stored["live"] if run.state == "live" else stored["stamp"]["run"] == _run_stamp(run)):
        return stored
    return summary(store, run)


def summarise(recording: Recording) -> Summary:
    run, heat = recording.run, Heat(recording)
    throttling = find_throttling(recording, heat)
    sustained = find_sustained(recording, bool(throttling.throttled))
    result: Summary = {
        "v": VERSION,
        "live": run.state == "live",
        "provenance": "simulated" if run.simulated else "measured",
        "estimated": _estimated(recording),
        "duration_s": run.duration_s,
        "analysed_s": recording.analysed_s,
        "headline": recording.headline,
        "clock": recording.clock,
        **_throttling_fields(throttling),
        **_sustained_fields(recording, sustained),
        "temperature": quality.temperatures(recording, heat),
        "plug": plug_state(recording),
        "excluded": [asdict(one) for one in recording.exclusions[:MOST_SPANS]],
        "frames": frame_metrics(recording, recording.analysed_s),
        "energy": energy(recording, sustained.window if sustained else None),
        "level_changes_per_hour": quality.level_changes_per_hour(recording),
        "forecast_skill": quality.forecast_skill(recording),
        "agent_cost": quality.agent_cost(recording),
        "completeness": quality.completeness(recording),
    }
    result["drop"] = None if throttling.throttled else _drop(recording, heat, result["sustained_over_peak"])
    result["outcome"] = _outcome(result)
    result["invalid"] = quality.Validity().faults(result)
    result["valid"] = not result["invalid"]
    notes = caveats(result, recording, throttling, sustained.unsettled if sustained else None)
    return _as_stored({"verdict": verdict(result), "caveats": notes, **result})


def _throttling_fields(throttling: Throttling) -> Summary:
    return {
        "throttled": throttling.throttled,
        "time_to_throttle_s": throttling.onset_s,
        "throttle_evidence": throttling.evidence.text if throttling.evidence else None,
        "time_throttled_s": None if throttling.throttled is None else spans.length(throttling.spans),
        "throttled_spans": _fewest(throttling.spans),
    }


def _fewest(spells: list[spans.Span]) -> list[spans.Span]:
    bridge_s = 15.0
    while len(spells) > MOST_SPANS:
        spells, bridge_s = spans.merged(spells, bridge_s), 2 * bridge_s
    return spells


def _sustained_fields(recording: Recording, sustained: Sustained | None) -> Summary:
    if sustained is None:
        absent = dict.fromkeys(("settled", "sustained_window", "sustained_over_peak", "stability"))
        return {**absent, "sustained": {}, "peak": {}}
    headline = recording.headline or ""
    peak = sustained.peak.get(headline)
    return {
        "settled": sustained.unsettled is None,
        "sustained_window": {"from_s": sustained.window[0], "to_s": sustained.window[1]},
        "sustained": {name: asdict(estimate) for name, estimate in sustained.values.items()},
        "peak": sustained.peak,
        "sustained_over_peak": min(1.0, sustained.values[headline].value / peak) if peak else None,
        "stability": sustained.stability,
    }


def _estimated(recording: Recording) -> list[str]:
    named = recording.facts.get("estimated")
    return [name for name in recording.whole if isinstance(named, list) and name in named]


def _drop(recording: Recording, heat: Heat, kept_share: float | None) -> Summary | None:
    """A lasting fall in the rate that is not throttling."""
    if recording.rate is None or kept_share is None or kept_share >= FALLEN:
        return None
    falls = spans.merged(rate_falls(recording.traces[recording.rate]), bridge_s=60)
    if not falls:
        return None
    t_s, _ = max(falls, key=lambda span: span[1] - span[0])
    return {"t_s": t_s, "cause": heat.setting_changed(t_s)}


def _outcome(result: Summary) -> str:
    if result["throttled"]:
        return "throttled"
    if result["analysed_s"] < SHORTEST_JUDGED_S:
        return "too_short"
    return "dropped" if result["drop"] else "unknown" if result["throttled"] is None else "held"


def _as_stored(result: Summary) -> Summary:
    """The same whether fresh or read back: lists for tuples, and null for a figure that overflowed."""
    plain: Summary = json.loads(json.dumps(result), parse_constant=lambda _: None)
    return plain


def _stored(store: Store, run: Run) -> Summary | None:
    stored = store.document(f"run:{run.id}", "summary")
    return stored if isinstance(stored, dict) and stored.get("v") == VERSION and "stamp" in stored else None


def _stored_version(store: Store, run: Run) -> int:
    stored = store.document(f"run:{run.id}", "summary")
    return version if isinstance(stored, dict) and isinstance(version := stored.get("v"), int) else 0


def _run_stamp(run: Run) -> list[Any]:
    return [run.state, run.samples, run.duration_s, zlib.crc32(json.dumps(run.meta, sort_keys=True).encode())]


def _stamp(store: Store, run: Run) -> Summary:
    """What the summary depends on. A profiler's stretch can be excluded long after the run has ended."""
    return {"run": _run_stamp(run), "exclusions": len(store.events(run.id, ["excluded"]))}


def _is_current(stored: Summary, stamp: Summary, run: Run) -> bool:
    if has_expired(run):
        return True
    if run.state == "live" and stored["live"] and stored["stamp"]["exclusions"] == stamp["exclusions"]:
        return bool(run.duration_s - stored["duration_s"] < max(LIVE_GROWTH_S, LIVE_GROWTH * run.duration_s))
    return bool(stored["stamp"] == stamp)
