"""Against the counter catalogues that gatord 7.8 and 9.7 wrote into real captures."""

from xml.etree import ElementTree

import pytest

from heatsoak.counters import gator
from heatsoak_agent.sources.mali.table import products
from support.needs import shared


def catalogue(capture):
    events = ElementTree.parse(shared(f"corpus/captures/{capture}/{capture}.apc/events.xml")).iter("event")
    return {event.get("counter"): event for event in events if event.get("counter")}


@pytest.mark.parametrize("capture", ["g780-mali-g78", "g972-mali-g710-agent"])
def test_scales_are_gatords_multipliers(capture):
    known = [(found, event) for name, event in catalogue(capture).items() if (found := gator.lookup(name))]
    assert len(known) > 1500
    assert [found.scale for found, _ in known] == [int(event.get("multiplier", 1)) for _, event in known]


def test_gatord_knows_every_default_counter_of_the_gpus_that_it_knows():
    known = catalogue("g972-mali-g710-agent")
    for product in products():
        if not product.name.startswith("Mali-G2"):
            wanted = gator.counter_ids(product.name)
            assert len(wanted) > 15
            assert set(wanted) <= set(known), product.name


def test_ids_map_to_the_agents_series():
    assert gator.lookup("ARM_Mali-G710_GPU_ACTIVE") == gator.GatorCounter("mali.MaliGPUActiveCy", 1, False)
    assert gator.lookup("ARM_Mali-TBOx_EXEC_CORE_ACTIVE") == gator.GatorCounter("mali.MaliCoreActiveCy", 1, True)
    for other in ("ARM_Mali-CONST_BUS_WIDTH_BITS", "ARM_Mali-clock-0", "ARM_Mali-T760_GPU_ACTIVE", "Linux_meminfo"):
        assert gator.lookup(other) is None
