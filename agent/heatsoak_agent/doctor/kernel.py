"""What the kernel's build options explain about missing signals, and about Streamline's OpenCL timeline."""

from __future__ import annotations

import re
import zlib

from heatsoak_agent.device.files import MAX_FILE_BYTES, ReopenedFile
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.sources.probing import Prober
from heatsoak_agent.text import decode_saved_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.device import Device
    from heatsoak_agent.doctor.document import Document, Finding
    from heatsoak_agent.sources.facts import Facts

# Neither form is tied to a line, since a pasted configuration often loses its line breaks, or even its spaces.
_OPTION = re.compile(r"CONFIG_((?:(?!CONFIG_)\w){1,80})(?:=(\"[^\"\n]{0,200}\"|[ymn]|-?\w{1,20})|\s+is\s+not\s+set)")
_REPORTED = re.compile(r"MALI|DRM_PAN(FROST|THOR)|PM_DEVFREQ$|THERMAL$|CPU_FREQ$")
_MALI_DRIVERS = ("MALI_MIDGARD", "MALI_BIFROST", "MALI_VALHALL")
_CLOCK_OPTION = re.compile(r"MALI_(\w+_)?(DEVFREQ|DVFS)$")
_TRACE_OPTION = re.compile(r"MALI_(\w+_)?(GATOR_SUPPORT|TRACE_TIMELINE)$")
_OPENCL_LIBRARY = (
    "build heatsoak's OpenCL library (deploy/opencl, described in docs/nx.md) and start the program with"
    " LD_PRELOAD=libheatsoak_opencl.so to time its kernels on any driver."
)
_JOB_MANAGER = re.compile(r"Mali-(T\d|G(31|51|52|57|68|71|72|76|77|78)(?!\d))")


def parse_config(data: bytes) -> dict[str, str]:
    """Option names without `CONFIG_`; one that is not set has the value "n"."""
    if data.startswith(b"\x1f\x8b"):
        try:
            data = zlib.decompressobj(31).decompress(data, MAX_FILE_BYTES)
        except zlib.error:
            return {}
    return {name: value or "n" for name, value in _OPTION.findall(decode_saved_text(data))}


def read_config(device: Device, release: str | None, given: str | None) -> tuple[str | None, dict[str, str]]:
    """Where the configuration was found, and its options."""
    if given is not None:
        options = parse_config(ReopenedFile(given).read())
        if not options:
            raise HeatsoakError(f"{given} holds no kernel options, such as CONFIG_MALI_DEVFREQ=y")
        return given, options
    prober = Prober(device)
    installed = [f"/boot/{name}" for name in prober.names("/boot") or () if name.startswith("config")]
    # With several kernels installed, only the running one's will do.
    for path in ("/proc/config.gz", *([f"/boot/config-{release}"] if release else installed[-1:])):
        if (data := prober.data(path)) and (options := parse_config(data)):
            return path, options
    return None, {}


def relevant(options: dict[str, str]) -> dict[str, str]:
    return {f"CONFIG_{name}": value for name, value in options.items() if _REPORTED.match(name)}


def findings(options: dict[str, str], document: Document) -> list[Finding]:
    on = [name for name, value in options.items() if value in ("y", "m")]
    working = {signal["id"] for signal in document["signals"] if signal["state"] == "working"}
    facts = document["device"]
    found = {}
    has_mali = "mali" in facts or any(name in _MALI_DRIVERS or _TRACE_OPTION.match(name) for name in on)
    has_clock = "gpu_mhz" in working and "gpu_mhz" not in facts.get("estimated", ())
    if options and has_mali and not has_clock and not any(map(_CLOCK_OPTION.match, on)):
        off = [f"CONFIG_{name}" for name in options if _CLOCK_OPTION.match(name)] or ["CONFIG_MALI_DEVFREQ"]
        found["no_devfreq"] = (
            f"There is no GPU clock to read because the kernel was built without {' and '.join(off)}: the Mali driver"
            " does not scale the clock, and so has no devfreq files. A kernel with CONFIG_MALI_DEVFREQ=y has them."
            " Until then heatsoak estimates the clock from the GPU's counters while it is fully busy, and otherwise"
            " gives a lower bound."
        )
    if has_mali:
        found["opencl_timeline"] = _opencl_finding(on, facts)
    elif any(source["id"] == "gpu clients" and source["state"] != "absent" for source in document["sources"]):
        found["opencl_timeline"] = (
            f"Streamline has no OpenCL timeline on Panfrost or Panthor. Instead, {_OPENCL_LIBRARY}"
        )
    if options.get("THERMAL") == "n":
        found["no_thermal"] = "There are no thermal zones because the kernel was built without CONFIG_THERMAL."
    if options.get("CPU_FREQ") == "n":
        found["no_cpufreq"] = "There is no CPU clock because the kernel was built without CONFIG_CPU_FREQ."
    return [{"id": name, "text": text} for name, text in found.items()]


def _opencl_finding(on: list[str], facts: Facts) -> str:
    gpu = facts.get("gpu", "")
    known_csf = "mali" in facts and not _JOB_MANAGER.match(gpu)
    if known_csf or "MALI_CSF_SUPPORT" in on:
        return (
            "Streamline shows OpenCL kernels on this GPU in its Mali Timeline, on the compute queue. That needs"
            f" user-space driver r43p0 or later, and no kernel option. With an older one, {_OPENCL_LIBRARY}"
        )
    which = f"this {gpu.split(' ')[0]}" if _JOB_MANAGER.match(gpu) else "a Job Manager GPU (Mali-G52, G78 and older)"
    tracing = [f"CONFIG_{name}" for name in on if _TRACE_OPTION.match(name)]
    not_enough = f" {' and '.join(tracing)} only let the kernel report its own jobs." if tracing else ""
    return (
        f"Streamline's OpenCL timeline (OpenCL mode) on {which} needs a specially built user-space driver, from the"
        f" chip's or the board's maker; no kernel option supplies it.{not_enough} An empty timeline does not mean that"
        f" no OpenCL work ran. Instead heatsoak can show each kernel: {_OPENCL_LIBRARY} It also shows the GPU's"
        " counters over time (compute runs on the non-fragment queue), each core's activity, and what bounds a stretch"
        " ('heatsoak explain')."
    )
