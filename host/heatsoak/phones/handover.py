"""After `heatsoak deploy` has started an agent: who looks after it, and whether its readings arrive."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import httpx

from heatsoak.phones import assignments
from heatsoak.phones.assignments import Assignment
from heatsoak_agent.errors import HeatsoakError

_CLAIM_TIMEOUT_S = 5
_FIRST_READING_TIMEOUT_S = 30


class HostLink:
    def __init__(self, url: str, token: str | None) -> None:
        try:
            if not url.startswith(("http://", "https://")) or not httpx.URL(url).host:
                raise ValueError
            self.key = assignments.host_key(url)
        except (ValueError, httpx.InvalidURL):
            raise HeatsoakError("--host needs a URL such as http://127.0.0.1:8750") from None
        self.url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._local = self.key.startswith("localhost:")

    def connect(self) -> httpx.Client:
        # A certificate does not name the loopback address, and no proxy lies on the way to it.
        remote = not self._local
        return httpx.Client(base_url=self.url, headers=self._headers, verify=remote, trust_env=remote, timeout=30)

    def is_up(self) -> bool:
        """A host on this machine may be started later. One elsewhere must be up, and accept the token."""
        try:
            with self.connect() as client:
                client.get("/healthz")
        except httpx.HTTPError as error:
            if self._local:
                return False
            raise HeatsoakError(f"cannot reach {self.url}: {error}") from error
        if not self._local:
            self.check_token()
        return True

    def check_token(self) -> None:
        with self.connect() as client:
            status = client.get("/agent.pyz").status_code
        if status in (401, 403):
            raise HeatsoakError(f"{self.url} wants a token; give its agent token with --token-file")
        if status != 200:
            raise HeatsoakError(f"{self.url} does not answer as a heatsoak host does (HTTP {status})")

    def takes_over(self, launched: Sequence[Assignment]) -> bool:
        """Only a host that runs on this machine, as this user, can reach the phones itself."""
        locks = [assignments.supervising(assignment.device_id) for assignment in launched]
        return self._local and _within(_CLAIM_TIMEOUT_S, lambda: all(map(assignments.is_held, locks)))

    def has_run(self, run_id: str) -> bool | None:
        """Waits for the run's first reading. None if this command's token may not ask."""
        with self.connect() as client:
            try:
                arrived = _within(_FIRST_READING_TIMEOUT_S, lambda: client.get(f"/v1/runs/{run_id}").status_code != 404)
                return arrived and (client.get(f"/v1/runs/{run_id}").is_success or None)
            except httpx.HTTPError:
                return False


def _within(timeout_s: float, condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.25)
    return True
