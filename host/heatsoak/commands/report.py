"""`heatsoak report`: a run's verdict, or a whole build against its baseline, on the terminal or in a file."""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.analysis.metrics import FOLLOWED
from heatsoak.commands import add_json_option, add_store_option
from heatsoak.commands._files import print_written
from heatsoak.commands._gate import add_gate_flags, has_gate_flags, rules_of
from heatsoak.commands._options import dashboard_address
from heatsoak.core.wording import printable
from heatsoak.exports import REPORTS, format_of, whole_file
from heatsoak_agent.errors import CheckFailed, InvalidRun

if TYPE_CHECKING:
    from heatsoak.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help_text = 'an id, the start of one, a name or "latest"; or KEY=VALUE,… for the report of a whole build'
    parser.add_argument("run", metavar="RUN", help=help_text)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write a file: .html, .md, .json or .txt")
    parser.add_argument("--format", choices=REPORTS, help="by default text, or what the file's name says")
    parser.add_argument("--all", action="store_true", help="for a run, also show how good its forecasts were")
    parser.add_argument(
        "--dashboard", type=dashboard_address, metavar="URL", help="for a build, link to the dashboard there"
    )
    add_gate_flags(parser, FOLLOWED)
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.analysis.selection import tags_of
    from heatsoak.exports.report import render
    from heatsoak.store import open_store

    kind = args.format or (format_of(args.output, REPORTS) if args.output else "json" if args.json else "text")
    with open_store(args.store) as store:
        if has_gate_flags(args) or tags_of(store, args.run) is not None:
            return _report_build(store, args, kind)
        chosen = store.run(args.run)
        _deliver(render(store, chosen, kind, args.all), chosen.id, kind, args)
    return 0


def _report_build(store: Store, args: argparse.Namespace, kind: str) -> int:
    from heatsoak.exports.build_report import render_build
    from heatsoak.services.builds import build_report

    report = build_report(store, args.run, args.baseline, rules_of(args))
    _deliver(render_build(report, kind, args.dashboard), report.build, kind, args)
    if report.exit_code:
        outcomes = Counter(cell.outcome.replace("_", " ") for cell in report.cells)
        totals = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
        error = CheckFailed if report.exit_code == CheckFailed.exit_code else InvalidRun
        raise error(printable(report.sentence) if args.output else totals)
    return 0


def _deliver(text: str, subject: str, kind: str, args: argparse.Namespace) -> None:
    if not args.output:
        print(text, end="", flush=True)
        return
    with whole_file(args.output) as partial:
        partial.write_text(text, encoding="utf-8")
    print_written(subject, kind, args.output, args.json)
