"""Lets a chart go before ingest: a person waits for the one, and only a spool for the other.

A chart takes about 10 ms of CPU, but gives up the GIL at each call into SQLite, zlib or numpy, and so runs in step with
whatever the intake thread has to do. Thread priorities are not portable, and would not help with the GIL anyway.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

#: However many charts are asked for, ingest stands aside for at most this long at once, and this share of its time.
LONGEST_WAIT_S = 0.1
WAITING_SHARE = 0.2


class ReadPriority:
    def __init__(self) -> None:
        self._holders = 0
        self._changed = threading.Condition()
        self._credit_s = LONGEST_WAIT_S
        self._credited_at = time.monotonic()

    @contextmanager
    def taken(self) -> Iterator[None]:
        with self._changed:
            self._holders += 1
        try:
            yield
        finally:
            with self._changed:
                self._holders -= 1
                self._changed.notify_all()

    def give_way(self) -> None:
        """For one thread, between its pieces of work."""
        with self._changed:
            if not self._holders:
                return
            now = time.monotonic()
            self._credit_s = min(LONGEST_WAIT_S, self._credit_s + (now - self._credited_at) * WAITING_SHARE)
            self._credited_at = now
            self._changed.wait_for(lambda: not self._holders, self._credit_s)
            self._credit_s -= time.monotonic() - now
