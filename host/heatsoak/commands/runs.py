"""`heatsoak runs`: list runs, or rename, tag, pin or delete them."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from heatsoak.commands import add_json_option, add_store_option, print_json, print_table
from heatsoak.commands._options import RUN_HELP, add_optional_action, add_tag_option, key_and_value, positive_integer
from heatsoak.core import limits
from heatsoak.core.wording import duration, printable
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.results.runs import RunChange, RunView
    from heatsoak.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="NAME", help="only this device's runs")
    parser.add_argument("--model", help="only runs of this phone model")
    add_tag_option(parser, "only runs with this tag, or with all of KEY=VALUE,KEY=VALUE")
    parser.add_argument("--search", metavar="TEXT", default="", help="only runs that the dashboard's search would find")
    parser.add_argument("--captures", action="store_true", help="list captures instead")
    parser.add_argument("--limit", type=positive_integer, metavar="N", help="only the newest N")
    add_store_option(parser)
    add_json_option(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION", title="actions (with none, runs are listed)")

    def action(name: str, job: str, runs: int | str = 1) -> argparse.ArgumentParser:
        added = add_optional_action(actions, name, job)
        added.add_argument("runs", nargs=runs, metavar="RUN", help=RUN_HELP)
        return added

    action("rename", "give a run a name").add_argument("name", metavar="NAME")
    action("tag", "set a run's tags; KEY= removes one").add_argument(
        "tags", nargs="+", type=key_and_value, metavar="KEY=VALUE"
    )
    action("pin", "keep runs' raw values from expiring", "+")
    action("unpin", "let runs' raw values expire", "+")
    action("delete", "delete runs and their captures, for good", "+")


def run(args: argparse.Namespace) -> int:
    from heatsoak.analysis.listing import run_views
    from heatsoak.services import runs
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        # Every name is looked up before anything changes, so a slip in one leaves the rest alone.
        named = list({one.id: one for one in map(store.run, args.runs)}.values()) if args.action else []
        if args.action == "delete":
            deleted = runs.delete(store, named, unless_pinned=True)
            if args.json:
                print_json([one.model_dump(mode="json") for one in deleted])
            else:
                print("\n".join(printable(f"Deleted {one.id} {one.name}".strip()) for one in named))
            return 0
        if named:
            found = run_views(store, [runs.change(store, one, _change(args)) for one in named])
        else:
            found = _listed(store, args)
    if args.json:
        print_json([one.model_dump(mode="json") for one in found])
    elif found:
        print_table(["id", "started", "length", "device", "name", "tags", "verdict"], map(_row, found))
    else:
        narrowed = args.device or args.model or args.tag or args.search or args.captures
        print("No runs match." if narrowed else "No runs yet; try 'heatsoak up --demo'.")
    return 0


def _listed(store: Store, args: argparse.Namespace) -> list[RunView]:
    from heatsoak.services import runs
    from heatsoak.store import RunQuery

    device = store.device(args.device).id if args.device else None
    kinds = ["capture"] if args.captures else RunQuery.kinds
    chosen = RunQuery(device=device, model=args.model, kinds=kinds, text=args.search)
    return runs.find(store, runs.query(store, chosen, ["=".join(tag) for tag in args.tag]), args.limit)


def _change(args: argparse.Namespace) -> RunChange:
    from pydantic import ValidationError

    from heatsoak.results.runs import RunChange
    from heatsoak.store.text import storable

    try:
        if args.action == "rename":
            return RunChange(name=storable(args.name))
        if args.action == "tag":
            return RunChange(set_tags={storable(key): storable(value) or None for key, value in args.tags})
    except ValidationError:
        raise HeatsoakError(
            f"a name has at most {limits.NAME_CHARACTERS} characters, and a tag's value {limits.TEXT_CHARACTERS}"
        ) from None
    return RunChange(pinned=args.action == "pin")


def _row(run: RunView) -> list[object]:
    from heatsoak.analysis.listing import started

    marks = [run.state] * (run.state != "finished") + ["pinned"] * run.pinned
    return [
        run.id,
        started(run.started_at),
        duration(run.duration_s),
        run.device_name + " (simulated)" * run.simulated,
        " ".join(filter(None, [run.name or run.meta.get("package"), *(f"[{mark}]" for mark in marks)])) or None,
        " ".join(f"{key}={value}" for key, value in run.tags.items()) or None,
        run.summary.verdict if run.summary else run.parent and f"A capture in run {run.parent}.",
    ]
