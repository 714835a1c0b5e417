"""Choosing runs in SQL, so that the cost follows what is asked for and not what the store holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from heatsoak.core import limits
from heatsoak.core.records import Run
from heatsoak.store import devices, run_index, runs
from heatsoak.store.database import Connection, placeholders
from heatsoak.store.errors import TooLarge
from heatsoak.store.run_index import Tag
from heatsoak.store.text import storable
from heatsoak_agent.errors import HeatsoakError

Order = Literal["started_at", "name", "device", "duration_s"]
_SORT_KEYS = {
    "name": "lower(runs.name)",
    "device": "lower(coalesce((SELECT name FROM devices WHERE devices.id = runs.device), runs.device))",
    "duration_s": "duration_s",
}
#: To find the rarest of several conditions, each one's runs are counted only this far.
_COMMON = 200
#: Past this many doubtful commas, tags are read only as all apart or as one.
_COMMAS_TRIED = 6
_TERM = re.compile(r'([^\s="]+)=(?:"([^"]*)"?|(\S*))')


@dataclass(frozen=True)
class RunQuery:
    """Runs that meet every condition given. None is no condition."""

    tags: Sequence[Tag] = ()
    #: A device's id.
    device: str | None = None
    #: A device with no model goes by its name.
    model: str | None = None
    #: As `Run.workload` has it.
    workload: str | None = None
    parent: str | None = None
    simulated: bool | None = None
    pinned: bool | None = None
    kinds: Sequence[str] | None = ("agent", "log")
    states: Sequence[str] | None = None
    #: Unix times: `since` <= `started_at` < `before`.
    since: float | None = None
    before: float | None = None
    #: What a user typed into a search box; see `_Sql._search`.
    text: str = ""
    order: Order = "started_at"
    descending: bool = True


def find(db: Connection, query: RunQuery, limit: int | None, offset: int = 0, after: Run | None = None) -> list[Run]:
    """`after` continues a list that is ordered by `started_at`, without the cost of an offset."""
    sql = _Sql(db, query)
    direction = "DESC" if query.descending else "ASC"
    order = f"{sql.first}.started_at {direction}, {sql.first}.id {direction}"
    if query.order != "started_at":
        order = f"{_SORT_KEYS[query.order]} {direction}, runs.started_at DESC, runs.id DESC"
    if after:
        beyond = "<" if query.descending else ">"
        sql.require(f"({sql.first}.started_at, {sql.first}.id) {beyond} (?, ?)", after.started_at, after.id)
    statement = f"SELECT {runs.COLUMNS} FROM {sql.tables} JOIN ledgers USING (run) WHERE {sql.where} ORDER BY {order}"
    rows = db.rows(statement + " LIMIT ? OFFSET ?", *sql.parameters, 2**62 if limit is None else limit, offset)
    return [runs.from_row(row) for row in rows]


def count(db: Connection, query: RunQuery) -> int:
    sql = _Sql(db, query)
    return int(db.rows(f"SELECT count(*) FROM {sql.tables} WHERE {sql.where}", *sql.parameters)[0][0])


def count_by_workload(db: Connection, query: RunQuery) -> Counter[tuple[str, bool, str]]:
    sql = _Sql(db, query)
    models = devices.models(db)
    counts: Counter[tuple[str, bool, str]] = Counter()
    statement = f"SELECT device, simulated, workload, count(*) FROM {sql.tables} WHERE {sql.where} GROUP BY 1, 2, 3"
    for device, simulated, workload, runs_of_it in db.rows(statement, *sql.parameters):
        counts[models.get(device) or device, bool(simulated), workload] += runs_of_it
    return counts


def parse_tags(db: Connection, text: str) -> list[Tag]:
    """KEY=VALUE,KEY=VALUE. A comma is taken as part of a value only if some run has that value and none the parts."""
    pieces = re.split(r",(?=[^,=]+=)", text)
    if not re.match(r"\s*[^\s=][^=]*=", pieces[0]):
        raise HeatsoakError(f"{text!r} is not KEY=VALUE")
    readings = list(_readings(pieces))
    if len(readings) == 1:
        return readings[0]
    return next((tags for tags in readings if find(db, RunQuery(tags, kinds=None), 1)), readings[0])


def _readings(pieces: list[str]) -> Iterator[list[Tag]]:
    commas = len(pieces) - 1
    ways = product((True, False), repeat=commas) if commas <= _COMMAS_TRIED else [(True,) * commas, (False,) * commas]
    for cuts in sorted(ways, key=sum, reverse=True):
        terms = pieces[:1]
        for piece, is_cut in zip(pieces[1:], cuts, strict=True):
            terms = [*terms, piece] if is_cut else [*terms[:-1], f"{terms[-1]},{piece}"]
        yield [(key.strip(), value) for key, _, value in (term.partition("=") for term in terms)]


class _Sql:
    def __init__(self, db: Connection, query: RunQuery) -> None:
        self._db = db
        self.where = runs.VISIBLE
        self.parameters: list[object] = []
        #: The table that is walked in order of age.
        self.first = self.tables = "runs"
        if query.text.strip():
            query = self._search(query)
        phones = None if query.model is None else devices.of_model(db, query.model)
        if query.device is not None:
            phones = [query.device] if phones is None or query.device in phones else []
        self._tags(query, phones)
        if phones is not None:
            self.require(*_one_of("device", phones))
        if query.parent is not None:
            self.require("parent = ?", storable(query.parent))
        for column, flag in (("simulated", query.simulated), ("pinned", query.pinned)):
            if flag is not None:
                self.require(f"{column} = ?", int(flag))
        if query.kinds is not None:
            self.require(*_one_of("kind", query.kinds))
        if query.states is not None and "finished" not in query.states:
            self.require(*_one_of("state", query.states))
        elif query.states is not None:
            # Nearly every run is finished. Put this way, SQLite is not tempted to read and sort them all by that index.
            for state in sorted({"live", "lost"}.difference(query.states)):
                self.require("state <> ?", state)
        if query.since is not None:
            self.require(f"{self.first}.started_at >= ?", float(query.since))
        if query.before is not None:
            self.require(f"{self.first}.started_at < ?", float(query.before))

    def require(self, condition: str, *parameters: object) -> None:
        self.where += f" AND {condition}"
        self.parameters += parameters

    def _tags(self, query: RunQuery, phones: Sequence[str] | None) -> None:
        """The rarest tag is walked and the others looked up, unless the phones have fewer runs still."""
        if len(query.tags) > limits.TAGS_PER_RUN:
            raise TooLarge(f"choose runs by at most {limits.TAGS_PER_RUN} tags")
        keys = [run_index.tag_key(tag) for tag in query.tags]
        if query.workload is not None:
            keys.append(run_index.workload_key(query.workload))
        if not keys:
            return
        uses = {key: self._count("run_tags", "tag = ?", key) for key in keys}
        if phones is None or min(uses.values()) <= self._count("runs", *_one_of("device", phones)):
            self.first, self.tables = "run_tags", "run_tags JOIN runs ON runs.id = run_tags.id"
            self.require("run_tags.tag = ?", rarest := min(keys, key=uses.__getitem__))
            keys.remove(rarest)
        for key in keys:
            self.require("EXISTS (SELECT 1 FROM run_tags other WHERE other.id = runs.id AND other.tag = ?)", key)

    def _count(self, table: str, condition: str, *parameters: object) -> int:
        sql = f"SELECT count(*) FROM (SELECT 1 FROM {table} WHERE {condition} LIMIT {_COMMON}) AS found"
        return int(self._db.rows(sql, *parameters)[0][0])

    def _search(self, query: RunQuery) -> RunQuery:
        """KEY=VALUE is an exact tag, or an exact `device` or `model`; the other words go to `_words`."""
        # A phone's name may have spaces without quotes, so it reaches to the next KEY=.
        text = re.sub(r'(?<!\S)(device|model)=([^"=]+?)(?=\s+\S+=|\s*$)', r'\1="\2"', query.text)
        tags = list(query.tags)
        for key, quoted, bare in _TERM.findall(text):
            if key in ("device", "model"):
                self.require(*_one_of("device", devices.called(self._db, quoted or bare, key)))
            else:
                tags += [(key, quoted)] if quoted else parse_tags(self._db, f"{key}={bare}")
        self._words(_TERM.sub(" ", text).replace('"', " ").split())
        return replace(query, tags=tags)

    def _words(self, terms: list[str]) -> None:
        """A phone's whole name or model means that phone. Any other term must begin a word of the run, or its id."""
        if len(terms) > limits.SEARCH_WORDS:
            raise TooLarge(f"search for at most {limits.SEARCH_WORDS} words")
        if not terms:
            return
        phones = devices.searchable(self._db)
        if phrase := _longest_name(terms, {name for names in phones.values() for name in names}):
            name = " ".join(terms[phrase]).casefold()
            is_phone, *ids = _one_of("device", [id for id, names in phones.items() if name in names])
            self.require(f"({is_phone} OR lower(runs.name) = ?)", *ids, name)
            terms = terms[: phrase.start] + terms[phrase.stop :]
        for term in terms:
            start = run_index.words(term) or "\n"
            ids_of_term = [id for id, names in phones.items() if start in run_index.words(*names)]
            is_phone, *ids = _one_of("device", ids_of_term)
            # Nobody types less of an id than this, and a short number would match ids by chance.
            id_start = storable(term) if len(term) >= 4 else "\n"
            condition = f"(words LIKE ? OR substr(runs.id, 1, {len(id_start)}) = ? OR {is_phone})"
            self.require(condition, f"%{start}%", id_start, *ids)


def _longest_name(terms: list[str], names: set[str]) -> slice | None:
    for length in range(len(terms), 0, -1):
        for start in range(len(terms) - length + 1):
            if " ".join(terms[start : start + length]).casefold() in names:
                return slice(start, start + length)
    return None


def _one_of(column: str, choices: Sequence[str]) -> tuple[str, *tuple[str, ...]]:
    return f"{column} IN ({placeholders(len(choices)) or 'NULL'})", *map(storable, choices)
