"""Runs, devices and their values, in SQLite or PostgreSQL. `series` describes the layout, `ingest` the promise."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs

from heatsoak.store.engines import database_at
from heatsoak.store.errors import Conflict, Forbidden, NewerFormat, NotFound, OutOfSpace, Revoked, TooLarge, Unavailable
from heatsoak.store.query import RunQuery
from heatsoak.store.runs import new_run_id
from heatsoak.store.schema import is_current, migrate, version_of
from heatsoak.store.store import Store
from heatsoak.store.writer import RunWriter

__all__ = [
    "Conflict",
    "Forbidden",
    "NewerFormat",
    "NotFound",
    "OutOfSpace",
    "Revoked",
    "RunQuery",
    "RunWriter",
    "Store",
    "TooLarge",
    "Unavailable",
    "data_folder",
    "new_run_id",
    "open_store",
]


def data_folder() -> Path:
    return platformdirs.user_data_path("heatsoak", appauthor=False)


def open_store(location: str | os.PathLike[str] | None = None, create: bool = True) -> Store:
    """A folder or a postgresql:// URL; by default HEATSOAK_STORE, then the user's data folder."""
    database = database_at(os.fspath(location or os.environ.get("HEATSOAK_STORE") or data_folder()), create)
    try:
        version = version_of(database)
        if not (create or version):
            raise NotFound(f"there is no store in {database.location}")
        if not is_current(version):
            database.prepare()
            with database.writing("schema") as db:
                migrate(db, database)
    except BaseException:
        database.close()
        raise
    return Store(database)
