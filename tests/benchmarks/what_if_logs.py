"""Holds what-if to the verdict of each real log, and looks for impossible answers in other rooms and with other work.

python tests/benchmarks/what_if_logs.py [--together] [NAME...]

With --together, the logs of one device share its profile. It exits with 1 if any answer is wrong.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak.core.import_request import ImportOptions
from heatsoak.importers import importer_for
from heatsoak.profiles.what_if import Question, what_if
from heatsoak.store import open_store
from heatsoak_agent.errors import HeatsoakError
from support.needs import shared
from support.what_if import differences, impossibilities

#: The change of room and the GPU's work, each harder than the last.
HARDER = ((-15, 0.5), (-3, 0.5), (-3, 1), (0, 1), (0, 1.2), (4, 1.2), (20, 1.2), (20, 3))


def imported(store, together, names):
    for folder in map(shared, ("corpus/traces", "corpus/soaks")):
        for entry in json.loads((folder / "index.json").read_text(encoding="utf-8")):
            if not names or any(name in entry["name"] for name in names):
                path = folder / f"{entry['name']}.csv"
                options = ImportOptions(device=entry["device" if together else "name"], limit_c=entry["limit_c"])
                yield importer_for(path).load(path, store, options).run


def faults(store, run):
    yield from differences(store, run)
    scales = what_if(store, run, Question()).answer.load_scale is not None
    questions = dict.fromkeys(Question(warmer_c=c, gpu_work=work if scales else None) for c, work in HARDER)
    results = []
    for question in questions:
        with suppress(HeatsoakError):  # a run that was throttled all along cannot say what it would do when cool
            results.append(what_if(store, run, question))
    yield from impossibilities(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--together", action="store_true")
    args, counts = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as folder, open_store(folder) as store:
        for run in list(imported(store, args.together, args.names)):
            try:
                found = list(faults(store, run))
                counts["wrong" if found else "right"] += 1
            except HeatsoakError as refusal:
                found = [refusal]
                counts["refused"] += 1
            for text in found:
                print(f"{run.name}: {text}", flush=True)
    print(", ".join(f"{counts[kind]} {kind}" for kind in ("right", "refused", "wrong")))
    return bool(counts["wrong"])


if __name__ == "__main__":
    sys.exit(main())
