"""What to capture and when, as `heatsoak capture` and `heatsoak soak` take it from the command line."""

from __future__ import annotations

import argparse
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from heatsoak.core.wording import listed

TRIGGERS = ("now", "cold", "before-throttle", "throttled", "fps-drop")
Rate = Literal["low", "normal", "high"]
LONGEST_S = 600


@dataclass(frozen=True)
class CapturePlan:
    #: The user's own copy: it is GPL software that heatsoak does not ship.
    gatord: Path | None
    triggers: tuple[str, ...] = ("now",)
    duration_s: int = 10
    #: `default`, `all`, or gatord's own counter names, separated by commas.
    counters: str = "default"
    rate: str = "normal"
    #: Where each .apc is left, for opening in Streamline.
    folder: Path = Path()


def add_arguments(parser: argparse.ArgumentParser, prefix: str = "") -> None:
    """With a `prefix`, captures are a side job of the command, and none is taken unless asked for."""
    group = parser.add_argument_group("Streamline captures")
    group.add_argument(
        "--gatord",
        type=Path,
        default=os.environ.get("HEATSOAK_GATORD") or None,
        metavar="FILE",
        help="gatord 7.9 or later for the phone, from Arm Performance Studio (default: HEATSOAK_GATORD)",
    )

    def add(name: str, default: object, purpose: str, **how: Any) -> None:
        dest = "capture_" + name.replace("-", "_")
        group.add_argument(f"--{prefix}{name}", dest=dest, default=default, help=purpose, **how)

    usual = CapturePlan(None, ()) if prefix else CapturePlan(None)
    when = f"take one capture at each of: {', '.join(TRIGGERS)}" + ("" if prefix else " (default: now)")
    counters = "'default' (the agent's Mali set), 'all' (every Mali counter), or gatord's counter names; they add up"
    add("on", usual.triggers, when, type=_triggers, metavar="WHEN,…")
    add("duration-s", usual.duration_s, "the length of each (default: %(default)s)", type=_seconds, metavar="S")
    add("counters", usual.counters, counters, metavar="NAME,…")
    add("rate", usual.rate, "100 Hz, 1 to 2 kHz, or 10 kHz (default: %(default)s)", choices=get_args(Rate))
    add("keep", usual.folder, "where to leave each .apc (default: the current folder)", type=Path, metavar="DIR")


def from_arguments(args: argparse.Namespace) -> CapturePlan:
    return CapturePlan(
        args.gatord,
        args.capture_on,
        args.capture_duration_s,
        args.capture_counters,
        args.capture_rate,
        args.capture_keep,
    )


def _triggers(text: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name.strip() for name in text.split(",")))
    for name in names:
        if name not in TRIGGERS:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {listed(TRIGGERS, 'or')}")
    return names


def _seconds(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= LONGEST_S):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of seconds from 1 to {LONGEST_S}")
    return int(text)
