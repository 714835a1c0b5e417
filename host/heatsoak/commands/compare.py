"""`heatsoak compare`: runs, groups of repeated runs, or two captures."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from heatsoak.commands import add_json_option, add_store_option, print_json, print_table
from heatsoak.core.wording import counted, printable

if TYPE_CHECKING:
    from heatsoak.results.captures import CaptureComparison
    from heatsoak.results.comparison import ComparedMetric, Comparison

#: The rate is what was asked about, even where its noise is unknown.
_ALWAYS_SHOWN = ("sustained_fps", "sustained_throughput")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("baseline", metavar="BASELINE", help="a run, a capture, or KEY=VALUE,… for all runs so tagged")
    parser.add_argument("others", nargs="+", metavar="RUN", help="what to hold against it, named the same way")
    parser.add_argument("--all", action="store_true", help="show every metric, even those whose noise is not known")
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.results.comparison import Comparison
    from heatsoak.services.verdicts import compare_runs_or_captures
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        result = compare_runs_or_captures(store, [args.baseline, *args.others])
    if args.json:
        print_json(result.model_dump(mode="json"))
        return 0
    if isinstance(result, Comparison):
        _print_runs(result, args.all)
    else:
        _print_captures(result)
    for warning in result.warnings:
        print("warning:", printable(warning))
    return 0


def _print_runs(result: Comparison, everything: bool) -> None:
    letters = [chr(ord("A") + n) for n in range(len(result.runs))]
    print(printable(result.sentence), end="\n\n")
    for letter, side in zip(letters, result.runs, strict=True):
        print(printable(f"{letter}  {side.name}, on {side.device}{' (simulated)' * side.simulated}"))
        print(printable(f"   {side.verdict}"))
    print()
    header = ["", letters[0], *(title for letter in letters[1:] for title in (letter, f"{letter} - A", ""))]
    shown = [metric for metric in result.metrics if everything or _is_worth_showing(metric)]
    print_table(header, map(_metric_row, shown))
    moved = [(pair, one) for pair in result.pairs for one in pair.metrics if everything or _is_clear(one)]
    if moved:
        print()
        print_table(["By model and scene", *header], ([pair.id, *_metric_row(one)] for pair, one in moved))
    print(f"\n{result.uncertainty}")
    if hidden := len(result.metrics) - len(shown):
        print(f"--all shows {counted(hidden, 'more metric')}, with no clear change or with unknown noise.")


def _is_clear(metric: ComparedMetric) -> bool:
    return any(change and change.verdict not in ("same", "unknown") for change in metric.differences)


def _is_worth_showing(metric: ComparedMetric) -> bool:
    unknown = all(change and change.verdict == "unknown" for change in metric.differences[1:])
    return _is_clear(metric) or metric.id in _ALWAYS_SHOWN or (metric.headline and not unknown)


def _metric_row(metric: ComparedMetric) -> list[object]:
    cells: list[object] = [metric.label, metric.texts[0] or None]
    for text, change in zip(metric.texts[1:], metric.differences[1:], strict=True):
        cells += [text or None, change and change.text, change.verdict_text if change else ""]
    return cells


def _print_captures(result: CaptureComparison) -> None:
    print(printable(result.sentence), end="\n\n")
    for letter, capture in zip("AB", result.captures, strict=True):
        print(printable(f"{letter}  {capture.name}: {capture.thermal.sentence}"))
    print()
    rows = ([row.name, row.unit, row.a_text, row.b_text, row.change_text, row.interval_text] for row in result.rows)
    print_table([f"per {result.per}", "unit", "A", "B", "change", "90% interval"], rows)
