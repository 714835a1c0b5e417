"""`heatsoak capture`: take a Streamline capture of a running app, now or when the run reaches a thermal moment."""

from __future__ import annotations

import argparse
import sys
import threading
from typing import TYPE_CHECKING

from heatsoak.commands import add_json_option, add_store_option, print_json
from heatsoak.core.wording import printable
from heatsoak.phones.gatord import plan as capture_plan
from heatsoak_agent.errors import CheckFailed, HeatsoakError

if TYPE_CHECKING:
    from heatsoak.core.records import Run
    from heatsoak.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("serial", nargs="?", metavar="SERIAL", help="the phone (default: the only one attached)")
    parser.add_argument("--package", metavar="NAME", help="a debuggable app that is running (default: the run's)")
    parser.add_argument("--run", metavar="ID", help="the live run to follow (default: the phone's)")
    add_store_option(parser)
    add_json_option(parser)
    capture_plan.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.captures.describing import describe_capture
    from heatsoak.phones.adb import one_phone
    from heatsoak.phones.gatord.take import prepared
    from heatsoak.store import open_store

    plan, phone = capture_plan.from_arguments(args), one_phone(args.serial)
    with open_store(args.store) as store:
        live = _live_run(store, args.run, phone.id)
        at_once = plan.triggers == ("now",)
        if live is None and not at_once:
            raise HeatsoakError(
                f"triggers follow a live run, and {phone.serial} has none; start one with 'heatsoak up'"
            )
        with prepared(phone, args.package or (live.meta.get("package") if live else None), plan) as taker:
            if live is None or at_once:
                taken = [taker.take(store, live.id if live else None)]
            else:
                taken = taker.follow(store, live.id, threading.Event(), _say)
        if args.json:
            views = [describe_capture(store, one.run).model_copy(update={"warnings": one.warnings}) for one in taken]
            print_json([view.model_dump(mode="json") for view in views])
        else:
            for one in taken:
                print(printable(f"{one.run.name}: stored as capture {one.run.id}"))
                print("".join(f"  {printable(line)}\n" for line in one.warnings), end="")
    if len(taken) < len(plan.triggers):
        raise CheckFailed(f"took {len(taken)} of the {len(plan.triggers)} captures asked for")
    return 0


def _live_run(store: Store, reference: str | None, device_id: str) -> Run | None:
    if reference is None:
        return next(iter(store.runs(device=device_id, state="live", limit=1)), None)
    named = store.run(reference)
    if named.state != "live":
        raise HeatsoakError(f"run {named.id} is {named.state}; a capture can be taken only during a live run")
    return named


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)
