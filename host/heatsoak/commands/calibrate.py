"""`heatsoak calibrate`: the start-up benchmark, on a device whose agent is running."""

from __future__ import annotations

import argparse

from heatsoak.commands import add_json_option, add_store_option, print_json, say
from heatsoak.commands._estimates import estimate_text
from heatsoak.core.wording import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("device", nargs="?", metavar="DEVICE", help="an id or a name (default: the only live one)")
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.profiles.calibration import calibrate, live_device
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        device = live_device(store, args.device)
        result = calibrate(store, device, lambda line: None if args.json else say(printable(line)))
    if args.json:
        print_json(result.model_dump(mode="json"))
        return 0
    print(printable(f"{device.name}: {result.sentence}"))
    if result.mode == "stepped" and (advice := result.advice):
        held = [
            f"level {level}" if (level := advice.budget.steady_level) is not None else None,
            estimate_text(advice.sustainable.get("gpu_mhz"), "MHz"),
            estimate_text(advice.sustainable.get("power_w"), "W"),
        ]
        if any(held):
            print(f"Sustainable ({result.provenance}): {', '.join(filter(None, held))}")
    return 0
