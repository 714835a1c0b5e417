"""`heatsoak store`: back up, move or trim the store."""

from __future__ import annotations

import argparse
import math
from functools import partial
from typing import TYPE_CHECKING

from heatsoak.commands import print_json
from heatsoak.commands._options import add_action
from heatsoak.core.wording import counted

if TYPE_CHECKING:
    from heatsoak.results.base import Result
    from heatsoak.store import Store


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
    from heatsoak.store import open_store

    with open_store(args.store, create=args.action == "retain" or (args.action == "info" and not args.store)) as store:
        result, sentence = {"info": _info, "backup": _copy, "move": _copy, "retain": _retain}[args.action](store, args)
    if args.json:
        print_json(result.model_dump(mode="json", by_alias=True))
    else:
        print(sentence)
    return 0


def _info(store: Store, args: argparse.Namespace) -> tuple[Result, str]:
    from heatsoak.services import storage

    info = storage.describe(store)
    held = f"{counted(info.devices, 'device')}, {counted(info.runs, 'run')} and {counted(info.samples, 'reading')}"
    lines = [
        f"{info.store} takes {info.bytes / 1e6:,.1f} MB.",
        f"It has {held}.",
        _retention_sentence(info.retention_days),
        f"A host serves it at {info.host}" if info.host else "No host on this machine serves it.",
    ]
    return info, "\n".join(lines)


def _copy(store: Store, args: argparse.Namespace) -> tuple[Result, str]:
    from heatsoak.services import storage

    copied = (storage.move if args.action == "move" else storage.back_up)(store, args.target)
    sentence = f"Copied {counted(copied.runs, 'run')} to {copied.to}; give that as --store to use it."
    if args.action == "move":
        sentence += f" {copied.source} is unchanged: remove it when you are satisfied."
    return copied, sentence


def _retain(store: Store, args: argparse.Namespace) -> tuple[Result, str]:
    from heatsoak.services import storage

    retained = storage.retain(store, args.days)
    gone = f" Those of {counted(len(retained.expired), 'run')} are gone." if retained.expired else ""
    return retained, _retention_sentence(args.days) + gone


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
