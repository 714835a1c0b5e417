"""`heatsoak compare`: runs, groups of repeated runs, or two captures."""

from __future__ import annotations

import argparse
from typing import Any

from heatsoak.commands import add_json_option, add_store_option, print_json, print_table
from heatsoak.core.wording import change_verdict, printable
from heatsoak_agent.errors import HeatsoakError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("baseline", metavar="BASELINE", help="a run, a capture, or KEY=VALUE for all runs so tagged")
    parser.add_argument("others", nargs="+", metavar="RUN", help="what to hold against it, named the same way")
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.analysis.comparison import compare
    from heatsoak.analysis.selection import select
    from heatsoak.store import open_store

    references = [args.baseline, *args.others]
    with open_store(args.store) as store:
        captures = [one for reference in references for one in select(store, reference) if one.kind == "capture"]
        if captures and (len(captures), len(references)) != (2, 2):
            raise HeatsoakError("compare runs with runs, or one capture with another")
        if captures:
            from heatsoak.captures.compare import compare_captures

            result = compare_captures(store, *captures).model_dump()
        else:
            result = compare(store, references)
    if args.json:
        print_json(result)
        return 0
    (_print_captures if captures else _print_runs)(result)
    for warning in result["warnings"]:
        print("warning:", printable(warning))
    return 0


def _print_runs(result: dict[str, Any]) -> None:
    letters = [chr(ord("A") + n) for n in range(len(result["runs"]))]
    for letter, side in zip(letters, result["runs"], strict=True):
        print(printable(f"{letter}  {side['name']}, on {side['device']}{' (simulated)' * side['simulated']}"))
        print(printable(f"   {side['verdict']}"))
    print()
    header = ["", letters[0], *(title for letter in letters[1:] for title in (letter, f"{letter} - A", ""))]
    print_table(header, map(_metric_row, result["metrics"]))
    print(f"\n{result['uncertainty']}")


def _metric_row(metric: dict[str, Any]) -> list[object]:
    cells = [metric["label"], metric["values"][0] and metric["values"][0]["text"]]
    for value, change in zip(metric["values"][1:], metric["differences"][1:], strict=True):
        verdict = change_verdict(change["verdict"]) if change else ""
        cells += [value and value["text"], change and change["text"], verdict]
    return cells


def _print_captures(result: dict[str, Any]) -> None:
    for letter, capture in zip("AB", result["captures"], strict=True):
        print(printable(f"{letter}  {capture['name']}: {capture['thermal']['sentence']}"))
    print(f"\n{printable(result['sentence'])}\n")
    print_table([f"per {result['per']}", "unit", "A", "B", "change", "90% interval"], map(_capture_row, result["rows"]))


def _amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _capture_row(row: dict[str, Any]) -> list[object]:
    amounts = (None if row[side] is None else _amount(row[side]) for side in "ab")
    change = None if row["change"] is None else f"{row['change']:+.1%}"
    interval = None if row["low"] is None else f"{row['low']:+.1%} to {row['high']:+.1%}"
    return [row["name"], row["unit"], *amounts, change, interval]
