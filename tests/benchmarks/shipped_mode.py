"""The shipped mode in closed loop, with a table from one earlier run, beside a rival that has no table. All simulated.

    python tests/benchmarks/shipped_mode.py TOOLS [--first-seed 1000] [--phones 24]

TOOLS is the folder of field.py and score_field.py, a simulator that heatsoak does not share. Our own phones follow.
The earlier run is 40 minutes in another room: a calibration, then the top level. The host fits it and exports CSV,
and the compiled C header plays an hour. It gets no frames of menus and loading screens, as the docs ask.
Headroom is read every 10 s, from a severe threshold 8 °C above the phone's first cap.

  slow     share of play seconds under 95% of the target; menus, loading and CPU-bound scenes do not count
  work     GPU work shown in play, over that of `patient`
  changes  level changes an hour
"""

import argparse
import ctypes
import importlib
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

from heatsoak.core.records import Column, DeviceRecord, Run
from heatsoak.exports import budgets
from heatsoak.services.profiles import budget_table
from heatsoak.simulator.game import WHOLE_GAME, Game
from heatsoak.simulator.governors import RETAIL_GOVERNORS
from heatsoak.simulator.handset import Design, Handset
from heatsoak.store import open_store
from heatsoak_agent.model.calibration import Calibration
from heatsoak_agent.sources.thermal_service import headroom_at

FPS, LEVELS, SEVERE_OVER_C = 60, 12, 8
#: Whether it is given the table, the GPU's time and the headroom.
MODES = {
    "frames, GPU time, headroom": (True, True, True),
    "frames, GPU time": (True, True, False),
    "frames, headroom": (True, False, True),
    "frames": (True, False, False),
    "frames, GPU time, no table": (False, True, False),
}
GLUE = """
#include "heatsoak_shipped.h"
static heatsoak_shipped mode;
int start(const char *table, int levels) {
    return (mode = heatsoak_shipped_start(table, "Phone", 0, levels, levels / 2)).level;
}
void headroom(double value) { heatsoak_shipped_headroom(&mode, value); }
int second(int level, double target_fps, double fps, double busy) {
    for (int frame = 0; frame < fps; frame++)
        heatsoak_shipped_frame(&mode, level, target_fps, 1e3 / fps, busy * 1e3 / fps);
    return mode.level;
}
"""


class Theirs:
    def __init__(self, seed, earlier=False):
        field = importlib.import_module("field")
        self._phone = field.Field(field.Visit(seed, seed + 500_000 * earlier))
        self._level_work = importlib.import_module("plant").level_work
        self.severe_c = self._phone._first_cap_c + SEVERE_OVER_C

    def step(self, level):
        reading, phase = self._phone.step(level), self._phone.phase
        self.fps, self.work = self._phone.fps, self._level_work(level)
        self.is_play, self.counts = phase in ("play", "crowd"), phase == "play"
        return reading


class Ours:
    def __init__(self, seed, earlier=False):
        design = Design.retail(sorted(RETAIL_GOVERNORS)[seed % len(RETAIL_GOVERNORS)], seed)
        game = Game(levels=LEVELS, scenes=WHOLE_GAME)
        self._phone = Handset(design, game, random.Random(f"room {seed} {earlier}").uniform(15, 30), seed)
        self.severe_c = design.first_cap_c + SEVERE_OVER_C

    def step(self, level):
        phone = self._phone
        phone.level = level
        phone.advance(1.0)
        self.fps, self.work = phone.fps, phone.game.mcycles(level, phone.t_s)
        self.is_play, self.counts = phone.scene.is_play, phone.scene.is_play and phone.scene.name != "Siege"
        return phone.reading()


def table_from_a_run(phone):
    calibration, rows = Calibration(), []
    for _ in range(2400):
        reading = phone.step(calibration.level(LEVELS) if calibration.left_s > 0 else LEVELS - 1)
        calibration.advance(1.0, False)
        rows.append(reading | {"thermal.headroom": headroom_at(reading["skin_c"], phone.severe_c)})
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    t_s = columns.pop("t_s")
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder, "store")) as store:
        store.put_device(DeviceRecord("a", "a", "Phone", simulated=True))
        meta = {"package": "game", "target_fps": FPS, "levels": LEVELS}
        with store.new_run(Run("run", "a", "log", simulated=True, meta=meta)) as writer:
            writer.append({name: Column(t_s, values) for name, values in columns.items()}, len(rows))
        return budgets.render(budget_table(store, simulated=True), "csv", 25, None).encode()


def play(phone, level, policy):
    seconds, changes = [], 0
    for _ in range(3600):
        advised = min(LEVELS - 1, max(0, policy(phone.step(level))))
        if phone.counts:
            seconds.append((phone.fps < 0.95 * FPS, phone.work * phone.fps))
        changes, level = changes + (advised != level), advised
    return (*map(fmean, zip(*seconds, strict=True)), changes)


def play_patient(phone):
    patient = importlib.import_module("score_field").patient()
    return play(phone, LEVELS // 2, lambda reading: patient(reading)[0])


def play_shipped(phone, client, table, gpu_time, headroom):
    def policy(reading):
        if headroom and reading["t_s"] % 10 == 1:
            client.headroom(ctypes.c_double(headroom_at(reading["skin_c"], phone.severe_c)))
        second = map(ctypes.c_double, (FPS, phone.fps, gpu_time * reading["gpu_util"]))
        return client.second(reading["level"], *second) if phone.is_play else reading["level"]

    return play(phone, client.start(table, LEVELS), policy)


def compiled(folder):
    headers, library = Path(__file__).parents[2] / "deploy/clients/c", Path(folder, "shipped.so")
    command = ["gcc", "-O2", "-shared", "-fPIC", f"-I{headers}", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=GLUE, text=True, check=True)
    return ctypes.CDLL(library)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tools")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--phones", type=int, default=24)
    args = parser.parse_args()
    sys.path.insert(0, args.tools)
    with tempfile.TemporaryDirectory() as folder:
        client = compiled(folder)
    for title, kind in (("field.py", Theirs), ("our simulator", Ours)):
        scores = defaultdict(list)
        for seed in range(args.first_seed, args.first_seed + args.phones):
            table = table_from_a_run(kind(seed, earlier=True))
            scores["patient"].append(play_patient(kind(seed)))
            for name, (has_table, *inputs) in MODES.items():
                scores[name].append(play_shipped(kind(seed), client, table if has_table else None, *inputs))
        print(f"{title:30}    slow   work  changes")
        for name, each in scores.items():
            slow, work, changes = np.array(each).T
            work /= np.array(scores["patient"])[:, 1]
            print(f"{name:30} {slow.mean():7.3%} {work.mean():6.3f} {changes.mean():8.1f}", flush=True)


if __name__ == "__main__":
    main()
