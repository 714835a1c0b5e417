"""What sets the pace: vsync, the CPU or the GPU. This needs no counters, only a frame rate and the GPU's load."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from heatsoak.analysis.explain.findings import amount, share
from heatsoak.analysis.explain.windows import Window, Windows, mean_of, seconds_of
from heatsoak.core.wording import figure, listed, percent
from heatsoak.results.explain import Bound, Finding, Number
from heatsoak_agent.model import play
from heatsoak_agent.model.sense import Sense

if TYPE_CHECKING:
    from heatsoak.counters.parts import Queue

_BOUNDS: dict[str | None, Bound] = {play.FRAME_CAP: "vsync", play.GPU: "gpu", play.CPU: "cpu", play.IDLE: "idle"}
_STATES = {
    "vsync": "waiting for vsync",
    "gpu": "GPU-bound",
    "cpu": "CPU-bound",
    "idle": "idle",
    "unknown": "unknown",
}


def find_bound(windows: Windows, target_fps: float | None, queue: Queue | None) -> tuple[Bound, Finding]:
    """The bound that holds longest. It is the kind of queue, if the GPU sets the pace and its counters say which."""
    by_state: dict[Bound, list[Window]] = defaultdict(list)
    for window in windows.each:
        by_state[_classify(window, target_fps)].append(window)
    # Time that can be judged says more than time that cannot, however little of it there is.
    state: Bound = max(by_state or ["unknown"], key=lambda state: (state != "unknown", seconds_of(by_state[state])))
    held = by_state[state]
    title, text = _describe(state, held, queue, "gpu_util" in windows.estimated)
    numbers = _numbers(held, windows.estimated)
    if len(held) < len(windows.each):
        shares = {_STATES[name]: seconds_of(found) / seconds_of(windows.each) for name, found in by_state.items()}
        parts = [f"{percent(part)} {name}" for name, part in sorted(shares.items(), key=lambda item: -item[1])]
        text += f" The interval is mixed: {listed(parts)}. These figures are of the part that is {_STATES[state]}."
        numbers += [share(f"Time {name}", part) for name, part in shares.items()]
    return queue.kind if state == "gpu" and queue else state, Finding("bound", title, text, numbers)


def _classify(window: Window, target_fps: float | None) -> Bound:
    """By the rule that the live advice applies to each second."""
    # A job that reports its work in bursts is at work between them too.
    means = {name: mean for name, mean in window.means.items() if mean or name != "throughput"}
    bound = _BOUNDS.get(Sense(target_fps).take(0.0, means).bound, "unknown")
    return "idle" if bound == "unknown" and window.means.get("gpu.active_mhz") == 0 else bound


def _describe(state: str, held: list[Window], queue: Queue | None, load_estimated: bool) -> tuple[str, str]:
    fps, busy = mean_of(held, "fps"), mean_of(held, "gpu_util")
    estimate = " (estimated)" if load_estimated else ""
    load = "" if busy is None else f"The GPU is busy {percent(busy)} of the time{estimate}"
    pace = f" at {figure(fps)} fps" if fps else ""
    if state == "gpu" and queue:
        return f"GPU-bound, on the {queue.name} queue", (
            f"{load}{pace}, and the {queue.name} queue is active for {percent(queue.share)} of that."
        )
    if state == "gpu":
        return "GPU-bound", f"{load}{pace}. Which queue holds it back cannot be told without its queue counters."
    if state == "vsync" and not load:
        return "Probably held by vsync or a frame cap", (
            f"Frames come{pace}, which is the target or a rate that displays pace to. The GPU's load is unknown, so "
            "its headroom is too, and it may be just managing this rate."
        )
    if state == "vsync":
        return "Held by vsync or a frame cap", (
            f"Frames come{pace}, which is the target or a rate that displays pace to. {load}.{_missed_vsync(held)}"
        )
    if state == "cpu" and not (load and fps):
        return "Probably CPU-bound", (
            f"The CPU's cores are busy {percent(mean_of(held, 'cpu_util') or 0)} of the time on average, as when one "
            "cluster is saturated. " + (f"{load}." if load else "The GPU's load is unknown.")
        )
    if state == "cpu":
        return "Probably CPU-bound", (
            f"{load}{pace}, and no frame cap explains the rest, so it is waiting for work. Look at the app's main and "
            "render threads, and at waits on fences or read-backs. One saturated thread barely moves total CPU load."
        )
    if state == "idle" and 0 in (mean_of(held, "screen.on"), mean_of(held, "app.foreground")):
        return "Idle", "The screen is off, or the app is in the background."
    if state == "idle" and fps == 0:
        return "Idle", "The app presents no frames." + (f" {load}." if load else "")
    if state == "idle":
        return "Idle", "The GPU has next to nothing to do."
    if load and mean_of(held, "throughput"):
        return "Not GPU-bound", f"{load}, and no reading shows a full CPU. The work may wait for an NPU, or for input."
    if load:
        return "Not GPU-bound", f"{load}. With no frame rate, a wait for vsync cannot be told from a wait for the CPU."
    return "The bound cannot be told", (
        "That takes the GPU's load, or its counters and its clock, and this interval has no such readings. "
        "`heatsoak-agent doctor` says what a device can give."
    )


def _missed_vsync(held: list[Window]) -> str:
    fps, refresh_hz, busy = (mean_of(held, name) for name in ("fps", "screen.refresh_hz", "gpu_util"))
    if not (fps and refresh_hz and busy):
        return ""
    vsyncs = round(refresh_hz / fps)
    if vsyncs < 2 or busy * vsyncs <= vsyncs - 1:
        return ""
    return (
        f" At this clock a frame takes the GPU {figure(1000 * busy / fps)} ms, too long for the next rate up, "
        f"{figure(refresh_hz / (vsyncs - 1))} fps."
    )


def _numbers(held: list[Window], estimated: list[str]) -> list[Number]:
    rows = (
        ("fps", "Frame rate", "fps"),
        ("app.rendered_fps", "Rendered frame rate", "fps"),
        ("screen.refresh_hz", "Display", "Hz"),
        ("gpu_util", "GPU busy", None),
        ("gpu_mhz", "GPU clock", "MHz"),
        ("gpu_cap_mhz", "GPU clock cap", "MHz"),
        ("cpu_util", "CPU busy", None),
    )
    numbers = []
    for series, name, unit in rows:
        if (value := mean_of(held, series)) is not None:
            label = name + " (estimated)" * (series in estimated)
            numbers.append(amount(label, value, unit) if unit else share(label, value))
    return numbers
