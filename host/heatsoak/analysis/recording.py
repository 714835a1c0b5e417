"""What the analysis reads of a run, with the stretches that say nothing about heat taken out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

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
#: The screen and the foreground app are polled, so a change is seen this late at worst.
POLL_LAG_S = 25.0
#: A rate of zero for this long means that the app had stopped.
STOPPED_S = 30.0
#: A longer stretch is read as means, so that memory does not follow a run's length.
LONGEST_RAW_S = 12 * 3600.0
SHORTEST_MEAN_S = 10.0
MOST_MEANS = 26_000


@dataclass(frozen=True)
class Exclusion:
    from_s: float
    to_s: float
    reason: str
    #: The app was in front but not playing. Such a stretch does not excuse a freeze.
    idle: bool = False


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
        self.exclusions = [] if events is None else _exclusions(run, self.whole, events)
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


def _exclusions(run: Run, whole: Mapping[str, Trace], events: Sequence[Event]) -> list[Exclusion]:
    # An exclusion with no end is still going on.
    found = [
        Exclusion(one.t_s, np.inf if one.end_s is None else one.end_s, one.text)
        for one in events
        if one.kind == "excluded"
    ]
    rate, marked = _rate(whole), list(found)
    for name, reason in (("screen.on", "the screen was off"), ("app.foreground", "the app was in the background")):
        # A benchmark may well run with the screen off. Only a game is known to need it.
        if name in whole and rate != "throughput" and whole[name].mean() > (0 if rate else 0.5):
            state = whole[name]
            for first, after in spans.stretches(state.values < 1):
                end_s = float(state.t_s[after]) + 1 if after < len(state) else np.inf
                seen_s = float(state.t_s[first])
                # An app that crashed or was restarted leaves the front too, and its event says exactly when.
                causes = (
                    one for one in marked if name == "app.foreground" and one.from_s - 1 <= seen_s <= one.to_s + 1
                )
                if (cause := next(causes, None)) is None:
                    found.append(Exclusion(seen_s - POLL_LAG_S, end_s, reason))
                elif end_s > cause.to_s:
                    found[found.index(cause)] = marked[marked.index(cause)] = replace(cause, to_s=end_s)
    found += _not_playing(whole)
    known = spans.merged((one.from_s, one.to_s) for one in found)
    idle, reason = _idle(whole, rate)
    found += [
        Exclusion(*span, reason, idle=True) for span in spans.without(idle, known) if span[1] - span[0] >= STOPPED_S
    ]
    end_s = run.duration_s + 1e-3
    clipped = (replace(one, from_s=max(0.0, one.from_s), to_s=min(one.to_s, end_s)) for one in found)
    return sorted((one for one in clipped if one.to_s > one.from_s), key=lambda one: one.from_s)


def _not_playing(whole: Mapping[str, Trace]) -> list[Exclusion]:
    """A menu or a loading screen is a lighter load than play. The last one lasts until the app says otherwise."""
    found = []
    for name, reason in (("app.loading", "the app was loading"), ("app.menu", "the app was in a menu")):
        if state := whole.get(name):
            found += [Exclusion(*span, reason, idle=True) for span in state.spans(state.values > 0)]
            if state.values[-1] > 0:
                found[-1] = replace(found[-1], to_s=np.inf)
    return found


def _idle(whole: Mapping[str, Trace], rate: str | None) -> tuple[list[spans.Span], str]:
    if rate:
        return whole[rate].spans(whole[rate].values <= 0), "no work was done"
    return _cooling_off(whole), "the load had ended"


def _cooling_off(whole: Mapping[str, Trace]) -> list[spans.Span]:
    """Logs of a stress test go on after it ends. With no rate logged, it shows as half of the rise being lost."""
    if (temperature := whole.get("temp_c")) is None:
        return []
    smooth = temperature.smoothed(5)
    peak = smooth.max()
    rise = peak - smooth[: smooth.argmax() + 1].min()
    still_busy = any(whole[name].values[-10:].mean() > 0.5 for name in ("gpu_util", "cpu_util") if name in whole)
    if rise < 5 or smooth[-1] > peak - rise / 2 or still_busy:
        return []
    last_hot = np.flatnonzero(smooth >= peak - 0.2 * rise)[-1]
    return [(float(temperature.t_s[last_hot + 1]), float(temperature.t_s[-1]) + 1e-3)]
