"""Throttle onsets and sustained values of real logs, beside those in the corpus's index.

Usage: python tests/benchmarks/corpus_verdicts.py [FOLDER]   (default: ../shared/corpus/traces)
"""

import json
import sys
from pathlib import Path

from heatsoak.analysis.recording import Recording
from heatsoak.analysis.summarising import summary_from
from heatsoak.core.import_request import ImportOptions
from heatsoak.core.records import Run
from heatsoak.importers.logs.log import read_log

#: Onsets agree within this many seconds, or one and a half rows if that is more.
ONSET_TOLERANCE_S = 30


def summary_of(folder, entry):
    log = read_log(folder / f"{entry['name']}.csv", ImportOptions())
    run = Run(entry["name"], "corpus", "log", duration_s=log.duration_s, meta={"limit_c": entry["limit_c"]})
    return summary_from(Recording(run, log.series)).model_dump()


def onsets_agree(entry, summary):
    theirs, ours = entry["throttle_onset_s"], summary["time_to_throttle_s"]
    if theirs is None or ours is None:
        return theirs is None and ours is None
    return abs(theirs - ours) <= max(ONSET_TOLERANCE_S, 1.5 * entry["median_dt_s"])


def sustained_error(entry, summary):
    return summary["sustained"][entry["sustained"]["column"]]["value"] / entry["sustained"]["value"] - 1


def main():
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[3] / "shared/corpus/traces"
    index = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    results = [(entry, summary_of(folder, entry)) for entry in index]
    print(f"{'trace':34}{'index':>7}{'ours':>7}    verdict")
    for entry, summary in results:
        onsets = (entry["throttle_onset_s"], summary["time_to_throttle_s"])
        theirs, ours = ("-" if onset is None else f"{onset:.0f}" for onset in onsets)
        mark = " " if onsets_agree(entry, summary) else "≠"
        print(f"{entry['name']:34}{theirs:>7}{ours:>7}  {mark} {summary['verdict']}")
    same_outcome = sum(entry["throttles"] == bool(summary["throttled"]) for entry, summary in results)
    false_alarms = sum(bool(summary["throttled"]) and not entry["throttles"] for entry, summary in results)
    errors = [abs(sustained_error(entry, summary)) for entry, summary in results if entry["sustained"]]
    print(f"\nthrottled or not: {same_outcome} of {len(results)} agree; throttled by us alone: {false_alarms}")
    print(f"onset: {sum(onsets_agree(*result) for result in results)} of {len(results)} agree")
    print(f"sustained value: {len(errors)} traces, largest difference {max(errors):.2%}")


if __name__ == "__main__":
    main()
