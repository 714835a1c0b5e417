"""`heatsoak store`: back up, move or trim the store."""

from __future__ import annotations

import argparse
import math
import time
from functools import partial

from heatsoak.commands import print_json
from heatsoak.commands._options import add_action
from heatsoak.core.wording import counted
from heatsoak_agent.errors import HeatsoakError

Result = tuple[dict[str, object], str]
#: A phone heard from this recently is still sending to some host.
_IN_USE_S = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    action = partial(add_action, parser.add_subparsers(metavar="ACTION", required=True))
    action("info", "say where the store is and what it holds")
    backup = action("backup", "copy a snapshot to a new folder while hosts keep running; the copy is itself a store")
    backup.add_argument("target", metavar="DIR")
    move = action("move", "copy everything to an empty store, such as PostgreSQL, with no host running")
    move.add_argument("target", metavar="DIR|URL")
    retain = action("retain", "expire raw values after a period; rollups, summaries, events and pinned runs stay")
    retain.add_argument("days", metavar="DAYS|forever", type=_days)


def run(args: argparse.Namespace) -> int:
    result, sentence = {"info": _info, "backup": _copy, "move": _copy, "retain": _retain}[args.action](args)
    if args.json:
        print_json(result)
    else:
        print(sentence)
    return 0


def _info(args: argparse.Namespace) -> Result:
    from heatsoak.services import discovery, retention
    from heatsoak.store import open_store

    with open_store(args.store, create=not args.store) as store:
        runs, devices, size = store.runs(kinds=None), len(store.devices()), store.size_bytes()
        days, host = retention.retention_days(store), discovery.running_host(store)
    samples = sum(run.samples for run in runs)
    result: dict[str, object] = {"store": store.location, "bytes": size, "devices": devices, "runs": len(runs)}
    lines = [
        f"{store.location} takes {size / 1e6:,.1f} MB.",
        f"It has {counted(devices, 'device')}, {counted(len(runs), 'run')} and {counted(samples, 'reading')}.",
        _retention_sentence(days),
        f"A host serves it at {host}" if host else "No host on this machine serves it.",
    ]
    return result | {"samples": samples, "retention_days": days, "host": host}, "\n".join(lines)


def _copy(args: argparse.Namespace) -> Result:
    from heatsoak.services import discovery
    from heatsoak.store import open_store

    if not args.target:
        raise HeatsoakError("name the folder or URL to copy to")
    with open_store(args.store, create=False) as store:
        if args.action == "move":
            heard = max((device.last_seen or 0 for device in store.devices()), default=0)
            if discovery.running_host(store) or (store.folder is None and time.time() - heard < _IN_USE_S):
                raise HeatsoakError(
                    "a host is using this store, and what it takes in would be left behind; "
                    "stop it first (agents keep their data meanwhile), or use 'heatsoak store backup'"
                )
        with open_store(args.target) as target:
            store.copy_to(target)
            runs = len(target.runs(kinds=None))
    sentence = f"Copied {counted(runs, 'run')} to {target.location}; give that as --store to use it."
    if args.action == "move":
        sentence += f" {store.location} is unchanged: remove it when you are satisfied."
    return {"from": store.location, "to": target.location, "runs": runs}, sentence


def _retain(args: argparse.Namespace) -> Result:
    from heatsoak.services import retention
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        retention.set_retention(store, args.days)
        store.sweep()
        expired = list(retention.expire(store))
        store.release_space()
    sentence = _retention_sentence(args.days) + (
        f" Those of {counted(len(expired), 'run')} are gone." if expired else ""
    )
    return {"retention_days": args.days, "expired": expired}, sentence


def _retention_sentence(days: float | None) -> str:
    if days is None:
        return "Raw values are kept for ever."
    return f"Raw values of unpinned runs expire {days:g} {'day' if days == 1 else 'days'} after they were stored."


def _days(text: str) -> float | None:
    try:
        days = math.inf if text == "forever" else float(text)
    except ValueError:
        days = math.nan
    if not days > 0:
        raise argparse.ArgumentTypeError("must be a number of days above 0, or 'forever'")
    return days if math.isfinite(days) else None
