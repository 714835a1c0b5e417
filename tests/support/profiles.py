"""Runs for the profiles' tests and benchmark, taken straight from the simulator's physics, and what it really does."""

from statistics import fmean

import numpy as np

from heatsoak.core.records import Column, DeviceRecord, Run
from heatsoak.simulator.game import Game
from heatsoak.simulator.handset import Design, Handset
from heatsoak_agent.model.calibration import Calibration

HEAVY = Game(frame_mcycles=14.0)


def play(design, game, ambient_c, seconds, seed=0, level=None):
    handset = Handset(design, game, ambient_c, seed)
    handset.level = handset.level if level is None else level
    for _ in range(seconds):
        handset.advance(1.0)
        yield handset


def truth(design, game, ambient_c, seconds=3600, closing_s=960):
    """When it first throttles (None if never), and the mean frame rate at the end."""
    states = [(handset.steps_down, handset.fps) for handset in play(design, game, ambient_c, seconds)]
    throttle_s = next((t_s for t_s, (steps_down, _) in enumerate(states, 1) if steps_down), None)
    return throttle_s, fmean(fps for _, fps in states[-closing_s:])


def blind(reading):
    """All that a locked-down phone shows."""
    return {name: reading[name] for name in ("t_s", "battery_c", "fps", "level")} | {"temp_c": reading["battery_c"]}


def add_run(store, device="a", design=None, game=HEAVY, ambient_c=24.0, seconds=1200, **options):
    """Options: `model`, `simulated`, `stated` (the room), `hidden` (series), `alter` (a function of the reading)."""
    number, simulated = len(store.runs()), options.get("simulated", False)
    rows = [handset.reading() for handset in play(design or Design(), game, ambient_c, seconds, number)]
    rows = [options.get("alter", dict)(row) for row in rows]
    t_s = np.array([row["t_s"] for row in rows])
    names = rows[0].keys() - {"t_s", *options.get("hidden", ())}
    meta = {"package": game.package, "target_fps": game.target_fps, "levels": game.levels}
    meta |= {"ambient_c": ambient_c} if options.get("stated") else {}
    if device not in store.device_names():
        store.put_device(DeviceRecord(device, device, options.get("model", "Phone"), simulated))
    run = Run(f"run-{number}", device, "log", simulated=simulated, started_at=1.8e9 + number, meta=meta)
    with store.new_run(run) as writer:
        writer.append({name: Column(t_s, np.array([row[name] for row in rows], float)) for name in names}, len(rows))
    return store.run(run.id)


def add_played(
    store, device="a", design=None, game=HEAVY, level_at=lambda _: 9, tags=(), events=(), alter=dict, **options
):
    """A run in a stated room, whose level at each time is `level_at` of it."""

    class Stepped(Game):
        def mcycles(self, level, t_s):
            return game.mcycles(level_at(t_s), t_s)

    options["alter"] = lambda reading: alter(reading) | {"level": level_at(reading["t_s"])}
    run = add_run(store, device, design, Stepped(**vars(game)), stated=True, **options)
    store.update_run(run.id, tags=dict(tags))
    store.add_events(run.id, events)


def calibrated(t_s):
    calibration = Calibration()
    calibration.advance(t_s, False)
    return calibration.level(10) if calibration.left_s > 0 else 9
