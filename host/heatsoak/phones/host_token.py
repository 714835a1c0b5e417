"""The token with which the relay sends one phone's batches to the host. It can write only that phone's open runs.

It is issued once for each assignment and kept beside it, so a phone whose token is revoked stays locked out until it is
deployed to again. The phone itself never has it.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import httpx
from pydantic import ValidationError

from heatsoak.phones import assignments
from heatsoak.phones.assignments import Assignment
from heatsoak.results.base import Document
from heatsoak.tokens import write_private

# A host from before device tokens has no such route, and refuses an agent's token on any but its own few.
_NOT_OFFERED = (403, 404, 405)


class _Kept(Document):
    host: str
    run_id: str
    id: str
    token: str


class HostToken:
    def __init__(self, assignment: Assignment, host: httpx.Client, say: Callable[[str], object]) -> None:
        """`host` has the host's URL and its shared token."""
        self._assignment = assignment
        self._host = host
        self._say = say
        self._path = assignments.host_token_file(assignment.device_id)
        self._lock = threading.Lock()
        self._said = False

    def headers(self) -> dict[str, str]:
        """Empty if the host issues no tokens. Raises `httpx.HTTPError` if it cannot just now."""
        with self._lock:
            return _bearer(self._issued) if self._issued else {}

    def refused(self) -> None:
        if not self._said:
            self._said = True
            self._say(
                f"{self._assignment.device_name}: the host refuses its token, which was revoked or is not in this "
                "store; its readings are kept until you deploy to it again"
            )

    def revoke(self) -> None:
        """If the host does not answer, the phone's next assignment tries again."""
        with suppress(httpx.HTTPError):
            self._revoke(self._load())

    @cached_property
    def _issued(self) -> _Kept | None:
        assignment, kept = self._assignment, self._load()
        if kept and kept.run_id == assignment.run_id:
            return kept
        self._revoke(kept)
        reply = self._host.post(f"/v1/devices/{assignment.device_id}/tokens")
        if reply.status_code in _NOT_OFFERED:
            return None
        issued = reply.raise_for_status().json()
        kept = _Kept(host=assignment.host, run_id=assignment.run_id, id=issued["id"], token=issued["token"])
        with suppress(OSError):  # On a full disk it still serves until this host stops.
            write_private(self._path, kept.model_dump_json())
        return kept

    def _load(self) -> _Kept | None:
        """Another host's token is of no use, and must not be shown to this one."""
        try:
            kept = _Kept.model_validate_json(self._path.read_bytes())
        except (OSError, ValidationError):
            return None
        return kept if (kept.v, kept.host) == (_Kept.VERSION, self._assignment.host) else None

    def _revoke(self, kept: _Kept | None) -> None:
        if kept and not self._host.delete(f"/v1/tokens/{kept.id}", headers=_bearer(kept)).is_server_error:
            self._path.unlink(missing_ok=True)


def _bearer(kept: _Kept) -> dict[str, str]:
    return {"Authorization": f"Bearer {kept.token}"}
