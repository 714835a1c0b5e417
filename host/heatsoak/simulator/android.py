"""What a simulated phone's files and commands say, in the forms that real drivers and services use."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence

from heatsoak.simulator.handset import CPU_CLOCKS_MHZ, Handset

Text = Callable[[], object]
SKIN_SENSOR = "VIRTUAL-SKIN"
APP_PID = 4242
LATENCY_ROWS = 127
#: The one file of its GPU's that a Pixel 8 opens to the shell.
PIXEL_GPU_CLOCK = "/sys/class/misc/mali0/device/cur_freq"
_COOLING_DEVICES = ("thermal-cpufreq-2", "thermal-gpufreq-0")
#: Each of Android's thermal statuses from LIGHT on starts this far above the point where clocks are first cut.
_STATUS_ABOVE_LIMIT_C = (-4.0, -2.0, 0.0, 3.5, 9.0, 12.0)


def _cpu_c(handset: Handset) -> float:
    return handset.sensed(handset.die_c + 4 * handset.cpu_util, 1.0)


def thermal_files(handset: Handset) -> dict[str, Text]:
    zones: dict[str, Text] = {
        SKIN_SENSOR: lambda: round(1000 * handset.sensed(handset.skin_c)),
        "G3D": lambda: round(1000 * handset.sensed(handset.die_c, 1.0)),
        "BIG": lambda: round(1000 * _cpu_c(handset)),
    }
    files: dict[str, Text] = {}
    for number, (name, temp) in enumerate(zones.items()):
        files[f"/sys/class/thermal/thermal_zone{number}/type"] = name.__str__
        files[f"/sys/class/thermal/thermal_zone{number}/temp"] = temp
    return files


def gpu_files(handset: Handset) -> dict[str, Text]:
    folder = "/sys/class/devfreq/13000000.mali"
    return {
        f"{folder}/cur_freq": lambda: handset.gpu_mhz * 10**6,
        f"{folder}/max_freq": lambda: handset.gpu_cap_mhz * 10**6,
        f"{folder}/available_frequencies": lambda: " ".join(str(mhz * 10**6) for mhz in handset.design.clocks_mhz),
        f"{folder}/load": lambda: f"{round(100 * handset.gpu_util)}@{handset.gpu_mhz * 10**6}Hz",
    }


def pixel_gpu_files(handset: Handset) -> dict[str, Text]:
    return {PIXEL_GPU_CLOCK: lambda: handset.gpu_mhz * 1000}


def policy_files(handset: Handset) -> dict[str, Text]:
    """Only a phone with a Pixel's kind of governor publishes it, and only as far as its first cap."""
    if "budget" not in handset.design.governor:
        return {}
    skin = {"Name": SKIN_SENSOR, "Type": "SKIN", "HotThreshold": ["NaN", *_thresholds_c(handset)]}
    loop = {
        "Name": f"{SKIN_SENSOR}-SOC",
        "Formula": "MAXIMUM",
        "Combination": [SKIN_SENSOR],
        "Coefficient": [1.0],
        "HotThreshold": ["NaN", round(handset.design.first_cap_c, 1), *["NaN"] * 5],
        "BindedCdevInfo": [{"CdevRequest": name, "LimitInfo": [0, *[1] * 6]} for name in _COOLING_DEVICES],
    }
    return {"/vendor/etc/thermal_info_config.json": lambda: json.dumps({"Sensors": [skin, loop]})}


def app_files(handset: Handset) -> dict[str, Text]:
    """They are there only while the app runs. A dark screen sends it to the background."""
    return {
        f"/proc/{APP_PID}/cmdline": lambda: handset.game.package,
        f"/proc/{APP_PID}/stat": lambda: f"{APP_PID} (game) S" + " 0" * 10 + f" {round(100 * handset.t_s)} 0",
        f"/proc/{APP_PID}/cgroup": lambda: f"3:cpuset:/{'top-app' if handset.screen_on else 'background'}",
    }


def common_files(handset: Handset) -> dict[str, Text]:
    cpu, supply = "/sys/devices/system/cpu/cpufreq/policy4", "/sys/class/power_supply"
    return {
        f"{cpu}/scaling_cur_freq": lambda: handset.cpu_mhz * 1000,
        f"{cpu}/scaling_max_freq": lambda: handset.cpu_cap_mhz * 1000,
        f"{cpu}/cpuinfo_max_freq": lambda: max(CPU_CLOCKS_MHZ) * 1000,
        f"{supply}/battery/status": lambda: "Charging" if handset.charging else "Discharging",
        f"{supply}/battery/capacity": lambda: round(100 * handset.battery_level),
        f"{supply}/battery/voltage_now": lambda: round(1e6 * handset.battery_v),
        f"{supply}/battery/current_now": lambda: round(
            handset.rng.gauss(1e6, 2e4) * handset.battery_net_w / handset.battery_v
        ),
        f"{supply}/battery/temp": lambda: round(10 * handset.sensed(handset.battery_c)),
        f"{supply}/usb/online": lambda: int(handset.charging),
    }


def _thresholds_c(handset: Handset) -> list[float]:
    return [round(handset.design.limit_c + above, 1) for above in _STATUS_ABOVE_LIMIT_C]


def thermal_service(handset: Handset) -> str:
    thresholds = _thresholds_c(handset)
    cpu, gpu = _COOLING_DEVICES
    status = sum(handset.skin_c >= threshold for threshold in thresholds)
    return (
        f"IsStatusOverride: false\nThermal Status: {status}\nHAL Ready: true\nCurrent temperatures from HAL:\n"
        f"\tTemperature{{mValue={handset.sensed(handset.skin_c)}, mType=3, mName={SKIN_SENSOR}, mStatus={status}}}\n"
        f"\tTemperature{{mValue={_cpu_c(handset)}, mType=0, mName=BIG, mStatus=0}}\n"
        f"\tTemperature{{mValue={handset.sensed(handset.die_c, 1.0)}, mType=1, mName=G3D, mStatus=0}}\n"
        "Current cooling devices from HAL:\n"
        f"\tCoolingDevice{{mValue={handset.cpu_steps_down}, mType=2, mName={cpu}}}\n"
        f"\tCoolingDevice{{mValue={handset.steps_down}, mType=3, mName={gpu}}}\n"
        "Temperature static thresholds from HAL:\n"
        f"\tTemperatureThreshold{{mType=3, mName={SKIN_SENSOR},"
        f" mHotThrottlingThresholds=[NaN, {', '.join(f'{each:.1f}' for each in thresholds)}],"
        " mColdThrottlingThresholds=[NaN, NaN, NaN, NaN, NaN, NaN, NaN]}\n"
    )


def layer_name(package: str) -> str:
    return f"SurfaceView[{package}/{package}.Main](BLAST)#71"


def latency(period_s: float, presented_ns: Sequence[int]) -> str:
    rows = (f"{ns}\t{ns}\t{ns}" for ns in presented_ns)
    return "\n".join([str(round(period_s * 1e9)), *rows, ""])


def time_stats(package: str, frames: int) -> str:
    return f"totalFrames = {frames}\nlayerName = {layer_name(package)}\ngameMode = Standard\ntotalFrames = {frames}\n"
