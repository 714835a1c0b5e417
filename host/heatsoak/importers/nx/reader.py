"""Walks a capture from pipelines to dispatches, and keeps every dispatch that can be read.

Arm's reader refuses a whole capture for one fault, though its layer leaves such captures whenever an app is killed.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from numpy.typing import NDArray

from heatsoak.core.limits import MIB
from heatsoak.core.progress import Progress
from heatsoak.importers.nx import blocks, documents
from heatsoak.importers.nx.database import UNNAMED, Database
from heatsoak.importers.nx.files import MANIFEST, Damaged, Files
from heatsoak.importers.nx.labels import LONGEST_LABEL, spirv_names
from heatsoak.nx.statistics import Chain, Dispatch, Graph, Statistics
from heatsoak_agent.errors import HeatsoakError

MOST_DISPATCHES = 5000
MOST_STRIPES = 4096
MOST_WARNINGS = 20
_LARGEST_BYTES = {
    "dispatch_statistics": 256 * MIB,
    "shader_module": 256 * MIB,
    "debug_database": 16 * MIB,
    "statistics_info": MIB,
}
_LAYOUT = re.compile(r"(pipeline_\d+/(?:session_\d+/(?:dispatch_\d+/)?)?)(?:pipeline|session|dispatch)\.json")

Counts = NDArray[np.int64]


def read_capture(files: Files, name: str, progress: Progress) -> Statistics:
    reader = _Reader(files, progress)
    graphs = list(reader.graphs())
    warnings = [text[:500] for text in dict.fromkeys(reader.warnings)]
    if not graphs:
        raise HeatsoakError(" ".join(["it holds no dispatch that can be read.", *warnings[-3:]]))
    if len(warnings) > MOST_WARNINGS:
        warnings[MOST_WARNINGS:] = [f"{len(warnings) - MOST_WARNINGS} more faults are not listed."]
    mode = reader.manifest.capture.statistics_mode
    return Statistics(name=name, gpu=reader.gpu_name[:LONGEST_LABEL], mode=mode, graphs=graphs, warnings=warnings)


class _Reader:
    def __init__(self, files: Files, progress: Progress) -> None:
        self.manifest = manifest = documents.load(files, MANIFEST, documents.Manifest)
        self.warnings = [f"Arm's layer said: {text}" for text in (*manifest.warnings, manifest.error) if text]
        self.gpu_name = ""
        self._files = files
        self._progress = progress
        self._seen: set[str] = set()
        self._total = sum(path.endswith("dispatch.json") for path in files.sizes)
        self._done = 0
        if self._total > MOST_DISPATCHES:
            raise HeatsoakError(f"it has more than {MOST_DISPATCHES} dispatches; capture fewer with dispatch_filter")
        #: By parent folder. The app may have died between writing a document and listing it in its parent.
        self._unlisted: dict[str, list[str]] = defaultdict(list)
        if manifest.status != "complete":
            self.warnings.insert(0, "The capture is incomplete: the app did not shut Vulkan down, or the layer failed.")
            for found in filter(None, map(_LAYOUT.fullmatch, sorted(files.sizes))):
                self._unlisted[found[1].rstrip("/").rpartition("/")[0]].append(found[0])

    def graphs(self) -> Iterator[Graph]:
        for path in self._children(MANIFEST, self.manifest.pipelines):
            with self._salvaging("A graph was left out"):
                if graph := self._graph(path):
                    yield graph

    @contextmanager
    def _salvaging(self, loss: str) -> Iterator[None]:
        try:
            yield
        except Damaged as error:
            self.warnings.append(f"{loss}: {error}.")

    def _children(self, parent: str, listed: list[documents.Reference]) -> list[str]:
        named = dict.fromkeys([*(one.path for one in listed), *self._unlisted[parent.rpartition("/")[0]]])
        fresh = [path for path in named if path not in self._seen]
        self._seen.update(fresh)
        return fresh

    def _artifact(self, artifacts: list[documents.Artifact], kind: str, usual_path: str = "") -> tuple[str, bytes]:
        """Each file is read once, so the limit on a capture's size also limits the work."""
        listed = next((one for one in artifacts if one.type == kind), None)
        path = listed.path if listed else usual_path
        if not listed and path not in self._files.sizes:
            raise Damaged(f"it has no {kind.replace('_', ' ')}")
        if path in self._seen:
            raise Damaged(f"{path} is listed twice")
        blob = self._files.read(path, _LARGEST_BYTES[kind])
        self._seen.add(path)
        if listed and listed.size != len(blob):
            raise Damaged(f"{path} has {len(blob)} bytes, not {listed.size}")
        return path, blob

    def _graph(self, path: str) -> Graph | None:
        pipeline = documents.load(self._files, path, documents.Pipeline)
        name = pipeline.friendly_name[:LONGEST_LABEL] or f"pipeline {pipeline.id}"
        gpu = next((one for one in self.manifest.devices if one.id == pipeline.device_id), None)
        if gpu is None:
            raise Damaged(f"{path} is of a device that {MANIFEST} does not list")
        self.gpu_name = gpu.name
        layout = blocks.layout_of(gpu, self.manifest.capture.statistics_mode)
        listed = None
        with self._salvaging(f"The stripes of {name} are taken to be those with cycles"):
            info_path, blob = self._artifact(pipeline.artifacts, "statistics_info")
            listed = blocks.listed_stripes(blob, info_path.endswith(".txt"))
        tally = _Tally(layout, self._database(name, pipeline), listed)
        for dispatch_path in self._dispatch_paths(path, pipeline):
            folder = dispatch_path.rpartition("/")[0]
            with self._salvaging(f"{folder[:120]} was left out"):
                dispatch = documents.load(self._files, dispatch_path, documents.Dispatch)
                usual_path = f"{folder}/statistics_mode{layout.mode}.bin"
                tally.add(dispatch.id, self._artifact(dispatch.artifacts, "dispatch_statistics", usual_path)[1])
            self._done += 1
            self._progress(self._done, max(self._done, self._total))
        return tally.graph(name)

    def _database(self, name: str, pipeline: documents.Pipeline) -> Database:
        known_names: set[str] = set()
        with suppress(Damaged):  # the module only helps to split labels
            known_names = spirv_names(self._artifact(pipeline.artifacts, "shader_module")[1])
        with self._salvaging(f"The operations of {name} have no names"):
            return Database(self._artifact(pipeline.artifacts, "debug_database")[1], known_names)
        return Database()

    def _dispatch_paths(self, path: str, pipeline: documents.Pipeline) -> list[str]:
        found = []
        for session_path in self._children(path, pipeline.sessions):
            listed = []
            with self._salvaging("A session cannot be read"):
                listed = documents.load(self._files, session_path, documents.Session).dispatches
            found += self._children(session_path, listed)
        return found


class _Tally:
    """Adds a graph's stripes up into chains, dispatch by dispatch."""

    def __init__(self, layout: blocks.Layout, database: Database, listed: list[int] | None) -> None:
        self._layout = layout
        self._database = database
        self._listed = listed
        #: A chain is known by its id, or by its stripe if the database does not map it.
        self._chains: dict[str | int, Counts] = {}
        self._dispatches: list[tuple[int, dict[str | int, int], Counts]] = []

    def add(self, dispatch_id: int, blob: bytes) -> None:
        counters = blocks.stripe_counters(blob, self._layout)
        busy: list[int] = np.flatnonzero(counters.any(axis=1)).tolist()
        stripes = busy if self._listed is None else self._listed
        if max(stripes, default=0) >= min(len(counters), MOST_STRIPES):
            raise Damaged(f"it lacks stripe {max(stripes)}, or has more than {MOST_STRIPES}")
        if stray := set(busy).difference(stripes):
            raise Damaged(f"block {min(stray)} has cycles but is not listed, so the layout may not be the known one")
        cycles = blocks.cycles_of(counters, self._layout).tolist()
        chain_cycles: dict[str | int, int] = defaultdict(int)
        for stripe in stripes:
            chain = self._database.chain_of(stripe) or stripe
            chain_cycles[chain] += cycles[stripe]
            self._chains[chain] = self._chains.get(chain, 0) + counters[stripe]
        self._dispatches.append((dispatch_id, chain_cycles, counters.sum(axis=0)))

    def graph(self, name: str) -> Graph | None:
        if not self._dispatches:
            return None
        chains = []
        for chain, counts in self._chains.items():
            operators, labels = self._database.operations(chain) if isinstance(chain, str) else ([UNNAMED], [])
            chains.append(Chain(operators=operators, labels=labels, counters=self._named(counts)))
        dispatches = [
            Dispatch(id=one, chain_cycles=[cycles[chain] for chain in self._chains], counters=self._named(counts))
            for one, cycles, counts in self._dispatches
        ]
        return Graph(name=name, chains=chains, dispatches=dispatches, shader_labels=self._database.shader_labels())

    def _named(self, counts: Counts) -> dict[str, int]:
        return dict(zip(self._layout.counters.values(), counts.tolist(), strict=True))
