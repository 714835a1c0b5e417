"""Chooses gatord's counters from those that it offers on a phone. It turns none of the Mali's on by default."""

from __future__ import annotations

import io
from dataclasses import dataclass
from xml.etree import ElementTree

from heatsoak.core.wording import listed
from heatsoak.counters import gator
from heatsoak.counters.gator import hardware_counter
from heatsoak.importers.streamline.documents import elements, setup_entries
from heatsoak_agent.errors import HeatsoakError

TIMELINE = "MaliTimeline_Perfetto"
#: Cheap, and taken whenever they are offered: the Mali Timeline, the clocks and Android's thermal status.
_CONTEXT = (TIMELINE, "ARM_Mali-clock", "Android_ThermalState", "ftrace_power_cpu_frequency")


@dataclass(frozen=True)
class Offer:
    counters: list[str]
    #: What gatord said about the GPU while it probed.
    remarks: list[str]


def read_offer(printed: str) -> Offer:
    """From the output of `gatord --print counters.xml`. Raises `ElementTree.ParseError` if that is not what it is."""
    document = printed[max(printed.find("<?xml"), 0) : printed.rfind(">") + 1]
    counters, remarks = [], []
    for element, _ in elements(io.BytesIO(document.encode()), "gatord's list of counters", "end"):
        if element.tag == "counter" and (name := element.get("name")):
            counters.append(name)
        elif element.tag == "setup_warnings":
            remarks += [text for topic, text in setup_entries(element.text or "") if "Mali" in topic]
    return Offer(counters, remarks)


def choose(offer: Offer, wanted: str) -> list[str]:
    """gatord drops a name that it does not know without a word, so that is checked here."""
    names = [name.strip() for name in wanted.split(",") if name.strip()]
    sets = [name for name in names if name in ("default", "all")]
    chosen = {name for name in names if name not in sets}
    if unknown := sorted(chosen - set(offer.counters)):
        raise HeatsoakError(f"gatord offers no counter {listed(unknown, 'or')} on this phone")
    if sets:
        mali = {name: found for name in offer.counters if (found := hardware_counter(name))}
        if not mali:
            said = f" (it says: {' '.join(offer.remarks)})" if offer.remarks else ""
            raise HeatsoakError(f"gatord finds no Mali counters on this phone{said}; name other counters to capture")
        product = next(iter(mali.values()))[0]
        usual = {found[1] for found in map(hardware_counter, gator.counter_ids(product)) if found}
        # A GPU that heatsoak has no table for has no default set either.
        chosen.update(name for name, found in mali.items() if "all" in sets or not usual or found[1] in usual)
    return sorted(chosen.union(name for name in offer.counters if name.startswith(_CONTEXT)))


def configuration_xml(counters: list[str]) -> bytes:
    root = ElementTree.Element("configurations", revision="3")
    for counter in counters:
        ElementTree.SubElement(root, "configuration", counter=counter)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "UTF-8", xml_declaration=True))
