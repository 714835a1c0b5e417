"""The battery, from the kernel's power supply class."""

from __future__ import annotations

from heatsoak_agent.sources.base import Source
from heatsoak_agent.sources.battery_state import SERIES, BatteryReport, BatterySeries, CurrentMeter, status_of
from heatsoak_agent.sources.probing import Prober, read_number, whole_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device, Node
    from heatsoak_agent.sources.base import Reading, SampleOptions

_SUPPLIES = "/sys/class/power_supply"
_USUAL_NAMES = ("battery", "usb", "ac", "wireless")
_PROPERTIES = ("status", "capacity", "voltage_now", "current_now", "power_now", "temp", "charge_counter")
#: Charger chips inside the phone ("main", "parallel") can be online with no cable.
_CHARGER_TYPES = ("usb", "mains", "wireless")
_REMEDY = "In Termux, install the Termux:API app and run 'pkg install termux-api'."


class SysfsBattery(Source):
    name = "battery"
    provides: tuple[str, ...] = SERIES

    def __init__(self, device: Device, options: SampleOptions) -> None:
        prober = Prober(device)
        names = sorted(prober.names(_SUPPLIES) or _USUAL_NAMES, key=lambda name: name.lower() != "battery")
        types = {name: (prober.text(f"{_SUPPLIES}/{name}/type") or name).lower() for name in names}
        self._nodes: dict[str, Node] = {}
        self._uevent: Node | None = None
        if not any(self._open(prober, f"{_SUPPLIES}/{name}") for name in names if types[name].startswith("bat")):
            raise prober.failure("no battery can be found", _REMEDY)
        chargers = [name for name in names if types[name].startswith(_CHARGER_TYPES) or name == "ac"]
        self._chargers = [node for name in chargers if (node := prober.node(f"{_SUPPLIES}/{name}/online"))]
        self._report().refuse_placeholder()
        self._series = BatterySeries(CurrentMeter())
        if self._uevent is None and "temp" not in self._nodes:
            self.stands_in = ("battery_c",)
            self.provides = tuple(name for name in SERIES if name != "battery_c")

    def _open(self, prober: Prober, folder: str) -> bool:
        # A wireless mouse is a battery too, with the scope "Device".
        if prober.text(f"{folder}/present") == "0" or prober.text(f"{folder}/scope") == "Device":
            return False
        self._nodes = {name: node for name in _PROPERTIES if (node := prober.node(f"{folder}/{name}"))}
        if "status" not in self._nodes:
            # Only as a fallback: it makes the driver read every property it has, often over a slow bus.
            self._uevent = prober.node(f"{folder}/uevent")
        return bool(self._read_properties())

    def _read_properties(self) -> dict[str, bytes]:
        properties = {}
        try:
            for line in self._uevent.read().splitlines() if self._uevent else ():
                key, _, value = line.removeprefix(b"POWER_SUPPLY_").partition(b"=")
                if (name := key.decode("latin-1").lower()) in _PROPERTIES:
                    properties[name] = value
        except OSError:
            pass
        for name, node in self._nodes.items():
            try:
                properties[name] = node.read()
            except OSError:
                pass
        return properties

    def read(self, reading: Reading, now: Clocks) -> None:
        self._series.record(self._report(), reading, now.boot_ns / 1e9)

    def _report(self) -> BatteryReport:
        found = self._read_properties()
        report = BatteryReport()
        report.status = status_of(found.get("status", b"").decode("latin-1"))
        if (capacity := whole_number(found.get("capacity"))) is not None:
            report.level = capacity / 100
        if (temp := whole_number(found.get("temp"))) is not None:
            report.temp_c = temp / (10 if abs(temp) < 1500 else 1000)
        report.voltage = whole_number(found.get("voltage_now"))
        report.current = whole_number(found.get("current_now"))
        report.power_uw = whole_number(found.get("power_now"))
        report.charge = whole_number(found.get("charge_counter"))
        online = [read_number(node) for node in self._chargers]
        if any(online) or (online and None not in online):
            report.plugged = any(online)
        return report
