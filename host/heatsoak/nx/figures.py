"""A figure, and where it came from."""

from __future__ import annotations

from heatsoak.core.records import Run
from heatsoak.core.wording import figure as digits
from heatsoak.core.wording import large, percent
from heatsoak.results.nx import NxFigure

#: Who can report GPU work, by the prefix of its series.
REPORTERS = {"layer": "layer", "app": "app", "opencl": "OpenCL library"}
COUNTERS = "counters"


def source_in(run: Run, source: str) -> str:
    """A simulated phone feeds the same channels as a real one."""
    return f"simulator ({source})" if run.simulated else source


def figure(name: str, label: str, value: float, unit: str, source: str) -> NxFigure:
    text = percent(value) if unit == "share" else f"{digits(value) if unit == 'ms' else large(value)} {unit}"
    return NxFigure(id=name, label=label, value=value, unit=unit, text=text, source=source)
