"""Where each vendor's driver shows the GPU's clock, cap and load, and in what form. A new GPU is new rows here."""

from __future__ import annotations

import re

from heatsoak_agent.sources.sensor_names import HOTTEST_MC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    #: Raises ValueError if the text holds no reading, or NoValue if it says that there is none.
    Parser = Callable[[bytes], float]

DEVFREQ = "/sys/class/devfreq"
MALI = "/sys/class/misc/mali0/device"
_ADRENO = "/sys/class/kgsl/kgsl-3d0"
_EXYNOS = "/sys/kernel/gpu"
_GED = ("/sys/kernel/ged/hal", "/sys/kernel/debug/ged/hal")

#: Where devfreq devices are listed, and those tried by name since the listing may be denied.
DEVFREQ_FOLDERS = (DEVFREQ, f"{MALI}/devfreq")
KNOWN_DEVFREQ = (f"{_ADRENO}/devfreq", f"{DEVFREQ}/gpufreq", f"{DEVFREQ}/60000000.gpu", f"{DEVFREQ}/13000000.mali")
#: DRAM (`dmc`), NPUs and the GPU's memory bus (`gpubw`) are devfreq devices too, with the same files.
GPU_DEVFREQ_NAME = re.compile(r"^(?!.*(bw|bus|lat))(.*(gpu|mali|g3d|kgsl-3d|bifrost|valhall|\.g[apv]1\d\w)|ffe40000\.)")
#: No GPU runs outside these.
SLOWEST_MHZ, FASTEST_MHZ = 10, 10_000


class NoValue(ValueError):
    """The driver's way of saying that there is nothing to report; the message is the reason."""


def to_mhz(value: int) -> float:
    """Drivers use Hz, kHz and MHz, and the size tells which."""
    if value == 0:
        raise NoValue("the GPU is powered down. It has a clock again once something uses it.")
    for per_mhz in (1, 1000, 1_000_000):
        if SLOWEST_MHZ * per_mhz <= value < FASTEST_MHZ * per_mhz:
            return value / per_mhz
    raise ValueError(value)


def clock(text: bytes) -> float:
    return to_mhz(int(text))


def cap(text: bytes) -> float:
    if int(text) in (-1, 0, 2**31 - 1, 2**32 - 1):
        raise NoValue("no cap is set. Nothing is needed: one is shown when it is in force.")
    return clock(text)


def percent(text: bytes) -> float:
    """The first number: `80`, `98 %`, Rockchip's `47@200000000Hz`, or MediaTek's `load block idle`."""
    found = re.match(rb"\s*(\d{1,3})(?!\d)", text)
    if not found or int(found[1]) > 100:
        raise ValueError(text)
    return int(found[1]) / 100


def per_mille(text: bytes) -> float:
    if not 0 <= int(text) <= 1000:
        raise ValueError(text)
    return int(text) / 1000


def busy_of_total(text: bytes) -> float:
    """Adreno's pair covers its last window, so it is divided, not differenced. `0 0` means powered down."""
    busy, total = map(int, text.split())
    if not 0 <= busy <= total * 1.1 < 1e18:
        raise ValueError(text)
    return min(1.0, busy / total) if total else 0.0


def degrees(text: bytes) -> float:
    value = float(text)
    value = value / 1000 if value > 1000 else value
    if not 1 <= value < HOTTEST_MC / 1000:
        raise ValueError(text)
    return value


def clock_in(*patterns: bytes) -> Parser:
    """A parser for the clock that the first matching pattern captures."""

    def parse(text: bytes) -> float:
        for pattern in patterns:
            if found := re.search(pattern, text):
                return to_mhz(int(found[1]))
        raise ValueError(text)

    return parse


def frequency_table(text: str) -> list[float]:
    """The clocks of a plain list, a MediaTek OPP table, or devfreq's `trans_stat`, slowest first."""
    # The header of `trans_stat` runs its frequencies together, so its row labels are used.
    numbers = re.findall(r"\bfreq ?[=:] *(\d{1,12})\b", text) or re.findall(r"(?m)^[ *]*(\d{1,12}):", text)
    table = set()
    for number in numbers or text.split():
        try:
            table.add(to_mhz(int(number)))
        except ValueError:
            pass
    return sorted(table)


#: For each series, the files to try, best first. `{}` stands for the GPU's devfreq folder.
FILES: dict[str, tuple[tuple[str, Parser], ...]] = {
    "gpu_mhz": (
        (f"{_ADRENO}/gpuclk", clock),
        (f"{MALI}/cur_freq", clock),  # Tensor
        *((f"{folder}/current_freqency", clock_in(rb"^\s*-?\d+\s+(\d+)")) for folder in _GED),  # sic: "index kHz"
        (f"{_EXYNOS}/gpu_clock", clock),
        (
            "/proc/gpufreqv2/gpufreq_status",  # where there is a STACK clock, it drives the shader cores
            clock_in(*(rb"\[%s[ -]+OPP\] *Index: *-?\d+, *Freq: *(\d+)" % part for part in (b"STACK", b"GPU"))),
        ),
        ("{}/cur_freq", clock),
        ("{}/load", clock_in(rb"@(\d+)Hz")),
        ("{}/trans_stat", clock_in(rb"(?m)^\* *(\d+):")),
        (f"{_ADRENO}/clock_mhz", clock),
        (f"{MALI}/clock", clock),  # Exynos with Mali
        ("/sys/class/mpgpu/cur_freq", clock),  # Amlogic; `max_freq` beside it is a table index, not a cap
        # Last, since some versions power the GPU up to answer.
        ("/proc/gpufreq/gpufreq_var_dump", clock_in(rb"\(real\) freq: *(\d+)", rb"g_cur_(?:opp|gpu)_freq = (\d+)")),
    ),
    "gpu_util": (
        (f"{_ADRENO}/gpubusy", busy_of_total),
        (f"{_ADRENO}/gpu_busy_percentage", percent),
        (f"{MALI}/utilization", percent),
        *((f"{folder}/gpu_utilization", percent) for folder in _GED),
        ("/sys/module/ged/parameters/gpu_loading", percent),
        (f"{_EXYNOS}/gpu_busy", percent),
        ("{}/load", percent),
        ("{}/gpu_load", percent),
        ("{}/mali_ondemand/utilisation", percent),  # Kirin, under either of its governors
        ("{}/gpu_scene_aware/utilisation", percent),
        (f"{MALI}/utilisation", percent),
        *((f"{folder}/gpu.0/load", per_mille) for folder in ("/sys/devices/platform", "/sys/devices")),  # Jetson
    ),
    "gpu_c": ((f"{_EXYNOS}/gpu_tmu", degrees), (f"{_ADRENO}/temp", degrees)),
}

#: Several may apply at once, and the lowest is in force.
CAPS: tuple[tuple[str, Parser], ...] = (
    (f"{_ADRENO}/max_gpuclk", cap),
    # On Tensor `scaling_max_freq` is only the user's limit; the thermal ones show in the effective range.
    (f"{MALI}/clock_info", clock_in(rb"Effective Range *\| *\d+ *\| *(\d+)")),
    (f"{MALI}/scaling_max_freq", cap),
    (f"{_EXYNOS}/gpu_max_clock", cap),
    (f"{_EXYNOS}/gpu_siop_max_clock", cap),
    ("{}/max_freq", cap),
)

TABLES = (
    f"{_ADRENO}/gpu_available_frequencies",
    f"{MALI}/available_frequencies",
    f"{_EXYNOS}/gpu_freq_table",
    "/proc/gpufreqv2/stack_working_opp_table",
    "/proc/gpufreqv2/gpu_working_opp_table",
    "/proc/gpufreq/gpufreq_opp_dump",
    "{}/available_frequencies",
    "{}/trans_stat",
    f"{MALI}/dvfs_table",
    f"{MALI}/max_freq",
)

MODELS = (f"{_ADRENO}/gpu_model", f"{MALI}/gpuinfo", f"{_EXYNOS}/gpu_model")
