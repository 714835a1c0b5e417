"""The geometry of a report's charts. They are plain SVG, so the file is small, runs no script, and prints."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heatsoak.analysis.panels import panels
from heatsoak.core.records import Envelope, Floats, Run
from heatsoak.core.trace import gaps_after
from heatsoak.core.wording import figure
from heatsoak.results.panels import Panel
from heatsoak.results.summary import Findings
from heatsoak.store import Store

WIDTH, HEIGHT = 900, 150
POINTS = 450
_TIME_STEPS_S = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 86_400)


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    length: float

    def places(self, values: Floats) -> Floats:
        return np.round(np.clip((values - self.low) / (self.high - self.low), 0, 1) * self.length, 1)

    def __call__(self, value: float) -> float:
        return float(self.places(np.array([value]))[0])


class Tick(NamedTuple):
    #: A share of the axis.
    at: float
    text: str


class Shade(NamedTuple):
    kind: str
    x: float
    width: float


class Stroke(NamedTuple):
    label: str
    path: str


class Rule(NamedTuple):
    label: str
    y: float
    x: float


class Chart(NamedTuple):
    title: str
    unit: str
    ticks: list[Tick]
    spread: str
    lines: list[Stroke]
    rules: list[Rule]


class Charts(NamedTuple):
    shades: list[Shade]
    times: list[Tick]
    panels: list[Chart]
    width: int = WIDTH
    height: int = HEIGHT


def charts(store: Store, run: Run, summary: Findings) -> Charts:
    wanted = [panel for panel in panels(summary.throughput_unit) if panel.in_report]
    names = [line.name for panel in wanted for line in panel.lines if line.name]
    envelopes = store.overview(run.id, names, points=POINTS)
    x = _Scale(0, max(run.duration_s, 1.0), WIDTH)
    shaded = [("throttled", span) for span in summary.throttled_spans]
    shaded += [("excluded", (one.from_s, one.to_s)) for one in summary.excluded]
    return Charts(
        [Shade(kind, x(start), max(1, x(end) - x(start))) for kind, (start, end) in shaded],
        [Tick(x(t_s) / WIDTH, text) for t_s, text in _time_ticks(x.high)],
        [_chart(panel, drawn, summary, x) for panel in wanted if (drawn := _drawn(panel, envelopes))],
    )


def _drawn(panel: Panel, envelopes: dict[str, Envelope]) -> dict[str, Envelope]:
    """Nothing if the run has only advice for it. A line that copies the first, as `temp_c` may, is left out."""
    found = {
        line.name: envelopes[line.name]
        for line in panel.lines
        if line.name and line.name in envelopes and line.unless not in envelopes
    }
    if all(name.startswith("advice.") for name in found):
        return {}
    lead, *_ = found.values()
    return {name: one for name, one in found.items() if one is lead or not np.array_equal(one.mean, lead.mean)}


def _chart(panel: Panel, drawn: dict[str, Envelope], summary: Findings, x: _Scale) -> Chart:
    lead_name, lead = next(iter(drawn.items()))
    rules = [] if "advice.limit_c" in drawn else list(_rules(lead_name, summary, x.high))
    extremes = [*(end for one in drawn.values() for end in (one.low.min(), one.high.max())), *(r[1] for r in rules)]
    ticks = _value_ticks(min(0, *extremes) if panel.from_zero else min(extremes), max(extremes))
    y = _Scale(ticks[-1], ticks[0], HEIGHT)
    labels = {line.name: line.label for line in panel.lines}
    return Chart(
        panel.title,
        panel.unit,
        [Tick(y(tick) / HEIGHT, figure(tick)) for tick in ticks],
        "".join(_path(x.places(t), y.places(v)) + "Z" for t, v in _outlines(lead)) if lead.bucket_s else "",
        [
            Stroke(
                labels[name] + " (estimated)" * (name in summary.estimated or name.startswith("advice.")),
                "".join(_path(x.places(one.t_s[part]), y.places(one.mean[part])) for part in _unbroken(one)),
            )
            for name, one in drawn.items()
        ],
        [Rule(label, y(value), x(from_s)) for label, value, from_s in rules],
    )


def _rules(name: str, summary: Findings, end_s: float) -> Iterator[tuple[str, float, float]]:
    """Level lines: their label, value and start."""
    if name == "temp_c":
        if (limit_c := summary.temperature.limit_c) is not None:
            yield f"Limit, {figure(limit_c)}", limit_c, 0.0
    elif (held := summary.sustained.get(name)) and summary.sustained_window:
        word = "Sustained" if summary.settled else "Latest"
        yield f"{word}, {figure(held.value)}", held.value, min(summary.sustained_window.from_s, end_s)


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
