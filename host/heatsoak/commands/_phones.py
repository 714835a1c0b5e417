"""What `deploy` and `soak` share: the choice of phones, what their agents record, and lines from several threads."""

from __future__ import annotations

import argparse
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from heatsoak.commands import add_json_option, add_store_option, printable
from heatsoak.commands._options import add_tag_option, finite_number

_SETTINGS = ("package", "name", "hz", "frames", "counters", "ambient_c", "limit_c", "target_fps", "levels")
T = TypeVar("T")


def add_phone_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("serials", nargs="*", metavar="SERIAL", help="as 'adb devices' shows it (default: every phone)")
    parser.add_argument("--wireless", action="store_true", help="move to adb over Wi-Fi first, so the cable can go")
    parser.add_argument(
        "--bundle", type=Path, metavar="FILE", help="take the phones' Python from FILE, built first if it is missing"
    )
    add_store_option(parser)
    add_json_option(parser)
    add = parser.add_argument
    add("--name", help="the run's name")
    add_tag_option(parser, "label the run")
    add("--hz", type=finite_number, help="readings a second (1)")
    add("--frames", choices=("auto", "full", "off"), help="how much frame timing to ask the compositor for (auto)")
    add("--counters", metavar="SET", help="Mali counters: default, all or off")
    add("--ambient-c", type=finite_number, metavar="C", help="the room's temperature (default: estimated)")
    add("--limit-c", type=finite_number, metavar="C", help="where throttling starts (default: read or learned)")
    add("--target-fps", type=finite_number, metavar="FPS", help="the frame rate to hold")
    add("--levels", type=int, metavar="N", help="how many quality levels the app has")


def agent_options(args: argparse.Namespace) -> dict[str, Any]:
    """Checked here, so that a mistake costs no phone its run."""
    from heatsoak_agent.running.loop import Settings

    options = {name: getattr(args, name) for name in _SETTINGS} | {"tags": dict(args.tag)}
    Settings(**options)
    return options


def tell(line: str) -> None:
    """Progress goes to stderr, above any progress bars."""
    from tqdm import tqdm

    tqdm.write(printable(line), file=sys.stderr)


def in_parallel(job: Callable[[T], object], items: Iterable[T]) -> None:
    """One thread each. Ctrl-C reaches the caller at once, and a job's unforeseen error after all have ended."""
    errors: list[Exception] = []

    def attempt(item: T) -> None:
        try:
            job(item)
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=attempt, args=(item,), daemon=True) for item in items]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(0.2)  # Windows delivers Ctrl-C only between waits
    if errors:
        raise errors[0]
