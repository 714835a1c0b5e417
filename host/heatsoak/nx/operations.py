"""The operations table: a statistics capture's cycles, grouped."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from heatsoak.counters.parts import NX_UNITS
from heatsoak.nx.statistics import Statistics
from heatsoak.results.nx import Operation, OperationsTable, Stall

SOURCE = "statistics capture"
ON_NX, ON_SHADERS = "NX", "shader cores (inferred and untimed)"
_STALL = "_stall"
#: Stalls on memory, going by their names. Arm publishes no definitions.
MEMORY_STALLS = ("rd_ll", "rd_hl", "dma_wr")
_LABELS_SHOWN = 4
_MODE_0 = "Mode 0 counts parallel work several times over and names no units; capture with statistics_mode 1."


@dataclass
class _Group:
    cycles: int = 0
    instances: int = 0
    counters: Counter[str] = field(default_factory=Counter)
    labels: dict[str, None] = field(default_factory=dict)


def operations_table(statistics: Statistics, group_by: str) -> OperationsTable:
    """Rows are NX's, dearest first, then those of shader cores. Units overlap, so their shares do not add up."""
    groups: dict[str, _Group] = defaultdict(_Group)
    whole = _Group()
    for name, cycles, instances, counters, labels in _members(statistics, group_by):
        for group in (groups[name], whole):
            group.cycles += cycles
            group.instances += instances
            group.counters.update(counters)
            group.labels.update(dict.fromkeys(labels))
    ranked = sorted(groups.items(), key=lambda item: -item[1].cycles)
    return OperationsTable(
        name=statistics.name,
        gpu=statistics.gpu,
        mode=statistics.mode,
        source=f"simulator ({SOURCE})" if statistics.simulated else SOURCE,
        cycles=whole.cycles,
        stalls=_stalls(whole),
        rows=[*(_row(name, group, whole.cycles) for name, group in ranked), *_shader_rows(statistics)],
        notes=[*statistics.warnings, *([] if statistics.mode else [_MODE_0])],
    )


def _members(statistics: Statistics, group_by: str) -> Iterator[tuple[str, int, int, dict[str, int], list[str]]]:
    for graph in statistics.graphs:
        if group_by in ("graph", "dispatch"):
            for one in graph.dispatches:
                name, labels = (graph.name, []) if group_by == "graph" else (f"dispatch {one.id}", [graph.name])
                yield name, sum(one.chain_cycles), 1, one.counters, labels
            continue
        for place, chain in enumerate(graph.chains):
            fused = "+".join(chain.operators)
            name = fused if group_by == "operator" else f"{graph.name} {place + 1}: {fused}"
            cycles = sum(one.chain_cycles[place] for one in graph.dispatches)
            yield name, cycles, len(graph.dispatches), chain.counters, chain.labels


def _stalls(group: _Group) -> dict[str, float]:
    counted = {name.removesuffix(_STALL): count for name, count in group.counters.items() if name.endswith(_STALL)}
    return {name: count / group.cycles for name, count in counted.items() if count and group.cycles}


def _row(name: str, group: _Group, all_cycles: int) -> Operation:
    active = {unit: group.counters.get(f"{code}_active") for unit, code in NX_UNITS.items()}
    stalls = _stalls(group)
    main = max(stalls, key=stalls.__getitem__, default=None)
    return Operation(
        id=name,
        labels=list(group.labels)[:_LABELS_SHOWN],
        placement=ON_NX,
        cycles=group.cycles,
        instances=group.instances,
        share=group.cycles / all_cycles if all_cycles else None,
        units={unit: count / group.cycles for unit, count in active.items() if count is not None and group.cycles},
        main_stall=Stall(name=main, share=stalls[main]) if main else None,
    )


def _shader_rows(statistics: Statistics) -> Iterator[Operation]:
    for graph in statistics.graphs:
        on_nx = {label for chain in graph.chains for label in chain.labels}
        for label in graph.shader_labels:
            placement = f"{ON_NX}, and partly {ON_SHADERS}" if label in on_nx else ON_SHADERS
            yield Operation(id=label, labels=[graph.name], placement=placement)
