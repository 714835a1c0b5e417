"""`heatsoak up`: the host, and something to measure."""

from __future__ import annotations

import argparse
from contextlib import ExitStack

from heatsoak.commands import say, serve, stop_requests, wait_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--demo", action="store_true", help="add simulated phones, with some finished runs")
    serve.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.api.server import serving
    from heatsoak.commands import _child_processes
    from heatsoak.phones.rack import supervise

    with stop_requests() as stop, serving(args) as host, ExitStack() as running:
        say("\n".join([f"heatsoak is at {host.url}", *host.notes]))
        if args.demo:
            running.enter_context(_child_processes.demo_phones(args.store))
            say("The demo's phones are simulated. Their finished runs appear one by one.")
        rack = running.enter_context(supervise(host, adopt=True, say=say))
        if not rack.phones:
            running.enter_context(_child_processes.local_agent(host, args.tls_cert))
            say("No phone is attached, so this machine is measured. Plug one in at any time.")
        say("Press Ctrl-C to stop.")
        wait_for(stop)
    return 0
