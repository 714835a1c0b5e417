"""One module per command, and the options that they share. Heavy imports go inside `run`, to keep `--help` quick."""

from __future__ import annotations

import argparse
import json
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from heatsoak.core.wording import aligned, printable


def add_store_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--store",
        metavar="DIR|URL",
        default=os.environ.get("HEATSOAK_STORE"),
        help="a folder or a postgresql:// URL (default: HEATSOAK_STORE, or your data folder)",
    )


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def say(text: str) -> None:
    print(text, flush=True)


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


def wait_for(stop: threading.Event) -> None:
    # Windows delivers Ctrl-C only between waits.
    while not stop.wait(0.5):
        pass


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *(["-" if cell is None else printable(cell) for cell in row] for row in rows)]
    print(*aligned(lines), sep="\n")
