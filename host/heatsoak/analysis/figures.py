"""A summary's figures as text. Pages and reports show these as they are, so that they cannot differ."""

from __future__ import annotations

from heatsoak.analysis.metrics import METRICS, NOT_REACHED, Metric
from heatsoak.core.estimate import Estimate
from heatsoak.core.wording import SHARE
from heatsoak.results.summary import Figure, Findings, SceneRow, Text

ESTIMATED = " (estimated)"
_SCENE_COLUMNS = (
    Metric("duration_s", "Time", "s", None, "duration_s"),
    Metric("fps", "Frame rate", "fps", "higher", "fps"),
    Metric("throughput", "Throughput", "/s", "higher", "throughput"),
    Metric("low_1pct_fps", "1% low", "fps", "higher", "low_1pct_fps"),
    Metric("jank_per_10min", "Jank per 10 min", "", "lower", "jank_per_10min"),
    METRICS["frame_gpu_cycles"],
    Metric("power_w", "Power", "W", "lower", "power_w"),
    Metric("max_temp_c", "Hottest", "°C", "lower", "max_temp_c"),
    Metric("throttled_share", "Throttled", SHARE, "lower", "throttled_share"),
)


def figures(summary: Findings) -> list[Figure]:
    """The metrics that this run has."""
    return [
        figure_of(metric.in_unit_of(summary), estimate, label_of(metric, summary))
        for metric in METRICS.values()
        if (estimate := metric.of(summary)) or metric.is_beyond_run(summary)
    ]


def figure_of(metric: Metric, estimate: Estimate | None, label: str | None = None) -> Figure:
    """With no estimate, it is a time to throttle that was not reached."""
    has_interval = estimate is not None and estimate.reach > 0
    return Figure(
        id=metric.id,
        label=label or metric.label,
        unit=metric.unit,
        better=metric.better,
        value=estimate.value if estimate else None,
        low=estimate.low if estimate and has_interval else None,
        high=estimate.high if estimate and has_interval else None,
        text=metric.text(estimate.value) if estimate else NOT_REACHED,
        interval=metric.interval_text(estimate) if estimate else "",
        headline=metric.is_headline(estimate),
    )


def label_of(metric: Metric, *summaries: Findings) -> str:
    label = metric.label.replace("Sustained", "Latest") if is_unsettled(metric, *summaries) else metric.label
    return label + ESTIMATED * any(_is_estimated(metric, one) for one in summaries)


def text_in_column(metric: Metric, value: float, *summaries: Findings) -> str:
    """For a figure under a heading that it shares with other runs, which may have settled."""
    return metric.text(value) + " unsettled" * is_unsettled(metric, *summaries)


def is_unsettled(metric: Metric, *summaries: Findings) -> bool:
    """A run that never settled has sustained nothing yet."""
    return metric.label.startswith("Sustained") and not all(one.settled for one in summaries)


def _is_estimated(metric: Metric, summary: Findings) -> bool:
    if metric.id == "frame_gpu_cycles" and summary.work:
        return summary.work.gpu_cycles_from != "counters"
    return metric.path.rpartition(".")[2] in summary.estimated


def scene_rows(summary: Findings) -> list[SceneRow]:
    columns = [one for one in _SCENE_COLUMNS if any(one.found_in(scene) is not None for scene in summary.scenes)]

    def cell(column: Metric, value: object) -> Text:
        return Text(label=column.label, text=column.in_unit_of(summary).text(value) if isinstance(value, float) else "")

    return [
        SceneRow(id=one.id, cells=[cell(column, column.found_in(one)) for column in columns]) for one in summary.scenes
    ]
