"""CPU time of summaries, reports, exports and log reading on an 8-hour run at 10 Hz with every frame at 60 fps.

Usage: python tests/benchmarks/summary_cost.py
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak.analysis.recording import SERIES
from heatsoak.analysis.summary import listed_summaries, run_summary
from heatsoak.core.import_request import ImportOptions
from heatsoak.core.records import Column
from heatsoak.exports import EXPORTS, export
from heatsoak.exports.report import render
from heatsoak.importers.logs.log import read_log
from heatsoak.store import open_store
from support.soaks import put_run, soak

HOURS = 8


def timed(label, work):
    began = time.process_time()
    result = work()
    print(f"{label:52}{1000 * (time.process_time() - began):8.0f} ms")
    return result


def main():
    columns = soak(seconds=HOURS * 3600, frames=True).columns
    t_s = np.arange(HOURS * 36_000) / 10
    dense = {
        name: Column(t_s, np.repeat(c.values, 10)[: len(t_s)]) for name, c in columns.items() if name != "frame_ms"
    }
    with tempfile.TemporaryDirectory() as folder, open_store(folder) as store:
        run_summary(store, put_run(store, soak(seconds=100).columns))  # loads scipy
        run = put_run(store, dense | {"frame_ms": columns["frame_ms"]})
        print(f"{len(dense)} series of {len(t_s):,} readings, and {len(columns['frame_ms']):,} frames (simulated)")
        timed("reading those series from the store (baseline)", lambda: store.read(run.id, SERIES))
        timed("summary, reading included", lambda: run_summary(store, run))
        timed(
            "200 stored summaries, as a list of runs reads them",
            lambda: listed_summaries(store, [run] * 200),
        )
        html = timed("HTML report", lambda: render(store, run, "html"))
        print(f"  {len(html) / 1000:.0f} kB")
        for kind, known in EXPORTS.items():
            path = Path(folder) / f"run{known.suffixes[0]}"
            timed(f"export as {kind}", lambda kind=kind, path=path: export(store, run, kind, path))
            print(f"  {path.stat().st_size / 1e6:.1f} MB")
        timed("pandas.read_csv of that CSV (baseline)", lambda: pd.read_csv(Path(folder) / "run.csv"))
        timed("reading that CSV as a log", lambda: read_log(Path(folder) / "run.csv", ImportOptions()))
        short = put_run(store, {name: column.between(0, 3600) for name, column in columns.items()})
        timed("summary of one hour at 1 Hz, with frames", lambda: run_summary(store, short))


if __name__ == "__main__":
    main()
