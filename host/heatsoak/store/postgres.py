"""PostgreSQL, for several host processes or machines. They share nothing but the database."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import psycopg
from psycopg.conninfo import conninfo_to_dict

from heatsoak.store.database import PATIENCE_S, Database, Row
from heatsoak.store.errors import OutOfSpace, Unavailable
from heatsoak_agent.errors import HeatsoakError

# Without these, a server that vanishes holds a query until the system gives up on it, hours later.
_LIVENESS = {
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    # Keepalives watch only a quiet connection, not one whose query is still unacknowledged.
    "tcp_user_timeout": PATIENCE_S * 1000,
}
_NOT_OUR_FAULT = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    psycopg.InternalError,
    psycopg.errors.InsufficientPrivilege,
    psycopg.errors.InvalidSchemaName,
)


class _Connection:
    def __init__(self, raw: psycopg.Connection[Row]) -> None:
        self._raw = raw
        self._cursor = raw.cursor(binary=True)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        return self._cursor.execute(_translated(sql), parameters).fetchall()

    def execute(self, sql: str, *parameters: object) -> None:
        self._cursor.execute(_translated(sql), parameters)

    def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self._cursor.executemany(_translated(sql), rows)

    def stream(self, sql: str) -> Iterator[list[Row]]:
        with self._raw.cursor("stream", binary=True) as cursor:
            cursor.execute(_translated(sql))
            while rows := cursor.fetchmany(500):
                yield rows

    def lock(self, names: Iterable[str]) -> None:
        # Everyone takes their locks in rising order, so nobody deadlocks.
        if numbers := sorted({zlib.crc32(name.encode()) for name in names}):
            self.rows("SELECT pg_advisory_xact_lock(number) FROM unnest(?::bigint[]) AS number", numbers)

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?"
        return bool(self.rows(sql, name))

    def close(self) -> None:
        self._raw.close()


class PostgresDatabase(Database):
    begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    begin_writing = "BEGIN ISOLATION LEVEL READ COMMITTED"
    size_query = "SELECT pg_database_size(current_database())"
    driver_error = psycopg.Error

    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            settings = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            settings = None
        # libpq's complaints quote the URL, and a raw @ or / in a password makes it read the rest as a host's name.
        if settings is None or "@" in f"{settings.get('host')}{settings.get('port')}{settings.get('dbname')}":
            raise HeatsoakError(
                "the store's URL is malformed; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with any @, / or % in the password percent-encoded"
            )
        self.address = url
        self._conninfo = psycopg.conninfo.make_conninfo("", **{**_LIVENESS, **settings})
        user = f"{settings['user']}@" if "user" in settings else ""
        port = f":{settings['port']}" if "port" in settings else ""
        self.location = f"postgresql://{user}{settings.get('host', '')}{port}/{settings.get('dbname', '')}"
        self.dialect = {"blob": "BYTEA", "keyed": ""}

    def connect(self) -> _Connection:
        raw = psycopg.connect(self._conninfo, autocommit=True, client_encoding="utf8")
        try:
            # The last of these frees the locks of a host that froze in mid-transaction.
            raw.execute(
                "SELECT set_config('synchronous_commit', 'on', false)"
                " WHERE current_setting('synchronous_commit') = 'off';"
                f"SET lock_timeout = '{PATIENCE_S}s'; SET jit = off;"
                f"SET idle_in_transaction_session_timeout = '{4 * PATIENCE_S}s'".encode()
            )
        except psycopg.Error:
            raw.close()
            raise
        return _Connection(raw)

    def prepare(self) -> None:
        with self.reading() as db:
            [(encoding,)] = db.rows("SELECT current_setting('server_encoding')")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise HeatsoakError(f"{self.location} is encoded in {encoding}; create it with ENCODING 'UTF8'")

    def release_space(self) -> None:
        """Autovacuum makes the space free for new rows."""

    def check_room(self) -> None:
        """The server's disk cannot be seen from here."""

    def check_writable(self) -> None:
        with self.writing() as db:
            # Refused by a standby, a read-only database and a role without the right, though it matches no row.
            db.execute("DELETE FROM inbox WHERE false")

    def went_stale(self, error: Exception) -> bool:
        return isinstance(error, psycopg.OperationalError)

    def explain(self, error: Exception) -> HeatsoakError | None:
        cause = str(error).strip().partition("\n")[0]
        if isinstance(error, psycopg.errors.DiskFull):
            return OutOfSpace(f"the disk that holds {self.location} is full; free some, or see 'heatsoak store'")
        if isinstance(error, _NOT_OUR_FAULT):
            return Unavailable(f"cannot use {self.location}: {cause}")
        return None


@lru_cache(maxsize=512)
def _translated(sql: str) -> bytes:
    return sql.replace("%", "%%").replace("?", "%s").encode()
