"""What `deploy`, `soak` and `bench` share: the choice of phones, what their agents record, and their threads."""

from __future__ import annotations

import argparse
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from heatsoak.commands import add_json_option, add_store_option
from heatsoak.commands._options import add_tag_option, factor, finite_number
from heatsoak.core.wording import printable

_SETTINGS = ("package", "name", "hz", "frames", "counters", "ambient_c", "limit_c", "target_fps", "levels")
T = TypeVar("T")


def add_phone_arguments(parser: argparse.ArgumentParser, *, for_an_app: bool = True) -> None:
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
    add("--counters", metavar="SET", help="Mali counters: default, all or off")
    add("--ambient-c", type=finite_number, metavar="C", help="the room's temperature (default: estimated)")
    if not for_an_app:
        return
    add("--frames", choices=("auto", "full", "off"), help="how much frame timing to ask the compositor for (auto)")
    add("--limit-c", type=finite_number, metavar="C", help="where throttling starts (default: read or learned)")
    add("--target-fps", type=finite_number, metavar="FPS", help="the frame rate to hold")
    add("--levels", type=int, metavar="N", help="how many quality levels the app has")


def add_fair_start_arguments(group: argparse._ArgumentGroup) -> None:
    add, number = group.add_argument, finite_number
    add("--brightness", type=number, metavar="N", help="the screen's, from 1 to 255 (128)")
    add("--cool-to-c", type=number, metavar="C", help="start this cool (default: 30, or once it levels off)")
    add("--min-battery", type=factor, metavar="SHARE", help="start with this much charge (50%%)")
    add("--wait-minutes", type=number, metavar="N", help="wait this long for both (30)")
    add("--battery-floor", type=factor, metavar="SHARE", help="stop below this much charge (15%%)")
    add("--return-minutes", type=number, metavar="N", help="wait this long for a phone that has gone (5)")


@contextmanager
def host_of(url: str | None, location: str | None, job: str) -> Iterator[str]:
    """The key of the host that serves the store. If none does, one runs here for as long as the `job`."""
    from heatsoak.api.server import serving
    from heatsoak.commands import serve
    from heatsoak.phones.assignments import host_key
    from heatsoak.phones.rack import supervise

    if url:
        yield host_key(url)
        return
    defaults = argparse.ArgumentParser()
    serve.add_arguments(defaults)
    with serving(defaults.parse_args(["--port=0"], argparse.Namespace(store=location))) as host:
        tell(f"No host is running, so this {job} has its own: {host.url}")
        with supervise(host, say=tell) as rack:
            yield rack.host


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
