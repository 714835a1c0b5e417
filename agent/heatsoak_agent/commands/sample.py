"""`heatsoak-agent sample`: one reading."""

from __future__ import annotations

import json

from heatsoak_agent.commands._device import add_device_options, device_from, options_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_options(parser)
    parser.add_argument("--json", action="store_true", help="print it on one line; it is JSON either way")


def run(args: argparse.Namespace) -> int:
    from heatsoak_agent.sampling.sampler import sampled
    from heatsoak_agent.sources.mali.formulas import derived_series

    with sampled(device_from(args), options_from(args)) as sampler:
        reading, facts = sampler.last, sampler.facts()
    values = reading.values | derived_series(reading.values, facts)
    result = {
        "values": dict(sorted(values.items())),
        "missing": dict(sorted(reading.missing.items())),
        "estimated": [name for name in facts["estimated"] if name in values],
    }
    print(json.dumps(result, indent=None if args.json else 2, allow_nan=False))
    return 0
