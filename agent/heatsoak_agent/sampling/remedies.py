"""What to do about a missing series, where its source knows the cause but no cure."""

from __future__ import annotations

from heatsoak_agent.sources.probing import NEEDS_SHELL, SNAPSHOT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.sources.facts import Route

_REPORT = f"please report it with {SNAPSHOT}."
_ANDROID_ONLY = "Nothing is needed: only Android has it."
_SENSOR = f"Nothing is needed while temp_c has another sensor. If the device has this one, {_REPORT}"
_SKIN = "temp_c follows the next best sensor, so give --limit-c on that sensor's scale if you know it."
_BATTERY = "Without a battery, measure the supply with a meter and import its log ('heatsoak import')."
_PHONE_BATTERY = "Only the phone's maker can open it. For power, use an external meter and import its log."
_CLIENT = "Have the app report its frames with one of heatsoak's clients, or load the Vulkan layer."
_BY_HAND = "Set it by hand before a run, and keep it the same between the runs that you compare."
_COUNTERS = "It needs a Mali GPU with Arm's own driver, and a user who may open /dev/mali0."
_CAP = "Nothing is needed: throttling is then judged from the clock, the load and the cooling states."
_STATUS = "Judge by the clocks and the cooling states instead."
_NO_SENSOR = "Without one there is no forecast. Log an external probe and import it ('heatsoak import')."

#: By the start of a series' or a source's name, the remedy on Android and elsewhere. The first match wins.
_REMEDIES: tuple[tuple[tuple[str, ...], str, str], ...] = (
    (("temp_c",), _NO_SENSOR, _NO_SENSOR),
    (("gpu_cap_mhz", "cpu.cap_mhz", "cooling"), _CAP, _CAP),
    (("skin_c",), _SKIN, _SKIN),
    (("cpu_c", "gpu_c", "battery_c", "npu.temp_c", "thermal.case_c", "thermal zones"), _SENSOR, _SENSOR),
    (("thermal",), _STATUS, f"Only Android has it. {_STATUS}"),
    (("gpu_max_mhz", "cpu.max_mhz"), *("Start a run cool and under full load, so that the top clock is seen.",) * 2),
    (("gpu clients", "gpu service"), *("Nothing is needed while another source gives gpu_util.",) * 2),
    (("gpu.active_mhz", "mali"), _COUNTERS, _COUNTERS),
    (
        ("gpu",),
        f"On a Mali GPU the counters stand in for it under load. If this phone has a file for it, {_REPORT}",
        f"Use a kernel whose GPU driver has devfreq. If this one has a file for it, {_REPORT}",
    ),
    (
        ("nx_util",),
        *("It needs a GPU with NX and open counters. Time graphs with the Vulkan layer instead.",) * 2,
    ),
    (("npu",), *("Report the model's rate as throughput instead, with POST /v1/app or --throughput-pattern.",) * 2),
    (("cpu_util", "system"), NEEDS_SHELL, "Run the agent where it can read /proc, or install psutil."),
    (("cpu",), _CAP, "Use a kernel that has CONFIG_CPU_FREQ; a virtual machine shows no clock."),
    (("battery.saver", "battery saver", "game.mode", "foreground"), _BY_HAND, _ANDROID_ONLY),
    (("power_w", "battery", "charging", "termux"), _PHONE_BATTERY, _BATTERY),
    (("fps", "frames"), _CLIENT, _CLIENT),
    (("screen",), _BY_HAND, _BY_HAND),
    (("app",), *("Start the app, and check the name that --package was given.",) * 2),
    (("agent",), *("Nothing is needed: it is only known while the agent runs on the device itself.",) * 2),
)
#: What Android shows to the shell and keeps from apps.
_SHELL_ONLY = ("temp_c", "skin_c", "thermal", "fps", "frames", "screen", "game.mode", "battery.saver", "app")


def remedy_for(name: str, route: Route) -> str:
    """`name` is that of a series or of a source."""
    if route == "termux" and name.startswith((*_SHELL_ONLY, "foreground", "battery saver")):
        return NEEDS_SHELL
    for starts, on_android, elsewhere in _REMEDIES:
        if name.startswith(starts):
            return elsewhere if route == "other" else on_android
    return f"If the device should have it, {_REPORT}"
