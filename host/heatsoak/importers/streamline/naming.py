"""Turns samples by key and core into series named `title:name`, as Streamline's exports name them."""

from __future__ import annotations

import re
from collections import Counter

from heatsoak.captures.model import Capture, Series
from heatsoak.captures.samples import Samples, in_time_order
from heatsoak.core.wording import listed
from heatsoak.importers.streamline.documents import CounterInfo
from heatsoak.importers.streamline.recorded import Recorded
from heatsoak.importers.streamline.tracepoints import is_cpu_frequency
from heatsoak_agent import annotate

_GPU_CLOCK = re.compile(r"ARM_Mali-clock(-0)?")
SENT_BY_AGENT = {f"{annotate.TITLE}:{name}": series for series, (name, _) in annotate.COUNTERS.items()}


def add_recorded(capture: Capture, counters: dict[int, CounterInfo], recorded: Recorded) -> None:
    frequencies: dict[int, list[Samples]] = {}
    uses = Counter((info.label, info.category) for key, info in counters.items() if key in recorded.by_key)
    for key, samples in sorted(recorded.by_key.items()):
        info = counters.get(key, CounterInfo("", f"Unnamed:key {key:#x}"))
        if is_cpu_frequency(info):
            for (cpu, _), part in samples.items():
                frequencies.setdefault(cpu, []).append(part)
            continue
        # Clusters of different processors have counters of the same name.
        title, _, name = info.label.partition(":")
        shared = any(label == info.label and category != info.category for label, category in uses)
        add_counter(capture, info, samples, info.counter, f"{title} ({info.category}):{name}" if shared else "")
    _add_cpu_frequencies(capture, frequencies)


def add_counter(
    capture: Capture, info: CounterInfo, samples: dict[tuple[int, int], Samples], qualifier: str, label: str = ""
) -> None:
    """Counts from several cores or threads add up to one series. Levels, and separate GPUs, get one each."""
    label = label or info.label
    if len(samples) == 1 or (info.kind in ("delta", "incident") and not info.counter.startswith("ARM_Mali")):
        parts = {label: list(samples.values())}
    else:
        parts = {
            f"{label} [{f'thread {thread}' if thread else core}]": [samples[core, thread]]
            for core, thread in sorted(samples)
        }
    for name, own in parts.items():
        capture.add_series(
            name, Series(own, info.unit, info.kind, info.multiplier, info.counter, *_meaning(info)), qualifier
        )


def _meaning(info: CounterInfo) -> tuple[str, float]:
    if _GPU_CLOCK.fullmatch(info.counter):
        return "gpu_mhz", 1e-6
    if info.counter == "Android_ThermalState":
        return "thermal_status", 1.0
    return SENT_BY_AGENT.get(info.label, ""), 1.0


def _add_cpu_frequencies(capture: Capture, frequencies: dict[int, list[Samples]]) -> None:
    """gatord reads each CPU's frequency once, as 0 if it cannot; changes come from a tracepoint that may be silent."""
    read_once = []
    for cpu, parts in sorted(frequencies.items()):
        valid = capture.new_samples()
        for t_ns, hertz in in_time_order(parts):
            valid.add(t_ns[hertz > 0], hertz[hertz > 0])
            capture.losses.count("CPU frequencies that gatord could not read", int((hertz <= 0).sum()))
        meaning = "cpu_mhz" if len(valid) > 1 else ""
        series = Series([valid], "Hz", "absolute", stands_for=meaning, conversion=1e-6)
        capture.add_series(f"Clock:Frequency [{cpu}]", series)
        if len(valid) == 1:
            read_once.append(str(cpu))
    if read_once:
        capture.notes.append(
            f"CPU frequency has only a starting value on CPU {listed(read_once, most=9)}: changes are unknown, "
            "which is not the same as no throttling."
        )
