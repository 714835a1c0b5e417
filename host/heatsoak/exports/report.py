"""A run's report, as text, Markdown, JSON or one HTML file. All four show the same document."""

from __future__ import annotations

import json
import re
from datetime import UTC, datetime
from typing import Any

import jinja2

from heatsoak.analysis.metrics import figures
from heatsoak.analysis.selection import judged
from heatsoak.analysis.verdict import PLUG_WORDS
from heatsoak.core.records import Run
from heatsoak.core.wording import duration, printable
from heatsoak.exports.charts import charts
from heatsoak.store import Store
from heatsoak_agent import __version__

#: Of the JSON report.
VERSION = 1
MOST_EVENTS = 60
#: The HTML report loads nothing and runs nothing.
CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def report_document(store: Store, run: Run) -> dict[str, Any]:
    one = judged(store, run)
    events = store.events(run.id, ["marker", "note", "state", "warning"], limit=MOST_EVENTS + 1)
    return {
        **{key: value for key, value in one.summary.items() if key != "stamp"},
        "v": VERSION,
        "id": run.id,
        "name": run.name,
        "device": run.device,
        "device_name": one.device_name,
        "model": one.model,
        "state": run.state,
        "started_at": run.started_at,
        "samples": run.samples,
        "tags": run.tags,
        "package": run.meta.get("package"),
        "figures": figures(one.summary),
        "events": [{"t_s": event.t_s, "kind": event.kind, "text": event.text} for event in events[:MOST_EVENTS]],
        "more_events": len(events) > MOST_EVENTS,
        "captures": [
            {"id": capture.id, "name": capture.name, "offset_s": capture.offset_s, "duration_s": capture.duration_s}
            for capture in reversed(store.runs(parent=run.id, kinds=["capture"]))
        ],
    }


def render(store: Store, run: Run, kind: str) -> str:
    document = report_document(store, run)
    if kind == "json":
        return json.dumps(document, indent=2) + "\n"
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=kind == "html",
        finalize={"html": None, "md": _markdown_text, "text": printable}[kind],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["duration"] = lambda seconds: "-" * (seconds < 0) + duration(abs(seconds))
    return environment.get_template(f"report.{kind}").render(
        run=document,
        title=document["name"] or document["id"],
        about=_about(document),
        charts=charts(store, run, document) if kind == "html" else None,
        version=__version__,
        policy=CONTENT_SECURITY_POLICY,
    )


def _about(document: dict[str, Any]) -> dict[str, str]:
    device, model, ambient_c = document["device_name"], document["model"], document["temperature"]["ambient_c"]
    about = {
        "Device": device if model in ("", device) else f"{device} ({model})",
        "App": document["package"],
        "Started": _date(document["started_at"]),
        "Length": duration(document["duration_s"]) + (", still running" if document["live"] else ""),
        "Power": PLUG_WORDS.get(document["plug"]["state"]),
        "Room": None if ambient_c is None else f"{ambient_c:g} °C",
        "Tags": ", ".join(f"{key}={value}" for key, value in document["tags"].items()),
        "Figures": document["provenance"],
        "Invalid": "; ".join(document["invalid"]),
        "Run": document["id"],
    }
    return {label: str(text) for label, text in about.items() if text}


def _date(unix_s: float) -> str | None:
    return f"{datetime.fromtimestamp(unix_s, UTC):%Y-%m-%d %H:%M} UTC" if 0 < unix_s < 1e10 else None


def _markdown_text(value: object) -> str:
    """Users' text makes no link, image, table cell, mention or HTML."""
    return re.sub(r"[\\`*_\[\]<>|#!~&$@]|:(?=//)|(?<=www)\.", lambda found: "\\" + found[0], printable(value))
