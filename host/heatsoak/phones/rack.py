"""The phones that one host looks after. With none, this costs only a folder listing, and never loads adb."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from heatsoak.core.wording import printable
from heatsoak.phones import assignments
from heatsoak.phones.assignments import Assignment

if TYPE_CHECKING:
    import httpx

    from heatsoak.phones.adb import Adb
    from heatsoak.phones.adoption import Adoption
    from heatsoak.phones.relay import Relay
    from heatsoak.phones.supervisor import Supervisor

_POLL_S = 0.25
_CLOSE_TIMEOUT_S = 45  # longer than it takes to stop an agent that does not answer


class Host(Protocol):
    @property
    def url(self) -> str: ...
    @property
    def agent_token(self) -> str | None: ...


class Rack:
    def __init__(self, url: str, connect: Callable[[], httpx.Client], say: Callable[[str], object]) -> None:
        self.host = assignments.host_key(url)
        self._connect = connect
        self._say: Callable[[str], object] = lambda line: say(printable(line))
        self._supervisors: dict[str, Supervisor] = {}
        self._adoption: Adoption | None = None
        self._closed = threading.Event()
        self._resources = ExitStack()
        self._thread = threading.Thread(target=self._watch, name="rack", daemon=True)

    @property
    def phones(self) -> int:
        return self._adoption.phones if self._adoption else len(self._supervisors)

    def __enter__(self) -> Rack:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._resources:
            if self._adoption:
                self._adoption.close()
            self._closed.set()
            self._thread.join()
            ending = [threading.Thread(target=one.leave, daemon=True) for one in self._supervisors.values()]
            for thread in ending:
                thread.start()
            for thread in ending:
                thread.join(_CLOSE_TIMEOUT_S)

    def adopt(self) -> None:
        """Also deploy to every phone that is attached now or later."""
        from heatsoak.phones.adoption import Adoption

        self._adoption = Adoption(self.host, self._say)
        self._adoption.start()

    def _watch(self) -> None:
        """The last look comes after closing, so that no phone that was just assigned is overlooked."""
        closed = False
        while not closed:
            closed = self._closed.wait(_POLL_S)
            try:
                self._match_supervisors_to(assignments.assigned_to(self.host))
            except OSError as error:
                self._say(f"cannot look after phones: {error}")
                return

    def _match_supervisors_to(self, wanted: list[Assignment]) -> None:
        self._supervisors = {device_id: one for device_id, one in self._supervisors.items() if one.is_alive()}
        for supervisor in self._supervisors.values():
            if supervisor.assignment not in wanted:
                supervisor.dismiss()
        for assignment in wanted:
            if assignment.device_id not in self._supervisors:
                self._claim(assignment)

    def _claim(self, assignment: Assignment) -> None:
        from heatsoak.phones.supervisor import Supervisor

        claim = assignments.supervising(assignment.device_id)
        try:
            claim.acquire(blocking=False)
        except TimeoutError:
            return  # Another process has it.
        self._supervisors[assignment.device_id] = Supervisor(assignment, claim, self._adb, self._relay, self._say)
        self._supervisors[assignment.device_id].start()

    @cached_property
    def _adb(self) -> Adb:
        from heatsoak.phones.adb import Adb

        return Adb()

    @cached_property
    def _relay(self) -> Relay:
        from heatsoak.phones.relay import Relay

        return self._resources.enter_context(Relay(self._resources.enter_context(self._connect())))


@contextmanager
def supervise(host: Host, *, adopt: bool = False, say: Callable[[str], object] = print) -> Iterator[Rack]:
    """Look after the phones that are deployed to a host in this process; with `adopt`, after every attached phone."""

    def connect() -> httpx.Client:
        import httpx

        headers = {"Authorization": f"Bearer {host.agent_token}"} if host.agent_token else {}
        # It is this very process, whose certificate will not name the loopback address.
        return httpx.Client(base_url=host.url, headers=headers, verify=False, trust_env=False, timeout=60)

    with Rack(host.url, connect, say) as rack:
        if adopt:
            rack.adopt()
        yield rack
