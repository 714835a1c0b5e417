"""`heatsoak check`: exits 0 if every run passes, 1 if one fails, and otherwise 3 if one could not be judged."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.analysis.metrics import GATED
from heatsoak.commands import add_json_option, add_store_option, print_json
from heatsoak.commands._gate import add_gate_flags, rules_of
from heatsoak.core.wording import counted, printable
from heatsoak.exports import whole_file
from heatsoak_agent.errors import CheckFailed, InvalidRun

if TYPE_CHECKING:
    from heatsoak.results.checks import CheckedRun

_WORST_FIRST = ("fail", "invalid", "pass")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run, or KEY=VALUE,… for all runs with those tags")
    add_gate_flags(parser, GATED)
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
    parser.add_argument("--all", action="store_true", help="with several runs, also list the checks that passed")
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.exports.junit import junit
    from heatsoak.services.builds import check
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        results = check(store, args.runs, args.baseline, rules_of(args))
    if args.junit:
        with whole_file(args.junit) as partial:
            partial.write_bytes(junit(results))
    worst_first = sorted(results, key=lambda result: _WORST_FIRST.index(result.status))
    if args.json:
        print_json([result.model_dump(mode="json") for result in results])
    else:
        _print_results(worst_first, args.all or len(results) == 1)
    worst = worst_first[0]
    if worst.status == "pass":
        return 0
    cause = next(one.message for one in worst.checks if one.status == worst.status)
    # A night's runs share one name.
    name = f"{worst.name}, on {worst.test}," if results[1:] else worst.name
    if worst.status == "fail":
        raise CheckFailed(printable(f"{name} failed: {cause}"))
    raise InvalidRun(printable(f"{name} is invalid: {cause}"))


def _print_results(results: list[CheckedRun], everything: bool) -> None:
    common = [text for text in results[0].warnings if results[1:] and all(text in one.warnings for one in results)]
    for result in results:
        print(printable(f"{result.status.upper()}  {result.name}, on {result.test}: {result.verdict}"))
        for check in sorted(result.checks, key=lambda check: _WORST_FIRST.index(check.status)):
            # A pass that rests on only some of the frames must say so.
            if everything or check.status != "pass" or check.coverage is not None:
                print(printable(f"  {check.status:8}{check.message}"))
        if result.why:
            print(printable(f"  why     {result.why}"))
        for warning in (text for text in result.warnings if text not in common):
            print(printable(f"  warning {warning}"))
    for warning in common:
        print(printable(f"warning: {warning}"))
    failed, invalid, passed = (sum(one.status == status for one in results) for status in _WORST_FIRST)
    print(f"{counted(len(results), 'run')}: {failed} failed, {invalid} invalid, {passed} passed.")
