"""`heatsoak nx`: NX's activity in a run, and whether it pays."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from heatsoak.commands import add_json_option, add_store_option, print_json, print_table
from heatsoak.commands._options import RUN_HELP, add_interval_options
from heatsoak.commands._payoff import print_payoff
from heatsoak.core.wording import counted, figure, printable
from heatsoak.nx import GROUPINGS
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.results.nx import GraphTimes, NxActivity, Operation

_ROWS_SHOWN = 30
_UNITS_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help=RUN_HELP)
    add_interval_options(parser)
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
            answer = payoff(store, args.on, args.off, store.run(args.run) if args.run else None)
            print_payoff(answer, args.json)
        else:
            found = nx_activity(store, store.run(args.run), args.from_s, args.to_s, args.group_by or GROUPINGS[0])
            print_json(found.model_dump()) if args.json else _print_activity(found)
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


def _print_activity(found: NxActivity) -> None:
    print(printable(f"{found.run}, {figure(found.from_s)} to {figure(found.to_s)} s ({found.provenance})"))
    for part, figures in (("counters", found.counters), ("frames", found.frames), ("queue", found.queue)):
        _section([part, "", "from"], [(one.label, one.text, one.source) for one in figures])
    header = [f"in {counted(len(found.windows), 'window')} of detail", "count", "mean_ms", "p95_ms", "wait_ms", "from"]
    _section(header, [_graph(one) for one in found.graphs])
    for table in found.operations:
        _sentences([f"{table.name}: {table.source}, mode {table.mode}, not tied to the interval"])
        header = [found.group_by, "cycles", "share", "runs", "busiest units", "main stall", "ran on", "names"]
        _section(header, [_operation(row) for row in table.rows])
        _sentences(f"note: {note}" for note in table.notes)
    _sentences(f"{lead.topic.capitalize()}: {lead.text} From: {lead.source}." for lead in found.leads)
    _sentences([*found.notes, *found.missing.values()])


def _graph(row: GraphTimes) -> list[object]:
    return [row.id, row.count, *(ms and figure(ms) for ms in (row.mean_ms, row.p95_ms, row.wait_ms)), row.source]


def _operation(row: Operation) -> list[object]:
    busiest = sorted(row.units.items(), key=lambda unit: -unit[1])[:_UNITS_SHOWN]
    stall = row.main_stall
    return [
        *(row.id, row.cycles, _share(row.share), row.instances),
        ", ".join(f"{unit} {_share(share)}" for unit, share in busiest) or None,
        stall and f"{stall.name} {_share(stall.share)}",
        *(row.placement, ", ".join(row.labels)),
    ]
