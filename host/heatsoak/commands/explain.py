"""`heatsoak explain`: what bounds an interval of a run or capture."""

from __future__ import annotations

import argparse
import shutil
import textwrap
from typing import TYPE_CHECKING

from heatsoak.commands import add_json_option, add_store_option, print_json
from heatsoak.commands._options import add_interval_options
from heatsoak.core.wording import figure, printable

if TYPE_CHECKING:
    from heatsoak.results.explain import Explanation

_WIDEST = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run or capture: its id, the start of its id, its name, or latest")
    add_interval_options(parser)
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.analysis.explain import explain
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        record = store.run(args.run)
        explanation = explain(store, record, args.from_s, args.to_s)
    if args.json:
        print_json(explanation.model_dump(mode="json"))
    else:
        _print(record.name or record.id, explanation)
    return 0


def _print(name: str, explanation: Explanation) -> None:
    from_s, to_s = explanation.from_s, explanation.to_s
    interval = "" if from_s is None or to_s is None else f", {figure(from_s)} to {figure(to_s)} s"
    print(f"{printable(name)}{interval} ({explanation.provenance})")
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    for finding in explanation.findings:
        print(f"\n{finding.title}")
        print(textwrap.fill(printable(finding.text), width, initial_indent="  ", subsequent_indent="  "))
        longest = max((len(number.label) for number in finding.numbers), default=0)
        for number in finding.numbers:
            print(printable(f"    {number.label:{longest}}  {number.text}"))
