"""One device's own fit: which of its runs count, and what they say with no help from other units."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from heatsoak.analysis.quality import CUT_SHORT
from heatsoak.analysis.summary import run_summary
from heatsoak.core.records import DeviceRecord, Run
from heatsoak.profiles import documents, observed
from heatsoak.profiles.documents import AgentJson, Choices, Fit, RunUse
from heatsoak.profiles.evidence import METHOD, Evidence, Unusable, app_of, evidence_of
from heatsoak.profiles.fit import fit
from heatsoak.profiles.posterior import Belief
from heatsoak.results.profiles import Choice
from heatsoak.results.soak import SCENE_TAG
from heatsoak.store import NotFound, Store, versioned

MOST_RUNS = 8
#: The search for usable runs goes back this far.
MOST_CONSIDERED = 40
FIRST_LIVE_FIT_S = 310.0
EXCLUDED: Choice = "excluded"
INCLUDED: Choice = "included"
RESET: Choice = "reset"
_CHOSEN = {EXCLUDED: "you excluded it", RESET: "the profile was reset after it"}


def choices(store: Store, device_id: str) -> dict[str, Choice]:
    """What users have said of each run."""
    return (versioned.read(store, f"device:{device_id}", "choices", Choices) or Choices()).runs


def choose(store: Store, device_id: str, chosen: dict[str, Choice]) -> None:
    versioned.write(store, f"device:{device_id}", "choices", Choices(runs=choices(store, device_id) | chosen))


def stored_fit(store: Store, device_id: str) -> Fit:
    return versioned.read(store, f"device:{device_id}", "fit", Fit) or Fit()


def stamp(store: Store, device: DeviceRecord, runs: Sequence[Run]) -> str:
    """What calls for a new fit. A live run does each time that it doubles in length."""
    facts = [
        (run.id, int(run.duration_s / FIRST_LIVE_FIT_S).bit_length() if run.state == "live" else run.samples)
        for run in runs
    ]
    facts += [(run.id, len(store.events(run.id, ["excluded"]))) for run in runs]
    said = [(run.meta.get("ambient_c"), run.tags.get(SCENE_TAG)) for run in runs]  # users may edit these
    return documents.digest([METHOD, device.model, device.simulated, facts, said, choices(store, device.id)])


def refit(store: Store, device: DeviceRecord) -> None:
    runs = store.runs(device.id, limit=MOST_CONSIDERED)
    result = Fit(stamp=stamp(store, device, runs), fitted_at=time.time())
    used, left_out = _select(store, device, runs)
    result.runs = {run_id: RunUse(reason=reason) for run_id, reason in left_out.items()}
    if used:
        seen = observed.merged(used[0].sensor, [evidence.learned for evidence in used])
        prior = Belief.prior(used[0].sensor, any(one.has_power for one in used), (one.app for one in used))
        belief, fits = fit(prior, [on_one_scale(one, seen["apps"][one.app]["load"]) for one in used])
        for evidence, one in zip(used, fits, strict=True):
            result.runs[evidence.run] = RunUse(seconds=evidence.seconds, room_c=one.room[0], error_c=one.error_c)
        result.belief, result.habits, result.app = belief.document(), seen, used[0].app
        result.target_fps = {one.app: one.target_fps for one in reversed(used)}
        result.ambient_c = fits[0].room[0]
    versioned.write(store, f"device:{device.id}", "fit", result)


def on_one_scale(evidence: Evidence, load: AgentJson) -> Evidence:
    """A pace is a share of the app's full rate, which each run finds for itself.

    A load with no frame cap works the device as hard at 30 fps in one scene as at 150 in another, so it keeps its own
    full rate, unless it was throttled from the start and never showed one.
    """
    own, common = evidence.load.get("full_rate"), load.get("full_rate")
    keeps_own = not evidence.load.get("paced") and not evidence.steps["throttled"][0]
    if not own or not common or keeps_own or evidence.load.get("rate_name") != load.get("rate_name"):
        return evidence
    return replace(evidence, stretches=[steps | {"pace": steps["pace"] * own / common} for steps in evidence.stretches])


def _select(store: Store, device: DeviceRecord, runs: list[Run]) -> tuple[list[Evidence], dict[str, str]]:
    """The newest usable runs, and why each other is left out."""
    subjects = {run.id: (app_of(run), run.tags.get(SCENE_TAG)) for run in runs}
    chosen, used, left_out = choices(store, device.id), list[Evidence](), {}
    for run in runs:
        try:
            _admit(store, device, run, chosen.get(run.id), [subjects[one.run] for one in used])
            used.append(evidence_of(store, run))
        except Unusable as reason:
            left_out[run.id] = str(reason)
        except NotFound:  # deleted meanwhile
            continue
    seconds = Counter[str]()
    for evidence in used:
        seconds[evidence.sensor.kind] += round(evidence.seconds)
    kind = max(seconds, key=seconds.__getitem__, default=None)
    left_out |= {one.run: "its temperature is from another sensor" for one in used if one.sensor.kind != kind}
    return [one for one in used if one.run not in left_out], left_out


def _admit(
    store: Store, device: DeviceRecord, run: Run, choice: Choice | None, used: list[tuple[str, str | None]]
) -> None:
    if run.simulated != device.simulated:
        raise Unusable("it is simulated" if run.simulated else "it is real, and the device is simulated")
    if choice in _CHOSEN:
        raise Unusable(_CHOSEN[choice])
    if choice == INCLUDED:
        return
    # Each app and scene keeps its newest run, however many of others have come since.
    if len(used) >= (MOST_RUNS if (app_of(run), run.tags.get(SCENE_TAG)) in used else 2 * MOST_RUNS):
        raise Unusable("there are enough newer runs")
    # A run that was cut short says nothing of the build, but its heat was as real as any.
    if faults := [fault for fault in run_summary(store, run).invalid if not fault.startswith(CUT_SHORT)]:
        raise Unusable(faults[0])
