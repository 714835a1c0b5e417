"""`heatsoak soak`: a fair, unattended run of one app on each phone."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heatsoak.commands import print_json, printable, serve
from heatsoak.commands._options import finite_number
from heatsoak.commands._phones import add_phone_arguments, agent_options, in_parallel, tell
from heatsoak.phones.gatord import plan as capture_plan
from heatsoak.phones.soak import SoakPlan
from heatsoak_agent.cli import INTERRUPTED
from heatsoak_agent.errors import HeatsoakError, InvalidRun

if TYPE_CHECKING:
    from heatsoak.phones.soak.session import Session
    from heatsoak.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--package", required=True, type=_package, help="the app to launch")
    add("--minutes", type=_between(0.01, 100_000), default=30, help="how long to measure, after the menus (30)")
    add("--script", type=Path, metavar="FILE", help="a program to run here after each launch, to get past the menus")
    add("--start-on-marker", metavar="TEXT", help="measure from this marker of the app's")
    add("--brightness", type=_between(1, 255), default=128, metavar="N", help="the screen's, from 1 to 255 (128)")
    add("--cool-to-c", type=_between(0, 150), metavar="C", help="start this cool (default: 30, or once it levels off)")
    add("--min-battery", type=_share, default=0.5, metavar="SHARE", help="start with this much charge (50%%)")
    add("--wait-minutes", type=_between(0, 100_000), default=30, metavar="N", help="wait this long for both (30)")
    add("--battery-floor", type=_share, default=0.15, metavar="SHARE", help="stop below this much charge (15%%)")
    add_phone_arguments(parser)
    capture_plan.add_arguments(parser, prefix="capture-")


def run(args: argparse.Namespace) -> int:
    from heatsoak.phones import deploy
    from heatsoak.phones.adb import NO_PHONE, Adb
    from heatsoak.phones.phone import Phone
    from heatsoak.phones.soak.session import Rig, Session
    from heatsoak.store import open_store

    plan, captures = _plan(args), capture_plan.from_arguments(args)
    adb = Adb()
    found = adb.phones(args.serials)
    phones = [phone for phone in found if isinstance(phone, Phone)]
    problems = [problem for problem in found if not isinstance(problem, Phone)]
    if not phones:
        raise HeatsoakError("; ".join(map(str, problems)) or NO_PHONE)
    for problem in problems:
        tell(str(problem))
    deployer = deploy.Deployer(adb, tell, deploy.bundle_at(args.bundle, tell) if args.bundle else None)
    with open_store(args.store) as store:
        with serve.stop_requests() as stop, _host(store, args.store) as host:
            rig = Rig(adb, deployer, store, host, plan, captures, stop)
            sessions = [Session(rig, phone, _speaker(phone.name)) for phone in phones]
            in_parallel(Session.run, sessions)
        results = [_result(store, session) for session in sessions]
    (print_json if args.json else _print)(results)
    codes = [error.exit_code for error in (*problems, *(session.failure for session in sessions)) if error]
    codes += [InvalidRun.exit_code for result in results if result["summary"] and not result["summary"]["valid"]]
    return INTERRUPTED if stop.is_set() else max(codes, default=0)


def _plan(args: argparse.Namespace) -> SoakPlan:
    if args.script and not (args.script.is_file() and (args.script.suffix == ".py" or os.access(args.script, os.X_OK))):
        raise HeatsoakError(f"{args.script}: not a Python script or an executable file")
    return SoakPlan(
        package=args.package,
        duration_s=args.minutes * 60,
        options=agent_options(args),
        brightness=round(args.brightness),
        cool_to_c=args.cool_to_c,
        min_battery=max(args.min_battery, args.battery_floor),
        battery_floor=args.battery_floor,
        wait_s=args.wait_minutes * 60,
        script=args.script and args.script.resolve(),
        marker=args.start_on_marker,
        over_wifi=args.wireless,
    )


@contextmanager
def _host(store: Store, location: str | None) -> Iterator[str]:
    """The key of the host that serves the store. If none does, one runs here for as long as the soak."""
    from heatsoak.api.server import serving
    from heatsoak.phones.assignments import host_key
    from heatsoak.phones.rack import supervise
    from heatsoak.services.discovery import running_host

    if url := running_host(store):
        yield host_key(url)
        return
    defaults = argparse.ArgumentParser()
    serve.add_arguments(defaults)
    with serving(defaults.parse_args(["--port=0"], argparse.Namespace(store=location))) as host:
        tell(f"No host is running, so this soak has its own: {host.url}")
        with supervise(host, say=tell) as rack:
            yield rack.host


def _speaker(name: str) -> Callable[[str], None]:
    return lambda line: tell(f"{name}: {line}")


def _result(store: Store, session: Session) -> dict[str, Any]:
    from heatsoak.analysis.summary import summary

    return {
        "id": session.phone.id,
        "name": session.phone.name,
        "serial": session.phone.serial,
        "run": session.run_id,
        "ended": session.ended,
        "error": session.failure and str(session.failure),
        "summary": summary(store, store.run(session.run_id)) if session.run_id else None,
    }


def _print(results: list[dict[str, Any]]) -> None:
    for result in results:
        run = f", run {result['run']}" if result["run"] else ""
        print(printable(f"{result['name']}{run}: {result['error'] or 'ended because ' + result['ended']}"))
        if summary := result["summary"]:
            for sentence in (summary["verdict"], *summary["caveats"]):
                print("  " + printable(sentence))


def _package(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w*(\.\w+)*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a package name, such as com.example.game")
    return text


def _between(low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not low <= (number := finite_number(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:g} to {high:g}")
        return number

    return parse


def _share(text: str) -> float:
    share = finite_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError("must be a share from 0 to 1, or a percentage such as 40%")
    return share
