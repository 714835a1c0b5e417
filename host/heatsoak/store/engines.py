"""Which engine a store's location names."""

from __future__ import annotations

import os
import re
from pathlib import Path

from heatsoak.store.database import Database
from heatsoak.store.errors import NotFound
from heatsoak.store.sqlite import FILE_NAME, SqliteDatabase
from heatsoak_agent.errors import HeatsoakError


def database_at(location: str, create: bool = True) -> Database:
    if not re.match(r"[A-Za-z][\w+.-]+://", location):
        if re.match(r"postgres(ql)?:|.*\bpassword\s*=", location):
            raise HeatsoakError("write a PostgreSQL store as postgresql://USER@HOST:PORT/DATABASE")
        folder = Path(location).expanduser()
        if not create and not (os.path.isfile(folder) or os.path.exists(folder / FILE_NAME)):
            raise NotFound(f"there is no store in {folder}")
        return SqliteDatabase(folder)
    scheme = location.partition("://")[0]
    if scheme not in ("postgresql", "postgres"):
        raise HeatsoakError(f"a store is a folder or a postgresql:// URL, not {scheme}://")
    from heatsoak.store.postgres import PostgresDatabase  # psycopg takes 0.1 s to load

    return PostgresDatabase(location)
