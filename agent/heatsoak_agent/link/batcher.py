"""Collects a run's readings, frames and events into numbered batches."""

from __future__ import annotations

from math import isfinite

from heatsoak_agent.link import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class Batcher:
    def __init__(self, run_id: str, device: wire.Identity, first_seq: int) -> None:
        self.next_seq = first_seq
        self.events: list[wire.Event] = []
        self._run_id = run_id
        self._device = device
        self._blocks: list[wire.Block] = []
        self._frames: wire.Frames = {"t_s": [], "ms": []}
        self._last_frame_s = 0.0

    def __bool__(self) -> bool:
        return bool(self._blocks or self.events or self._frames["ms"])

    def add_row(self, values: dict[str, float]) -> None:
        """`values` begins with `t_s`. Rows with the same series share a block, so that names are sent once."""
        row = list(values.values())
        if not isfinite(sum(row)):
            values = {name: value for name, value in values.items() if isfinite(value)}
            row = list(values.values())
        names = list(values)
        if self._blocks and self._blocks[-1]["names"] == names:
            self._blocks[-1]["rows"].append(row)
        else:
            self._blocks.append({"names": names, "rows": [row]})

    def add_frames(self, frames: Iterable[tuple[float, float]]) -> None:
        """A frame no later than the last is one that another source has already given."""
        for t_s, ms in frames:
            if t_s > self._last_frame_s:
                self._last_frame_s = t_s
                self._frames["t_s"].append(t_s)
                self._frames["ms"].append(ms)

    def take(self, clock: wire.Clock) -> wire.Batch:
        batch = wire.empty_batch(self._run_id, self.next_seq, self._device, clock)
        self.next_seq += 1
        batch["blocks"], self._blocks = self._blocks, []
        if self._frames["ms"]:
            batch["frames"], self._frames = self._frames, {"t_s": [], "ms": []}
        if self.events:
            batch["events"], self.events = self.events, []
        return batch
