"""Runs that were live when their store was copied.

An agent forgets what a host has acknowledged. If its run ends before the copy is restored, no later batch shows the
hole, so the copy itself remembers how far each live run had got.
"""

from __future__ import annotations

from heatsoak.core.records import Event
from heatsoak.store import documents, events
from heatsoak.store.database import Connection
from heatsoak.store.ledger import Ledger

#: Its `runs` has, for each run's id, the number of the batch that the copy expects next.
_DOCUMENT = ("store", "live_when_copied")
_VERSION = 1
_TEXT = "This store is a backup or copy made while the run was live. The rest of the run never reached it."


def remember(copy: Connection) -> None:
    rows = copy.rows("SELECT id, next_seq FROM runs JOIN ledgers USING (run) WHERE state = 'live'")
    documents.put(copy, *_DOCUMENT, {"v": _VERSION, "runs": {row[0]: row[1] for row in rows}} if rows else None)


def add_gap(db: Connection, run_id: str, ledger: Ledger) -> None:
    """To a run that has fallen silent, if it has had no batch since the copy. How long it went on is not known."""
    kept = documents.get(db, *_DOCUMENT)
    if kept and kept["v"] == _VERSION and kept["runs"].get(run_id) == ledger.next_seq:
        events.add(db, ledger, [Event(ledger.duration_s, "gap", _TEXT, ledger.duration_s, {"cause": "missing"})])


def remove_gap(db: Connection, ledger: Ledger) -> None:
    """Its agent is back after all, and the numbers of its batches tell what is missing."""
    db.execute("DELETE FROM events WHERE run = ? AND kind = 'gap' AND text = ?", ledger.run, _TEXT)
