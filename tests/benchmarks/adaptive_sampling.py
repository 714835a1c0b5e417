"""Processes a minute over an hour's simulated soak with no client in the app, and how exact the verdict stays.

    python tests/benchmarks/adaptive_sampling.py [--baseline PYTHON] [--phones 4]

Each phone is soaked at the model's pace, and again with the commands' whole budget. `--baseline` is the Python of
another install, which soaks phones of the same designs with its own agent, simulator and analysis.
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
from heatsoak.simulator.governors import GOVERNORS
from heatsoak.simulator.handset import Design
from heatsoak.simulator.phone import Model, SimulatedPhone
from heatsoak.simulator.session import Scenario, Session
from heatsoak.store import open_store

HOUR_S = 3600


def soak(seed):
    """Processes a minute, the onset's error in seconds, and the sustained rate's error as a share."""
    design = Design(governor=list(GOVERNORS)[seed % len(GOVERNORS)]).varied(seed)
    counted = mock.patch.object(SimulatedPhone, "run", autospec=True, side_effect=SimulatedPhone.run)
    with tempfile.TemporaryDirectory() as folder, counted as run:
        with open_store(folder) as store:
            session = Session(store, Scenario("phone", Model("Phone", design), "Soak", app_reports=False), "run", 1.8e9)
            handset, advance, rates, capped_s = session.handset, session.handset.advance, [], []

            def observed(dt_s):
                advance(dt_s)
                rates.append(handset.fps)
                if handset.steps_down and handset.fps < 0.98 * handset.game.target_fps:
                    capped_s.append(handset.t_s)

            handset.advance = observed
            session.play(HOUR_S)
            session.finish()
        with contextlib.redirect_stdout(io.StringIO()) as output:
            cli.main(["report", "run", "--store", folder, "--json"])
    report = json.loads(output.getvalue())
    onset_s = abs((report["time_to_throttle_s"] or HOUR_S) - min(capped_s, default=HOUR_S))
    rate = abs(report["sustained"]["fps"]["value"] / statistics.fmean(rates[HOUR_S // 2 :]) - 1)
    return run.call_count / 60, onset_s, rate


def row(name, phones):
    spawns, onsets_s, rates = zip(*map(soak, range(phones)), strict=True)
    print(
        f"{name:14}{statistics.fmean(spawns):8.1f}{max(spawns):7.1f}{statistics.fmean(onsets_s):12.0f}"
        f"{max(onsets_s):7.0f}{statistics.fmean(rates):12.2%}{max(rates):8.2%}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baseline", metavar="PYTHON")
    parser.add_argument("--phones", type=int, default=len(GOVERNORS))
    parser.add_argument("--as-baseline", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_baseline:
        row("baseline", args.phones)
        return
    print(f"{'mean, worst':14}{'processes/min':>15}{'onset error, s':>19}{'sustained error':>20}")
    row("paced", args.phones)
    with mock.patch("heatsoak_agent.sampling.sampler.Sampler.follow_advice"):
        row("whole budget", args.phones)
    if args.baseline:
        subprocess.run([args.baseline, sys.argv[0], "--as-baseline", "--phones", str(args.phones)], check=True)


if __name__ == "__main__":
    main()
