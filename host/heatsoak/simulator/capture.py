"""A few seconds of what a Streamline capture would hold, taken of a simulated phone as it is now."""

from __future__ import annotations

import numpy as np

from heatsoak.captures.model import Capture, Gpu, Series
from heatsoak.core.records import StartClocks
from heatsoak.simulator.mali import Mix
from heatsoak.simulator.phone import SimulatedPhone

_SECONDS = 2
_SAMPLE_NS = 1_000_000
#: Each pass of a frame: its name, its queue, and where it starts and ends as shares of the GPU's time on that frame.
_PASSES = (
    ("Geometry", "GPU non-fragment", 0.0, 0.3),
    ("Shadows", "GPU fragment", 0.07, 0.25),
    ("Lighting", "GPU fragment", 0.25, 0.82),
    ("Post-processing", "GPU fragment", 0.82, 1.0),
)


def capture_of(phone: SimulatedPhone) -> Capture:
    """The phone must have a Job Manager GPU, whose queues these counters name."""
    handset, model, now = phone.handset, phone.model, phone.clocks()
    capture = Capture("streamline")
    capture.simulated = True
    capture.clocks = StartClocks(now.raw_ns, now.mono_ns, now.boot_ns, now.wall_ns)
    capture.gpu = gpu = Gpu(model.gpu, model.cores)
    frame_ns = 1e9 / handset.rendered_fps
    busy_ns = frame_ns * handset.gpu_util
    edges_ns = np.arange(0, _SECONDS * 10**9 + 1, _SAMPLE_NS)

    def count(title: str, counter: str, start: float, end: float, per_cycle: float = 1.0) -> None:
        whole, into = np.divmod(edges_ns, frame_ns)
        active_ns = whole * (end - start) * busy_ns + np.clip(into - start * busy_ns, 0, (end - start) * busy_ns)
        samples = capture.new_samples()
        samples.add(edges_ns[1:], np.diff(active_ns * handset.gpu_mhz / 1000 * per_cycle).astype(np.int64))
        gpu.counters[counter] = Series([samples], "cycles", "delta", counter=f"ARM_{model.gpu}_{counter}")
        capture.add_series(title, gpu.counters[counter])

    count("Mali GPU Cycles:GPU active", "GPU_ACTIVE", 0, 1)
    count("Mali GPU Cycles:Fragment queue active", "JS0_ACTIVE", 1 - Mix().fragment, 1)
    count("Mali GPU Cycles:Non-fragment queue active", "JS1_ACTIVE", 0, Mix().non_fragment)
    count("Mali Shader Core Cycles:Execution core active", "EXEC_CORE_ACTIVE", 0, 1, Mix().execution_core * model.cores)
    for frame in range(int(_SECONDS * handset.rendered_fps)):
        for name, track, start, end in _PASSES:
            start_ns, end_ns = (round(frame * frame_ns + share * busy_ns) for share in (start, end))
            capture.add_span(start_ns, end_ns, name, {"track": track, "kind": "render pass", "frame": frame})
        capture.presents.add_one(round(frame * frame_ns + busy_ns), 1)
    return capture
