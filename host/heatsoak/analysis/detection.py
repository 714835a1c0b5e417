"""Runs a recording through the agent's own throttle detector, as if it were live."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from heatsoak.analysis.recording import Recording, number
from heatsoak.core.records import Floats
from heatsoak.core.spans import Span
from heatsoak.core.trace import Trace
from heatsoak_agent.model.adviser import SHORTEST_STEP_S
from heatsoak_agent.model.detect import Detector
from heatsoak_agent.model.play import FRAME_CAP
from heatsoak_agent.model.priors import SKIN, Sensor
from heatsoak_agent.model.sense import COOLING_DEVICE, RANGES, Sense
from heatsoak_agent.model.timescales import HELD_S
from heatsoak_agent.rules import longest_step

#: A long run is read ever more sparsely, in steps of this share of the time so far, up to the longest. That keeps an
#: onset exact to about a thousandth, and three days to about 12,000 steps.
STEP_SHARE, LONGEST_STEP_S = 1 / 900, 30.0


@dataclass
class Spell:
    """An unbroken stretch in which the detector said that the device was throttling."""

    from_s: float
    #: Until when there was evidence, and how long the detector kept to its word.
    to_s: float
    said_s: float
    evidence: str
    unit: str | None


@dataclass
class Detection:
    spells: list[Spell] = field(default_factory=list)
    #: Stretches at a frame cap that are unlike the app's play, whether or not it reported a menu.
    menus: list[Span] = field(default_factory=list)
    #: The kind of sensor behind `temp_c`, and when it was first seen to be stuck.
    sensor: Sensor = SKIN
    stuck_s: float | None = None


def detect(recording: Recording) -> Detection:
    target_fps = number(recording.run.meta.get("target_fps"))
    sense, detector = Sense(target_fps, recording.limit_c), Detector(target_fps, recording.limit_c)
    found, spell = Detection(), None
    times_s = np.unique(np.concatenate([[], *(trace.t_s for trace in _sensed(recording.whole).values())]))
    for reading in readings_at(recording.whole, _thinned(times_s)):
        t_s = reading["t_s"]
        sample = sense.take(t_s, reading)
        throttle = detector.watch(sample)
        found.sensor = sample.sensor
        if sample.bound == FRAME_CAP and not sample.comparable:
            found.menus.append((t_s - sample.dt_s, t_s))
        if sample.stuck and found.stuck_s is None:
            found.stuck_s = t_s
        if not throttle.active or throttle.evidence is None:
            spell = None
            continue
        if spell is None or spell.from_s != throttle.since_s:
            spell = Spell(throttle.since_s, t_s, t_s - throttle.since_s, throttle.evidence, throttle.unit)
            found.spells.append(spell)
        spell.said_s += sample.dt_s
        if throttle.seen_s == t_s:
            spell.to_s = t_s + sample.dt_s
    if spell:
        spell.to_s = max(spell.to_s, t_s + LONGEST_STEP_S)
    return found


def readings_at(traces: Mapping[str, Trace], t_s: Floats) -> Iterator[dict[str, float]]:
    """What the agent's model would have read at each of these times."""
    columns = {"t_s": t_s}
    for name, trace in _sensed(traces).items():
        latest = np.searchsorted(trace.t_s, t_s + 1e-3) - 1
        current = (latest >= 0) & (t_s - trace.t_s[latest] <= max(HELD_S, longest_step(trace.step_s)))
        (low, high), values = RANGES.get(name, (0, np.inf)), trace.values[latest]
        columns[name] = np.where(current & (low <= values) & (values <= high), values, np.nan)
    for row in np.column_stack(list(columns.values())):
        yield {name: value for name, value in zip(columns, row.tolist(), strict=True) if value == value}


def _sensed(traces: Mapping[str, Trace]) -> dict[str, Trace]:
    return {name: one for name, one in traces.items() if name in RANGES or COOLING_DEVICE.fullmatch(name)}


def _thinned(t_s: Floats) -> Floats:
    kept, place = [], 0
    while place < len(t_s):
        kept.append(place)
        step_s = min(max(SHORTEST_STEP_S, STEP_SHARE * (t_s[place] - t_s[0])), LONGEST_STEP_S)
        place = max(place + 1, int(t_s.searchsorted(t_s[place] + step_s)))
    return t_s[kept]
