"""Compares what a store holds of a run with what its agent is witnessed to have spooled."""

import json
from collections import Counter, defaultdict
from contextlib import suppress


def witnessed(journal):
    """{"offered" or "spooled": {t_s in µs: reading}}"""
    stages = {"offered": {}, "spooled": {}}
    for line in journal.read_text().splitlines():
        with suppress(ValueError):
            stage, readings = json.loads(line)
            stages[stage] |= {round(reading.pop("t_s") * 1e6): reading for reading in readings}
    return stages


#: Every other count of an audit is of a fault, and must be 0.
HARMLESS = ("spooled", "stored", "rolled back, in a marked gap")


def audit(store, run_id, journal, rolled_back=frozenset()):
    """`rolled_back` has the times of readings that a restored backup is known to have lacked."""
    stages = witnessed(journal)
    stored, doubled = defaultdict(dict), set()
    for name, column in store.read(run_id, store.series_names(run_id)).items():
        for t_s, value in zip(column.t_s.tolist(), column.values.tolist(), strict=True):
            if name in (reading := stored[t_us := round(t_s * 1e6)]):
                doubled.add(t_us)
            reading[name] = value
    # A reading that never reached the disk (a kill, a full disk) may be absent, but only inside a reported gap.
    gaps = store.events(run_id, ["gap"])
    gone = rolled_back - stored.keys()
    absent = (stages["offered"].keys() - stages["spooled"].keys() - stored.keys()) | gone
    return Counter(
        {"rolled back, in a marked gap": len(gone)} if gone else {},
        spooled=len(stages["spooled"]),
        stored=len(stored),
        lost=len(stages["spooled"].keys() - stored.keys() - gone),
        doubled=len(doubled),
        altered=sum(reading != stages["offered"].get(t_us) for t_us, reading in stored.items()),
        miscounted=abs(store.run(run_id).samples - len(stored)),
        unexplained=sum(not any(gap.t_s - 0.01 <= t / 1e6 <= gap.end_s + 0.01 for gap in gaps) for t in absent),
    )
