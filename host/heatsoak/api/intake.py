"""The queue between agents' requests and the store.

One thread decodes and stores. Whatever arrives during a commit joins the next, so one fsync serves many phones, and
only one group is ever decoded in memory. When the queue is too long or too old, agents are told to come back: their
spools are a safer place to wait than this process.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from heatsoak.api import decoder
from heatsoak.api.read_priority import ReadPriority
from heatsoak.core import limits
from heatsoak.store import Store, Unavailable
from heatsoak.store.ingest import Delivery
from heatsoak.store.writers import Sender

if TYPE_CHECKING:
    from heatsoak_agent.link.wire import Ack

_log = logging.getLogger("heatsoak")
_GROUP_BYTES = limits.MIB
#: After a commit for this many requests, the next waits this long for company: a commit costs more than a batch.
_CROWD = 3
_LINGER_S = 0.02
#: Agents try again sooner than this, so an older failure says nothing about now.
_FAILURE_STANDS_S = 15


class _Request(NamedTuple):
    body: bytes
    encoding: str
    profile_revision: str | None
    sender: Sender
    queued_at: float
    reply: Future[Ack]


class Intake:
    def __init__(self, store: Store) -> None:
        self.read_priority = ReadPriority()
        self._store = store
        self._queue: deque[_Request] = deque()
        self._worker = ThreadPoolExecutor(1, "intake")
        self._held_bytes = 0
        self._failing = False
        self._failed_at = 0.0
        self._crowded = False

    async def accept(
        self, chunks: AsyncIterator[bytes], encoding: str, profile_revision: str | None, sender: Sender
    ) -> Ack:
        """Returns once the body's batches are on disk."""
        if self._longest_wait_s() > limits.INGEST_WAIT_S:
            raise _overloaded()
        body = bytearray()
        try:
            async for chunk in chunks:
                if self._held_bytes + len(chunk) > limits.INGEST_BACKLOG_BYTES:
                    raise _overloaded()
                self._held_bytes += len(chunk)
                body += chunk
            request = _Request(bytes(body), encoding, profile_revision, sender, time.monotonic(), Future())
            self._queue.append(request)
            self._worker.submit(self._store_next_group)
            return await asyncio.wrap_future(request.reply)
        finally:
            self._held_bytes -= len(body)

    def close(self) -> None:
        self._worker.shutdown()

    def _longest_wait_s(self) -> float:
        try:
            return time.monotonic() - self._queue[0].queued_at
        except IndexError:
            return 0.0

    def _store_next_group(self) -> None:
        if self._queue and self._crowded:
            time.sleep(max(0.0, self._queue[0].queued_at + _LINGER_S - time.monotonic()))
        group: list[tuple[Delivery, Future[Ack]]] = []
        size = 0
        while self._queue and size < _GROUP_BYTES:
            self.read_priority.give_way()
            request = self._queue.popleft()
            if request.reply.set_running_or_notify_cancel():
                try:
                    data = decoder.inflate(request.body, request.encoding)
                    size += len(data)
                    delivery = Delivery(decoder.decode(data), request.profile_revision, request.sender)
                    group.append((delivery, request.reply))
                except Exception as error:
                    request.reply.set_exception(error)
        if group:
            self._crowded = len(group) >= _CROWD and size < _GROUP_BYTES
            self._commit(group)

    def _commit(self, group: list[tuple[Delivery, Future[Ack]]]) -> None:
        try:
            acks = self._store.ingest_together([delivery for delivery, _ in group], self.read_priority.give_way)
        except Exception as error:
            if isinstance(error, Unavailable):
                if not self._failing:
                    _log.warning("heatsoak: agents are keeping their data for now: %s", error)
                self._failing, self._failed_at = True, time.monotonic()
            for member in group:
                if len(group) == 1 or isinstance(error, Unavailable):
                    member[1].set_exception(error)
                else:
                    self._commit([member])  # Whichever request it was must not fail its neighbours.
        else:
            if self._failing:
                self._failing = False
                _log.warning("heatsoak: storing agents' data again")
            for (_, reply), ack in zip(group, acks, strict=True):
                reply.set_result(ack)

    def check_health(self) -> None:
        """Raises `Unavailable` if an agent's request would fail now."""
        self._store.check_writable()
        if self._longest_wait_s() > limits.INGEST_WAIT_S:
            raise _overloaded()
        if self._failing and time.monotonic() - self._failed_at < _FAILURE_STANDS_S:
            raise Unavailable("the last write failed")


def _overloaded() -> Unavailable:
    return Unavailable("the host has more data waiting than it can store just now; try again")
