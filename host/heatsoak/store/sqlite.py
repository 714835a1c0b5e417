"""The default engine: one SQLite file in a folder, shared by any number of processes on one machine."""

from __future__ import annotations

import os
import shutil
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from heatsoak.store.database import PATIENCE_S, Connection, Database, Row
from heatsoak.store.errors import OutOfSpace, Unavailable
from heatsoak_agent.errors import HeatsoakError

FILE_NAME = "heatsoak.db"
_PAGES_RELEASED_AT_ONCE = 2000
#: Deleting runs needs room too, so ingest stops before the disk is full: at this much, or 5% of a small disk.
_SPARE_DISK_BYTES = 128 << 20


def _is_sealed(path: Path) -> bool:
    """Even reading needs a log beside the file. A backup on a read-only disk has none, and none can be made."""
    return not os.access(path.parent, os.W_OK) and os.path.exists(path) and not os.path.exists(f"{path}-wal")


class _Connection:
    def __init__(self, path: Path) -> None:
        sealed = _is_sealed(path)
        name = f"{path.absolute().as_uri()}?mode=ro&immutable=1" if sealed else path
        self.raw = sqlite3.connect(name, timeout=PATIENCE_S, isolation_level=None, check_same_thread=False, uri=sealed)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        return self.raw.execute(sql, parameters).fetchall()

    def execute(self, sql: str, *parameters: object) -> None:
        self.raw.execute(sql, parameters)

    def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        self.raw.executemany(sql, rows)

    def stream(self, sql: str) -> Iterator[list[Row]]:
        cursor = self.raw.execute(sql)
        while rows := cursor.fetchmany(500):
            yield rows

    def lock(self, names: Iterable[str]) -> None:
        """BEGIN IMMEDIATE has locked everything already."""

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def close(self) -> None:
        self.raw.close()


class SqliteDatabase(Database):
    begin_reading = "BEGIN"
    begin_writing = "BEGIN IMMEDIATE"
    size_query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    driver_error = sqlite3.Error

    def __init__(self, folder: Path) -> None:
        super().__init__()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except FileExistsError:
            raise HeatsoakError(f"the store {folder} is a file; give a folder or a postgresql:// URL") from None
        except OSError as error:
            raise HeatsoakError(f"cannot make the store's folder {folder}: {error.strerror}") from None
        self.folder = folder
        self.location, self.address = str(folder), str(folder.absolute())
        self.dialect = {"blob": "BLOB", "keyed": "WITHOUT ROWID"}
        self._path = folder / FILE_NAME
        # SQLite's own waiting polls, and can starve a writer; threads of one process queue here instead.
        self._writer = threading.Lock()
        self._opened: os.stat_result | None = None
        self._copy: tempfile.TemporaryDirectory[str] | None = None

    def connect(self) -> _Connection:
        self._check_file()
        db = _Connection(self._path)
        try:
            # In WAL mode anything less than FULL can lose commits in a power cut; on macOS so can a plain fsync.
            db.raw.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = FAST;"
                "PRAGMA journal_size_limit = 67108864"
            )
        except sqlite3.Error:
            db.close()
            raise
        self._opened = self._opened or self._path.stat()
        return db

    def _check_file(self) -> None:
        """In WAL mode SQLite goes on committing to a file that has been deleted, and all of that would be lost."""
        with suppress(OSError):
            if self._opened is None or os.path.samestat(self._opened, self._path.stat()):
                return
        raise Unavailable(f"{self._path} was deleted, moved or replaced while in use; start heatsoak again")

    def check_room(self) -> None:
        try:
            disk = shutil.disk_usage(self._path.parent)
        except OSError as error:
            raise Unavailable(f"the store's folder is out of reach ({error.strerror}); restart the host") from None
        if disk.free < min(_SPARE_DISK_BYTES, disk.total // 20):
            raise OutOfSpace("the host's disk is full; free some, or see 'heatsoak store --help'")

    def check_writable(self) -> None:
        self._check_file()
        self.check_room()
        if _is_sealed(self._path) or self._copy:
            raise Unavailable(f"the store at {self.location} is read-only")

    def prepare(self) -> None:
        if _is_sealed(self._path):
            # An older release's backup on a read-only disk cannot be migrated where it is, so a copy is read.
            self.close()
            self._copy = tempfile.TemporaryDirectory(prefix="heatsoak-", ignore_cleanup_errors=True)
            self._path, self._opened = Path(shutil.copyfile(self._path, Path(self._copy.name, FILE_NAME))), None
        deadline = time.monotonic() + PATIENCE_S
        with self.explained(), closing(self.connect()) as db:
            while True:
                try:
                    db.raw.executescript(
                        "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
                    )
                    return
                except sqlite3.OperationalError as error:
                    # Entering WAL mode does not wait for another process that is making the same store.
                    if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(0.02)

    @contextmanager
    def writing(self, *locks: str) -> Iterator[Connection]:
        if self._copy and locks != ("schema",):
            raise Unavailable(f"the store at {self.location} is read-only")
        if not self._writer.acquire(timeout=PATIENCE_S):
            raise Unavailable(f"the store at {self.location} is too busy; try again")
        try:
            self._check_file()
            with super().writing() as db:
                yield db
        finally:
            self._writer.release()

    def close(self) -> None:
        super().close()
        if self._copy:
            self._copy.cleanup()

    def release_space(self) -> None:
        with self.explained(), closing(self.connect()) as db:
            for _ in range(0, db.rows("PRAGMA freelist_count")[0][0], _PAGES_RELEASED_AT_ONCE):
                with self._writer:
                    db.raw.executescript(f"PRAGMA incremental_vacuum({_PAGES_RELEASED_AT_ONCE})")
            # Before SQLite 3.51.3, a checkpoint beside another connection's commit could damage the file.
            with self._writer:
                db.rows("PRAGMA wal_checkpoint(PASSIVE)")

    def explain(self, error: Exception) -> HeatsoakError | None:
        match _code(error):
            case sqlite3.SQLITE_FULL:
                return OutOfSpace(f"the disk that holds {self.location} is full; free some, or see 'heatsoak store'")
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
                return Unavailable(f"another program holds the store at {self.location}; try again")
            case sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_CORRUPT:
                return Unavailable(f"{self._path} is damaged or is not a heatsoak store ({error}); restore a backup")
            case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return Unavailable(f"cannot use {self._path}: {error}; check its disk and permissions")
        return None


def _code(error: Exception) -> int:
    """The primary result code, which is the low byte of the extended one."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
