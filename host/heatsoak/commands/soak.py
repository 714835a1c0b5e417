"""`heatsoak soak`: fair, unattended runs of an app, a benchmark or a night's plan on each phone."""

from __future__ import annotations

import argparse
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.commands import stop_requests
from heatsoak.commands._options import finite_number, key_and_value
from heatsoak.commands._phones import add_fair_start_arguments, add_phone_arguments, host_of, in_parallel, tell
from heatsoak.phones.gatord import plan as capture_plan
from heatsoak_agent.cli import INTERRUPTED
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.phones.soak.plan import Plan

NOTIFY_VARIABLE = "HEATSOAK_NOTIFY"
_TRUTH = {"true": True, "false": False}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [SERIAL ...] [options] (--package NAME | --plan FILE | -- COMMAND ...)"
    parser.set_defaults(after_dashes=[])
    add = parser.add_argument_group("an app").add_argument
    add("--package", metavar="NAME", help="the app to launch")
    add("--apk", action="append", metavar="PATH", help="install this first; repeat it, or name a folder, for splits")
    add("--reinstall", action="store_true", help="remove another build first, with the app's data")
    add("--activity", metavar="NAME", help="the activity to launch (default: the app's launcher)")
    kinds = "a launch extra; KEY:int, KEY:float and KEY:bool give it a type; repeatable"
    add("--extra", type=_extra, action="append", default=[], metavar="KEY=VALUE", help=kinds)
    add("--script", metavar="FILE", help="a program to run here after each launch, to get past the menus")
    add("--script-arg", dest="script_args", action="append", metavar="WORD", help="an argument for it; repeatable")
    add("--script-plays", action="store_true", help="it plays throughout, so do not wait for it to end")
    add("--start-on-marker", metavar="TEXT", help="measure from this marker of the app's")

    add = parser.add_argument_group("a benchmark, after --").add_argument
    add("--push", action="append", metavar="PATH", help="a file or folder that it needs but does not name; repeatable")
    add("--throughput-pattern", metavar="REGEX", help="its first group finds a rate (default: the known programs')")
    add("--latency-pattern", metavar="REGEX", help="or finds a latency")
    add("--unit", help="the figure's, such as tokens/s or ms (default: the word that follows it)")
    add("--rate-from", metavar="SOURCE", help="output (the default), or logcat or logcat:TAG, which suit an app too")

    add = parser.add_argument_group("a night").add_argument
    add("--plan", type=Path, metavar="FILE", help="run the scenes and variants of this TOML file")
    add("--baseline", metavar="RUN", help="also fail on a regression from these: KEY=VALUE,…, a run, or previous[:N]")
    add("--report", type=Path, metavar="FILE", help="write the night's build report: .html, .md, .json or .txt")
    add("--dry-run", action="store_true", help="check the plan and the phones, say how long it takes, and stop")
    add("--fresh", action="store_true", help="begin a new night, even if this plan was interrupted")
    receivers = f"an Apprise URL to tell of crashes, lost phones and the end; repeatable (also {NOTIFY_VARIABLE})"
    add("--notify", action="append", default=[], metavar="URL", help=receivers)
    add("--dashboard", metavar="URL", help="the host's address for links in messages (default: the running host's)")

    group = parser.add_argument_group("each run")
    add = group.add_argument
    number = finite_number
    add("--minutes", type=number, help="how long to measure, after the menus (30)")
    add_fair_start_arguments(group)
    add("--allow-crashes", type=int, metavar="N", help="a run fails with more crashes than this (0)")
    add("--allow-hangs", type=int, metavar="N", help="or with more hangs and ANRs than this (0)")
    add("--min-duration-s", type=number, metavar="S", help="a shorter run is invalid (300)")
    add_phone_arguments(parser)
    capture_plan.add_arguments(parser, prefix="capture-")


def run(args: argparse.Namespace) -> int:
    from heatsoak.commands._night import Narrator
    from heatsoak.phones import deploy
    from heatsoak.phones.adb import Adb
    from heatsoak.phones.soak.progress import NightProgress
    from heatsoak.phones.soak.rig import Rig
    from heatsoak.phones.soak.roster import draw_up
    from heatsoak.phones.soak.shift import Shift
    from heatsoak.services import nights
    from heatsoak.services.discovery import running_host
    from heatsoak.services.notifications import Notifier
    from heatsoak.store import open_store

    plan, adb = _plan(args), Adb()
    with Notifier(plan.notify, tell) as notifier, open_store(args.store) as store:
        try:
            nights.check_report(store, plan)
            roster = draw_up(store, adb, plan, resume=not args.fresh)
        except HeatsoakError as error:
            if not args.dry_run:
                notifier.send("failure", f"{plan.name} did not start", str(error))
            raise
        url = running_host(store)
        narrator = Narrator(store, plan, roster, notifier, plan.dashboard or url, args.json)
        narrator.introduce(args.dry_run)
        if args.dry_run:
            return narrator.conclude_dry_run()
        deployer = deploy.Deployer(adb, tell, deploy.bundle_at(args.bundle, tell) if args.bundle else None)
        progress = NightProgress(store, roster.night, tell)
        with stop_requests() as stop, progress.running(stop), host_of(url, args.store, "soak") as host:
            rig = Rig(adb, deployer, store, host, stop)
            in_parallel(Shift.run, [Shift(rig, plan, progress, phone, narrator) for phone in roster.phones])
        code = narrator.conclude()
    return INTERRUPTED if stop.is_set() else code


def _plan(args: argparse.Namespace) -> Plan:
    from heatsoak.phones.soak import plan_reading
    from heatsoak.phones.soak.recipe import Recipe

    # An app needs no command, so beside --package the words after -- are serials.
    serials, command = ([*args.serials, *args.after_dashes], []) if args.package else (args.serials, args.after_dashes)
    named = vars(args) | {"command": command or None, "tags": dict(args.tag), "extras": dict(args.extra)}
    flags = {key: named[key] for key in Recipe.model_fields if named[key] is not None and named[key] is not False}
    captures = capture_plan.from_arguments(args)
    plan = plan_reading.read(args.plan, flags, captures) if args.plan else plan_reading.single(flags, captures)
    for flag in ("baseline", "report", "fresh"):
        if getattr(args, flag) and not args.plan:
            raise HeatsoakError(f"--{flag} needs --plan")
    return replace(
        plan,
        baseline=args.baseline or plan.baseline,
        report=args.report,
        serials=serials or plan.serials,
        wireless=args.wireless or plan.wireless,
        notify=[*plan.notify, *args.notify, *os.environ.get(NOTIFY_VARIABLE, "").split()],
        dashboard=args.dashboard or plan.dashboard,
    )


def _extra(text: str) -> tuple[str, bool | int | float | str]:
    key, value = key_and_value(text)
    name, _, kind = key.rpartition(":")
    try:
        if name and kind in ("int", "float", "bool"):
            return name, int(value) if kind == "int" else finite_number(value) if kind == "float" else _TRUTH[value]
    except (ValueError, KeyError):
        raise argparse.ArgumentTypeError(f"{value!r} is not {'true or false' if kind == 'bool' else 'whole'}") from None
    return key, value
