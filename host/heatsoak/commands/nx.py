"""`heatsoak nx`: NX's activity in a run, and whether it pays."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from typing import Any

from heatsoak.commands import add_json_option, add_store_option, print_json, print_table
from heatsoak.commands._options import finite_number
from heatsoak.core.wording import change_verdict, counted, figure, printable
from heatsoak.nx import GROUPINGS
from heatsoak_agent.errors import HeatsoakError

_ROWS_SHOWN = 30
_UNITS_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help='an id, the start of one, a name, or "latest"')
    parser.add_argument("--from-s", type=finite_number, metavar="S", help="where the interval starts (default: start)")
    parser.add_argument("--to-s", type=finite_number, metavar="S", help="where it ends (default: end)")
    parser.add_argument("--group-by", choices=GROUPINGS, help=f"the operations table's rows (default: {GROUPINGS[0]})")
    sides = parser.add_argument_group("does it pay?", "Two runs or KEY=VALUE tags; with RUN, two of its markers.")
    sides.add_argument("--on", metavar="SIDE", help="with NSS, NFRU or your own model")
    sides.add_argument("--off", metavar="SIDE", help="without it")
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    comparing = args.on is not None or args.off is not None
    if not (args.on and args.off if comparing else args.run):
        raise HeatsoakError("name a RUN, or give both --on and --off; see 'heatsoak nx --help'")
    if comparing and (args.from_s, args.to_s, args.group_by) != (None, None, None):
        raise HeatsoakError("--from-s, --to-s and --group-by do not go with --on and --off")

    from heatsoak.nx.activity import nx_activity
    from heatsoak.nx.payoff import payoff
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        if comparing:
            result = payoff(store, args.on, args.off, store.run(args.run) if args.run else None)
        else:
            result = nx_activity(store, store.run(args.run), args.from_s, args.to_s, args.group_by or GROUPINGS[0])
    (print_json if args.json else _print_payoff if comparing else _print_activity)(result)
    return 0


def _section(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print()
        print_table(header, rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        print(f"and {len(rows) - _ROWS_SHOWN} more; --json lists them all")


def _sentences(sentences: Iterable[str]) -> None:
    if lines := list(map(printable, sentences)):
        print("", *lines, sep="\n")


def _share(value: float | None) -> str | None:
    return None if value is None else f"{value:.0%}"


def _print_activity(found: dict[str, Any]) -> None:
    print(printable(f"{found['run']}, {figure(found['from_s'])} to {figure(found['to_s'])} s ({found['provenance']})"))
    for part in ("counters", "frames", "queue"):
        _section([part, "", "from"], [(one["label"], one["text"], one["source"]) for one in found[part]])
    times = ("mean_ms", "p95_ms", "wait_ms")
    _section(
        [f"in {counted(len(found['windows']), 'window')} of detail", "count", *times, "from"],
        [(g["id"], g["count"], *(g[key] and figure(g[key]) for key in times), g["source"]) for g in found["graphs"]],
    )
    for table in found["operations"]:
        _sentences([f"{table['name']}: {table['source']}, mode {table['mode']}, not tied to the interval"])
        header = [found["group_by"], "cycles", "share", "runs", "busiest units", "main stall", "ran on", "names"]
        _section(header, [_operation(row) for row in table["rows"]])
        _sentences(f"note: {note}" for note in table["notes"])
    _sentences(f"{lead['topic'].capitalize()}: {lead['text']} From: {lead['source']}." for lead in found["leads"])
    _sentences([*found["notes"], *found["missing"].values()])


def _operation(row: dict[str, Any]) -> list[object]:
    busiest = sorted(row["units"].items(), key=lambda unit: -unit[1])[:_UNITS_SHOWN]
    stall = row["main_stall"]
    return [
        *(row["id"], row["cycles"], _share(row["share"]), row["instances"]),
        ", ".join(f"{unit} {_share(share)}" for unit, share in busiest) or None,
        stall and f"{stall['name']} {_share(stall['share'])}",
        *(row["placement"], ", ".join(row["labels"])),
    ]


def _print_payoff(found: dict[str, Any]) -> None:
    def cell(side: dict[str, Any] | None) -> str | None:
        return side["text"] + f" ({side['interval']})" * bool(side["interval"]) if side else None

    def line(row: dict[str, Any]) -> list[object]:
        change = row["difference"] and f"{row['difference']['text']}, {change_verdict(row['difference']['verdict'])}"
        sources = dict.fromkeys(row[side]["source"] for side in ("on", "off") if row[side])
        return [row["label"], cell(row["on"]), cell(row["off"]), change, "; ".join(sources)]

    print(*map(printable, [found["sentence"], *found["details"]]), sep="\n")
    names = [printable(f"{side}: {found[side]['name']}") for side in ("on", "off")]
    _section(["", *names, "difference", "from"], [line(row) for row in found["metrics"]])
    _sentences([*(f"warning: {text}" for text in found["warnings"]), *found["notes"]])
