"""Stored runs of builds, with just the series that a gate reads."""

import numpy as np

from heatsoak.results.night import Night, NightCell
from heatsoak.store import soaks
from support.soaks import columns_of, put_run


def game(fps=60.0, mcycles=10.0, room_c=24.0, throttled_fps=None, seconds=600, cpu_util=0.3, seed=0):
    """With `throttled_fps` it warms to 44 °C, and a cap holds it at that rate from a third of the way in."""
    t_s = np.arange(seconds + 1)
    capped = (t_s >= 200) & (throttled_fps is not None)
    rate = np.where(capped, throttled_fps or 0, fps) + np.random.default_rng(seed).normal(0, 0.2, len(t_s))
    clock = np.where(capped, round((throttled_fps or 0) * mcycles / 0.98), 900)
    return columns_of(
        fps=rate,
        temp_c=np.interp(t_s, [0, 200], [room_c + 2, 44 if throttled_fps else room_c + 10]),
        gpu_mhz=clock,
        gpu_cap_mhz=clock,
        gpu_util=rate * mcycles / clock,
        cpu_util=np.full(len(t_s), cpu_util),
    )


def frozen(columns, from_s, seconds):
    columns["fps"].values[from_s : from_s + seconds] = 0
    return columns


def put_build(store, build, columns=None, model="A", scene="city", phone="", tags=None, **fields):
    tags = {"build": str(build), "scene": scene, "suite": "nightly"} | (tags or {})
    return put_run(store, columns or game(), model=model, device=model + phone, tags=tags, **fields)


def plan_night(store, tags, *cells, started_at=0):
    """Each cell is (model, scene, its run or None, why)."""
    planned = [
        NightCell(
            device=model,
            phone=f"{model} name",
            serial=model,
            model=model,
            scene=scene,
            variant="",
            repeat=1,
            tags=tags | {"scene": scene},
            planned_s=600,
            why=why,
            state="done" if run else "missing",
            run=run and run.id,
        )
        for model, scene, run, why in cells
    ]
    times = {"started_at": started_at, "updated_at": 0, "expected_s": 0}
    sets = [cell.tags for cell in planned]
    soaks.save_night(
        store, Night(id="n", name="n", tag_sets=sets, state="ended", plan_digest="", cells=planned, **times)
    )
