"""The GPU's clocks and voltages, from a Linux board's device tree. Its numbers are big-endian."""

from __future__ import annotations

import re

from heatsoak_agent.sources.gpu_files import FASTEST_MHZ, SLOWEST_MHZ
from heatsoak_agent.sources.identity import DEVICE_TREE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.sources.facts import OperatingPoint
    from heatsoak_agent.sources.probing import Prober

#: The second is a link to the first on a device, but a snapshot may hold either.
TREES = (DEVICE_TREE, "/proc/device-tree")
_BUS = re.compile(r"(soc|bus)(@|$)")
_GPU = re.compile(r"(gpu|mali|bifrost)(@|$)")
_MOST_POINTS = 64


def gpu_operating_points(prober: Prober) -> list[OperatingPoint]:
    """Slowest first. Of the entries for one clock, each for another grade of chip, the first is used."""
    nodes = next(filter(None, (_children(prober, tree) for tree in TREES)), [])
    nodes += [child for node in nodes if _BUS.match(_name(node)) for child in _children(prober, node)]
    for gpu in (node for node in nodes if _GPU.match(_name(node))):
        handle = (prober.data(f"{gpu}/operating-points-v2") or b"")[:4]
        for table in _children(prober, gpu) + nodes if handle else ():
            if "opp" in _name(table) and prober.data(f"{table}/phandle") == handle:
                return _points(prober, table)
    return []


def _points(prober: Prober, table: str) -> list[OperatingPoint]:
    volts: dict[float, float] = {}
    for entry in _children(prober, table)[:_MOST_POINTS]:
        mhz = int.from_bytes((prober.data(f"{entry}/opp-hz") or b"")[:8]) / 1e6
        # The target comes first; a range, and other supplies, may follow it.
        v = int.from_bytes((prober.data(f"{entry}/opp-microvolt") or b"")[:4]) / 1e6
        if SLOWEST_MHZ <= mhz < FASTEST_MHZ and 0.3 <= v <= 2 and prober.text(f"{entry}/status") != "disabled":
            volts.setdefault(mhz, v)
    return [{"mhz": mhz, "v": v} for mhz, v in sorted(volts.items())]


def _children(prober: Prober, node: str) -> list[str]:
    return [f"{node}/{name}" for name in prober.names(node) or ()]


def _name(node: str) -> str:
    return node.rpartition("/")[2]
