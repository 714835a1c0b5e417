"""What `heatsoak up` runs beside the host. Each is a process of its own, which ends when the host's does."""

from __future__ import annotations

import multiprocessing
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heatsoak_agent.defaults import APP_PORT
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.api.server import Host

_DRAIN_S = 5
_PATIENCE_S = 15


def demo_phones(store_location: str | None) -> AbstractContextManager[None]:
    return _companion("the demo", _run_demo, store_location)


def local_agent(host: Host, certificate: str | None) -> AbstractContextManager[None]:
    from heatsoak.services.discovery import state_folder

    state = state_folder(host.store) / "local-agent"
    return _companion("this machine's agent", _run_agent, host.url, host.agent_token, certificate, state)


@contextmanager
def _companion(name: str, job: Callable[..., None], *arguments: Any) -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    process = context.Process(target=_until_parent_leaves, args=(name, lifeline, job, arguments), daemon=True)
    process.start()
    try:
        yield
    finally:
        held_end.close()
        process.join(_PATIENCE_S)
        process.kill()


def _until_parent_leaves(name: str, lifeline: Connection, job: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    """The pipe closes even when the parent is killed. Ctrl-C is left to the parent, which must outlast this."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    def watch() -> None:
        try:
            lifeline.poll(None)
        finally:
            stop.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        job(stop, *arguments)
    except (HeatsoakError, OSError) as error:
        print(f"heatsoak: {name} stopped: {error}", file=sys.stderr)


def _run_demo(stop: threading.Event, store_location: str | None) -> None:
    from heatsoak.simulator.demo import run_demo
    from heatsoak.store import open_store

    with open_store(store_location) as store:
        run_demo(store, stop.wait)


def _run_agent(stop: threading.Event, url: str, token: str | None, certificate: str | None, state: Path) -> None:
    from heatsoak_agent.device.live import LiveDevice
    from heatsoak_agent.running.loop import Agent, Settings

    settings = Settings(
        state=str(state),
        host=url,
        token=token,
        ca_file=certificate,
        port=APP_PORT if _is_free(APP_PORT) else 0,
        device_name=socket.gethostname(),
        name="This machine",
        drain_s=_DRAIN_S,
    )
    Agent(LiveDevice(), settings, lambda line: print(f"agent: {line}", flush=True)).run(stop)


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
