"""Stored runs whose counters come from the simulated GPU, through the agent's real reader."""

import numpy as np

from heatsoak.core.records import Column, Run
from heatsoak.simulator.mali import SimulatedGpu
from support.mali import read, source_of


def store_rows(store, rows, kind="agent", **meta):
    """One row a second."""
    columns = {
        name: Column(*np.array([(t_s, row[name]) for t_s, row in enumerate(rows, 1) if name in row], float).T)
        for name in {name for row in rows for name in row}
    }
    run = Run(f"run{len(store.runs(kinds=('agent', 'capture')))}", "phone", kind, duration_s=len(rows), meta=meta)
    with store.new_run(run) as writer:
        writer.append(columns, samples=len(rows))
    return store.run(run.id)


def simulate(loads, product="Mali-G78", cores=24, nx_count=0, clock_file=True):
    """A reading for each second's arguments to `SimulatedGpu.advance`, and the source's facts."""
    rows = []
    now_ns = 0
    gpu = SimulatedGpu(product, cores, lambda: now_ns, nx_count)
    source = source_of(gpu.open, kind="simulated")
    for load in loads:
        now_ns += 10**9
        gpu.advance(1.0, **load)
        rows.append(read(source, fps=load["fps"], **{"gpu_mhz": load["mhz"]} if clock_file else {}).values)
    return rows, source.facts()


def simulated_run(store, loads, target_fps=60, **gpu):
    rows, facts = simulate(loads, **gpu)
    return store_rows(store, rows, facts=facts, target_fps=target_fps)
