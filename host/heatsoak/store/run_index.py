"""What runs are looked up by: a row of `run_tags` for each tag, and the `words` that a search reads."""

from __future__ import annotations

import hashlib
import json
import re
import time

from heatsoak.core.records import Run, RunMeta
from heatsoak.store.database import Connection
from heatsoak.store.text import storable

Tag = tuple[str, str]
#: The fields of a `Run` that the index is made from.
SOURCES = frozenset({"name", "tags", "meta", "started_at"})


def tag_key(tag: Tag) -> int:
    """A hash, because a tag can be longer than PostgreSQL lets an index's key be."""
    return _hashed(*tag)


def workload_key(workload: str) -> int:
    return _hashed(workload)


def _hashed(*texts: str) -> int:
    joined = "\0".join(storable(str(text)) for text in texts)
    return int.from_bytes(hashlib.blake2b(joined.encode(), digest_size=8).digest(), "little", signed=True)


def words(*texts: object) -> str:
    """Each word in lower case after a space, so that the start of one can be looked for. No wildcard survives."""
    return "".join(" " + word for text in texts for word in re.findall(r"[^\W_]+", str(text).casefold()))


def refresh(db: Connection, key: int) -> None:
    sql = "SELECT id, name, started_at, tags, meta FROM runs WHERE run = ?"
    for id, name, started_at, tags, meta in db.rows(sql, key):
        run = Run(id, "", name=name, tags=json.loads(tags), meta=json.loads(meta) or RunMeta())
        keys = {workload_key(run.workload), *map(tag_key, run.tags.items())}
        db.execute("DELETE FROM run_tags WHERE id = ?", id)
        db.execute_many("INSERT INTO run_tags VALUES (?, ?, ?)", [(tag, started_at, id) for tag in keys])
        found_by = words(name, *run.tags.values(), run.meta.get("package") or "", run.meta.get("file") or "")
        sql = "UPDATE runs SET words = ?, workload = ?, changed_at = ? WHERE run = ?"
        db.execute(sql, found_by, storable(run.workload), time.time(), key)


def add_missing(db: Connection) -> None:
    """Indexes the runs that an older release stored."""
    for (key,) in db.rows("SELECT run FROM runs WHERE changed_at IS NULL"):
        refresh(db, key)
