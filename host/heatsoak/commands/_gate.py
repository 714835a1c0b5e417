"""The flags that `check` and the build report share."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from heatsoak.analysis.metrics import FAILURES, METRICS, Metric
from heatsoak.commands._options import finite_number, key_and_value, share
from heatsoak.core.wording import SHARE

if TYPE_CHECKING:
    from heatsoak.analysis.gate import Rules

_VALIDITY = ("min_duration_s", "max_start_c", "min_completeness")


def add_gate_flags(parser: argparse.ArgumentParser, gated: tuple[str, ...]) -> None:
    parser.epilog = f"Metrics: {', '.join(METRICS)}."
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    gate = parser.add_argument_group("what fails")
    for flag, side in (("--min", "under"), ("--max", "over")):
        help_text = f"fail if the metric is {side} this; repeatable"
        gate.add_argument(flag, type=_threshold, metavar="METRIC=N", help=help_text, **repeatable)
    help_text = "fail if worse than these, beyond their noise: a run, KEY=VALUE,…, or previous[:N] for earlier builds"
    gate.add_argument("--baseline", metavar="RUN", help=help_text, **repeatable)
    help_text = f"what the baseline gates (default: {', '.join(gated)})"
    gate.add_argument("--metric", type=_directed_metric, help=help_text, **repeatable)
    gate.add_argument("--tolerance", type=share, metavar="SHARE", help="the smallest change that fails a baseline")
    for name in FAILURES:
        gate.add_argument(
            f"--allow-{name}", type=_count, metavar="N", help=f"the {name} that a run may have (default: 0)"
        )
    valid = parser.add_argument_group("what makes a run invalid")
    valid.add_argument("--min-duration-s", type=finite_number, metavar="S", help="being shorter (default: 300)")
    valid.add_argument(
        "--max-start-c", type=finite_number, metavar="C", help="starting hotter (default: 40; 70 for a die's sensor)"
    )
    valid.add_argument("--min-completeness", type=share, metavar="SHARE", help="having less data (default: 0.9)")


def has_gate_flags(args: argparse.Namespace) -> bool:
    names = ("min", "max", "baseline", "metric", "tolerance", *_VALIDITY, *(f"allow_{name}" for name in FAILURES))
    return any(getattr(args, name) not in (None, []) for name in names)


def rules_of(args: argparse.Namespace) -> Rules:
    from heatsoak.analysis.gate import Rules, Threshold
    from heatsoak.analysis.quality import Validity

    thresholds = [Threshold(metric, "min", limit) for metric, limit in args.min]
    thresholds += [Threshold(metric, "max", limit) for metric, limit in args.max]
    validity = Validity(**{name: value for name in _VALIDITY if (value := getattr(args, name)) is not None})
    allowed = {name: getattr(args, f"allow_{name}") or 0 for name in FAILURES}
    return Rules(thresholds, args.metric, args.tolerance, validity, allowed)


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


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
