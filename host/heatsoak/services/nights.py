"""The build report that ends a night."""

from __future__ import annotations

import shlex
from urllib.parse import urlencode

from heatsoak.analysis.earlier import Baselines
from heatsoak.core.parsing import dashboard_address
from heatsoak.exports import REPORTS, format_of, whole_file
from heatsoak.exports.build_report import render_build
from heatsoak.phones.soak.plan import Plan
from heatsoak.results.builds import BuildReport
from heatsoak.results.night import Night
from heatsoak.results.soak import BUILD_TAG, NIGHT_TAG
from heatsoak.services.builds import build_report
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError


def check_report(store: Store, plan: Plan) -> None:
    """Raises now whatever would spoil the report or its link in the morning."""
    if plan.dashboard:
        dashboard_address(plan.dashboard)
    if plan.report and (
        plan.report.is_dir() or not any(plan.report.suffix.lower() in one.suffixes for one in REPORTS.values())
    ):
        raise HeatsoakError(f"--report: {plan.report} is not the name of a .html, .md, .json or .txt file")
    try:
        Baselines(store, _baselines(plan), [], plan.rules.validity)
    except HeatsoakError as error:
        raise HeatsoakError(f"baseline: {error}") from None


def make_report(store: Store, plan: Plan, night: Night, dashboard: str | None) -> BuildReport:
    """Also writes it, if the plan names a file."""
    report = build_report(store, f"{NIGHT_TAG}={night.id}", _baselines(plan), plan.rules)
    if plan.report:
        with whole_file(plan.report) as partial:
            partial.write_text(render_build(report, format_of(plan.report, REPORTS), dashboard), encoding="utf-8")
    return report


def where_to_look(plan: Plan, night: Night, dashboard: str | None) -> str | None:
    """A link to the report. With no host to serve it, the command that prints it."""
    tags = night.cells[0].tags
    key = next((key for key in (NIGHT_TAG, BUILD_TAG) if key in tags), None)
    if key is None:
        return dashboard
    asked = plan.rules.report_options(plan.baseline)
    options = {"baseline": asked.baseline}
    options |= {
        name: f"{value:g}" for name, value in asked.model_dump(exclude={"baseline"}, exclude_defaults=True).items()
    }
    runs = f"{key}={tags[key]}"
    if dashboard:
        return f"{dashboard}/v1/builds/report?" + urlencode({"runs": runs, **options, "format": "html"})
    return shlex.join(
        ["heatsoak", "report", runs, *(f"--{name.replace('_', '-')}={value}" for name, value in options.items())]
    )


def _baselines(plan: Plan) -> list[str]:
    return [plan.baseline] if plan.baseline else []
