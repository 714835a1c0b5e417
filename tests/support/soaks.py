"""Simulated soaks whose truth is known, as columns or as stored runs."""

import json
import random
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from heatsoak.analysis.recording import Recording
from heatsoak.analysis.summarising import summary_from
from heatsoak.cli import main
from heatsoak.core.records import Column, DeviceRecord, Run
from heatsoak.simulator.game import Display, Game
from heatsoak.simulator.handset import Design, Handset
from heatsoak.store import new_run_id

CLOCK_SERIES = ("gpu_mhz", "gpu_cap_mhz", "gpu_max_mhz", "gpu_util")


@dataclass(frozen=True)
class Soak:
    columns: dict
    #: When the simulated governor first lowered its cap.
    capped_at_s: float | None

    def without(self, *names):
        return {name: column for name, column in self.columns.items() if name not in names}


@cache
def soak(governor="staircase", seconds=1800, seed=0, ambient_c=24.0, mcycles=13.5, script=None, frames=False):
    """`script(handset)` is called each second, and may change anything."""
    handset = Handset(Design(governor=governor).varied(seed), Game(frame_mcycles=mcycles), ambient_c, seed)
    display, rows, shown, capped_at_s = Display(120, random.Random(seed)), defaultdict(list), [], None
    for second in range(seconds + 1):
        if script:
            script(handset)
        extra = {"screen.on": int(handset.screen_on), "battery_level": round(handset.battery_level, 2)}
        for name, value in (handset.reading() | extra).items():
            rows[name].append((second, value))
        if capped_at_s is None and handset.steps_down:
            capped_at_s = second
        shown += display.present(handset.fps, second) if frames else []
        handset.advance(1.0)
    columns = {name: Column(*np.array(points, dtype=float).T) for name, points in rows.items() if name != "t_s"}
    if shown:
        columns["frame_ms"] = Column(np.array(shown[1:]), 1000 * np.diff(shown))
    return Soak(columns, capped_at_s)


def columns_of(step_s=1.0, **series):
    return {
        name.replace("__", "."): Column(np.arange(len(values)) * step_s, np.array(values, dtype=float))
        for name, values in series.items()
    }


def length_of(columns):
    return max((float(column.t_s[-1]) for column in columns.values()), default=0.0)


def summary_of(columns, events=(), missing=None, **fields):
    recording = Recording(Run("run", "phone", duration_s=length_of(columns), **fields), columns, events, missing)
    return summary_from(recording).model_dump(mode="json")


def put_run(store, columns, events=(), model="Model A", device="phone", **fields):
    store.put_device(DeviceRecord(device, f"{device} name", model))
    run = Run(new_run_id(), device, **{"started_at": 1.7e9 + len(store.runs())} | fields)
    with store.new_run(run) as writer:
        writer.append(columns, samples=len(next(iter(columns.values()))))
        writer.add_events(events)
    return store.run(run.id)


def steady(fps, seed=0, start_c=30.0, **more):
    """Ten minutes at a steady, slightly noisy frame rate, on battery."""
    noise = np.random.default_rng(seed).normal(0, 0.3, 601)
    flat = {"temp_c": start_c, "power_w": 3.0, "charging": 0} | more
    return columns_of(fps=fps + noise, **{name: np.full(601, value) for name, value in flat.items()})


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def command(capsys, *words):
    """Runs `heatsoak` in this process."""
    capsys.readouterr()
    code = main([str(word) for word in words])
    return Outcome(code, *capsys.readouterr())
