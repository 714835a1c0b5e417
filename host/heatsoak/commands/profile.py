"""`heatsoak profile`: show, refit or reset a device's profile, choose its runs, or export a budget table."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.commands import print_json, print_table
from heatsoak.commands._estimates import worded_text
from heatsoak.commands._options import add_action, add_run_argument
from heatsoak.core.wording import counted, printable
from heatsoak.exports import whole_file
from heatsoak.exports.budget_formats import BUDGETS, DESIGN_ROOM_C

if TYPE_CHECKING:
    from heatsoak.exports.budgets import Tier
    from heatsoak.results.profiles import AppProfile, DeviceProfile, ProfileRun
    from heatsoak.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    action = partial(add_action, parser.add_subparsers(metavar="ACTION", required=True))
    for name, job in (("show", "show a device's profile"), ("refit", "fit a profile now, with any live run")):
        action(name, job).add_argument("device", nargs="?", metavar="DEVICE", help="an id or a name (default: all)")
    reset = action("reset", "start afresh: the runs so far no longer count, and the agent forgets them")
    reset.add_argument("device", metavar="DEVICE", help="an id or a name")
    add_run_argument(action("exclude", "leave a run out of its device's profile"))
    add_run_argument(action("include", "count a run, even one that is invalid or from before a reset"))
    export = action("export", "write budgets by phone model and scene, for a game to ship without the agent")
    export.add_argument("-o", "--output", type=Path, metavar="FILE", help="by default, print it")
    export.add_argument("--model", help="this phone model only")
    export.add_argument("--app", metavar="PACKAGE", help="this app only")
    export.add_argument("--format", choices=BUDGETS, help="by default csv for a .csv file, unreal for .ini, else json")
    export.add_argument(
        "--ambient-c", type=float, default=DESIGN_ROOM_C, metavar="C", help="the room, for csv and unreal (default: 25)"
    )
    export.add_argument("--minutes", type=float, help="the session, for csv and unreal: 10 or 20 (default: endless)")
    export.add_argument("--simulated", action="store_true", help="the simulated models instead of the real ones")


def run(args: argparse.Namespace) -> int:
    from heatsoak.services import profiles
    from heatsoak.store import open_store

    on_device = {"show": profiles.show_profile, "refit": profiles.refit_profile, "reset": profiles.reset_profile}
    with open_store(args.store) as store:
        if args.action == "export":
            _export(store, args)
        elif args.action not in on_device:
            _show(profiles.choose_run(store, store.run(args.run), args.action == "include"), args.json)
        elif args.device is None:
            _list([on_device[args.action](store, device) for device in store.devices()], args.json)
        else:
            _show(on_device[args.action](store, store.device(args.device)), args.json)
    return 0


def _export(store: Store, args: argparse.Namespace) -> None:
    from heatsoak.exports import budgets
    from heatsoak.services.profiles import budget_table

    suffix = args.output.suffix.lower() if args.output else None
    kind = args.format or next((name for name, known in BUDGETS.items() if suffix in known.suffixes), "json")
    table = budget_table(store, args.simulated, args.model, args.app)
    text = budgets.render(table, kind, args.ambient_c, args.minutes)
    if args.output:
        with whole_file(args.output) as partial:
            partial.write_text(text, encoding="utf-8")
    if args.json or (kind == "json" and not args.output):
        print_json(table.model_dump(mode="json"))
    elif not args.output:
        print(*map(printable, text.splitlines()), sep="\n")
    else:
        print(printable(f"Wrote budgets for {counted(len(table.models), 'model')} to {args.output}"))
        session = f"for {args.minutes:g} minutes" if args.minutes else "without end"
        print(f"\nThe heaviest scene, at {args.ambient_c:g} °C and {session} ({table.provenance}):")
        _show_tiers([tier for tier in budgets.tiers(table, args.ambient_c, args.minutes) if tier.is_heaviest])


def _show_tiers(tiers: list[Tier]) -> None:
    scenes = (tier.scene.id + f" or {counted(tier.rivals, 'other')}" * bool(tier.rivals) for tier in tiers)
    rows = [[t.name, t.app, scene, t.row.level, t.headroom] for t, scene in zip(tiers, scenes, strict=True)]
    print_table(["model", "app", "scene", "level", "slows at headroom"], rows)
    reasons = [(t.name, why) for t in tiers if not t.by_chip for why in (*t.notes, t.model.no_headroom) if why]
    for name, why in dict.fromkeys(reasons):
        print(printable(f"{name}: {why}"))


def _list(profiles: list[DeviceProfile], as_json: bool) -> None:
    if as_json:
        print_json([profile.model_dump(mode="json") for profile in profiles])
    elif profiles:
        print_table(["device", "model", "profile"], [[one.name, one.model or None, one.sentence] for one in profiles])
    else:
        print("The store has no devices yet.")


def _show(profile: DeviceProfile, as_json: bool) -> None:
    if as_json:
        print_json(profile.model_dump(mode="json"))
        return
    print(printable(f"{profile.name}: {profile.sentence}"))
    if profile.figures:
        print()
        rows = [[one.label, worded_text(one)] for one in profile.figures]
        print_table([profile.provenance, "value (90% interval)"], rows)
    for app in profile.apps:
        _show_app(app)
    if profile.runs:
        print()
        print_table(["run", "name", "in the profile"], [[run.id, run.name or None, _use(run)] for run in profile.runs])


def _show_app(app: AppProfile) -> None:
    if app.rooms:
        print(f"\nWhat {printable(app.name)} can hold:")
        rows = [[row.room, *map(worded_text, row.cells)] for row in app.rooms]
        print_table(["Room", *(cell.label for cell in app.rooms[0].cells)], rows)
    for note in app.notes:
        print(note)


def _use(run: ProfileRun) -> str:
    return f"{'yes' if run.used else 'no'}: {run.note}"
