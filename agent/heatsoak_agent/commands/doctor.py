"""`heatsoak-agent doctor`: what works on this device, what does not, and what to do."""

from __future__ import annotations

import json
import os
import sys

from heatsoak_agent.commands._device import add_device_options, device_from, options_from
from heatsoak_agent.defaults import TOKEN_VARIABLE
from heatsoak_agent.errors import HeatsoakError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse

_OVERHEAD_S = 160.0
_OVERHEAD_RANGE_S = (8, 3600)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_options(parser)
    parser.add_argument(
        "--kernel-config", metavar="FILE", help="the kernel's options, if the device does not show them"
    )
    parser.add_argument("--snapshot", metavar="DIR", help="save the device, without serial numbers, for a bug report")
    parser.add_argument(
        "--overhead",
        nargs="?",
        type=float,
        const=_OVERHEAD_S,
        metavar="SECONDS",
        help=f"measure what sampling costs this device (takes {_OVERHEAD_S:g} s unless told)",
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(args: argparse.Namespace) -> int:
    from heatsoak_agent.doctor import kernel, saving
    from heatsoak_agent.doctor.examination import examine
    from heatsoak_agent.doctor.text import report_lines
    from heatsoak_agent.sampling.sampler import sampled

    _check(args)
    device, options = device_from(args), options_from(args)
    recording = saving.RecordingDevice(device)
    with sampled(device if args.snapshot is None else recording, options) as sampler:
        document, facts = examine(sampler), sampler.facts()
    origin, kernel_options = kernel.read_config(device, facts.get("kernel"), args.kernel_config)
    document["kernel"] = {"from": origin, "options": kernel.relevant(kernel_options)}
    document["findings"] += kernel.findings(kernel_options, document)
    if args.snapshot is not None:
        secrets = [facts.get("serial", ""), facts.get("boot_id", ""), os.environ.get(TOKEN_VARIABLE, "")]
        saving.save(recording, args.snapshot, document["kernel"]["options"], secrets)
        print(f"Saved to {args.snapshot}. It names the apps on screen, and holds no serial number.", file=sys.stderr)
    if args.overhead is not None:
        from heatsoak_agent.running.overhead import measure_overhead

        print(f"Measuring for {args.overhead:g} s; keep the device's load steady.", file=sys.stderr)
        document["overhead"] = measure_overhead(device, options, args.overhead)
    text = json.dumps(document) if args.json else "\n".join(report_lines(document))
    encoding = sys.stdout.encoding or "ascii"
    print(text.encode(encoding, "replace").decode(encoding))
    return 0


def _check(args: argparse.Namespace) -> None:
    from heatsoak_agent.doctor.saving import check_destination

    if args.snapshot is not None:
        check_destination(args.snapshot)
    if args.overhead is not None and args.root is not None:
        raise HeatsoakError("--overhead measures a running device, so it cannot be used with --root")
    if args.overhead is not None and not _OVERHEAD_RANGE_S[0] <= args.overhead <= _OVERHEAD_RANGE_S[1]:
        raise HeatsoakError("--overhead takes {} to {} seconds".format(*_OVERHEAD_RANGE_S))
