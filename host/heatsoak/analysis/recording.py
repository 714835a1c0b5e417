"""What the analysis reads of a run, with the stretches that say nothing about heat taken out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from heatsoak.analysis.exclusions import find_exclusions
from heatsoak.core import limits, spans
from heatsoak.core.records import Column, Event, Run
from heatsoak.core.trace import Trace
from heatsoak.results.soak import ANR, CRASH
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.forecast import HORIZONS_S
from heatsoak_agent.model.priors import COLDEST_C, SKIN
from heatsoak_agent.model.sense import COOLING_DEVICE

if TYPE_CHECKING:
    from heatsoak.store import Store

RATES = ("fps", "throughput")
CLOCKS = ("gpu_mhz", "cpu_mhz")
STATES = (
    *("gpu_cap_mhz", "gpu_max_mhz", "cpu.cap_mhz", "cpu.max_mhz", "thermal_status", "level"),
    *("charging", "battery.plugged", "thermal.limit_c", "thermal.first_cap_c", "thermal.skin_status"),
    *("screen.on", "screen.refresh_hz", "app.foreground", "battery.saver", "game.mode", "app.loading", "app.menu"),
)
SERIES = (
    *RATES,
    *CLOCKS,
    *STATES,
    *("temp_c", "skin_c", "battery_c", "cpu_c", "gpu_c", "power_w", "battery_level", "frame_ms"),
    *("gpu_util", "gpu.active_mhz", "cpu_util", "app.cpu_util", "nx_util", "npu_util"),
    *("agent.cpu_util", "agent.rss_mib", "advice.throttling"),
    *(f"advice.forecast_{ahead}{end}_c" for ahead in HORIZONS_S for end in ("", "_low", "_high")),
)
EVENT_KINDS = ("excluded", "marker", CRASH, ANR)
#: A longer stretch is read as means, so that memory does not follow a run's length.
LONGEST_RAW_S = 12 * 3600.0
SHORTEST_MEAN_S = 10.0
MOST_MEANS = 26_000


class Recording:
    def __init__(
        self,
        run: Run,
        columns: Mapping[str, Column],
        events: Sequence[Event] | None = (),
        missing: Mapping[str, str] | None = None,
    ) -> None:
        """`events` are the run's of `EVENT_KINDS`. With None, nothing at all is excluded."""
        self.run = run
        self.events = events or ()
        #: Why the agent could not read a series.
        self.missing = missing or {}
        columns = _without_glitches(columns)
        #: Every reading, excluded or not.
        self.whole = {name: Trace.of(column, name in STATES) for name, column in columns.items() if name != "frame_ms"}
        # A full battery takes no charge, but its cable still feeds the phone.
        if plugged := self.whole.pop("battery.plugged", None):
            self.whole["charging"] = plugged
        self.hottest_c = float(columns["temp_c"].values.max()) if "temp_c" in self.whole else None
        self.exclusions = [] if events is None else find_exclusions(run, self.whole, _rate(self.whole), events)
        self.excluded = spans.merged((one.from_s, one.to_s) for one in self.exclusions)
        self.traces = {name: kept for name, trace in self.whole.items() if len(kept := self._included(trace))}
        #: Every frame that was given, excluded or not.
        self.frames = columns.get("frame_ms")
        self.analysed_s = spans.length(spans.without([(0.0, run.duration_s)], self.excluded))
        #: The series that says how fast the work goes, and the clock that it most likely depends on.
        self.rate = _rate(self.traces)
        self.clock = _clock(self.traces)
        self.headline = self.rate or self.clock

    @property
    def limit_c(self) -> float | None:
        return number(self.run.meta.get("limit_c")) or number(self.run.facts.get("limit_c"))

    @property
    def ambient_c(self) -> float | None:
        return number(self.run.meta.get("ambient_c"))

    def _included(self, trace: Trace) -> Trace:
        return trace.where(~spans.inside(trace.t_s, self.excluded)) if self.excluded else trace


def number(value: object) -> float | None:
    """A run's `meta` is whatever its agent sent."""
    return float(value) if isinstance(value, int | float) and abs(value) < 1e9 else None


def throughput_unit(run: Run) -> str | None:
    return unit if isinstance(unit := run.meta.get("throughput_unit"), str) and unit else None


def has_expired(run: Run) -> bool:
    """Whether only rollups are left of the run's values."""
    return "raw_expired_at" in run.meta


def require_raw_values(run: Run) -> None:
    if has_expired(run):
        raise HeatsoakError(f"the raw values of run {run.id} have expired; only its summary and charts are left")


def is_long(run: Run, from_s: float | None = None, to_s: float | None = None) -> bool:
    return _length_s(run, from_s, to_s) > LONGEST_RAW_S


def _length_s(run: Run, from_s: float | None, to_s: float | None) -> float:
    return min(run.duration_s, np.inf if to_s is None else to_s) - max(0.0, from_s or 0.0)


def read_columns(
    store: Store, run: Run, names: Iterable[str], from_s: float | None, to_s: float | None
) -> dict[str, Column]:
    """The readings; or the means of the store's rollups, if the stretch is long or its readings have expired."""
    points = limits.POINTS_PER_SERIES
    if is_long(run, from_s, to_s):
        points = min(MOST_MEANS, int(_length_s(run, from_s, to_s) / SHORTEST_MEAN_S))
    elif not has_expired(run):
        return store.read(run.id, names, from_s, to_s)
    return {
        name: Column(one.t_s, one.mean) for name, one in store.overview(run.id, names, from_s, to_s, points).items()
    }


def read_recording(store: Store, run: Run, from_s: float | None = None, to_s: float | None = None) -> Recording:
    """Without each frame's time, which `Store.frames` sums up at far less cost."""
    names = [name for name in store.series_names(run.id) if name in SERIES or COOLING_DEVICE.fullmatch(name)]
    columns = read_columns(store, run, set(names) - {"frame_ms"}, from_s, to_s)
    missing = store.document(f"run:{run.id}", "missing")
    reasons = {name: str(reason) for name, reason in missing.items()} if isinstance(missing, dict) else {}
    return Recording(run, columns, store.events(run.id, EVENT_KINDS), reasons)


def _without_glitches(columns: Mapping[str, Column]) -> dict[str, Column]:
    """Leaves out what no skin or battery can read, such as a driver's 85 °C, and its copy in `temp_c`."""
    clean, lowest_c, highest_c = dict(columns), COLDEST_C, SKIN.hottest_c
    for name in columns.keys() & {"skin_c", "battery_c"}:
        sensor = columns[name]
        wrong = (sensor.values <= lowest_c) | (sensor.values >= highest_c)
        for copy in {name, "temp_c"} & clean.keys() if wrong.any() else ():
            column = clean[copy]
            kept = ~(np.isin(column.t_s, sensor.t_s[wrong]) & np.isin(column.values, sensor.values[wrong]))
            clean[copy] = Column(column.t_s[kept], column.values[kept])
    return {name: column for name, column in clean.items() if len(column)}


def _rate(traces: Mapping[str, Trace]) -> str | None:
    """Work that the app itself reports comes before frames, which may only be those of its progress bar."""
    working = {name: traces[name].seconds for name in RATES if name in traces and traces[name].values.max() > 0}
    if len(working) == 2:
        return "throughput" if working["throughput"] >= working["fps"] / 2 else "fps"
    return next(iter(working), None)


def _clock(traces: Mapping[str, Trace]) -> str | None:
    """The GPU's, unless the GPU was idle. The CPU's clock says little about frames unless the CPU was busy."""
    load = {unit: traces[f"{unit}_util"].mean() if f"{unit}_util" in traces else None for unit in ("gpu", "cpu")}
    if "gpu_mhz" in traces and (load["gpu"] is None or load["gpu"] >= min(0.25, load["cpu"] or 0)):
        return "gpu_mhz"
    if load["cpu"] is None and _rate(traces) is None and not traces.keys().isdisjoint(("skin_c", "battery_c")):
        return None  # a phone's CPU clock follows whatever runs, and nothing says what did
    draws = "fps" in traces and (load["cpu"] is None or load["cpu"] < 0.75)
    return "cpu_mhz" if "cpu_mhz" in traces and not (draws and _rate(traces) == "fps") else None
