"""`heatsoak serve`: the host alone."""

from __future__ import annotations

import argparse

from heatsoak.commands import add_store_option, say, stop_requests, wait_for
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


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 65536):
        raise argparse.ArgumentTypeError("must be from 0 to 65535")
    return int(text)
