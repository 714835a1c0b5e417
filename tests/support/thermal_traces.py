"""Real thermal logs in heatsoak's series names, for the model's tests and benchmarks."""

import bisect
import csv
import json
from dataclasses import dataclass
from pathlib import Path

from heatsoak_agent.forecast import Forecaster
from heatsoak_agent.model.sense import Sense
from heatsoak_agent.model.timescales import STEP_S

LONGEST_S = 2400


@dataclass(frozen=True)
class Trace:
    name: str
    device: str
    kind: str
    entry: dict
    readings: list

    def outcomes(self, ahead_s):
        """Each reading's index from the first minute on, with the temperature `ahead_s` later where that is known."""
        times = [reading["t_s"] for reading in self.readings]
        found = []
        for i, t_s in enumerate(times):
            after = bisect.bisect_left(times, t_s + ahead_s)
            if t_s >= 60 and after < len(times) and (gap_s := times[after] - times[after - 1]) <= 1.1 * ahead_s:
                before_c, after_c = (self.readings[k]["temp_c"] for k in (after - 1, after))
                found.append((i, after_c - (after_c - before_c) * (times[after] - t_s - ahead_s) / gap_s))
        return found


def load_traces(folder):
    entries = json.loads(Path(folder, "index.json").read_text(encoding="utf-8"))
    return [Trace(e["name"], e["device"], e["kind"], e, _readings(Path(folder, f"{e['name']}.csv"))) for e in entries]


def forecasts_of(readings):
    """The forecasts in force after each reading."""
    sense, forecaster, made = Sense(), Forecaster(STEP_S), []
    for reading in readings:
        forecaster.watch(sense.take(reading["t_s"], reading))
        made.append(forecaster.forecasts)
    return made


def _readings(path):
    readings, due_s = [], float("-inf")
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["temp_c"] and due_s <= float(row["t_s"]) <= LONGEST_S:
                readings.append({name: float(text) for name, text in row.items() if text})
                due_s = readings[-1]["t_s"] + 0.9
    return readings
