"""A build's report, as text, Markdown for a pull request, JSON or one HTML file. All four show the same document."""

from __future__ import annotations

from urllib.parse import quote

from heatsoak.analysis.metrics import FOLLOWED
from heatsoak.core.wording import aligned
from heatsoak.exports.rendering import Link, rendered
from heatsoak.results.builds import BuildCell, BuildReport, CellMetric


def render_build(report: BuildReport, kind: str, dashboard: str | None = None) -> str:
    """With the `dashboard`'s address, runs and captures are links. Without it, a command stands in for each."""
    if kind == "json":
        return report.model_dump_json(indent=2) + "\n"

    def link(*runs: str) -> Link | None:
        ids = [quote(run, safe="") for run in runs]
        page = f"runs/{ids[0]}" if len(ids) == 1 else "compare?" + "&".join(f"run={one}" for one in ids)
        return Link(f"{quote(dashboard.rstrip('/'), safe=':/%[]')}/#/{page}") if dashboard else None

    labels = {one.id: one.label for cell in report.cells for one in cell.metrics if not one.marker}
    columns = sorted(labels, key=lambda name: FOLLOWED.index(name) if name in FOLLOWED else len(FOLLOWED))
    header = ["Outcome", "Model", "Scene", *(labels[name] for name in columns)]
    rows = [_row(cell, columns) for cell in report.cells]
    return rendered(
        f"build.{kind}",
        report=report,
        header=header,
        rows=list(zip(report.cells, rows, strict=True)),
        columns=columns,
        lines=aligned([header, *rows]),
        noted=[cell for cell in report.cells if _is_noted(cell)],
        link=link,
    )


def _is_noted(cell: BuildCell) -> bool:
    return bool(cell.what or cell.warnings or (cell.why and cell.outcome != "no_baseline"))


def _row(cell: BuildCell, columns: list[str]) -> list[str]:
    metrics = {one.id: _text(one) for one in cell.metrics if not one.marker}
    scene = f"{cell.scene} {cell.variant}".strip()
    return [
        cell.outcome.replace("_", " "),
        cell.model or "unknown",
        scene or "-",
        *(metrics.get(name, "-") for name in columns),
    ]


def _text(metric: CellMetric) -> str:
    change = metric.change_text or (
        f"was {metric.baseline_text}" if metric.baseline_text not in ("", metric.text) else ""
    )
    return f"{metric.text} ({change})" if change else metric.text
