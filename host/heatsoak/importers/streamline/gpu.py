"""Which Mali GPU a capture came from, how large it is, and why its counters are missing when they are."""

from __future__ import annotations

import re

from heatsoak.captures.model import Capture, Gpu
from heatsoak.counters.gator import hardware_counter
from heatsoak.importers.streamline.documents import Documents

_SUMMED_FROM = 870


def find_gpu(capture: Capture, documents: Documents, shader_cores: int | None) -> None:
    """Sets `capture.gpu`. `shader_cores` overrides the count that the driver gave."""
    gpu = None
    for series in capture.series.values():
        if series.kind in ("delta", "unknown") and (names := hardware_counter(series.counter)):
            gpu = gpu or Gpu(names[0], averaged=(documents.version or _SUMMED_FROM) < _SUMMED_FROM)
            if names[0] == gpu.name:
                gpu.counters.setdefault(names[1], series)
    if gpu is None:
        capture.notes += _why_no_counters(documents)
        return
    gpu.shader_cores = shader_cores or _constant(capture, documents, "SHADER_CORE_COUNT", r"(\d{1,4}) Shader Core")
    gpu.l2_slices = _constant(capture, documents, "L2_SLICE_COUNT", r"(\d{1,4}) L2 Slice")
    gpu.bus_bits = _constant(capture, documents, "BUS_WIDTH_BITS", r"(\d{1,4})-bit Bus")
    capture.gpu = gpu
    if gpu.averaged and gpu.shader_cores:
        capture.notes.append(
            "Before 8.7, gator averaged counters over the shader cores. They are shown as recorded, and multiplied by "
            f"{gpu.shader_cores} cores in the mali.* series, to compare with the agent's and later captures' sums."
        )


def _constant(capture: Capture, documents: Documents, name: str, in_setup_log: str) -> int | None:
    """Before 7.5 there were no constants, only a line in the recorder's log."""
    for series in capture.series.values():
        if series.counter == f"ARM_Mali-CONST_{name}":
            value = next(series.columns()).values[0]
            return int(value) if 1 <= value < 10_000 else None
    found = (re.search(in_setup_log, text) for _, text in documents.setup)
    return next((int(match[1]) or None for match in found if match), None)


def _why_no_counters(documents: Documents) -> list[str]:
    if not documents.finished:
        return []
    if any(hardware_counter(info.counter) for info in documents.counters.values()):
        cause = "Mali counters were selected, but the driver gave no samples"
    elif documents.target.get("gpu_cores") == "0":
        cause = "gatord found no Mali GPU"
    else:
        found = "A GPU was found, but no" if "gpu_cores" in documents.target else "No"
        cause = f"{found} Mali counter was selected; none is on by default ('heatsoak capture' selects them)"
    return [f"{cause}. The GPU's load is unknown."]
