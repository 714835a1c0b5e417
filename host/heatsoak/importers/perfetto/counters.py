"""A trace's counter tracks: GPU counters, clocks, temperatures, cooling, the battery, and what programs count."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from heatsoak.captures.model import MAX_SERIES, TOO_MANY_SERIES, Capture, Series
from heatsoak.captures.samples import Samples
from heatsoak.core import limits
from heatsoak.importers.perfetto.power import BATTERY_FIELDS
from heatsoak.importers.perfetto.render_stages import text_of

_ATRACE_COUNTER = re.compile(r"C\|(\d{1,10})\|(.+?)\|(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?:\|[^|]*)?\s*")
#: A track's `CounterDescriptor.Unit`.
_TRACK_UNITS = {1: "ns", 3: "bytes"}
#: Vendors' kernels trace any figure as a clock's rate, so its name and its size have to tell the unit.
_NAMED_AS_LOAD = re.compile(r"util|load", re.IGNORECASE)
_NAMED_AS_CLOCK = re.compile(r"freq|cl(oc)?k|pll|^domain@|^gpu\d$", re.IGNORECASE)
_NAMED_AS_OTHER = re.compile(r"_bw|bandwidth|throughput|uclamp", re.IGNORECASE)
_LEAST_HZ, _LEAST_KHZ, _NO_LIMIT = 10**7, 10**4, 2**31 - 1


class Counters:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        #: By name, or by kind and number where the name may come later.
        self._series: dict[str | tuple[str, int], Series] = {}
        self._named: dict[tuple[str, int], tuple[str, str]] = {}
        #: The highest rate of each of the kernel's "clocks".
        self._rates: dict[str, int] = {}
        self._gpu_events: Counter[int] = Counter()
        self._multipliers: dict[int, tuple[int, bool]] = {}

    def kernel_event(self, t_ns: int, event: Any) -> None:
        kind = event.WhichOneof("event")
        if kind == "cpu_frequency":
            self._cpu_clock(t_ns, event.cpu_frequency.cpu_id, event.cpu_frequency.state)
        elif kind == "gpu_frequency":
            self._gpu_events[min(event.gpu_frequency.gpu_id, 2)] += 1
            self._gpu_clock(t_ns, event.gpu_frequency.gpu_id, event.gpu_frequency.state)
        elif kind == "thermal_temperature":
            zone = event.thermal_temperature
            self._add(f"Temperature:{text_of(zone.thermal_zone)}", t_ns, zone.temp / 1000, "C")
        elif kind in ("thermal_exynos_acpm_bulk", "thermal_exynos_acpm_high_overhead"):
            zone = getattr(event, kind)
            self._add(f"Temperature:ACPM zone {zone.tz_id}", t_ns, zone.current_temp, "C")
        elif kind == "print":
            self._atrace(t_ns, text_of(event.print.buf))
        elif kind and kind.endswith("_tracing_mark_write"):
            self._driver_mark(t_ns, getattr(event, kind))
        elif kind == "cdev_update":
            self._add(f"Cooling:{text_of(event.cdev_update.type)}", t_ns, event.cdev_update.target)
        elif kind == "clock_set_rate":
            name, rate = f"Clock:{text_of(event.clock_set_rate.name)}", event.clock_set_rate.state
            self._add(name, t_ns, rate)
            if name in self._series and rate != _NO_LIMIT:
                self._rates[name] = max(rate, self._rates.get(name, 0))
        elif kind == "devfreq_frequency":
            self._add(f"Devfreq:{text_of(event.devfreq_frequency.dev_name)}", t_ns, event.devfreq_frequency.freq)
        else:
            self._capture.losses.count("kernel events that are not about frequency or heat")

    def battery(self, t_ns: int, battery: Any) -> None:
        title = f"Battery {text_of(battery.name)}".strip()
        for field, value in battery.ListFields():
            if known := BATTERY_FIELDS.get(field.name):
                self._add(f"{title}:{known[0]}", t_ns, value, known[1])

    def polled(self, t_ns: int, stats: Any) -> None:
        """A frequency that could not be read is written as 0."""
        for cpu, khz in enumerate(stats.cpufreq_khz):
            if khz:
                self._cpu_clock(t_ns, cpu, khz)
        for gpu, mhz in enumerate(stats.gpufreq_mhz):
            if mhz:
                self._gpu_clock(t_ns, gpu, mhz * 1000)
        for zone in stats.thermal_zone:
            self._add(f"Temperature:{text_of(zone.type or zone.name)}", t_ns, zone.temp, "C")
        for device in stats.devfreq:
            self._add(f"Devfreq:{text_of(device.key)}", t_ns, device.value)

    def describe_gpu_counters(self, descriptor: Any) -> None:
        for spec in descriptor.specs:
            units = descriptor.DESCRIPTOR.enum_types_by_name["MeasureUnit"].values_by_number
            top, bottom = (
                " ".join(units[unit].name.lower() for unit in side if unit)
                for side in (spec.numerator_units, spec.denominator_units)
            )
            self._named["GPU", spec.counter_id] = text_of(spec.name), f"{top}/{bottom}" if bottom else top

    def gpu_counters(self, t_ns: int, event: Any) -> None:
        for one in event.counters:
            self._add(
                ("GPU", one.counter_id), t_ns, one.double_value if one.HasField("double_value") else one.int_value
            )

    def describe_track(self, track: Any) -> None:
        if track.HasField("counter"):
            self._named["Track", track.uuid] = (
                text_of(track.name or track.static_name),
                text_of(track.counter.unit_name) or _TRACK_UNITS.get(track.counter.unit, ""),
            )
            self._multipliers[track.uuid] = track.counter.unit_multiplier or 1, track.counter.is_incremental

    def track_value(self, t_ns: int, event: Any) -> None:
        value = event.double_counter_value if event.HasField("double_counter_value") else event.counter_value
        self._add(("Track", event.track_uuid), t_ns, value)

    def finish(self) -> None:
        self._choose_gpu_clock()
        processes = Counter(key[0] for key in self._series if isinstance(key, tuple))
        for key, series in self._series.items():
            if isinstance(key, str):
                name = key
                if key in self._rates:
                    series.unit = _unit_of_rate(key.removeprefix("Clock:"), self._rates[key])
            elif key[0].startswith("Atrace:"):
                name, series.kind = key[0] + f" [{key[1]}]" * (processes[key[0]] > 1), "absolute"
            else:
                given, series.unit = self._named.get(key, ("", ""))
                name = f"{key[0]}:{given or f'counter {key[1]}'}"
                if key[0] == "Track" and key[1] in self._multipliers:
                    series.multiplier, is_incremental = self._multipliers[key[1]]
                    series.kind = "delta" if is_incremental else series.kind
            self._capture.add_series(name, series)

    def _choose_gpu_clock(self) -> None:
        """A Mali with two clocks traces both at every change, as if they were two GPUs. The second is the shaders'."""
        top, shader = self._series.get("GPU:Frequency"), self._series.get("GPU:Frequency [1]")
        in_step = abs(self._gpu_events[0] - self._gpu_events[1]) <= 1 + self._gpu_events[0] / 10
        if shader and self._gpu_events[1] and in_step and not self._gpu_events[2]:
            shader.stands_for = "gpu_mhz"
            self._capture.notes.append("The GPU has two clocks; gpu_mhz is the shader cores', 'GPU:Frequency [1]'.")
        elif top:
            top.stands_for = "gpu_mhz"

    def _atrace(self, t_ns: int, line: str) -> None:
        if counter := _ATRACE_COUNTER.fullmatch(line):
            self._add((f"Atrace:{counter[2]}", int(counter[1])), t_ns, float(counter[3]))
        else:
            self._capture.losses.count("atrace slices and messages")

    def _driver_mark(self, t_ns: int, mark: Any) -> None:
        """Each vendor's copy of this event names its fields in its own way."""
        fields = {field.name: value for field, value in mark.ListFields()}
        name = fields.get("name") or fields.get("trace_name") or fields.get("func_name")
        if name and fields.get("type", fields.get("trace_type")) == ord("C"):
            self._add((f"Atrace:{text_of(name)}", fields.get("pid", 0)), t_ns, fields.get("value", 0))
        else:
            self._capture.losses.count("atrace slices and messages")

    def _cpu_clock(self, t_ns: int, cpu: int, khz: int) -> None:
        self._add(f"Clock:Frequency [{cpu}]", t_ns, khz * 1000, "Hz", "cpu_mhz")

    def _gpu_clock(self, t_ns: int, gpu: int, khz: int) -> None:
        if khz:
            self._add(f"GPU:Frequency [{gpu}]" if gpu else "GPU:Frequency", t_ns, khz * 1000, "Hz")
        else:
            self._capture.losses.count("GPU clocks of 0, which mean that it was powered down")

    def _add(self, key: str | tuple[str, int], t_ns: int, value: float, unit: str = "", stands_for: str = "") -> None:
        if not abs(value) < limits.LARGEST_VALUE:
            self._capture.losses.count("counter values that are not numbers")
        elif (samples := self._samples(key, unit, stands_for)) is not None:
            samples.add_one(t_ns, float(value))

    def _samples(self, key: str | tuple[str, int], unit: str, stands_for: str) -> Samples | None:
        if key not in self._series:
            if len(self._series) == MAX_SERIES:
                self._capture.losses.count(TOO_MANY_SERIES)
                return None
            kind = "absolute" if isinstance(key, str) else "unknown"
            self._series[key] = Series(
                [self._capture.new_samples()], unit, kind, stands_for=stands_for, conversion=1e-6
            )
        return self._series[key].parts[0]


def _unit_of_rate(name: str, highest: int) -> str:
    if _NAMED_AS_LOAD.search(name) and highest <= 100:
        return "percent"
    if _NAMED_AS_OTHER.search(name):
        return ""
    return "Hz" if highest >= _LEAST_HZ else "kHz" if highest >= _LEAST_KHZ and _NAMED_AS_CLOCK.search(name) else ""
