"""`heatsoak check`: exits 0 if every run passes, 1 if one fails, and otherwise 3 if one could not be judged."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heatsoak.analysis.metrics import GATED, METRICS, SHARE, Metric
from heatsoak.commands import add_json_option, add_store_option, print_json
from heatsoak.commands._options import finite_number, key_and_value, share
from heatsoak.core.wording import printable
from heatsoak.exports import whole_file
from heatsoak_agent.errors import CheckFailed, HeatsoakError, InvalidRun

if TYPE_CHECKING:
    from heatsoak.analysis.gate import Gate
    from heatsoak.analysis.selection import Judged
    from heatsoak.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"Metrics: {', '.join(METRICS)}."
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run, or KEY=VALUE for all runs so tagged")
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    for flag, side in (("--min", "under"), ("--max", "over")):
        help_text = f"fail if the metric is {side} this; repeatable"
        parser.add_argument(flag, type=_threshold, metavar="METRIC=N", help=help_text, **repeatable)
    parser.add_argument("--baseline", metavar="RUN", help="fail if worse than these, beyond their noise", **repeatable)
    parser.add_argument(
        "--metric",
        type=_directed_metric,
        help=f"what the baseline gates (default: {', '.join(GATED)})",
        **repeatable,
    )
    parser.add_argument("--tolerance", type=share, metavar="SHARE", help="the smallest change that fails a baseline")
    valid = parser.add_argument_group("what makes a run invalid")
    valid.add_argument("--min-duration-s", type=finite_number, metavar="S", help="being shorter (default: 300)")
    valid.add_argument(
        "--max-start-c", type=finite_number, metavar="C", help="starting hotter (default: 40; 70 for a die's sensor)"
    )
    valid.add_argument("--min-completeness", type=share, metavar="SHARE", help="having less data (default: 0.9)")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.exports.junit import junit
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        runs = _judged(store, args.runs)
        gate = _gate(args, _judged(store, args.baseline))
    results = [gate.apply(one) for one in runs]
    if args.junit:
        with whole_file(args.junit) as partial:
            partial.write_bytes(junit(results))
    if args.json:
        print_json(results)
    else:
        _print_results(results)
    for status, error in (("fail", CheckFailed), ("invalid", InvalidRun)):
        for result in results:
            if result["status"] == status:
                cause = next(check["message"] for check in result["checks"] if check["status"] == status)
                raise error(printable(f"{result['name']} {'failed' if status == 'fail' else 'is invalid'}: {cause}"))
    return 0


def _judged(store: Store, references: list[str]) -> list[Judged]:
    from heatsoak.analysis.selection import judged, select

    runs = {run.id: run for reference in references for run in select(store, reference)}
    return [judged(store, run) for run in sorted(runs.values(), key=lambda run: -run.started_at)]


def _gate(args: argparse.Namespace, baseline: list[Judged]) -> Gate:
    from heatsoak.analysis.gate import Gate, Threshold
    from heatsoak.analysis.quality import Validity

    if (args.metric or args.tolerance is not None) and not baseline:
        raise HeatsoakError("--metric and --tolerance need a --baseline")
    thresholds = [Threshold(metric, "min", limit) for metric, limit in args.min]
    thresholds += [Threshold(metric, "max", limit) for metric, limit in args.max]
    asked = {name: getattr(args, name) for name in ("min_duration_s", "max_start_c", "min_completeness")}
    validity = Validity(**{name: value for name, value in asked.items() if value is not None})
    return Gate(thresholds, baseline, args.metric, args.tolerance, validity)


def _print_results(results: list[dict[str, Any]]) -> None:
    for result in results:
        where = result["device"] + (" (simulated)" if result["provenance"] == "simulated" else "")
        print(printable(f"{result['status'].upper()}  {result['name']}, on {where}: {result['verdict']}"))
        for check in result["checks"]:
            print(printable(f"  {check['status']:8}{check['message']}"))
        for warning in result["warnings"]:
            print(printable(f"  warning {warning}"))


def _metric(name: str) -> Metric:
    if name not in METRICS:
        raise argparse.ArgumentTypeError(f"there is no metric {name!r}")
    return METRICS[name]


def _directed_metric(name: str) -> Metric:
    if _metric(name).better is None:
        raise argparse.ArgumentTypeError(f"{name} is neither better high nor low; use --min or --max")
    return METRICS[name]


def _threshold(text: str) -> tuple[Metric, float]:
    name, limit = key_and_value(text)
    metric = _metric(name)
    return metric, share(limit) if metric.unit == SHARE else finite_number(limit)
