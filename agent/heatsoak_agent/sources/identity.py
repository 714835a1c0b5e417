"""What the device is, and as whom the agent runs on it. It gives facts and no series."""

from __future__ import annotations

import os
import re

from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.probing import Prober, run, whole_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import SampleOptions
    from heatsoak_agent.sources.facts import Facts, Route

#: Each fact, and the Android properties that may hold it, best first.
PROPERTIES = {
    "model": ("ro.product.model",),
    "maker": ("ro.product.manufacturer", "ro.product.brand"),
    "soc": ("ro.soc.model", "ro.board.platform"),
    "hardware": ("ro.hardware",),
    "android": ("ro.build.version.release",),
    "sdk": ("ro.build.version.sdk",),
    "fingerprint": ("ro.build.fingerprint",),
    "serial": ("ro.serialno", "ro.boot.serialno"),
}
DEVICE_TREE = "/sys/firmware/devicetree/base"
#: The same for boards and computers.
FILES = {
    "model": (f"{DEVICE_TREE}/model", "/sys/class/dmi/id/product_name"),
    "maker": ("/sys/class/dmi/id/sys_vendor",),
    "serial": (f"{DEVICE_TREE}/serial-number",),
    "kernel": ("/proc/sys/kernel/osrelease",),
    "boot_id": ("/proc/sys/kernel/random/boot_id",),
}
SECURITY_CONTEXT = "/proc/self/attr/current"
_PROPERTY = re.compile(r"^\[([^\]]+)\]: \[(.*)\]\s*$", re.MULTILINE)
_MAX_FACT_CHARS = 200


def parse_properties(text: str) -> dict[str, str]:
    """What `getprop` printed."""
    return dict(_PROPERTY.findall(text))


class Identity(Source):
    name = "identity"
    facts_only = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        prober = Prober(device)
        try:
            properties = parse_properties(run(device, "getprop"))
        except Unavailable:
            properties = {}
        found: dict[str, str] = {}
        for fact in PROPERTIES | FILES:
            value = next(filter(None, map(properties.get, PROPERTIES.get(fact, ()))), None)
            if not value and not (properties and fact in PROPERTIES):
                value = next(filter(None, map(prober.text, FILES.get(fact, ()))), None)
            if value:
                found[fact] = value[:_MAX_FACT_CHARS]
        facts: Facts = dict(found)  # type: ignore[assignment]  # its keys are those of the two tables above
        if "sdk" in found:
            facts["sdk"] = options.hints.sdk = whole_number(found["sdk"])
        if not properties and (compatible := prober.text(f"{DEVICE_TREE}/compatible")):
            facts["soc"] = compatible.split("\0")[-1][:_MAX_FACT_CHARS]
        if device.kind == "live" and hasattr(os, "uname"):
            system = os.uname()
            facts.setdefault("model", f"{system.sysname} {system.machine}")
            facts.setdefault("kernel", system.release)  # Android closes the file to the shell
        elif device.kind == "live":
            facts.setdefault("model", "Windows PC")
        facts["route"] = _route(bool(properties), prober.text(SECURITY_CONTEXT) or "", device)
        self._facts = facts

    def facts(self) -> Facts:
        return self._facts


def _route(android: bool, context: str, device: Device) -> Route:
    """Android decides what may be read by SELinux domain, not by user."""
    if "untrusted_app" in context or (device.kind == "live" and "TERMUX_VERSION" in os.environ):
        return "termux"
    if context.startswith(("u:r:su:", "u:r:magisk:")):
        return "android root"
    return "adb shell" if android or context.startswith("u:r:shell:") else "other"
