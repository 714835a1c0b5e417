"""Arm's neural statistics captures: the NX cycles of each graph dispatch. They hold no times."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.core.import_request import Imported, ImportOptions
from heatsoak.core.wording import counted
from heatsoak.importers.base import Importer, contents, naming
from heatsoak.importers.nx.files import looks_like_capture, open_files
from heatsoak.results.imports import ChainContents, DispatchContents, NxContents
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.nx.statistics import Statistics
    from heatsoak.store import Store

KIND = "nx-statistics"


class NxImporter(Importer):
    order = 15

    def claims(self, path: Path) -> bool:
        return looks_like_capture(path)

    def inspect(self, path: Path, options: ImportOptions) -> NxContents:
        statistics = _read(path, options)
        dispatches = [
            DispatchContents(
                id=dispatch.id,
                graph=graph.name,
                cycles=sum(dispatch.chain_cycles),
                chains=[
                    ChainContents(operators=chain.operators, labels=chain.labels, cycles=cycles)
                    for chain, cycles in zip(graph.chains, dispatch.chain_cycles, strict=True)
                ],
            )
            for graph in statistics.graphs
            for dispatch in graph.dispatches
        ]
        dispatches.sort(key=lambda one: one.id)
        shared = contents(KIND, 0.0, {}, [], statistics.warnings)
        return NxContents(**dict(shared), mode=statistics.mode, dispatches=dispatches)

    def load(self, path: Path, store: Store, options: ImportOptions) -> Imported:
        from heatsoak.core.records import Run
        from heatsoak.nx.statistics import save_statistics
        from heatsoak.store import new_run_id

        if options.offset_s is not None:
            raise HeatsoakError("an NX statistics capture holds no times, so --offset-s cannot place it")
        run = None if options.run is None else store.run(options.run)
        statistics = _read(path, options)
        if run:
            save_statistics(store, run.id, statistics)
        else:
            device = options.device or statistics.gpu
            started_at = time.time() if options.started_at is None else options.started_at
            run = Run(new_run_id(), device, "capture", name=statistics.name, started_at=started_at, tags=options.tags)
            with store.new_run(run) as writer:
                writer.put_document(statistics.document_name(), statistics.model_dump())
        count = sum(len(graph.dispatches) for graph in statistics.graphs)
        held = f"It holds {counted(count, 'graph run')}; 'heatsoak nx {run.id}' shows their operations."
        return Imported(store.run(run.id), [held, *statistics.warnings], attached=options.run is not None)


def _read(path: Path, options: ImportOptions) -> Statistics:
    from heatsoak.importers.nx.reader import read_capture

    with naming(path), open_files(path) as files:
        return read_capture(files, options.name or files.name, options.progress)


IMPORTER = NxImporter()
