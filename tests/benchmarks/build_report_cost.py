"""CPU time of the build report of 60 runs, as a whole command, in a store of 7,000 simulated runs.

Usage: python tests/benchmarks/build_report_cost.py

Each build has 20 phones of five models in three scenes. Each command is timed on its second run, when the summaries
that it reads are stored, as a soak and a host store them. `heatsoak runs --limit 1` is the baseline: what
it costs to start and to open the store.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak.core.records import DeviceRecord, Run
from heatsoak.store import open_store
from support.soaks import steady

PHONES, MODELS, SCENES = 20, 5, ("menu", "city", "forest")
NEWEST_BUILD = 1000


def add_builds(store, builds):
    for build in builds:
        for phone, scene in ((phone, scene) for phone in range(PHONES) for scene in SCENES):
            load = 0.88 if (build, scene) == (NEWEST_BUILD, "city") else 0.8
            columns = steady(60, seed=build + phone, gpu_mhz=600, gpu_util=load)
            tags = {"build": str(build), "scene": scene, "suite": "nightly"}
            run = Run(
                f"{build}-{phone}-{scene}", f"phone-{phone}", started_at=1.7e9 + 86_400 * build + phone, tags=tags
            )
            with store.new_run(run) as writer:
                writer.append({name: column.between(0, 320) for name, column in columns.items()}, samples=321)


def cpu_s(*words):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, "-m", "heatsoak", *words], capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode in (0, 1), done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    with tempfile.TemporaryDirectory() as folder, open_store(folder) as store:
        for phone in range(PHONES):
            store.put_device(DeviceRecord(f"phone-{phone}", f"Phone {phone}", f"Model {phone % MODELS}"))
        build = f"build={NEWEST_BUILD}"
        commands = (
            ["runs", "--limit", "1"],
            ["report", build, "--baseline", f"build={NEWEST_BUILD - 1}"],
            ["report", build, "--baseline", "suite=nightly"],
        )
        add_builds(store, range(NEWEST_BUILD - 116, NEWEST_BUILD + 1))
        print(f"{len(store.runs()):,} runs")
        for words in commands:
            first, second = (cpu_s(*words, "--store", folder) for _ in range(2))
            print(f"  heatsoak {' '.join(words):45}{second:6.2f} s ({first:.2f} s at first)", flush=True)


if __name__ == "__main__":
    main()
