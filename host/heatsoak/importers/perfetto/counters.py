"""A trace's counter tracks: GPU counters, clock frequencies, temperatures, cooling, and tracks that programs define."""

from __future__ import annotations

from typing import Any

from heatsoak.captures.model import MAX_SERIES, TOO_MANY_SERIES, Capture, Series
from heatsoak.captures.samples import Samples
from heatsoak.core import limits
from heatsoak.importers.perfetto.render_stages import text_of


class Counters:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        #: By name, or by kind and number where the name may come later.
        self._series: dict[str | tuple[str, int], Series] = {}
        self._named: dict[tuple[str, int], tuple[str, str]] = {}

    def kernel_event(self, t_ns: int, event: Any) -> None:
        kind = event.WhichOneof("event")
        if kind == "cpu_frequency":
            self._cpu_clock(t_ns, event.cpu_frequency.cpu_id, event.cpu_frequency.state)
        elif kind == "gpu_frequency":
            self._gpu_clock(t_ns, event.gpu_frequency.gpu_id, event.gpu_frequency.state)
        elif kind == "thermal_temperature":
            zone = event.thermal_temperature
            self._add(f"Temperature:{text_of(zone.thermal_zone)}", t_ns, zone.temp / 1000, "C")
        elif kind == "cdev_update":
            self._add(f"Cooling:{text_of(event.cdev_update.type)}", t_ns, event.cdev_update.target)
        elif kind == "clock_set_rate":
            self._add(f"Clock:{text_of(event.clock_set_rate.name)}", t_ns, event.clock_set_rate.state, "Hz")
        elif kind == "devfreq_frequency":
            self._add(f"Devfreq:{text_of(event.devfreq_frequency.dev_name)}", t_ns, event.devfreq_frequency.freq)
        else:
            self._capture.losses.count("kernel events that are not about frequency or heat")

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
                text_of(track.counter.unit_name),
            )

    def track_value(self, t_ns: int, event: Any) -> None:
        value = event.double_counter_value if event.HasField("double_counter_value") else event.counter_value
        self._add(("Track", event.track_uuid), t_ns, value)

    def finish(self) -> None:
        for key, series in self._series.items():
            if isinstance(key, tuple):
                name, series.unit = self._named.get(key, ("", ""))
                self._capture.add_series(f"{key[0]}:{name or f'counter {key[1]}'}", series)
            else:
                self._capture.add_series(key, series)

    def _cpu_clock(self, t_ns: int, cpu: int, khz: int) -> None:
        self._add(f"Clock:Frequency [{cpu}]", t_ns, khz * 1000, "Hz", "cpu_mhz")

    def _gpu_clock(self, t_ns: int, gpu: int, khz: int) -> None:
        self._add(
            f"GPU:Frequency [{gpu}]" if gpu else "GPU:Frequency", t_ns, khz * 1000, "Hz", "" if gpu else "gpu_mhz"
        )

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
