"""Empties the spool into the host, in order, on its own thread.

A record leaves the spool only when the host has acknowledged it. Every failure is retried for as long as the agent
runs, except a batch that the host rejects alone and repeatedly while accepting a stand-in for it.
"""

from __future__ import annotations

import json
import os
import threading
import time
import zlib

from heatsoak_agent.link import losses, wire
from heatsoak_agent.sampling.threads import Signal
from heatsoak_agent.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from heatsoak_agent.link.connection import Connection, Reply
    from heatsoak_agent.link.record import Record
    from heatsoak_agent.link.spool import Spool
    from heatsoak_agent.running.recorder import Recorder

FIRST_RETRY_S = 0.25
LONGEST_RETRY_S = 8.0
LONGEST_RETRY_AFTER_S = 300.0
_LONGEST_DRAIN_RETRY_S = 1.0
_DEFLATE_FROM_BYTES = 64 << 10
_REJECTIONS_BELIEVED = 3
#: Statuses that may be the fault of one batch in the request.
_REJECTIONS = (400, 413, 422)
_MEANINGS = {
    401: "wants a valid token; give its agent token through --token-file or HEATSOAK_TOKEN",
    403: "does not let this agent send",
    404: "has no /v1/ingest, so it is not a heatsoak host",
    405: "has no /v1/ingest, so it is not a heatsoak host",
    426: "is older than this agent; upgrade it",
    429: "is busy",
    503: "is busy",
    507: "is out of disk space",
}


class _Failure(Exception):
    def __init__(self, cause: str, status: int = 0, retry_after_s: float = 0.0) -> None:
        super().__init__(cause)
        self.status = status
        self.retry_after_s = retry_after_s


class Uplink:
    def __init__(self, connection: Connection, spool: Spool, recorder: Recorder, say: Callable[[str], None]) -> None:
        #: Set, with the host's words, once it has said that it will add nothing of this process to the run.
        self.turned_away: tuple[wire.Stop, str] | None = None
        self._connection = connection
        self._spool = spool
        self._recorder = recorder
        self._say = say
        self._most_records = wire.MAX_BATCHES
        self._rejections = 0
        self._failures = 0
        self._last_status: int | None = None
        self._last_refusal = ""
        self._news = Signal()
        self._draining = threading.Event()
        self._abandoned = threading.Event()
        self._thread = threading.Thread(target=self._run, name="uplink", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def notify(self) -> None:
        """The spool has a new batch."""
        self._news.send()

    def drain(self, timeout_s: float, give_up: threading.Event) -> None:
        """Send what is left, and stop."""
        self._draining.set()
        self._news.send()
        deadline_s = time.monotonic() + timeout_s
        while self._thread.is_alive() and time.monotonic() < deadline_s and not give_up.is_set():
            self._thread.join(0.1)
        self._abandoned.set()
        self._connection.interrupt()
        if self._thread.is_alive():
            self._thread.join(0.2)

    def _run(self) -> None:
        while not self._abandoned.is_set():
            last_round = self._draining.is_set()
            try:
                if self.send_next():
                    continue
            except _Failure as failure:
                self._back_off(failure)
                continue
            except Exception as error:  # were this thread to end, the run would never reach the host
                self._back_off(_Failure(f"cannot send ({type(error).__name__}: {error})", status=-1))
                continue
            if last_round:
                break
            self._news.wait()
        self._connection.close()

    def send_next(self) -> bool:
        """Make one request. False if there is nothing to send."""
        records = self._spool.peek()[: self._most_records]
        if not records:
            return False
        try:
            self._deliver(records)
        except _Failure as failure:
            if failure.status not in _REJECTIONS:
                raise
            if len(records) > 1:
                self._most_records = len(records) // 2
                return True
            self._rejections += 1
            if self._rejections < _REJECTIONS_BELIEVED:
                raise
            # If the host rejects even this, the fault is not the batch's, and the batch is kept.
            self._deliver([losses.stand_in_for(records[0], str(failure))])
            self._say(f"dropped batch {records[0].seq} of run {records[0].run}: {failure}")
        return True

    def _deliver(self, records: list[Record]) -> None:
        ack = self._post(records)
        highest = ack["acked"].get(records[0].run)
        handled = [record for record in records if record.seq <= highest] if type(highest) is int else []
        if not handled:
            raise _Failure(f"{self._connection.address.url} acknowledged nothing that it was sent", status=200)
        if self._abandoned.is_set():
            return
        self._spool.acknowledge(handled[-1])
        if self._last_status is not None:
            self._say(f"sending to {self._connection.address.url} again")
        self._failures, self._rejections, self._last_status = 0, 0, None
        self._most_records = min(wire.MAX_BATCHES, self._most_records * 2)
        refused = ack.get("refused")
        for refusal in refused if isinstance(refused, list) else ():
            if not isinstance(refusal, dict):
                continue
            reason, run = self._quote(refusal.get("reason")), self._recorder.run
            if "stop" in refusal and records[0].run == run.id and handled[-1].seq >= run.first_seq:
                self.turned_away = refusal["stop"], reason
            elif reason != self._last_refusal:
                self._last_refusal = reason
                self._say(f"the host refused readings of run {records[0].run}: {reason}")
        self._recorder.accept(ack)

    def _post(self, records: list[Record]) -> wire.Ack:
        url = self._connection.address.url
        body = b"".join([record.payload for record in records])
        headers = f"Content-Type: {wire.CONTENT_TYPE}\r\n"
        if (revision := self._recorder.profile_revision) is not None:
            headers += f"{wire.PROFILE_HEADER}: {self._quote(revision)}\r\n"
        if len(body) >= _DEFLATE_FROM_BYTES:
            body = zlib.compress(body, 1)
            headers += "Content-Encoding: deflate\r\n"
        try:
            reply = self._connection.post("/v1/ingest", headers, body)
        except OSError as error:
            if isinstance(error, TimeoutError):  # a slow link may still carry a smaller request
                self._most_records = max(1, len(records) // 2)
            raise _Failure(f"cannot reach {url}: {_explain(error)}") from None
        document = _json_object(reply.body)
        if reply.status != 200:
            meaning = _MEANINGS.get(reply.status, "answered with an error")
            detail = f": {self._quote(document['detail'])}" if "detail" in document else ""
            raise _Failure(f"{url} {meaning} (HTTP {reply.status}{detail})", reply.status, _retry_after_s(reply))
        if not isinstance(document.get("acked"), dict):
            raise _Failure(f"{url} does not answer as a heatsoak host does", status=200)
        return document  # type: ignore[return-value]  # its readers check each field

    def _quote(self, value: object) -> str:
        return printable(self._connection.without_token(str(value))[:300])

    def _back_off(self, failure: _Failure) -> None:
        if self._abandoned.is_set():
            return
        if failure.status != self._last_status:
            self._last_status = failure.status
            self._say(f"{failure}; keeping the readings and trying again")
        self._spool.sync()
        # Spread out, so that a rack of phones does not return to a restarted host all at once.
        jitter = 0.5 + os.urandom(1)[0] / 510
        pause_s = min(LONGEST_RETRY_S, FIRST_RETRY_S * 2 ** min(self._failures, 10)) * jitter
        self._failures += 1
        if failure.retry_after_s:
            self._abandoned.wait(failure.retry_after_s * (0.5 + jitter))
        elif self._draining.is_set():
            self._abandoned.wait(min(pause_s, _LONGEST_DRAIN_RETRY_S))
        else:
            self._draining.wait(pause_s)


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _retry_after_s(reply: Reply) -> float:
    """Only the form in seconds is read: a date means little to a phone whose clock may be wrong."""
    try:
        seconds = float(reply.headers.get("retry-after", 0))
    except ValueError:
        return 0.0
    return min(seconds, LONGEST_RETRY_AFTER_S) if seconds > 0 else 0.0


def _explain(error: OSError) -> str:
    if problem := getattr(error, "verify_message", None):
        return f"its certificate is not trusted ({problem}); name its authority with --ca-file"
    return str(error.strerror or error)
