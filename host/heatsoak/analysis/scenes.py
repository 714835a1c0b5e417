"""Figures for each scene within a run. A scene lasts from the marker that names it to the next such marker."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from heatsoak.analysis.energy import on_battery
from heatsoak.analysis.frames import FrameReader, frame_metrics
from heatsoak.analysis.recording import Recording
from heatsoak.analysis.work import active_mhz, cost_of_each
from heatsoak.core import spans
from heatsoak.core.records import Event
from heatsoak.core.spans import Span
from heatsoak.core.trace import Trace
from heatsoak.results.summary import Scene

#: If any marker is written as `scene: NAME` or `scene=NAME`, the others are not scenes.
_NAMED = re.compile(r"scene\s*[:=]\s*(\S.*)", re.IGNORECASE | re.DOTALL)
#: A marker that is followed by another sooner than this marks a moment.
SHORTEST_VISIT_S = 5.0
MOST_SCENES = 100


def scene_stretches(recording: Recording) -> dict[str, list[Span]]:
    """In the order in which they first began."""
    markers = [one for one in recording.events if one.kind == "marker"]
    named = [(one, match[1]) for one in markers if (match := _NAMED.fullmatch(one.text))]
    starts: Sequence[tuple[Event, str]] = named or [(one, one.text) for one in markers]
    ends = [*(one.t_s for one, _ in starts[1:]), recording.run.duration_s + 1e-3]
    found = defaultdict(list)
    for (marker, name), next_s in zip(starts, ends, strict=False):
        to_s = min(marker.end_s or next_s, ends[-1])
        if to_s - marker.t_s >= SHORTEST_VISIT_S:
            found[name].append((marker.t_s, to_s))
    return dict(found)


def scene_figures(recording: Recording, read_frames: FrameReader, throttled: list[Span] | None) -> list[Scene]:
    """Of the longest scenes, if there are more than `MOST_SCENES`. `throttled` is None where that is not known."""
    stretches = scene_stretches(recording)
    kept = set(sorted(stretches, key=lambda name: -spans.length(stretches[name]))[:MOST_SCENES])
    found = (
        _scene(name, visits, recording, read_frames, throttled) for name, visits in stretches.items() if name in kept
    )
    return [scene for scene in found if scene]


def _scene(
    name: str, visits: list[Span], recording: Recording, read_frames: FrameReader, throttled: list[Span] | None
) -> Scene | None:
    counted = spans.without(spans.merged(visits), recording.excluded)
    if (seconds := spans.length(counted)) < SHORTEST_VISIT_S:
        return None

    def within(trace: Trace | None) -> Trace | None:
        return trace and trace.where(spans.inside(trace.t_s, counted))

    fps, throughput, temperature = (within(recording.traces.get(one)) for one in ("fps", "throughput", "temp_c"))
    power, active = within(on_battery(recording)), active_mhz(recording)
    cycles = cost_of_each(active, fps, 1e6) if active and fps and recording.rate == "fps" else None
    frames = frame_metrics(fps, read_frames(spans.merged(visits)), seconds)
    return Scene(
        id=name,
        from_s=visits[0][0],
        duration_s=seconds,
        visits=len(visits),
        fps=frames.mean_fps if frames else None,
        throughput=throughput.mean() if throughput else None,
        low_1pct_fps=frames.low_1pct_fps if frames else None,
        jank_per_10min=frames.jank_per_10min if frames else None,
        frame_gpu_cycles=cycles.value if cycles else None,
        power_w=power.mean() if power else None,
        max_temp_c=float(temperature.values.max()) if temperature else None,
        throttled_share=None if throttled is None else 1 - spans.length(spans.without(counted, throttled)) / seconds,
    )
