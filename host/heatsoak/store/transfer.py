"""Copies one store into another, on either engine. It is both the online backup and the move to PostgreSQL."""

from __future__ import annotations

from heatsoak.store import cut_off
from heatsoak.store.database import Database, placeholders
from heatsoak.store.schema import TABLES, is_current, migrate, version_of
from heatsoak_agent.errors import HeatsoakError


def copy(source: Database, target: Database) -> None:
    """Reads one snapshot and writes one transaction, tables and all, so a failed copy leaves no store."""
    if not is_current(version_of(target)):
        target.prepare()
    with target.writing("schema") as to:
        migrate(to, target)
        if any(to.rows(f"SELECT 1 FROM {table} LIMIT 1") for table in TABLES):
            raise HeatsoakError(f"{target.location} already holds data; copy to a new folder or an empty database")
        with source.reading() as db:
            for table in TABLES:
                for rows in db.stream(f"SELECT * FROM {table}"):
                    # Otherwise the source would take the target's failure for its own.
                    with target.explained():
                        to.execute_many(f"INSERT INTO {table} VALUES ({placeholders(len(rows[0]))})", rows)
        cut_off.remember(to)
