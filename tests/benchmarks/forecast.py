"""The temperature forecast on real logs, beside "no change" and a straight line through the last 30 s.

Usage: python tests/benchmarks/forecast.py FOLDER...

Each folder holds logs and their index.json. A figure is the mean absolute error over that of "no change", averaged
geometrically over a device's logs and then over devices.
"""

import argparse
import math
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak_agent.forecast import HORIZONS_S, Forecaster
from heatsoak_agent.model.sense import Sense
from heatsoak_agent.model.timescales import STEP_S
from support.thermal_traces import load_traces

#: Keeps a ratio meaningful on a log that barely moves.
LEAST_ERROR_C = 0.05


class Log:
    def __init__(self, trace):
        sense = Sense()
        self.device, self.is_board = trace.device, trace.kind == "board"
        self.samples = [sense.take(reading["t_s"], reading) for reading in trace.readings]
        self.t_s, self.temp_c = (np.array([one[name] for one in trace.readings]) for name in ("t_s", "temp_c"))
        outcomes = {ahead_s: trace.outcomes(ahead_s) for ahead_s in HORIZONS_S}
        self.outcomes = {ahead_s: np.array(found).T for ahead_s, found in outcomes.items() if len(found) >= 10}

    def forecasts(self):
        """Where there is no forecast, "no change" stands in."""
        model, made = Forecaster(STEP_S), []
        for sample, temp_c in zip(self.samples, self.temp_c, strict=True):
            model.watch(sample)
            made.append(list(model.forecasts.values()) or [(temp_c,) * 3] * len(HORIZONS_S))
        return np.array(made)

    def lines(self):
        starts = np.minimum(np.searchsorted(self.t_s, self.t_s - 30), np.arange(len(self.t_s)) - 1)
        windows = (slice(first, last + 1) for last, first in enumerate(starts))
        slopes = [np.polyfit(self.t_s[one], self.temp_c[one], 1)[0] if one.start >= 0 else 0 for one in windows]
        return np.repeat((self.temp_c[:, None] + np.outer(slopes, HORIZONS_S))[:, :, None], 3, axis=2)

    def scores(self, made):
        """By horizon: the logarithm of the error's ratio, and the share of outcomes inside the interval."""
        found = np.full((2, len(HORIZONS_S)), np.nan)
        for ahead_s, (rows, true_c) in self.outcomes.items():
            rows, place = rows.astype(int), HORIZONS_S.index(ahead_s)
            value, low, high = made[rows, place].T
            ours, still = (max(np.abs(one - true_c).mean(), LEAST_ERROR_C) for one in (value, self.temp_c[rows]))
            found[:, place] = math.log(ours / still), np.mean((low <= true_c) & (true_c <= high))
        return found


def mean(scores):
    return np.ma.masked_invalid(list(scores)).mean(axis=0).filled(np.nan)


def by_device(logs, method):
    found = defaultdict(list)
    for log in logs:
        found[log.device].append(log.scores(method(log)))
    return {device: mean(scores) for device, scores in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+")
    args = parser.parse_args()
    logs = [Log(trace) for folder in args.folders for trace in load_traces(folder)]
    groups = defaultdict(set)
    for log in logs:
        groups["boards" if log.is_board else "phones"].add(log.device)
    results = {"line": by_device(logs, Log.lines), "forecast": by_device(logs, Log.forecasts)}
    print(f"{len(logs)} logs; ratio at {HORIZONS_S} s; share covered; devices worse than no change by 2% or more")
    for (method, found), (name, devices) in product(results.items(), groups.items()):
        ratios, covered = mean(found[device] for device in devices)
        worse = sum(np.nan_to_num(found[device][0]) > 0.02 for device in devices)
        print(f"{method:9}{len(devices):3} {name:7}", np.exp(ratios).round(2), covered.round(2), worse)


if __name__ == "__main__":
    main()
