"""The fleet in Prometheus's text format. What a live phone did not read has no sample, and nor has a silent phone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from heatsoak.results.night import CellState, Night, NightCell, NightState
from heatsoak.store import Store, soaks
from heatsoak.store.statuses import DeviceStatus

_LABELS = ("device", "name", "model", "simulated")
_MHZ = 1e6
# name, help, and for each series its extra labels and the factor to Prometheus's base unit
_GAUGES: tuple[tuple[str, str, dict[str, tuple[dict[str, str], float]]], ...] = (
    (
        "temperature_celsius",
        "Hottest sensor of each kind; 'governing' is the one that throttling follows.",
        {"temp_c": ({"sensor": "governing"}, 1)}
        | {f"{kind}_c": ({"sensor": kind}, 1) for kind in ("skin", "battery", "cpu", "gpu")},
    ),
    ("clock_hertz", "Clock now.", {f"{unit}_mhz": ({"unit": unit}, _MHZ) for unit in ("gpu", "cpu")}),
    ("gpu_cap_hertz", "Cap in force on the GPU clock.", {"gpu_cap_mhz": ({}, _MHZ)}),
    ("busy_ratio", "Busy share.", {f"{unit}_util": ({"unit": unit}, 1) for unit in ("gpu", "cpu", "nx", "npu")}),
    ("frames_per_second", "Frames shown.", {"fps": ({}, 1)}),
    ("work_per_second", "The app's own work.", {"throughput": ({}, 1)}),
    ("quality_level", "The app's quality level.", {"level": ({}, 1)}),
    ("power_watts", "The device's draw, on battery.", {"power_w": ({}, 1)}),
    ("battery_ratio", "Battery level.", {"battery_level": ({}, 1)}),
    ("charging", "1 on a charger.", {"charging": ({}, 1)}),
    ("thermal_status", "Android's thermal status, 0 to 6.", {"thermal_status": ({}, 1)}),
    ("throttling", "1 while throttling (estimated).", {"advice.throttling": ({}, 1)}),
    ("time_to_throttle_seconds", "At this load (estimated).", {"advice.time_to_throttle_s": ({}, 1)}),
    ("sustainable_gpu_clock_hertz", "What the device could hold (estimated).", {"advice.gpu_mhz": ({}, _MHZ)}),
    ("advised_level", "The quality level advised.", {"advice.level": ({}, 1)}),
    ("agent_cpu_ratio", "The agent's share of one core.", {"agent.cpu_util": ({}, 1)}),
    ("agent_resident_bytes", "The agent's memory.", {"agent.rss_mib": ({}, 1 << 20)}),
)
#: A soak with no plan is a night too, and a rack may start one for each phone.
_NIGHTS = 30
_RESULT_LABELS = ("device", "name", "model", "scene", "variant")
_ENDED = ("done", "failed", "invalid", "missing")
# By the metric's id: the name, and the help
_RESULTS = {
    "sustained_fps": ("sustained_frames_per_second", "The frame rate that the latest run held."),
    "sustained_throughput": ("sustained_work_per_second", "The rate of work that the latest run held."),
    "time_to_throttle_s": ("time_to_throttle_seconds", "Absent if the latest run did not throttle."),
    "frame_gpu_cycles": ("frame_gpu_cycles", "GPU cycles a frame in the latest run."),
}


def exposition(store: Store) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Fleet([status for status in store.statuses() if status.device.last_seen is not None]))
    registry.register(_Soaks([soaks.night(store, one.id) for one in soaks.night_headings(store)[:_NIGHTS]]))
    return generate_latest(registry)


class _Fleet(Collector):
    def __init__(self, statuses: list[DeviceStatus]) -> None:
        self._statuses = statuses

    def collect(self) -> Iterator[GaugeMetricFamily]:
        live = [status for status in self._statuses if status.is_up]
        up = GaugeMetricFamily("heatsoak_device_up", "1 while the device's agent is streaming.", labels=_LABELS)
        seen = GaugeMetricFamily("heatsoak_device_last_seen_timestamp_seconds", "Its last batch.", labels=_LABELS)
        for status in self._statuses:
            up.add_metric(_labels(status), status.is_up)
            seen.add_metric(_labels(status), status.device.last_seen or 0)
        yield from (up, seen, _sources(live))
        for name, meaning, members in _GAUGES:
            extra_names = next(iter(members.values()))[0]
            gauge = GaugeMetricFamily(f"heatsoak_{name}", meaning, labels=[*_LABELS, *extra_names])
            for status in live:
                for series, (extra, factor) in members.items():
                    if series in status.latest:
                        gauge.add_metric([*_labels(status), *extra.values()], status.latest[series] * factor)
            yield gauge


class _Soaks(Collector):
    """`nights` are newest first."""

    def __init__(self, nights: list[Night]) -> None:
        self._nights = nights

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from self._progress()
        yield self._activity()
        yield from self._results()

    def _progress(self) -> Iterator[GaugeMetricFamily]:
        state = GaugeMetricFamily("heatsoak_night_state", "1 for the latest night's state.", labels=("plan", "state"))
        runs = GaugeMetricFamily("heatsoak_night_runs", "Its runs in each state.", labels=("plan", "state"))
        began = GaugeMetricFamily("heatsoak_night_start_timestamp_seconds", "When it began.", labels=("plan",))
        for night in {night.name: night for night in reversed(self._nights)}.values():
            began.add_metric([night.name], night.started_at)
            for each in get_args(NightState):
                state.add_metric([night.name, each], night.state == each)
            for each in get_args(CellState):
                runs.add_metric([night.name, each], sum(cell.state == each for cell in night.cells))
        yield from (state, runs, began)

    def _activity(self) -> GaugeMetricFamily:
        """Between soaks a healthy phone has no agent, so `heatsoak_device_up` alone cannot raise an alarm."""
        meaning = "1 for what a soak is doing with the phone. Its agent should be up while it is 'running'."
        gauge = GaugeMetricFamily("heatsoak_soak_state", meaning, labels=("device", "name", "model", "state"))
        phones = {cell.device: cell for night in reversed(self._nights) for cell in night.cells if cell.device}
        now = {(cell.device, cell.state) for night in self._nights if night.state == "running" for cell in night.cells}
        for device, cell in phones.items():
            doing = next((state for state in ("running", "cooling") if (device, state) in now), "idle")
            for state in ("idle", "cooling", "running"):
                gauge.add_metric([device, cell.phone, cell.model, state], state == doing)
        return gauge

    def _results(self) -> Iterator[GaugeMetricFamily]:
        latest: dict[tuple[str, ...], NightCell] = {
            (cell.device, cell.phone, cell.model, cell.scene, cell.variant): cell
            for night in reversed(self._nights)
            for cell in night.cells
            if cell.state in _ENDED
        }
        meaning = "1 for how the latest run of each phone, scene and variant ended."
        state = GaugeMetricFamily("heatsoak_result_state", meaning, labels=(*_RESULT_LABELS, "state"))
        crashes = GaugeMetricFamily("heatsoak_result_crashes", "In the latest run.", labels=_RESULT_LABELS)
        hangs = GaugeMetricFamily("heatsoak_result_hangs", "In the latest run, with ANRs.", labels=_RESULT_LABELS)
        figures = {
            metric: GaugeMetricFamily(f"heatsoak_result_{name}", text, labels=_RESULT_LABELS)
            for metric, (name, text) in _RESULTS.items()
        }
        for labels, cell in latest.items():
            for each in _ENDED:
                state.add_metric([*labels, each], cell.state == each)
            for gauge, count in ((crashes, cell.crashes), (hangs, cell.hangs)):
                if count is not None:
                    gauge.add_metric(labels, count)
            for metric in figures.keys() & cell.figures.keys():
                figures[metric].add_metric(labels, cell.figures[metric])
        yield from (state, crashes, hangs, *figures.values())


def _sources(live: list[DeviceStatus]) -> GaugeMetricFamily:
    labels = [*_LABELS, "source", "state"]
    gauge = GaugeMetricFamily("heatsoak_source_state", "1 for the state that each source is in.", labels=labels)
    for status in live:
        for source, health in (status.health or {}).items():
            if isinstance(health, dict):
                gauge.add_metric([*_labels(status), source, str(health.get("state"))], 1)
    return gauge


def _labels(status: DeviceStatus) -> list[str]:
    device = status.device
    return [device.id, device.name, device.model, str(device.simulated).lower()]
