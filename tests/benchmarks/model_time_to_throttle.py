"""Time to throttle on real logs of a steady load, beside a straight line through the last 30 s.

    python tests/benchmarks/model_time_to_throttle.py FOLDER...

Few logs reach a known limit, so the temperature that a log has reached after 1, 2, 4, 8 and 16 minutes of load is
stated as its limit, as long as it has not throttled. The model is asked halfway there. An error counts as 100% at most,
and each device counts once. A ratio above 1 warns late, which is the worse error.
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean, linear_regression, median

from heatsoak_agent.model import Adviser, Goal
from heatsoak_agent.model.priors import DIE

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.thermal_traces import load_traces

CROSSINGS_S = (60, 120, 240, 480, 960)
#: A smaller rise between the question and the crossing is lost in a sensor's steps.
LEAST_RISE_C = {"phone": 0.5, "board": 1.5}


def line(readings, from_s, to_s):
    """None unless there are enough readings for one."""
    rows = [(reading["t_s"], reading["temp_c"]) for reading in readings if from_s <= reading["t_s"] <= to_s]
    return linear_regression(*zip(*rows, strict=True)) if len(rows) >= 3 else None


def smooth_c(readings, t_s, reach_s):
    fitted = line(readings, t_s - reach_s, t_s + reach_s)
    return fitted and fitted.intercept + fitted.slope * t_s


def ratios(trace):
    """Predicted over true time for each crossing, by the model and by the line."""
    readings, first_c = trace.readings, trace.readings[0]["temp_c"]
    hottest_s = max(readings, key=lambda reading: reading["temp_c"])["t_s"]
    end_s = trace.entry["throttle_onset_s"] if trace.entry["throttles"] else hottest_s
    idle = [r["t_s"] for r in readings if r["t_s"] < hottest_s and r["temp_c"] < first_c + 3]
    loaded_s = max(idle) if trace.entry["load"] == "step" else 0.0
    for span_s in CROSSINGS_S:
        asked_s, crossing_s = loaded_s + span_s / 2, loaded_s + span_s
        asked_c, limit_c = (smooth_c(readings, t_s, span_s / 6) for t_s in (asked_s, crossing_s))
        if crossing_s > (end_s or 0) or not (asked_c and limit_c) or limit_c - asked_c < LEAST_RISE_C[trace.kind]:
            continue
        seen = [reading for reading in readings if reading["t_s"] <= asked_s]
        stated_c = limit_c - DIE.past_limit_c * (trace.kind == "board")  # so that speed is lost at the crossing
        adviser, true_s = Adviser(Goal(limit_c=stated_c)), crossing_s - seen[-1]["t_s"]
        for reading in seen:
            adviser.observe(reading)
        said_s, recent = adviser.advise()["time_to_throttle_s"], line(seen, asked_s - 30, asked_s)
        line_s = (limit_c - seen[-1]["temp_c"]) / recent.slope if recent and recent.slope > 0 else None
        yield [float("inf") if seconds is None else seconds / true_s for seconds in (said_s, line_s)]


def main():
    found = defaultdict(lambda: defaultdict(list))
    for trace in (trace for folder in sys.argv[1:] for trace in load_traces(folder)):
        if trace.entry["load"] in ("steady", "step"):
            for pair in ratios(trace):
                found[trace.kind][trace.device].append(pair)
    for kind, devices in found.items():
        pairs = [pair for own in devices.values() for pair in own]
        print(f"{len(pairs)} crossings on {len(devices)} {kind}s")
        for column, label in enumerate(("model", "line")):
            error = fmean(fmean(min(1, abs(pair[column] - 1)) for pair in own) for own in devices.values())
            print(f"  {label}: mean error {error:.0%}, median ratio {median(pair[column] for pair in pairs):.2f}")


if __name__ == "__main__":
    main()
