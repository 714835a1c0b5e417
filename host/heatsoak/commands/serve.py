"""`heatsoak serve`: the host alone."""

from __future__ import annotations

import argparse
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from heatsoak.commands import add_store_option, say, wait_for
from heatsoak_agent.defaults import HOST_PORT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=_port, default=HOST_PORT, help="the port to listen on; 0 picks a free one (%(default)s)"
    )
    parser.add_argument(
        "--bind",
        metavar="ADDRESS",
        default="127.0.0.1",
        help="the address to listen on (127.0.0.1); beyond loopback a token is required, and made if none is given",
    )
    add_store_option(parser)
    parser.add_argument(
        "--token-file", metavar="FILE", help="require the token in this file (default: HEATSOAK_TOKEN, if set)"
    )
    parser.add_argument("--tls-cert", metavar="FILE", help="serve HTTPS with this PEM certificate chain")
    parser.add_argument("--tls-key", metavar="FILE", help="the certificate's key, if it is not in the same file")


def run(args: argparse.Namespace) -> int:
    from heatsoak.api.server import serving
    from heatsoak.phones.rack import supervise

    with stop_requests() as stop, serving(args) as host:
        say("\n".join([f"heatsoak is at {host.url}", *host.notes]))
        with supervise(host, say=say):
            wait_for(stop)
    return 0


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """An event set by Ctrl-C or SIGTERM. A second one has its usual, abrupt effect."""
    stop = threading.Event()

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        restore()
        stop.set()

    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in usual:
        signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        restore()


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 65536):
        raise argparse.ArgumentTypeError("must be from 0 to 65535")
    return int(text)
