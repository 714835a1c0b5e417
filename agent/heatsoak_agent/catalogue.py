"""The unit, label and meaning of every series. It feeds the charts, the API and docs/series.md."""

from __future__ import annotations

import re
from collections import namedtuple

Series = namedtuple("Series", ("name", "unit", "label", "meaning"))

#: What the values 0, 1, 2… of `game.mode` and `thermal_status` stand for.
GAME_MODES = ("unsupported", "standard", "performance", "battery", "custom")
THERMAL_STATUSES = ("none", "light", "moderate", "severe", "critical", "emergency", "shutdown")

#: The series that scripts may rely on. `sample` puts each of them in `values` or in `missing`.
CORE = (
    *("temp_c", "skin_c", "battery_c", "cpu_c", "gpu_c"),
    *("gpu_mhz", "gpu_cap_mhz", "gpu_max_mhz", "gpu_util", "cpu_mhz", "cpu_util"),
    *("power_w", "battery_level", "battery_v", "charging"),
    *("fps", "throughput", "level", "thermal_status", "nx_util", "npu_util"),
)

# name | unit | label | meaning. A share is 0 to 1, and a flag is 0 or 1. `<x>` stands for any text.
# The first row that matches is used. It is text so that the agent, which seldom needs it, holds one string.
_TABLE = """
# Core
t_s | s | Time | Seconds since the run began, on a clock that counts through suspend
temp_c | °C | Temperature | The temperature that governs throttling: skin if known, else the best stand-in
skin_c | °C | Skin | Hottest valid skin sensor
battery_c | °C | Battery | Battery temperature
cpu_c | °C | CPU | Hottest valid CPU sensor
gpu_c | °C | GPU | Hottest valid GPU sensor
gpu_mhz | MHz | GPU clock | The GPU's clock now; absent while it is powered down
gpu_cap_mhz | MHz | GPU cap | The lowest cap in force on the GPU's clock
gpu_max_mhz | MHz | GPU top clock | The highest clock in the GPU's table
gpu_util | share | GPU load | Share of time that the GPU is busy
cpu_mhz | MHz | CPU clock | Clock of the fastest CPU cluster
cpu_util | share | CPU load | Busy share of all cores together
power_w | W | Power | The device's draw, positive; absent while a charger hides it
battery_level | share | Battery level | State of charge
battery_v | V | Battery voltage | Voltage across the battery
charging | flag | Charging | The battery is taking charge
fps | fps | Frame rate | The app's frames a second; 0 while a named app is in front and presents nothing
throughput | /s | Throughput | The app's own work a second
level | | Quality level | The app's quality level; 0 is the lightest
thermal_status | | Thermal status | Android's status, from 0 (none) through 3 (severe) to 6 (shutdown)
nx_util | share | NX load | Busy share of the neural accelerators inside the GPU
npu_util | share | NPU load | Busy share of a separate NPU, over its cores
# Frames
frame_ms | ms | Frame time | Time since the frame before; one value for each frame, at its display time
frames.coverage | share | Frame coverage | Share of time for which each frame's time was recorded
# Heat
zone.<sensor>_c | °C | {} | One thermal zone, or one sensor of Android's thermal service
thermal.case_c | °C | Case | A board thermistor that follows the case; `temp_c` uses it when no sensor is named as skin
thermal.limit_c | °C | Published limit | The device's limit on `temp_c`: the skin's severe threshold, or a passive trip
thermal.first_cap_c | °C | First cap | The `temp_c` from which the device's published policy may cap the CPU or GPU
thermal.skin_status | | Skin status | The live skin sensor's own status, 0 to 6; `thermal_status` can lag behind it
thermal.headroom | | Thermal headroom | Android's figure: 0 at 30 °C below the skin's severe threshold, 1 at it
cooling.<device> | | Cooling: {} | State of a cooling device; above 0 it is holding something back
npu.temp_c | °C | NPU | Hottest valid NPU sensor
# Clocks
cpu.cap_mhz | MHz | CPU cap | Cap on the fastest CPU cluster
cpu.max_mhz | MHz | CPU top clock | Top clock of the fastest CPU cluster
cpu.<policy>_cap_mhz | MHz | CPU cap ({}) | Cap on one CPU cluster
cpu.<policy>_mhz | MHz | CPU clock ({}) | Clock of one CPU cluster
gpu.active_mhz | MHz | GPU active cycles | Millions of active GPU cycles a second, from the counters
gpu.estimated_mhz | MHz | GPU clock (estimated) | Equal to `gpu_mhz`, and present only when that is an estimate
gpu.lower_bound_mhz | MHz | GPU clock (at least) | A bound from the counters; it says nothing of load or throttling
npu.clock_mhz | MHz | NPU clock | The NPU's clock
npu.core<n>_util | share | NPU core {} load | Busy share of one NPU core
# Battery and power
battery.plugged | flag | Plugged in | A charger is connected, whether or not the battery is taking charge
battery.current_a | A | Battery current | Current into the battery; negative while it drains
battery.net_w | W | Battery net flow | Power into the battery; negative while it drains
battery.saver | flag | Battery saver | Battery saver is on
gpu.power_w | W | GPU power | The draw of the GPU's own power rails, from an imported trace
# GPU work, from the app, the layer or opencl
<source>.dispatch_<figure> | | Graph dispatches ({}): {} | `hz`, `util` (busy share), `ms`, `wait_ms` or `lost_hz`
<source>.submit_<figure> | | Queue submits ({}): {} | The same figures for submits
<source>.kernel_<figure> | | OpenCL kernels ({}): {} | The same figures for kernels
<source>.present_<figure> | | Presents ({}): {} | `hz`: calls of `vkQueuePresentKHR` a second
# Screen and app
screen.on | flag | Screen on | The screen is on; an always-on clock counts as off
screen.brightness | share | Brightness | The screen's brightness
screen.refresh_hz | Hz | Refresh rate | The screen's refresh rate
game.mode | | Game mode | 0 unsupported, 1 standard, 2 performance, 3 battery, 4 custom
app.foreground | flag | App in front | The app named by `--package` is running and in front
app.cpu_util | cores | App CPU | CPU time of the app's main process a second; 1 is one core
app.rss_mib | MiB | App memory | Resident memory of the app's main process
app.presented_fps | fps | Presented frame rate | Frames a second from the app or the layer, generated ones included
app.rendered_fps | fps | Rendered frame rate | Frames a second that the app rendered, leaving out generated ones
app.loading | flag | Loading | The app says that it is loading, so a lack of frames is no hang
app.menu | flag | In a menu | The app says that it shows a menu, which is not its play
app.latency_ms | ms | Latency | The time that the benchmark gives for one piece of work; `throughput` is its inverse
app.prompt_tokens_per_s | /s | Prompt processing | llama-bench's rate for its prompt; `throughput` is its generation
app.dropped | | Reports dropped | Frames and markers so far that the app sent faster than the agent stores them
app.<name> | | App: {} | A figure that the app reported
# System and agent
system.memory_available_mib | MiB | Memory available | Memory that could be used without swapping
system.memory_util | share | Memory used | Share of memory that is not available
agent.cpu_util | cores | Agent CPU | CPU time of the agent and the commands that it runs, a second; 1 is one core
agent.rss_mib | MiB | Agent memory | The agent's resident memory
agent.missed_ticks | | Missed readings | Readings skipped since the agent started, because it was held up
# Mali counters
mali.duration_ns | ns | Counter sample length | The time that this reading's counts cover
mali.overflow | flag | Counter overflow | Present when the driver lost counts in this sample
mali.protected | flag | Protected content | Present when the GPU ran protected content, which it does not count
mali.<domain>_cycles | cycles | Clock cycles ({}) | Cycles of one of the GPU's clocks in this sample
mali.core<n>.<counter> | cycles | Core {} {} | One shader core's count
mali.<counter>_per_s | /s | {} a second | A count over its sample's length
mali.<counter> | | {} | A counter, or a value derived from counters, under Arm's name and in Arm's unit
# Advice
advice.level | | Advised level | The quality level that the device can hold
advice.load_scale | × | Advised load | What to multiply today's GPU work by
advice.nx_load_scale | × | Advised NX load | What to multiply today's NX work by
advice.gpu_cycles_per_frame | cycles | Cycles per frame | The GPU cycles that a frame may take at the target rate
advice.calibrating | flag | Calibrating | The advice is a probe, not a budget
advice.throttling | flag | Throttling | The model takes the device to be throttling now
advice.time_to_throttle_s | s | Time to throttle | Forecast time until throttling at this load
advice.limit_c | °C | Limit | The temperature at which the device is taken to throttle
advice.ambient_c | °C | Room | The room's temperature, as given or estimated
advice.forecast_<s>_low_c | °C | Forecast at {} s, low | Low end of the forecast's 90% interval
advice.forecast_<s>_high_c | °C | Forecast at {} s, high | High end of the forecast's 90% interval
advice.forecast_<s>_c | °C | Forecast at {} s | Forecast of `temp_c`, 30, 60 or 300 seconds ahead
advice.gpu_mhz | MHz | Sustainable GPU clock | The highest clock that a fully busy GPU could hold
advice.gpu_low_mhz | MHz | Sustainable GPU clock, low | Low end of its 90% interval
advice.gpu_high_mhz | MHz | Sustainable GPU clock, high | High end of its 90% interval
advice.power_w | W | Sustainable power | The draw that the device could hold
advice.fps | fps | Sustainable frame rate | The frame rate that the device could hold
advice.throughput | /s | Sustainable throughput | The throughput that the device could hold
advice.settles_fps | fps | Frame rate settles at | Where `fps` ends up under this load
advice.settles_throughput | /s | Throughput settles at | Where `throughput` ends up under this load
advice.settles_gpu_mhz | MHz | GPU clock settles at | Where `gpu_mhz` ends up under this load
advice.settles_cpu_mhz | MHz | CPU clock settles at | Where `cpu_mhz` ends up under this load
"""

_UNITS_BY_SUFFIX = {
    "c": "°C",
    "mhz": "MHz",
    "hz": "Hz",
    "w": "W",
    "v": "V",
    "a": "A",
    "util": "share",
    "mib": "MiB",
    "s": "s",
    "ms": "ms",
    "us": "µs",
    "ns": "ns",
    "fps": "fps",
    "cycles": "cycles",
}
_sections: dict[str, list[Series]] = {}


def sections() -> dict[str, list[Series]]:
    """Every row, under its heading."""
    if not _sections:
        parsed: dict[str, list[Series]] = {}
        for part in _TABLE.split("\n# ")[1:]:
            heading, *rows = part.splitlines()
            parsed[heading] = [Series(*(cell.strip() for cell in row.split("|"))) for row in rows]
        _sections.update(parsed)
    return _sections


def describe(name: str) -> Series:
    """Works for any name: one that is not listed, such as an imported log's column, gets the unit of its suffix."""
    for rows in sections().values():
        for row in rows:
            if row.name == name:
                return row
            prefix, wild, _ = row.name.partition("<")
            if wild and name.startswith(prefix) and (found := re.fullmatch(_pattern(row.name), name)):
                return Series(name, row.unit or _unit_of(name), row.label.format(*found.groups()), row.meaning)
    return Series(name, _unit_of(name), name, "")


def _pattern(template: str) -> str:
    return re.sub(r"<\w+>", "(.+)", template.replace(".", r"\."))


def _unit_of(name: str) -> str:
    if name.startswith("mali."):
        return "%" if name.endswith("Util") else "cycles" if name.endswith("Cy") else ""
    if name.endswith("_per_s"):
        return "/s"
    return "" if name.startswith("cooling.") or "_" not in name else _UNITS_BY_SUFFIX.get(name.rpartition("_")[2], "")
