"""Stores a log as a run, with the advice that the model would have given."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from heatsoak.core.import_request import Imported, ImportOptions
from heatsoak.core.records import DeviceRecord, Run, RunMeta
from heatsoak.importers.logs.log import read_log
from heatsoak.importers.logs.replay import replay
from heatsoak.store import NotFound, Store, new_run_id
from heatsoak.store.devices import imported_as
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model import Adviser, Goal


def store_log(path: Path, store: Store, options: ImportOptions) -> Imported:
    if options.run or options.offset_s is not None:
        raise HeatsoakError(f"{path}: a log becomes a run of its own; --run and --offset-s are for captures")
    goal = Goal(limit_c=options.limit_c)
    log = read_log(path, options)
    ambient_c = log.ambient_c if options.ambient_c is None else options.ambient_c
    advice, last_advice = replay(log.series, Adviser(goal, ambient_c=ambient_c), options.progress)

    name = Path(path.name.removesuffix(".gz")).stem
    model = options.device or log.device
    device, is_new = _device(store, model or name, model)
    started_at = log.started_at if options.started_at is None else options.started_at
    notes = log.notes + ["The log gives no date, so the run is dated by the file."] * (started_at is None)
    meta = RunMeta(file=path.name, notes=notes, facts={"temp_source": log.temp_source})
    if ambient_c is not None:
        meta["ambient_c"] = ambient_c
    if log.throughput_unit:
        meta["throughput_unit"] = log.throughput_unit
    if goal.limit_c is not None:
        meta["limit_c"] = goal.limit_c
    run = Run(
        id=new_run_id(),
        device=device.id,
        kind="log",
        name=options.name or name,
        simulated=log.simulated or device.simulated,
        started_at=path.stat().st_mtime - log.duration_s if started_at is None else started_at,
        tags=options.tags,
        meta=meta,
    )
    with store.new_run(run) as writer:
        writer.append(log.series | advice, samples=log.rows)
        writer.add_events(log.events)
        writer.put_document("advice", last_advice)
    if is_new:
        store.put_device(replace(device, simulated=log.simulated))
    return Imported(store.run(run.id), notes)


def _device(store: Store, name: str, model: str) -> tuple[DeviceRecord, bool]:
    try:
        return store.device(name), False
    except NotFound:
        return imported_as(name, model), True
