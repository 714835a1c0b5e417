"""The geometry of a report's charts. They are plain SVG, so the file is small, runs no script, and prints."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from heatsoak.core.records import Envelope, Floats, Run
from heatsoak.core.trace import gaps_after
from heatsoak.core.wording import figure
from heatsoak.store import Store
from heatsoak_agent.catalogue import describe

WIDTH, HEIGHT = 900, 150
POINTS = 450
#: Title, unit, and series. The first series that the run has is drawn with its spread and its sustained value.
PANELS = (
    ("Frame rate", "fps", ("fps",)),
    ("Throughput", "per second", ("throughput",)),
    ("Temperature", "°C", ("temp_c", "battery_c", "gpu_c", "cpu_c")),
    ("GPU clock", "MHz", ("gpu_mhz", "gpu_cap_mhz", "advice.gpu_mhz")),
    ("CPU clock", "MHz", ("cpu_mhz", "cpu.cap_mhz")),
    ("Frame time", "ms", ("frame_ms",)),
    ("Power", "W", ("power_w",)),
    ("Quality level", "", ("level", "advice.level")),
)
_TIME_STEPS_S = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 86_400)


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    length: float

    def __call__(self, values: Any) -> Any:
        return np.round(np.clip((values - self.low) / (self.high - self.low), 0, 1) * self.length, 1)


def charts(store: Store, run: Run, summary: dict[str, Any]) -> dict[str, Any]:
    envelopes = store.overview(run.id, [name for _, _, names in PANELS for name in names], points=POINTS)
    x = _Scale(0, max(run.duration_s, 1.0), WIDTH)
    shaded = [("throttled", span) for span in summary["throttled_spans"]]
    shaded += [("excluded", (one["from_s"], one["to_s"])) for one in summary["excluded"]]
    return {
        "width": WIDTH,
        "height": HEIGHT,
        "shades": [{"kind": kind, "x": x(start), "width": max(1, x(end) - x(start))} for kind, (start, end) in shaded],
        "times": [{"at": x(t_s) / WIDTH, "text": text} for t_s, text in _time_ticks(x.high)],
        "panels": [
            _panel(title, unit, drawn, summary, x)
            for title, unit, names in PANELS
            if names[0] in envelopes and (drawn := _distinct({n: envelopes[n] for n in names if n in envelopes}))
        ],
    }


def _distinct(envelopes: dict[str, Envelope]) -> dict[str, Envelope]:
    """`temp_c` is a copy of one of the others. A die far hotter than the skin would flatten its line."""
    lead, *_ = envelopes.values()
    return {
        name: one
        for name, one in envelopes.items()
        if one is lead or not (np.array_equal(one.mean, lead.mean) or (name.endswith("_c") and _dwarfs(one, lead)))
    }


def _dwarfs(other: Envelope, lead: Envelope) -> bool:
    return bool(other.mean.max() > lead.mean.max() + max(5, np.ptp(lead.mean) / 2))


def _panel(title: str, unit: str, drawn: dict[str, Envelope], summary: dict[str, Any], x: _Scale) -> dict[str, Any]:
    lead_name, lead = next(iter(drawn.items()))
    rules = list(_rules(lead_name, summary, x.high))
    extremes = [*(end for one in drawn.values() for end in (one.low.min(), one.high.max())), *(r[1] for r in rules)]
    ticks = _value_ticks(min(extremes) if unit == "°C" else min(0, *extremes), max(extremes))
    y = _Scale(ticks[-1], ticks[0], HEIGHT)
    return {
        "title": title,
        "unit": unit,
        "ticks": [{"at": y(tick) / HEIGHT, "text": figure(tick)} for tick in ticks],
        "spread": "".join(_path(x(t), y(v)) + "Z" for t, v in _outlines(lead)) if lead.bucket_s else "",
        "lines": [
            {
                "label": describe(name).label
                + " (estimated)" * (name in summary["estimated"] or name == "advice.gpu_mhz"),
                "path": "".join(_path(x(one.t_s[part]), y(one.mean[part])) for part in _unbroken(one)),
            }
            for name, one in drawn.items()
        ],
        "rules": [{"label": label, "y": y(value), "x": x(from_s)} for label, value, from_s in rules],
    }


def _rules(name: str, summary: dict[str, Any], end_s: float) -> Iterator[tuple[str, float, float]]:
    """Level lines: their label, value and start."""
    if name == "temp_c":
        if (limit_c := summary["temperature"]["limit_c"]) is not None:
            yield f"Limit, {figure(limit_c)}", limit_c, 0.0
    elif (held := summary["sustained"].get(name)) and held["value"] is not None:
        yield f"Sustained, {figure(held['value'])}", held["value"], min(summary["sustained_window"]["from_s"], end_s)


def _unbroken(envelope: Envelope) -> list[slice]:
    """Gaps are drawn as gaps."""
    breaks = np.flatnonzero(gaps_after(envelope.t_s)) + 1
    edges = [0, *breaks.tolist(), len(envelope.t_s)]
    return [slice(*edges[n : n + 2]) for n in range(len(edges) - 1)]


def _outlines(envelope: Envelope) -> Iterator[tuple[Floats, Floats]]:
    for part in _unbroken(envelope):
        t_s = envelope.t_s[part]
        yield np.concatenate([t_s, t_s[::-1]]), np.concatenate([envelope.high[part], envelope.low[part][::-1]])


def _path(x: Floats, y: Floats) -> str:
    # The closing step of no length makes a lone reading show as a dot.
    return "M" + " ".join(f"{a:g},{b:g}" for a, b in zip(x.tolist(), y.tolist(), strict=True)) + "h0"


def _value_ticks(low: float, high: float) -> list[float]:
    reach = max(high - low, abs(high) * 0.02, 1e-3)
    power = 10.0 ** math.floor(math.log10(reach / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= reach / 4)
    first = math.floor(low / step)
    return [step * n for n in range(first, max(first + 1, math.floor(high / step + 1.02)) + 1)]


def _time_ticks(length_s: float) -> list[tuple[float, str]]:
    step = next((step for step in _TIME_STEPS_S if length_s / step <= 8), math.ceil(length_s / 8 / 86_400) * 86_400)
    size, unit = (3600, "h") if step >= 3600 else (60, "min") if step >= 60 else (1, "s")
    return [(t_s, f"{t_s // size} {unit}" if t_s else "0") for t_s in range(0, int(length_s) + 1, step)]
