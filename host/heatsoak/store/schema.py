"""The tables, as a list of migrations. A store's version is the number of them that it has had.

To change the schema or a blob's format, append a migration. Never edit one that has been released.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from heatsoak.store import dating, run_index
from heatsoak.store.database import Connection, Database
from heatsoak.store.errors import NewerFormat
from heatsoak_agent import __version__
from heatsoak_agent.errors import HeatsoakError

_FIRST = """
CREATE TABLE devices (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, model TEXT NOT NULL, simulated INTEGER NOT NULL,
    last_seen DOUBLE PRECISION, newest_run TEXT, facts TEXT NOT NULL
);
CREATE TABLE runs (
    run BIGINT PRIMARY KEY, id TEXT NOT NULL UNIQUE, device TEXT NOT NULL, kind TEXT NOT NULL, state TEXT NOT NULL,
    name TEXT NOT NULL, simulated INTEGER NOT NULL, started_at DOUBLE PRECISION NOT NULL, pinned INTEGER NOT NULL,
    parent TEXT, offset_s DOUBLE PRECISION, tags TEXT NOT NULL, meta TEXT NOT NULL
);
CREATE INDEX runs_by_age ON runs (started_at, id);
CREATE INDEX runs_by_device ON runs (device, started_at, id);
CREATE INDEX runs_by_name ON runs (name);
CREATE INDEX runs_by_parent ON runs (parent);
CREATE INDEX runs_by_state ON runs (state);
CREATE TABLE ledgers (
    run BIGINT PRIMARY KEY, samples BIGINT NOT NULL, first_s DOUBLE PRECISION NOT NULL,
    duration_s DOUBLE PRECISION NOT NULL, written_at DOUBLE PRECISION NOT NULL, next_seq BIGINT NOT NULL,
    clock_s DOUBLE PRECISION, events BIGINT NOT NULL, inboxed BIGINT NOT NULL, pending BIGINT NOT NULL,
    segments BIGINT NOT NULL, rolled BIGINT NOT NULL, expired BIGINT NOT NULL, kept_clock TEXT NOT NULL,
    names TEXT NOT NULL, latest {blob} NOT NULL
);
CREATE TABLE inbox (run BIGINT, number BIGINT, from_s DOUBLE PRECISION NOT NULL, to_s DOUBLE PRECISION NOT NULL,
    data {blob} NOT NULL, PRIMARY KEY (run, number));
CREATE TABLE axes (run BIGINT, segment BIGINT, axis INTEGER, data {blob} NOT NULL, PRIMARY KEY (run, segment, axis));
CREATE TABLE chunks (run BIGINT, series INTEGER, segment BIGINT, axis INTEGER NOT NULL, data {blob} NOT NULL,
    PRIMARY KEY (run, series, segment));
CREATE TABLE segments (run BIGINT, segment BIGINT, from_s DOUBLE PRECISION NOT NULL, to_s DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (run, segment)) {keyed};
CREATE TABLE rollups (run BIGINT, series INTEGER, segment BIGINT, from_s DOUBLE PRECISION NOT NULL,
    to_s DOUBLE PRECISION NOT NULL, counts {blob} NOT NULL, extremes {blob} NOT NULL,
    PRIMARY KEY (run, series, segment));
CREATE TABLE events (run BIGINT, kind TEXT, t_s DOUBLE PRECISION, number BIGINT, end_s DOUBLE PRECISION,
    text TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (run, kind, t_s, number)) {keyed};
CREATE TABLE clocks (run BIGINT, t_s DOUBLE PRECISION, boot_id TEXT NOT NULL, raw_ns BIGINT NOT NULL,
    mono_ns BIGINT NOT NULL, boot_ns BIGINT NOT NULL, wall_ns BIGINT NOT NULL, PRIMARY KEY (run, t_s)) {keyed};
CREATE TABLE documents (owner TEXT, name TEXT, body TEXT NOT NULL, PRIMARY KEY (owner, name));
CREATE TABLE commands (device TEXT, id TEXT, queued_at DOUBLE PRECISION NOT NULL, sent_at DOUBLE PRECISION,
    body TEXT NOT NULL, PRIMARY KEY (device, id))
"""

_SECOND = """
ALTER TABLE runs ADD COLUMN words TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN workload TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN changed_at DOUBLE PRECISION;
CREATE INDEX runs_by_change ON runs (changed_at);
DROP INDEX runs_by_state;
CREATE INDEX runs_by_state ON runs (state, started_at, id);
CREATE TABLE run_tags (tag BIGINT, started_at DOUBLE PRECISION, id TEXT, PRIMARY KEY (tag, started_at, id)) {keyed};
CREATE INDEX run_tags_by_run ON run_tags (id, tag);
ALTER TABLE ledgers ADD COLUMN digested BIGINT NOT NULL DEFAULT 0;
ALTER TABLE ledgers ADD COLUMN step_origin DOUBLE PRECISION;
ALTER TABLE ledgers ADD COLUMN step_s DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE ledgers ADD COLUMN writers TEXT NOT NULL DEFAULT 'null';
CREATE TABLE digests (run BIGINT, series INTEGER, segment BIGINT, last_segment BIGINT NOT NULL,
    from_s DOUBLE PRECISION NOT NULL, to_s DOUBLE PRECISION NOT NULL, data {blob} NOT NULL,
    PRIMARY KEY (run, series, segment));
CREATE TABLE device_tokens (id TEXT PRIMARY KEY, device TEXT NOT NULL, created_at DOUBLE PRECISION NOT NULL,
    hash TEXT NOT NULL UNIQUE);
UPDATE ledgers SET digested = expired
"""

#: Each is its statements, and what then fills in the rows that were already there.
MIGRATIONS: list[tuple[str, Sequence[Callable[[Connection], None]]]] = [
    (_FIRST, ()),
    (_SECOND, (dating.correct_stored, run_index.add_missing)),
]
#: The tables whose rows belong to one run, each with the rest of its primary key.
RUN_TABLES = {
    "inbox": "number",
    "axes": "segment, axis",
    "chunks": "series, segment",
    "segments": "segment",
    "rollups": "series, segment",
    "digests": "series, segment",
    "events": "kind, t_s, number",
    "clocks": "t_s",
}
TABLES = ("devices", "runs", "run_tags", "ledgers", *RUN_TABLES, "documents", "commands", "device_tokens")


def migrate(db: Connection, database: Database) -> None:
    """Brings the store up to date, within the caller's transaction."""
    due = MIGRATIONS[version(db, database.location) :]
    db.execute("CREATE TABLE IF NOT EXISTS heatsoak_schema (version INTEGER NOT NULL, written_by TEXT NOT NULL)")
    for statements, _ in due:
        for statement in statements.format_map(database.dialect).split(";"):
            db.execute(statement)
    # These are today's code, so they wait for today's tables.
    for _, fillers in due:
        for fill in fillers:
            fill(db)
    db.execute("DELETE FROM heatsoak_schema")
    db.execute("INSERT INTO heatsoak_schema VALUES (?, ?)", len(MIGRATIONS), __version__)


def is_current(found: int) -> bool:
    return found == len(MIGRATIONS)


def version_of(database: Database) -> int:
    with database.reading() as db:
        return version(db, database.location)


def version(db: Connection, location: str) -> int:
    if not db.has_table("heatsoak_schema"):
        if taken := [table for table in TABLES if db.has_table(table)]:
            raise HeatsoakError(f"{location} has another program's table '{taken[0]}'; give heatsoak its own database")
        return 0
    [(found, release)] = db.rows("SELECT version, written_by FROM heatsoak_schema")
    if found > len(MIGRATIONS):
        raise NewerFormat(
            f"the store at {location} has format {found}, from heatsoak {release}, and this release ({__version__}) "
            f"reads up to {len(MIGRATIONS)}; it was left untouched, so upgrade heatsoak"
        )
    return int(found)
