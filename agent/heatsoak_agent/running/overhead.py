"""What sampling costs this device, from stretches of full sampling set against stretches of almost none."""

from __future__ import annotations

import statistics
import time

from heatsoak_agent.rules import INTERVAL_ERRORS_OF_FOUR
from heatsoak_agent.running.recorder import Recorder
from heatsoak_agent.running.run_info import RunInfo
from heatsoak_agent.sampling.sampler import Sampler
from heatsoak_agent.sources.battery_sysfs import SysfsBattery
from heatsoak_agent.sources.system import ProcSystem, PsutilSystem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.device import Device
    from heatsoak_agent.doctor.document import Overhead, OverheadFigure
    from heatsoak_agent.sources.base import SampleOptions

#: Full (True) and minimal in the order ABBA ABBA, so that a steady drift, such as warming up, cancels.
_ORDER = (True, False, False, True, True, False, False, True)
#: Only what the comparison itself needs, and nothing that starts a process.
_MINIMAL = ((SysfsBattery,), (ProcSystem, PsutilSystem))
_FROM_READINGS = ("cpu_util", "power_w")


def measure_overhead(device: Device, options: SampleOptions, seconds: float) -> Overhead:
    """`cpu_util` also shows the work that Android's services do to answer the agent, which its own figure cannot."""
    stretch_s = seconds / len(_ORDER)
    stretches: dict[bool, list[dict[str, float]]] = {True: [], False: []}
    meter = Sampler(device, options, sources=_MINIMAL)
    sampler = Sampler(device, options)
    try:
        recorder = Recorder(device, sampler, RunInfo("overhead", "overhead", "overhead", hz=options.hz))
        for full in _ORDER:
            sampler.pause(not full)
            stretches[full].append(_stretch(device, meter, recorder if full else None, stretch_s, 1 / options.hz))
    finally:
        sampler.close()
        meter.close()
    figures = [_compare(name, stretches[True], stretches[False]) for name in ("agent.cpu_util", *_FROM_READINGS)]
    return {"seconds": seconds, "hz": options.hz, "figures": [figure for figure in figures if figure]}


def _stretch(
    device: Device, meter: Sampler, recorder: Recorder | None, seconds: float, tick_s: float
) -> dict[str, float]:
    started_s, cpu_s = time.monotonic(), time.process_time() + device.commands_cpu_s
    found: dict[str, list[float]] = {name: [] for name in _FROM_READINGS}
    meter.read(device.clocks())
    ticks = max(1, round(seconds / tick_s))
    for tick in range(1, ticks + 1):
        if recorder:
            recorder.tick()
            recorder.take_batch()
        time.sleep(max(0.0, started_s + tick * tick_s - time.monotonic()))
        for name, value in meter.read(device.clocks()).values.items():
            if name in found:
                found[name].append(value)
    means = {name: statistics.fmean(values) for name, values in found.items() if values}
    spent_s = time.process_time() + device.commands_cpu_s - cpu_s
    return means | {"agent.cpu_util": spent_s / (time.monotonic() - started_s)}


def _compare(name: str, full: list[dict[str, float]], minimal: list[dict[str, float]]) -> OverheadFigure | None:
    if not all(name in stretch for stretch in full + minimal):
        return None
    added = [one[name] - other[name] for one, other in zip(full, minimal, strict=True)]
    mean, margin = statistics.fmean(added), INTERVAL_ERRORS_OF_FOUR * statistics.stdev(added) / len(added) ** 0.5
    return {
        "id": name,
        "full": statistics.fmean(stretch[name] for stretch in full),
        "minimal": statistics.fmean(stretch[name] for stretch in minimal),
        "added": {"value": mean, "low": mean - margin, "high": mean + margin},
    }
