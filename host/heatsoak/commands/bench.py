"""`heatsoak bench`: from the cable to a verdict, with a built-in load and no app."""

from __future__ import annotations

import argparse
import re
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.commands import print_json, print_table, stop_requests
from heatsoak.commands._options import finite_number
from heatsoak.commands._phones import add_fair_start_arguments, add_phone_arguments, host_of, in_parallel, tell
from heatsoak.core.wording import duration, printable
from heatsoak_agent.app.bench import LOADS, STEPPED_S
from heatsoak_agent.cli import INTERRUPTED
from heatsoak_agent.errors import HeatsoakError, InvalidRun

if TYPE_CHECKING:
    from heatsoak.phones.bench import Order, PhoneBench
    from heatsoak.results.bench import BenchFailure, BenchResult
    from heatsoak.store import Store

#: With these, the phone cannot be used at all.
_BAD_INPUT = ("no_browser", "unusable")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--minutes", type=finite_number, help="3 estimates what it can sustain, and 20 goes on to measure it (3)")
    add("--load", choices=LOADS, help=f"what the GPU does; mixed adds CPU work ({LOADS[0]})")
    add("--browser", metavar="PACKAGE", help="the browser to use (default: the phone's own choice)")
    add("--share", type=Path, metavar="FILE", help="write the run and a snapshot, without serial numbers, as one zip")
    add("--run", action="append", help="show this stored bench instead, such as one from Termux or a board; repeatable")
    add_phone_arguments(parser, for_an_app=False)
    add_fair_start_arguments(parser.add_argument_group("a fair start"))


def run(args: argparse.Namespace) -> int:
    from heatsoak.services.bench import bench_result
    from heatsoak.store import open_store

    order = _order(args)
    with open_store(args.store) as store, tempfile.TemporaryDirectory() as snapshots:
        if args.run:
            results, interrupted = [bench_result(store, store.run(one)) for one in args.run], False
        else:
            results, interrupted = _bench(args, store, order, Path(snapshots))
        if args.json:
            print_json([result.model_dump(mode="json") for result in results])
        elif len(results) == 1:
            _print_one(results[0])
        else:
            _print_rack(results)
        if args.share:
            _share(store, results, args.share, Path(snapshots))
    causes = [result.failure.cause for result in results if result.failure]
    if interrupted or not causes:
        return INTERRUPTED if interrupted else 0
    return HeatsoakError.exit_code if set(causes) <= set(_BAD_INPUT) else InvalidRun.exit_code


def _order(args: argparse.Namespace) -> Order:
    """Checked here, so that a mistake costs no phone its run."""
    from heatsoak.phones.bench import Order
    from heatsoak.phones.soak.fields import Mistake
    from heatsoak.phones.soak.recipe import Recipe
    from heatsoak_agent.running.settings import Settings

    named = vars(args) | {"tags": dict(args.tag) or None}
    flags = {key: named[key] for key in Recipe.model_fields if named.get(key) is not None}
    if args.run and (flags or args.serials or args.load or args.browser or args.wireless):
        raise HeatsoakError("--run shows a stored bench, so it takes only --share, --store and --json")
    if args.minutes is not None and args.minutes < STEPPED_S / 60:
        raise HeatsoakError(f"--minutes must be at least {STEPPED_S / 60:g}, which the steps take")
    if args.browser and not re.fullmatch(r"[A-Za-z]\w*(\.\w+)*", args.browser, re.ASCII):
        raise HeatsoakError(f"--browser {args.browser!r} is not a package name, such as com.android.chrome")
    if args.share and (args.share.is_dir() or not args.share.parent.is_dir()):
        raise HeatsoakError(f"--share {args.share}: name a file in a folder that exists")
    try:
        recipe = Recipe.checked({"minutes": STEPPED_S / 60} | flags, Path())
    except Mistake as mistake:
        raise HeatsoakError(f"--{mistake.key[0].replace('_', '-')} {mistake.text}") from None
    order = Order(recipe, args.load or LOADS[0], args.browser, args.wireless)
    Settings(**order.agent_options())
    return order


def _bench(args: argparse.Namespace, store: Store, order: Order, snapshots: Path) -> tuple[list[BenchResult], bool]:
    """With whether it was interrupted."""
    from heatsoak.phones import deploy
    from heatsoak.phones.adb import NO_PHONE, Adb
    from heatsoak.phones.bench import PhoneBench
    from heatsoak.phones.phone import Phone
    from heatsoak.phones.soak.rig import Rig
    from heatsoak.services.bench import bench_result, seen_by_the_agent, without_a_run
    from heatsoak.services.bench_wording import failure_of
    from heatsoak.services.discovery import running_host

    adb = Adb()
    found = adb.phones(args.serials)
    phones = [one for one in found if isinstance(one, Phone)]
    if not phones:
        raise HeatsoakError("; ".join(map(str, found)) or NO_PHONE)
    deployer = deploy.Deployer(adb, tell, deploy.bundle_at(args.bundle, tell) if args.bundle else None)
    with stop_requests() as stop, host_of(running_host(store), args.store, "bench") as host:
        rig = Rig(adb, deployer, store, host, stop)
        benches = [PhoneBench(rig, phone, order, partial(_tell_of, phone.name)) for phone in phones]

        def run_one(bench: PhoneBench) -> None:
            bench.run(snapshots / bench.phone.id if args.share else None)
            # The table waits for the slowest phone, and meanwhile somebody could mend this one.
            failure = _seen_by_the_host(bench) or (bench.run_id and seen_by_the_agent(store.run(bench.run_id)))
            if failure and len(benches) > 1 and not stop.is_set():
                _tell_of(bench.phone.name, failure.sentence)

        in_parallel(run_one, benches)
    results = []
    for bench in benches:
        seen = _seen_by_the_host(bench)
        if bench.run_id:
            results.append(result := bench_result(store, store.run(bench.run_id), seen))
            if seen and seen != result.failure:  # such as a setting that could not be restored
                _tell_of(result.name, seen.sentence)
        elif seen:
            results.append(without_a_run(bench.phone.id, bench.phone.name, seen))
    for error in (one for one in found if not isinstance(one, Phone)):
        serial, _, problem = str(error).partition(": ")
        results.append(without_a_run(serial, serial, failure_of("unusable", problem)))
    return results, stop.is_set()


def _seen_by_the_host(bench: PhoneBench) -> BenchFailure | None:
    from heatsoak.services.bench_wording import failure_of

    return failure_of(bench.failure.cause, str(bench.failure)) if bench.failure else None


def _tell_of(name: str, line: str) -> None:
    tell(f"{name}: {line}")


def _print_one(result: BenchResult) -> None:
    print(printable(f"{result.name}: {result.sentence}"))
    if result.figures:
        print()
        later = [f"After {duration(round(result.duration_s, -1))}", "The 3-minute answer"] if result.measurement else []
        rows = ([row.label, row.text or None, row.basis, row.later_text, row.check] for row in result.figures)
        header = ["", "After 3 min (90% interval)", "", *later]
        print_table(header, (row[: len(header)] for row in rows))
        print()
    for caveat in result.caveats:
        print(printable(caveat))
    if result.run and result.workload:
        renderer = f", on {result.renderer}" if result.figures else ""
        print(printable(f"Run {result.run}, workload {result.workload.id}{renderer}."))


def _print_rack(results: Sequence[BenchResult]) -> None:
    """One table for each workload, with the fastest device first."""
    measured = sorted((one for one in results if one.peak_speed), key=lambda one: -getattr(one.peak_speed, "value", 0))
    workloads = list(dict.fromkeys(one.workload.id for one in measured if one.workload))
    for workload in workloads:
        alike = [one for one in measured if one.workload and one.workload.id == workload]
        labels = list(dict.fromkeys(row.label for one in alike for row in one.figures))
        rows = [[one.name, *map(_cells(one).get, labels), _basis(one), one.run] for one in alike]
        print(printable(f"Workload {workload}, with 90% intervals:"))
        print_table(["Device", *labels, "Basis", "Run"], rows)
        print()
    if len(workloads) > 1:
        print("The speeds of different workloads cannot be compared.")
    for result in results:
        checks = [f"the 3-minute {row.label.lower()} was {row.check}." for row in result.figures if row.check]
        for line in (*([result.failure.sentence] if result.failure else []), *checks, *result.caveats):
            print(printable(f"{result.name}: {line}"))


def _cells(result: BenchResult) -> dict[str, str]:
    if not result.measurement:
        return {row.label: row.text for row in result.figures}
    return {row.label: row.text if row.id == "peak_speed" else row.later_text or "-" for row in result.figures}


def _basis(result: BenchResult) -> str:
    basis = result.provenance if result.measurement else result.figures[-1].basis
    return f"{basis}, {duration(round(result.duration_s if result.measurement else STEPPED_S, -1))}"


def _share(store: Store, results: Sequence[BenchResult], path: Path, snapshots: Path) -> None:
    from heatsoak.exports import shared_run

    recorded = [store.run(result.run) for result in results if result.run]
    if not recorded:
        tell(f"No run began, so {path} was not written.")
    for one in recorded:
        target = path.with_stem(f"{path.stem}-{one.id[:8]}") if len(results) > 1 else path
        snapshot = snapshots / one.device if (snapshots / one.device).is_dir() else None
        shared_run.write(store, one, target, snapshot)
        lacks = "" if snapshot else " It has no snapshot; 'heatsoak-agent doctor --snapshot DIR' makes one."
        tell(f"Wrote {target}, without serial numbers. Nothing was uploaded.{lacks}")
