"""What one run says about its device: its undisturbed stretches in even steps, and what the agent's model learns."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from heatsoak.analysis.detection import readings_at
from heatsoak.analysis.recording import Recording, has_expired, number, read_recording
from heatsoak.analysis.summary import run_summary
from heatsoak.core import spans
from heatsoak.core.records import Floats, Run
from heatsoak.core.trace import Trace
from heatsoak.profiles import documents
from heatsoak.profiles.documents import AgentJson, Gathered, KeptEvidence
from heatsoak.store import Store, Unavailable, versioned
from heatsoak_agent import __version__
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model import Adviser, Goal
from heatsoak_agent.model.content import load_of
from heatsoak_agent.model.physics import Load
from heatsoak_agent.model.priors import SENSORS, Sensor
from heatsoak_agent.model.profile import UNNAMED_APP, Profile
from heatsoak_agent.model.sense import Sense
from heatsoak_agent.model.settings import Settings
from heatsoak_agent.rules import longest_step

#: What was gathered or fitted in another way is done again. Raise the number when the way changes between releases.
METHOD = (__version__, 3)
#: A device has long settled by then, so the rest of a run would cost time and teach little.
LONGEST_S = 7200.0
SHORTEST_STEP_S = 10.0
MOST_STEPS = 360
SHORTEST_STRETCH_S = 60.0
FEWEST_STEPS = 4
MOST_STRETCHES = 4

#: Means over each step, by name: the parts of a `Load`, `_AS_READ`, `t_s`, `throttled` and the GPU's `mean_mhz`.
#: NaN is what was not read.
Steps = dict[str, Floats]
_AS_READ = ("temp_c", "power_w", "rate", "level", "cpu_mhz", "playing")


class Unusable(HeatsoakError):
    """The run teaches nothing about heat. The message completes "left out: …"."""


@dataclass(frozen=True)
class Evidence:
    run: str
    app: str
    step_s: float
    stretches: list[Steps]
    #: The profile that the agent's model makes of this run alone.
    learned: AgentJson
    stated_room_c: float | None
    target_fps: float | None
    #: The GPU's lowest step, where the device lists them.
    lowest_mhz: float | None

    @property
    def sensor(self) -> Sensor:
        return SENSORS[self.learned["sensor"]]

    @property
    def load(self) -> AgentJson:
        return dict(self.learned["apps"][self.app]["load"])

    @property
    def steps(self) -> Steps:
        """The stretches, end to end. The first release kept no times and told no play from a menu."""
        steps = {name: np.concatenate([one[name] for one in self.stretches]) for name in self.stretches[0]}
        count = len(steps["temp_c"])
        return {"t_s": self.step_s * (np.arange(count) + 0.5), "playing": np.ones(count)} | steps

    @property
    def seconds(self) -> float:
        return self.step_s * sum(len(steps["temp_c"]) for steps in self.stretches)

    @property
    def has_power(self) -> bool:
        return any(np.isfinite(steps["power_w"]).sum() >= FEWEST_STEPS for steps in self.stretches)


def app_of(run: Run) -> str:
    """Under the name that the agent keeps the app's load."""
    package = run.meta.get("package")
    return Goal(app=package if isinstance(package, str) else None).app or UNNAMED_APP


def evidence_of(store: Store, run: Run) -> Evidence:
    """Kept beside the run: replaying it is the dear part of a fit, and its raw values may expire."""
    owner, stamp = f"run:{run.id}", _stamp(store, run)
    kept = versioned.read(store, owner, "evidence", KeptEvidence)
    if not kept or (kept.stamp != stamp and not has_expired(run)):
        kept = KeptEvidence(stamp=stamp, evidence=_gather(store, run))
        with suppress(Unavailable):
            versioned.write(store, owner, "evidence", kept)
    return _as_evidence(run, kept.evidence)


def evidence_until(store: Store, run: Run, to_s: float) -> Evidence:
    """Of the run's beginning alone."""
    return _as_evidence(run, _gather(store, run, to_s))


def _as_evidence(run: Run, gathered: Gathered) -> Evidence:
    stretches = [{name: np.array(values, float) for name, values in part.items()} for part in gathered.stretches]
    return Evidence(run=run.id, stretches=stretches, **gathered.model_dump(exclude={"stretches"}))


def _stamp(store: Store, run: Run) -> str:
    # A live run is read again once a minute, not at every question.
    length = min(run.duration_s, LONGEST_S) // 60 if run.state == "live" else run.samples
    said = [run.meta.get(key) for key in ("package", "ambient_c", "target_fps", "levels")]
    said.append(run_summary(store, run).throttled)
    return documents.digest([METHOD, length, said, len(store.events(run.id, ["excluded"]))])


def _gather(store: Store, run: Run, to_s: float = LONGEST_S) -> Gathered:
    recording = read_recording(store, run, None, to_s)
    if (temperature := recording.traces.get("temp_c")) is None:
        raise Unusable("it has no temperature")
    goal, readings = _goal(store, run), list(readings_at(recording.traces, temperature.t_s))
    adviser = Adviser(goal, ambient_c=recording.ambient_c)
    for reading in readings:
        adviser.observe(reading)
    learned = adviser.profile()
    step_s = max(SHORTEST_STEP_S, temperature.step_s, temperature.seconds / MOST_STEPS)
    parts = _unbroken(temperature, recording.excluded, max(SHORTEST_STRETCH_S, FEWEST_STEPS * step_s))
    if not parts or "sensor" not in learned:
        raise Unusable("it has no undisturbed stretch that is long enough")
    rows = _rows(readings, learned, goal)
    if not np.nanmax(rows["temp_c"]) > np.nanmin(rows["temp_c"]):
        raise Unusable("its temperature never moves")
    rows["throttled"] = spans.inside(temperature.t_s, run_summary(store, run).throttled_spans).astype(float)
    rows["t_s"] = temperature.t_s
    return Gathered(
        app=app_of(run),
        step_s=step_s,
        stretches=[_in_steps(temperature.t_s[part], {n: v[part] for n, v in rows.items()}, step_s) for part in parts],
        learned=learned,
        stated_room_c=recording.ambient_c,
        target_fps=goal.target_fps,
        lowest_mhz=_lowest_mhz(recording),
    )


def _lowest_mhz(recording: Recording) -> float | None:
    steps = recording.run.facts.get("gpu_steps_mhz")
    return min(filter(None, map(number, steps)), default=None) if isinstance(steps, list) else None


def _goal(store: Store, run: Run) -> Goal:
    """Without the run's limit: a profile holds the device's own, and a user's may be lower.

    An app gives its levels' settings in its queries, which are not stored, so they come from its agent's profile.
    """
    levels, app = number(run.meta.get("levels")), app_of(run)
    try:
        sent = store.document(f"device:{run.device}", "agent_profile") if run.kind == "agent" else None
        known = Profile(sent).demand(app)
        said = known.settings if known and levels in (None, known.ladder.levels) else Settings()
        target_fps = number(run.meta.get("target_fps"))
        return Goal(None, target_fps, int(levels) if levels else None, None, None, app, said.level_fps, said.nx_levels)
    except HeatsoakError:
        return Goal(app=app)


def _unbroken(temperature: Trace, excluded: list[spans.Span], shortest_s: float) -> list[slice]:
    """The longest stretches with no gap and no exclusion, in order."""
    t_s = temperature.t_s
    silent = np.diff(t_s) > max(longest_step(temperature.step_s), 2 * SHORTEST_STEP_S)
    disturbed = np.diff(np.searchsorted(np.ravel(excluded), t_s, "right")) > 0
    found = [(t_s[last] - t_s[first], first, last) for first, last in spans.stretches(~silent & ~disturbed)]
    longest = sorted(one for one in found if one[0] >= shortest_s)[-MOST_STRETCHES:]
    return [slice(first, last + 1) for _, first, last in sorted(longest, key=lambda one: one[1])]


def _rows(readings: list[dict[str, float]], learned: AgentJson, goal: Goal) -> Steps:
    """The readings as the agent's model takes them, so that a glitch stays out of the fit."""
    profile, sense, rows = Profile(learned), Sense(goal.target_fps), []
    clocks, demand = profile.clocks(), profile.demand(goal.app)
    for reading in readings:
        sense.target_fps = goal.settings.fps(round(reading["level"]) if "level" in reading else None) or goal.target_fps
        sample = sense.take(reading["t_s"], reading)
        full_rate, quality = (demand.full_rate, demand.ladder.quality(sample.level)) if demand else (0.0, 0.0)
        full_rate = goal.settings.fps(sample.level) or full_rate
        load, temp_c = load_of(sample, clocks, full_rate, quality), sample.temp_c if sample.temp_is_new else None
        as_read = (temp_c, sample.values.get("power_w"), sample.rate, sample.level, sample.cpu.mhz, sample.comparable)
        rows.append([*(getattr(load, part) for part in Load.__slots__), *as_read])
    return dict(zip((*Load.__slots__, *_AS_READ), np.array(rows, float).T, strict=True))


def _in_steps(t_s: Floats, rows: Mapping[str, Floats], step_s: float) -> dict[str, list[float | None]]:
    """A reading stands for the time since the one before it, but a temperature moves evenly between two."""
    edges = np.arange(t_s[0], t_s[-1] + 1e-6, step_s)

    def total(values: Floats) -> Floats:
        so_far: Floats = np.interp(edges, t_s, np.append(0, np.cumsum(values * np.diff(t_s))))
        return np.diff(so_far)

    def mean(values: Floats) -> Floats:
        seconds = total(np.isfinite(values).astype(float))
        means: Floats = total(np.nan_to_num(values)) / np.where(seconds > step_s / 2, seconds, np.nan)
        return means

    read = np.isfinite(rows["temp_c"])
    temp_c = np.interp(t_s, t_s[read], rows["temp_c"][read]) if read.any() else rows["temp_c"]
    steps = {name: mean(values[1:]) for name, values in rows.items()} | {"temp_c": mean((temp_c[1:] + temp_c[:-1]) / 2)}
    steps["mean_mhz"] = steps["gpu_mhz"]
    # The one clock that makes the same heat: cycles cost by the square of the clock that they ran at.
    busy = rows["busy_mhz"][1:] + 1e-3
    steps["gpu_mhz"] = np.sqrt(np.maximum(0, mean(busy * rows["gpu_mhz"][1:] ** 2) / mean(busy)))
    return {name: [float(f"{v:.6g}") if v == v else None for v in values.tolist()] for name, values in steps.items()}
