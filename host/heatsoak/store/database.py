"""The seam between the store and its engine: pooled connections, transactions, and SQL that both engines speak.

Statements use `?` for parameters. A driver's own errors leave as `HeatsoakError`, so nothing above knows the engine.
"""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

from heatsoak.store.errors import Unavailable
from heatsoak_agent.errors import HeatsoakError

Row = tuple[Any, ...]
POOL_SIZE = 12
#: How long to wait for a connection or a lock.
PATIENCE_S = 30


class Connection(Protocol):
    def rows(self, sql: str, *parameters: object) -> list[Row]: ...
    def execute(self, sql: str, *parameters: object) -> None: ...
    def execute_many(self, sql: str, rows: Sequence[Row]) -> None: ...
    def stream(self, sql: str) -> Iterator[list[Row]]:
        """A result too large for memory, a slice at a time."""

    def lock(self, names: Iterable[str]) -> None:
        """Keeps other writers of these things out until the transaction ends. Call it once, first."""

    def has_table(self, name: str) -> bool: ...
    def close(self) -> None: ...


class Database(ABC):
    #: Where the store is, fit to print: it holds no password.
    location: str
    #: The same as it was given, with any password.
    address: str
    #: The store's folder, if it is on this machine.
    folder: Path | None = None
    #: This engine's words for the schema's `{blob}` and `{keyed}`.
    dialect: dict[str, str]
    begin_reading: str
    begin_writing: str
    size_query: str
    driver_error: type[Exception]

    def __init__(self) -> None:
        self._idle: list[Connection] = []
        self._slots = threading.BoundedSemaphore(POOL_SIZE)

    @abstractmethod
    def connect(self) -> Connection: ...

    @abstractmethod
    def explain(self, error: Exception) -> HeatsoakError | None:
        """A driver's error in the user's terms; None if it is a bug of ours."""

    @abstractmethod
    def prepare(self) -> None:
        """Sets what must be set before the schema is made."""

    @abstractmethod
    def release_space(self) -> None:
        """Hands the space of deleted rows back to the file system, where the engine does not do so itself."""

    @abstractmethod
    def check_room(self) -> None:
        """Raises `OutOfSpace` if the disk is nearly full, where the engine can tell."""

    @abstractmethod
    def check_writable(self) -> None:
        """Raises `Unavailable` if a write would fail now."""

    def reading(self) -> AbstractContextManager[Connection]:
        """One snapshot of the store. Readers never wait for writers."""
        return self._transaction(self.begin_reading)

    @contextmanager
    def writing(self, *locks: str) -> Iterator[Connection]:
        """All or nothing, and on disk when the block ends."""
        with self._transaction(self.begin_writing) as db:
            db.lock(locks)
            yield db

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for db in idle:
            db.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except self.driver_error as error:
            raise (self.explain(error) or error) from None

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        if not self._slots.acquire(timeout=PATIENCE_S):
            raise Unavailable(f"the store at {self.location} is too busy; try again")
        try:
            with self.explained():
                db = self._begin(begin)
                try:
                    yield db
                    db.execute("COMMIT")
                except BaseException:
                    self._roll_back(db)
                    raise
                self._idle.append(db)
        finally:
            self._slots.release()

    def _begin(self, begin: str) -> Connection:
        while True:
            try:
                db, pooled = self._idle.pop(), True
            except IndexError:
                db, pooled = self.connect(), False
            try:
                db.execute(begin)
            except self.driver_error as error:
                db.close()
                if not (pooled and self.went_stale(error)):
                    raise
            else:
                return db

    def went_stale(self, error: Exception) -> bool:
        """Whether a pooled connection failed only because the server has restarted since its last use."""
        return False

    def _roll_back(self, db: Connection) -> None:
        try:
            db.execute("ROLLBACK")
        except self.driver_error:
            db.close()
        else:
            self._idle.append(db)


def placeholders(count: int) -> str:
    return ", ".join("?" * count)
