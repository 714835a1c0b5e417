"""Batches that stand in for lost ones, and hold only a `gap` event.

A stand-in takes the number of the last batch that it replaces. So if the host got the original after all, and only its
reply was lost, it discards the stand-in as a repeat and shows no gap.
"""

from __future__ import annotations

from heatsoak_agent.link import wire
from heatsoak_agent.link.record import Record

CAUSES = {
    "damaged": "their part of the spool was damaged",
    "disk_full": "the device's disk was full and the host was out of reach",
    "spool_full": "the spool was full before the host could take them",
    "refused": "the host refused them",
}


def missing_before(record: Record, previous: Record | None) -> int:
    return record.total - record.count - (previous.total if previous else 0)


def stand_in_before(record: Record, previous: Record | None, cause: str) -> Record:
    """For whatever is missing between two records of a run, or before its first."""
    count, from_s = missing_before(record, previous), previous.to_s if previous else 0.0
    lost = Record(record.run, b"", record.seq - 1, record.total - record.count, count, from_s, record.from_s)
    return _stand_in(lost, record, cause, "", keep_end=False)


def stand_in_for(record: Record, detail: str) -> Record:
    return _stand_in(record, record, "refused", f" ({detail})", keep_end=True)


def _stand_in(lost: Record, model: Record, cause: str, detail: str, keep_end: bool) -> Record:
    original = wire.unpack(model.payload)
    batch = wire.empty_batch(lost.run, lost.seq, original["device"], original["clock"])
    text = f"{lost.count} {'reading was' if lost.count == 1 else 'readings were'} lost: {CAUSES[cause]}{detail}."
    batch["events"] = [wire.gap_event(lost.from_s, lost.to_s, cause, text, lost.count)]
    if keep_end and "end" in original:
        batch["end"] = original["end"]
    return lost.with_payload(wire.pack(batch))
