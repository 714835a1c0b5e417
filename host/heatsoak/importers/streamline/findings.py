"""What a user should know about a capture before trusting it: its recorder, its gaps, and gatord's own warnings."""

from __future__ import annotations

import re

from heatsoak.captures.model import MAX_TEXT, Capture
from heatsoak.core.wording import listed
from heatsoak.importers.streamline.documents import Documents
from heatsoak.importers.streamline.frames import Summary

_OLDEST, _NEWEST = 700, 979
#: Lines of the recorder's setup log that report success, or a kernel feature that heatsoak never reads.
_ROUTINE = re.compile(r"Successfully probed|Using perf API|/events/gator/")
_MAX_RECORDER_WARNINGS = 30


def release(version: int) -> str:
    """`9.7.2` for 972."""
    return f"{version // 100}.{version // 10 % 10}" + (f".{version % 10}" if version % 10 else "")


def version_notes(documents: Documents) -> list[str]:
    version = max(documents.version or 0, documents.protocol or 0)
    if not version or _OLDEST <= version <= _NEWEST:
        return []
    return [
        f"This capture is from gator {release(version)}, {'newer' if version > _NEWEST else 'older'} than the versions "
        "that heatsoak knows (7.0 to 9.7). It was read as far as it goes; for anything missing, import Streamline's "
        "text export."
    ]


def add_findings(capture: Capture, documents: Documents, summary: Summary, sampled: set[int], unread: int) -> None:
    """`sampled` has the keys that have data, and `unread` counts the bytes after the last whole frame."""
    facts = {
        "recorder": f"gator {release(documents.version)}" if documents.version else "",
        "target": documents.target.get("name", "").removeprefix("unknown"),
        "uname": summary.attributes.get("uname", ""),
        "package": documents.package,
    }
    capture.facts.update({name: value[:MAX_TEXT] for name, value in facts.items() if value})
    notes = capture.notes
    if unread:
        notes.append(f"The capture was cut short: its last {unread:,} bytes are a truncated or damaged frame.")
    if not documents.finished:
        notes.append(
            "The capture is incomplete: captured.xml is missing, as when gatord is killed. Its counters have no names, "
            "and Mali samples that were still in gatord's buffer are lost."
        )
    silent = [info.label for key, info in documents.counters.items() if key not in sampled and info.kind != "constant"]
    if silent:
        notes.append(f"Selected, but without samples: {listed(silent)}.")
    if documents.source == "Perf" and "nosync" not in summary.attributes:
        notes.append("This kernel stamps perf samples with its own clock, so CPU counters may be shifted in time.")
    if capture.gpu and not any(series.stands_for == "gpu_mhz" for series in capture.series.values()):
        notes.append("The capture has no GPU clock; active cycles a second are only a lower bound on it.")
    if capture.gpu and not capture.facts.get("mali_timeline"):
        notes.append(_timeline_route(capture.gpu.name))
    warnings = dict.fromkeys(
        ": ".join(filter(None, entry)) for entry in documents.setup if not _ROUTINE.search(entry[1])
    )
    notes += documents.notes
    notes += [f"gatord said: {warning[:MAX_TEXT]}" for warning in list(warnings)[:_MAX_RECORDER_WARNINGS]]
    capture.losses.count("further warnings from gatord", len(warnings) - _MAX_RECORDER_WARNINGS)


def _timeline_route(gpu: str) -> str:
    """GPUs with a job manager are the T series and the G series with two digits."""
    if re.fullmatch(r"Mali-(T\w+|G\d\d(AE)?|Midgard)", gpu):
        route = "arrives only as job tracks, from a driver built with OpenCL instrumentation"
    else:
        route = "shows only on the Mali Timeline, from driver r43p0"
    return f"There is no Mali Timeline. On {gpu}, OpenCL work {route}; no events does not mean no OpenCL work."
