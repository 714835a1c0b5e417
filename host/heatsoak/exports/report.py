"""A run's report, as text, Markdown, JSON or one HTML file. All four show the same document."""

from __future__ import annotations

from datetime import UTC, datetime

from heatsoak.analysis.figures import figures, scene_rows
from heatsoak.analysis.selection import judged
from heatsoak.analysis.verdict import PLUG_WORDS
from heatsoak.core.records import Run
from heatsoak.core.wording import aligned, duration, is_dated
from heatsoak.exports.charts import charts
from heatsoak.exports.rendering import rendered
from heatsoak.results.report import ReportedCapture, ReportedEvent, RunReport
from heatsoak.store import Store

#: An app can send thousands of markers. What people wrote, and what went wrong, is never left out for them.
MOST_ROUTINE_EVENTS = 60


def run_report(store: Store, run: Run) -> RunReport:
    one = judged(store, run)
    routine = store.events(run.id, ["marker", "state"])
    events = [*routine[:MOST_ROUTINE_EVENTS], *store.events(run.id, ["note", "warning"]), *one.summary.failures]
    package = run.meta.get("package")
    return RunReport(
        **one.summary.model_dump(exclude={"v", "stamp"}),
        id=run.id,
        name=run.name,
        device=run.device,
        device_name=one.device_name,
        model=one.model,
        state=run.state,
        started_at=run.started_at,
        samples=run.samples,
        tags=run.tags,
        package=None if package is None else str(package),
        figures=figures(one.summary),
        scene_rows=scene_rows(one.summary),
        events=sorted(
            (ReportedEvent.model_validate(each, from_attributes=True) for each in events), key=lambda e: e.t_s
        ),
        more_events=len(routine) > MOST_ROUTINE_EVENTS,
        events_left_out=max(0, len(routine) - MOST_ROUTINE_EVENTS),
        captures=[
            ReportedCapture.model_validate(capture, from_attributes=True)
            for capture in reversed(store.runs(parent=run.id, kinds=["capture"]))
        ],
    )


def render(store: Store, run: Run, kind: str, everything: bool = False) -> str:
    """With `everything` it also has the forecasts' errors, as the JSON always does."""
    report = run_report(store, run)
    if kind == "json":
        return report.model_dump_json(indent=2) + "\n"
    return rendered(
        f"report.{kind}",
        run=report,
        title=report.name or report.id,
        about=_about(report),
        everything=everything,
        scene_lines=_scene_lines(report),
        charts=charts(store, run, report) if kind == "html" else None,
    )


def _scene_lines(report: RunReport) -> list[str]:
    header = ["Scene", *(cell.label for row in report.scene_rows[:1] for cell in row.cells)]
    return aligned([header, *([row.id, *(cell.text for cell in row.cells)] for row in report.scene_rows)])


def _about(report: RunReport) -> dict[str, str]:
    device, model, ambient_c = report.device_name, report.model, report.temperature.ambient_c
    about = {
        "Device": device if model in ("", device) else f"{device} ({model})",
        "App": report.package,
        "Started": _date(report.started_at),
        "Length": duration(report.duration_s) + (", still running" if report.live else ""),
        "Power": PLUG_WORDS.get(report.plug.state),
        "Room": None if ambient_c is None else f"{ambient_c:g} °C",
        "Tags": ", ".join(f"{key}={value}" for key, value in report.tags.items()),
        "Figures": report.provenance,
        "Invalid": "; ".join(report.invalid),
        "Run": report.id,
    }
    return {label: str(text) for label, text in about.items() if text}


def _date(unix_s: float) -> str | None:
    return f"{datetime.fromtimestamp(unix_s, UTC):%Y-%m-%d %H:%M} UTC" if is_dated(unix_s) else None
