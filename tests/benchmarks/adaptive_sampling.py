"""Processes a minute over an hour's simulated soak with no client in the app, and how exact the verdict stays.

    python tests/benchmarks/adaptive_sampling.py [--baseline PYTHON]

Each phone is soaked at the model's pace, and again with the commands' whole budget. Those that cap only the GPU open
all their files, and the retail ones have a Pixel's shell. `--baseline` is the Python of another install, which soaks
the first kind with its own agent, simulator and analysis.
"""

import argparse
import contextlib
import io
import json
import statistics
import subprocess
import sys
import tempfile
from unittest import mock

from heatsoak import cli
from heatsoak.simulator import governors
from heatsoak.simulator.handset import Design
from heatsoak.simulator.phone import Model, SimulatedPhone
from heatsoak.simulator.session import Scenario, Session
from heatsoak.store import open_store

HOUR_S = 3600


def soak(model):
    """Processes a minute, the onset's error in seconds, and the sustained rate's error as a share."""
    counted = mock.patch.object(SimulatedPhone, "run", autospec=True, side_effect=SimulatedPhone.run)
    with tempfile.TemporaryDirectory() as folder, counted as run:
        with open_store(folder) as store:
            session = Session(store, Scenario("phone", model, "Soak", app_reports=False), "run", 1.8e9)
            handset, advance, rates, capped_s = session.handset, session.handset.advance, [], []

            def observed(dt_s):
                advance(dt_s)
                rates.append(handset.fps)
                if handset.fps < 0.98 * handset.game.target_fps:
                    capped_s.append(handset.t_s)

            handset.advance = observed
            session.play(HOUR_S)
            session.finish()
        with contextlib.redirect_stdout(io.StringIO()) as output:
            cli.main(["report", "run", "--store", folder, "--json"])
    report = json.loads(output.getvalue())
    onset_s = abs((report["time_to_throttle_s"] or HOUR_S) - min(capped_s, default=HOUR_S))
    window = report["sustained_window"]
    true_fps = statistics.fmean(rates[round(window["from_s"]) : round(window["to_s"])])
    rate = abs(report["sustained"]["fps"]["value"] / true_fps - 1)
    return run.call_count / 60, onset_s, rate


def row(name, models):
    spawns, onsets_s, rates = zip(*map(soak, models), strict=True)
    print(
        f"{name:24}{statistics.fmean(spawns):8.1f}{max(spawns):7.1f}{statistics.fmean(onsets_s):12.0f}"
        f"{max(onsets_s):7.0f}{statistics.fmean(rates):12.2%}{max(rates):8.2%}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baseline", metavar="PYTHON")
    parser.add_argument("--as-baseline", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    designs = [Design(governor=name).varied(seed) for seed, name in enumerate(governors.GOVERNORS)]
    if args.as_baseline:
        row("GPU only, baseline", [Model("Phone", design) for design in designs])
        return
    print(f"{'mean, worst':24}{'processes/min':>15}{'onset error, s':>19}{'sustained error':>20}")
    if args.baseline:
        subprocess.run([args.baseline, sys.argv[0], "--as-baseline"], check=True)
    gpu_only = [Model("Phone", design, open_files=True) for design in designs]
    retail = [Model("Pixel", Design.retail(name, seed)) for seed, name in enumerate(governors.RETAIL_GOVERNORS)]
    for kind, models in (("GPU only", gpu_only), ("retail", retail)):
        row(f"{kind}, paced", models)
        with mock.patch("heatsoak_agent.sampling.sampler.Sampler.follow_advice"):
            row(f"{kind}, whole budget", models)


if __name__ == "__main__":
    main()
