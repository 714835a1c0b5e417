"""Runs the host, with its background jobs, in threads of the calling process."""

from __future__ import annotations

import argparse
import gc
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from heatsoak import tokens
from heatsoak.api import listener as listeners
from heatsoak.api.access import Access
from heatsoak.api.app import create_app
from heatsoak.api.connection import BoundedConnection
from heatsoak.core import limits
from heatsoak.services import discovery, jobs
from heatsoak.store import Store, open_store
from heatsoak_agent.errors import HeatsoakError

_GRACE_S = 5
# Every call into SQLite, zlib or numpy lets go of the GIL; at the default 5 ms, winning it back dominates a query.
_SWITCH_INTERVAL_S = 0.0005


@dataclass(frozen=True)
class Host:
    url: str
    port: int
    store: Store
    #: None if the host has no token.
    agent_token: str | None = field(repr=False)
    #: What to tell the person who started it, a line each. No secret is among them.
    notes: list[str]


@contextmanager
def serving(args: argparse.Namespace) -> Iterator[Host]:
    """`args` are those of `heatsoak serve`. The host is answering when the block begins."""
    token = tokens.given_token(args.token_file)
    listeners.check_tls(args.tls_cert, args.tls_key)
    listeners.allow_enough_files()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    with ExitStack() as stack:
        listener = stack.enter_context(listeners.listen(args.bind, args.port))
        store = stack.enter_context(open_store(args.store))
        folder = discovery.state_folder(store)
        exposed = not listeners.is_private(listener)
        access, notes = _access(token, exposed, folder)
        if exposed and args.tls_cert is None:
            notes.append("Traffic is not encrypted: use --tls-cert, or a proxy, on a network that you do not trust.")
        url, port = listeners.local_url(listener, args.tls_cert is not None), listener.getsockname()[1]
        app = create_app(store, access)
        stack.callback(app.state.intake.close)
        # Otherwise each full collection walks every imported module, while every request waits.
        gc.freeze()
        stack.callback(gc.unfreeze)
        stack.enter_context(_answering(app, listener, args))
        stack.enter_context(jobs.running(store, jobs.host_jobs()))
        stack.enter_context(discovery.advertised(folder, url, port))
        yield Host(url, port, store, access.agent_token, [f"Store: {store.location}", *notes])


def _access(token: str | None, exposed: bool, folder: Path) -> tuple[Access, list[str]]:
    notes = []
    if token is None and exposed:
        token = tokens.generated_token(folder)
        notes.append(f"Other machines can connect, so a token is required. It is in {folder / tokens.TOKEN_FILE}")
    access = Access(token)
    if access.agent_token is not None:
        path = folder / tokens.AGENT_TOKEN_FILE
        try:
            tokens.write_private(path, access.agent_token + "\n")
            notes.append(f"The lesser token for agents is in {path}")
        except OSError as error:
            notes.append(f"The token for agents could not be written to {path}: {error.strerror}")
    return access, notes


@contextmanager
def _answering(app: FastAPI, listener: socket.socket, args: argparse.Namespace) -> Iterator[None]:
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            http=BoundedConnection,
            ws="none",
            loop="asyncio",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            backlog=limits.CONNECTIONS,
            timeout_keep_alive=limits.SILENCE_S,
            timeout_graceful_shutdown=_GRACE_S,
            ssl_certfile=args.tls_cert,
            ssl_keyfile=args.tls_key,
        )
    )
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise HeatsoakError("the HTTP server failed to start")
            time.sleep(0.01)
        yield
    finally:
        server.should_exit = True
        thread.join()
