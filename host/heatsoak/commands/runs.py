"""`heatsoak runs`: list runs, or rename, tag, pin or delete them."""

from __future__ import annotations

import argparse
from datetime import datetime
from typing import TYPE_CHECKING, Any

from heatsoak.commands import add_json_option, add_store_option, print_json, print_table
from heatsoak.commands._options import add_tag_option, key_and_value, positive_integer
from heatsoak.core import limits
from heatsoak.core.wording import duration, printable
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.core.records import Run
    from heatsoak.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="NAME", help="only this device's runs")
    add_tag_option(parser, "only runs with this tag")
    parser.add_argument("--captures", action="store_true", help="list captures instead")
    parser.add_argument("--limit", type=positive_integer, metavar="N", help="only the newest N")
    add_store_option(parser)
    add_json_option(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION", title="actions (with none, runs are listed)")

    def action(name: str, job: str, runs: int | str = 1) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=job, description=job.capitalize() + ".", allow_abbrev=False)
        added.add_argument("runs", nargs=runs, metavar="RUN", help='an id, the start of one, a name, or "latest"')
        # Given before the action or after it, these mean the same.
        added.add_argument("--store", metavar="DIR|URL", default=argparse.SUPPRESS, help="as for 'heatsoak runs'")
        added.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print the result as JSON")
        return added

    action("rename", "give a run a name").add_argument("name", metavar="NAME")
    action("tag", "set a run's tags; KEY= removes one").add_argument(
        "tags", nargs="+", type=key_and_value, metavar="KEY=VALUE"
    )
    action("pin", "keep runs' raw values from expiring", "+")
    action("unpin", "let runs' raw values expire", "+")
    action("delete", "delete runs and their captures, for good", "+")


def run(args: argparse.Namespace) -> int:
    from heatsoak.analysis.listing import describe_run
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        # Every name is looked up before anything changes, so a slip in one leaves the rest alone.
        named = list({one.id: one for one in map(store.run, args.runs)}.values()) if args.action else []
        if args.action == "delete":
            _delete(store, named, args.json)
            return 0
        found = [store.update_run(one.id, **_change(one, args)) for one in named] if named else _listed(store, args)
        described = [describe_run(store, one, fresh=False) for one in found]
    if args.json:
        print_json(described)
    elif described:
        print_table(["id", "started", "length", "device", "name", "tags", "verdict"], map(_row, described))
    else:
        print(
            "No runs match." if args.device or args.tag or args.captures else "No runs yet; try 'heatsoak up --demo'."
        )
    return 0


def _listed(store: Store, args: argparse.Namespace) -> list[Run]:
    device = store.device(args.device).id if args.device else None
    return store.runs(
        device, dict(args.tag), kinds=["capture"] if args.captures else ["agent", "log"], limit=args.limit
    )


def _change(run: Run, args: argparse.Namespace) -> dict[str, Any]:
    if args.action == "rename":
        if len(args.name) > limits.NAME_CHARACTERS:
            raise HeatsoakError(f"a name has at most {limits.NAME_CHARACTERS} characters")
        return {"name": args.name}
    if args.action == "tag":
        removed = {key for key, value in args.tags if not value}
        tags = {key: value for key, value in (run.tags | dict(args.tags)).items() if key not in removed}
        if len(tags) > limits.TAGS_PER_RUN:
            raise HeatsoakError(f"a run has at most {limits.TAGS_PER_RUN} tags")
        return {"tags": tags}
    return {"pinned": args.action == "pin"}


def _delete(store: Store, runs: list[Run], as_json: bool) -> None:
    if pinned := next((run for run in runs if run.pinned), None):
        raise HeatsoakError(f"run {pinned.id} is pinned; 'heatsoak runs unpin {pinned.id}' first")
    # A capture goes with its run, so it has to go first if both are named.
    for run in sorted(runs, key=lambda one: one.parent is None):
        store.delete_run(run.id)
        if not as_json:
            print(printable(f"Deleted {run.id} {run.name}".strip()))
    if as_json:
        print_json([{"id": run.id, "deleted": True} for run in runs])


def _row(run: dict[str, Any]) -> list[object]:
    marks = [run["state"]] * (run["state"] != "finished") + ["pinned"] * run["pinned"]
    return [
        run["id"],
        f"{datetime.fromtimestamp(run['started_at']):%Y-%m-%d %H:%M}" if 1e6 < run["started_at"] < 1e10 else None,
        duration(run["duration_s"]),
        run["device_name"] + " (simulated)" * run["simulated"],
        " ".join(filter(None, [run["name"], *(f"[{mark}]" for mark in marks)])) or None,
        " ".join(f"{key}={value}" for key, value in run["tags"].items()) or None,
        run["summary"]["verdict"] if run["summary"] else run["parent"] and f"A capture in run {run['parent']}.",
    ]
