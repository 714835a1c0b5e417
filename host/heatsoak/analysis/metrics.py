"""Every figure that can be shown, compared, gated or followed over time: one line each, pointing into a summary."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypedDict, cast

from heatsoak.core.estimate import Estimate
from heatsoak.core.wording import (
    CYCLES,
    SHARE,
    in_sentence,
    interval_text,
    value_text,
)

if TYPE_CHECKING:
    from heatsoak.core.change import Better
    from heatsoak.results.base import Interval
    from heatsoak.results.summary import Findings

NOT_REACHED = "not reached"


def estimate_of(interval: Interval) -> Estimate:
    value, low, high = interval.value, interval.low, interval.high
    return Estimate.around(value) if low is None or high is None else Estimate(value, low, high)


class Described(TypedDict):
    """The fields that every reply about a metric begins with."""

    id: str
    label: str
    unit: str
    better: Better


@dataclass(frozen=True)
class Metric:
    id: str
    label: str
    unit: str
    better: Better
    #: The fields or keys that lead to it in a summary, joined by dots.
    path: str
    #: A change smaller than this share is not worth a regression, however steady the baseline.
    tolerance: float = 0.03
    #: Nor is one smaller than this amount, which matters where the baseline is near zero.
    least_change: float = 0.0
    #: With a scene, `path` leads into that scene's figures.
    scene: str = ""

    @property
    def per_rise(self) -> float:
        """The most by which it moves, as a share, when the room takes a share of the device's rise over it away."""
        return _PER_RISE.get(self.id, _USUAL_PER_RISE)

    @property
    def needs_each_frame(self) -> bool:
        return self.id in _OF_SINGLE_FRAMES

    def of(self, summary: Findings) -> Estimate | None:
        """A figure with no interval has `low` and `high` equal to its value."""
        scenes = (one for one in summary.scenes if one.id == self.scene)
        found = self.found_in(next(scenes, None) if self.scene else summary)
        if found is None:
            return None
        if not isinstance(found, int | float):
            return estimate_of(found)
        share = math.hypot(*(_relative_reach(summary, series) for series in _MADE_OF.get(self.id, ())))
        return Estimate.around(found, found * share)

    def found_in(self, result: object) -> Interval | float | None:
        for key in self.path.split("."):
            if result is not None:
                result = result.get(key) if isinstance(result, dict) else getattr(result, key)
        return cast("Interval | float | None", result)

    def is_beyond_run(self, summary: Findings) -> bool:
        """A run that never throttled has no time to throttle, but shows that it is longer than the run."""
        return self.id == "time_to_throttle_s" and summary.throttled is False

    def at_least(self, summary: Findings) -> Estimate | None:
        return Estimate.around(summary.analysed_s) if self.is_beyond_run(summary) else self.of(summary)

    def in_unit_of(self, summary: Findings) -> Metric:
        """With the run's own unit of work, such as tokens/s."""
        return replace(self, unit=summary.throughput_unit) if self.unit == "/s" and summary.throughput_unit else self

    @property
    def name(self) -> str:
        return in_sentence(self.label)

    def text(self, value: float) -> str:
        return value_text(value, self.unit)

    def interval_text(self, estimate: Estimate) -> str:
        return interval_text(estimate.low, estimate.high, self.unit)

    def is_headline(self, *estimates: Estimate | None) -> bool:
        """Crashes and hangs come first only where there were some."""
        return self.id in HEADLINES and (self.id not in FAILURES or any(one and one.value for one in estimates))

    def described(self) -> Described:
        return {"id": self.id, "label": self.label, "unit": self.unit, "better": self.better}


#: Set from the simulated governors, with room to spare. Time to throttle is steep where a phone barely gets there.
_USUAL_PER_RISE = 1.5
_PER_RISE = {
    "time_to_throttle_s": 6.0,
    "time_throttled_s": 6.0,
    "mj_per_frame": 1.0,
    "mj_per_unit": 1.0,
} | dict.fromkeys(("frame_gpu_cycles", "crashes", "hangs", "completeness", "agent_cpu_util", "agent_rss_mib"), 0.0)
_OF_SINGLE_FRAMES = (
    *("p90_fps", "p99_fps", "low_1pct_fps", "jank_per_10min", "big_jank_per_10min", "stutter_share"),
    *("slow_share_20fps", "slow_share_30fps"),
)
_MADE_OF = {"power_w": ("power_w",), "mj_per_frame": ("power_w", "fps"), "mj_per_unit": ("power_w", "throughput")}


def _relative_reach(summary: Findings, series: str) -> float:
    held = summary.sustained.get(series)
    return estimate_of(held).reach / abs(held.value) if held and held.value else 0.0


_ALL = (
    Metric("sustained_fps", "Sustained frame rate", "fps", "higher", "sustained.fps"),
    Metric("sustained_throughput", "Sustained throughput", "/s", "higher", "sustained.throughput"),
    Metric("time_to_throttle_s", "Time to throttle", "s", "higher", "time_to_throttle_s", 0.1, 15),
    Metric("frame_gpu_cycles", "GPU cycles a frame", CYCLES, "lower", "frame_gpu_cycles"),
    Metric("crashes", "Crashes", "", "lower", "crashes", 0, 0.5),
    Metric("hangs", "Hangs", "", "lower", "hangs", 0, 0.5),
    Metric("sustained_over_peak", "Sustained over peak", SHARE, "higher", "sustained_over_peak"),
    Metric("sustained_gpu_mhz", "Sustained GPU clock", "MHz", None, "sustained.gpu_mhz"),
    Metric("sustained_cpu_mhz", "Sustained CPU clock", "MHz", None, "sustained.cpu_mhz"),
    Metric("sustained_temp_c", "Sustained temperature", "°C", "lower", "sustained.temp_c"),
    Metric("max_temp_c", "Highest temperature", "°C", "lower", "temperature.max_c"),
    Metric("start_temp_c", "Start temperature", "°C", None, "temperature.start_c"),
    Metric("peak_fps", "Peak frame rate", "fps", "higher", "peak.fps"),
    Metric("peak_throughput", "Peak throughput", "/s", "higher", "peak.throughput"),
    Metric("time_throttled_s", "Time throttled", "s", "lower", "time_throttled_s", 0.1, 15),
    Metric("stability", "Worst over best minute", SHARE, "higher", "stability"),
    Metric("median_fps", "Median frame rate", "fps", "higher", "frames.median_fps"),
    Metric("p90_fps", "P90 frame rate", "fps", "higher", "frames.p90_fps"),
    Metric("p99_fps", "P99 frame rate", "fps", "higher", "frames.p99_fps"),
    Metric("low_1pct_fps", "1% low", "fps", "higher", "frames.low_1pct_fps", 0.05),
    Metric("jank_per_10min", "Jank", "per 10 min", "lower", "frames.jank_per_10min", 0.2, 1),
    Metric("big_jank_per_10min", "Big jank", "per 10 min", "lower", "frames.big_jank_per_10min", 0.2, 1),
    Metric("stutter_share", "Stutter", SHARE, "lower", "frames.stutter_share", 0.2, 0.001),
    Metric("slow_share_20fps", "Frames under 20 fps", SHARE, "lower", "frames.slow_share_20fps", 0.2, 0.005),
    Metric("slow_share_30fps", "Frames under 30 fps", SHARE, "lower", "frames.slow_share_30fps", 0.2, 0.005),
    Metric("fps_stability", "Frame rate stability", SHARE, "higher", "frames.fps_stability"),
    Metric("fps_variability", "Frame rate variability", "fps", "lower", "frames.fps_variability", 0.2, 0.2),
    Metric("drops_per_hour", "Frame rate drops", "per hour", "lower", "frames.drops_per_hour", 0.2, 2),
    Metric("power_w", "Sustained power", "W", "lower", "energy.power_w"),
    Metric("mj_per_frame", "Energy per frame", "mJ", "lower", "energy.mj_per_frame"),
    Metric("mj_per_unit", "Energy per unit of work", "mJ", "lower", "energy.mj_per_unit"),
    Metric("battery_hours", "Battery life at this load", "h", "higher", "energy.battery_hours", 0.1),
    Metric("sustained_level", "Sustained quality level", "", "higher", "sustained.level", 0.03, 0.25),
    Metric("level_changes_per_hour", "Level changes", "per hour", "lower", "level_changes_per_hour", 0.2, 2),
    Metric("completeness", "Data completeness", SHARE, "higher", "completeness.share"),
    Metric("agent_cpu_util", "Agent's CPU, of one core", SHARE, "lower", "agent_cost.cpu_util", 0.2, 0.002),
    Metric("agent_rss_mib", "Agent's memory", "MiB", "lower", "agent_cost.rss_mib", 0.1),
)
METRICS = {metric.id: metric for metric in _ALL}
#: What a baseline gates in `check` unless told otherwise.
GATED = ("sustained_fps", "sustained_throughput", "time_to_throttle_s", "mj_per_frame", "mj_per_unit")
#: What the build report gates, and trends follow.
FOLLOWED = (*GATED, "frame_gpu_cycles")
#: Any of these fails a run, whatever its baseline did.
FAILURES = ("crashes", "hangs")
#: What a page, a report or a comparison shows first.
HEADLINES = (*FOLLOWED, *FAILURES, "sustained_over_peak", "sustained_gpu_mhz", "max_temp_c", "low_1pct_fps", "power_w")
