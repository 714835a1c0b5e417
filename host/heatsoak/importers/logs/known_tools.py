"""What is known of each tool whose logs are read unaided. `tools` applies it.

To add a tool that prints a line of readings, give its signature and a pattern for each column. To add one that writes
a table, give the columns that identify it and what its names leave unsaid.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Tool:
    name: str
    #: A pattern that one of its lines has. The columns of a tool that writes a table are in `header` instead.
    signature: str = ""
    header: tuple[str, ...] = ()
    #: Plain text on every such line, which is far quicker to look for than the pattern.
    clue: str = ""
    #: `lines`: each line with the signature is a row, and what stands before the signature is its time.
    #: `changes`: the same, but a value is printed only when it changes. The rest have readers of their own.
    layout: Literal["table", "lines", "changes", "sbc-bench", "stressberry"] = "table"
    #: Each column, and the pattern whose group is its value. With `{}` in the name, the first group fills it in.
    patterns: Mapping[str, str] = field(default_factory=dict)
    #: Columns whose pattern is found once for each core, and how the figures are combined.
    combined: Mapping[str, Literal["mean", "max"]] = field(default_factory=dict)
    #: The device's power is the sum of the first set of these columns that a line has.
    power_rails: tuple[tuple[str, ...], ...] = ()
    #: As for `--column`. Each applies if its column is there, and nothing before it has settled its series.
    columns: tuple[str, ...] = ()
    #: The columns that tell apart the recordings in one file.
    part_by: tuple[str, ...] = ()
    #: Each row is a frame, and the frame times added up are a surer clock than any column.
    timed_by_frames: bool = False
    #: The loop reader's labels that say nothing by themselves.
    labels: Mapping[str, str] = field(default_factory=dict)


_CORES = r"(?<=[\[,])(\d{1,3})%"
TOOLS = (
    Tool(
        "tegrastats",
        r"RAM \d+/\d+MB .{0,200}(?i:CPU) \[",
        clue="RAM ",
        layout="lines",
        patterns={
            "cpu load %": _CORES,
            # Before L4T 28 the cores share one clock, after the bracket.
            "cpu MHz": r"(?:[\[,]\d{1,3}%|\])@(\d{1,5})",
            "gpu load %": r"GR3D(?:_FREQ)? (\d+) ?%",
            "gpu MHz": r"GR3D(?:_FREQ)? (?:\d+ ?%)?@\[?(\d+)",
            # A sensor that is powered down reads -256.
            "{} temp C": r" (\w+)@(?!-256)(-?[\d.]+)C\b",
            "log.{}_mw": r" (?!NC |RAM |SWAP |IRAM )([A-Z]\w+) (\d+)(?:mW\b|/\d+\b(?!\w))",
        },
        combined={"cpu load %": "mean", "cpu MHz": "max"},
        power_rails=(
            ("log.vdd_in_mw",),  # TX1, TX2, Xavier NX, Orin NX and Nano
            ("log.pom_5v_in_mw",),  # Nano
            ("log.vin_mw",),  # Thor
            ("log.vdd_gpu_soc_mw", "log.vdd_cpu_cv_mw", "log.vin_sys_5v0_mw"),  # AGX Orin
            ("log.gpu_mw", "log.cpu_mw", "log.soc_mw", "log.cv_mw", "log.vddrq_mw", "log.sys5v_mw"),  # AGX Xavier
        ),
        columns=("cpu_util=cpu load %:%", "gpu_util=gpu load %:%"),
    ),
    Tool(
        "a Quest's VrApi",
        r"(?:[VDIWE][ /])?(?:VrApi\b[^:\n]{0,12}: )?FPS=\d+(?:/\d+)?,Prd=",
        clue=",Prd=",
        layout="lines",
        patterns={
            "process": r"(?:(?<=\s)(?=\d+ +\d+ [VDIWE] VrApi|\d+-\d+(?: +|/\S+ [VDIWE]/)VrApi)|VrApi *\( *)(\d+)",
            "fps": r"FPS=(\d+)",
            "screen.refresh_hz": r"FPS=\d+/(\d+)",
            "cpu_mhz": r",(\d+)/\d+MHz",
            "gpu_mhz": r",\d+/(\d+)MHz",
            # Despite the sign, these run from 0 to 1.
            "gpu_util": r"GPU%=([\d.]+)",
            "cpu_util": r"CPU%=([\d.]+)",
            "battery_c": r"Temp=([\d.]+)C",
            "sensor temp C": r"Temp=[\d.]+C/(?!0\.0C)([\d.]+)C",
            "log.cpu_level": r"CPU\d?/GPU=(\d+)/",
            "log.gpu_level": r"CPU\d?/GPU=\d+/(\d+)",
            "log.power_level": r"PLS=(\d+)",
            "log.stale_frames": r"Stale=(\d+)",
            "log.app_gpu_ms": r"App=([\d.]+)ms",
            "log.memory_mhz": r"Mem=(\d+)MHz",
        },
        part_by=("process",),
    ),
    Tool(
        "dumpsys batterystats",
        r"(?<=[\d)] )\d{3} (?:[\da-f]{8} )?status=[\w-]+ health=",
        clue=" health=",
        layout="changes",
        patterns={
            "battery level %": r"^(\d{3})\b",
            "battery temp dC": r" temp=(-?\d+)",
            "battery voltage mV": r" volt=(\d+)",
            "plugged": r" plug=(\w+)",
            "log.charge_mah": r" charge=(\d+)",
        },
        columns=("battery_c=battery temp dC:dC", "battery_level=battery level %:%"),
    ),
    Tool("sbc-bench or armbianmonitor", r"^ *Time +(\S.*?) +load %cpu %sys ", clue=" %sys ", layout="sbc-bench"),
    Tool("stressberry", r"\A# This file was created by stressberry", clue="stressberry", layout="stressberry"),
    Tool(
        "PresentMon",
        header=("Application", "ProcessID", "SwapChainAddress"),
        # Its "busy" columns are milliseconds a frame.
        columns=(
            *("frame_ms=MsBetweenPresents:ms", "frame_ms=FrameTime:ms", "frame_ms=MsBetweenAppStart:ms"),
            *("gpu_util=GPUUtilization:%", "gpu_util=", "cpu_util=CPUUtilization:%", "cpu_util="),
        ),
        part_by=("Application", "ProcessID", "SwapChainAddress"),
        timed_by_frames=True,
    ),
    Tool(
        "MangoHud",
        header=("fps", "frametime", "cpu_load", "gpu_load", "elapsed"),
        columns=("t_s=elapsed:ns", "cpu_util=cpu_load:%", "gpu_util=gpu_load:%"),
    ),
    Tool(
        "vcgencmd",
        labels={"frequency(1)": "bus frequency", "frequency(43)": "gpu frequency", "frequency(46)": "gpu frequency"},
    ),
)

#: PerfDog gives a part by its first letter.
PERFDOG_WORDS = {
    "ctemp": "cpu temp",
    "gtemp": "gpu temp",
    "btemp": "battery temp",
    "ntemp": "npu temp",
    "gusage": "gpu usage",
    "gclock": "gpu clock",
}
