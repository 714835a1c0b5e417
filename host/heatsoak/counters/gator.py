"""Between Streamline's counter ids, such as ARM_Mali-G710_GPU_ACTIVE, and the series that the agent records."""

from __future__ import annotations

import re
from dataclasses import dataclass

from heatsoak.counters.tables import table_for
from heatsoak_agent.device.mali import abi
from heatsoak_agent.sources.mali.selection import select
from heatsoak_agent.sources.mali.table import PREFIX, product_named

_HARDWARE_COUNTER = re.compile(r"ARM_Mali-(?!CONST_)([A-Za-z0-9-]+)_(\w+)")


@dataclass(frozen=True)
class GatorCounter:
    series: str
    #: What gatord's raw value is multiplied by; its events.xml calls this the multiplier.
    scale: int
    #: Counted by each shader core. gatord averaged these up to 8.6, and has summed them since.
    per_core: bool


def hardware_counter(counter: str) -> tuple[str, str] | None:
    """The product and the hardware name in a name such as `ARM_Mali-TBOx_GPU_ACTIVE`."""
    match = _HARDWARE_COUNTER.fullmatch(counter)
    if not match:
        return None
    product = product_named(match[1])
    return product.name if product else f"Mali-{match[1]}", match[2]


def family(product: str) -> str:
    """Recorders differ on `Mali-G715` or `Immortalis-G715`, and on suffixes such as `AE` and `-Ultra`."""
    return [*product.split("-"), ""][1].removesuffix("AE")


def lookup(counter_id: str) -> GatorCounter | None:
    """None for anything but a hardware counter that a table names. Code names (TBOx for G78) work too."""
    product, hardware_name = hardware_counter(counter_id) or ("", "")
    table = table_for(product)
    counter = table.by_hardware_name().get(hardware_name) if table else None
    if counter is None:
        return None
    return GatorCounter(PREFIX + counter.name, counter.scale, counter.block == abi.CORE)


def counter_ids(product_name: str, wanted: str = "default") -> list[str]:
    """What to ask of gatord 8.6 or later for the counters that `--counters WANTED` gives. It knows no neural ones."""
    product, table = product_named(product_name), table_for(product_name)
    if not (product and table):
        return []
    counters, _ = select(table, wanted)
    names = {counter.hardware_name for counter in counters if counter.block != abi.NEURAL}
    return sorted(f"ARM_Mali-{family(product.name)}_{name}" for name in names if "NEURAL" not in name)
