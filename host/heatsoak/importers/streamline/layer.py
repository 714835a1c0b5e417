"""The records of Arm's Vulkan timeline layer: what each GPU workload is and which frame it is for, but not when it ran.

Each is a small protobuf message with one field set. Arm publishes no Python package for the schema, so they are read
as unknown fields.
"""

from __future__ import annotations

from collections import Counter
from typing import IO, Any

from google.protobuf.message import DecodeError

from heatsoak.captures.model import MAX_EVENTS, MAX_TEXT, Capture
from heatsoak.importers.raw_message import RawMessage

_HEADER, _DEVICE, _PRESENT, _SUBMIT, _RENDER_PASS, _CONTINUED, _BUFFER_TRANSFER = 1, 2, 3, 4, 5, 6, 10
_TENSOR_COPY = 4
#: By field: the kind of workload, the field of its labels, and the names of its numbers from field 2 on.
_WORKLOADS = {
    _RENDER_PASS: ("render pass", 6, ("width", "height", "draws")),
    7: ("dispatch", 5, ("x", "y", "z")),
    8: ("trace rays", 5, ("x", "y", "z")),
    9: ("image transfer", 4, ("pixels",)),
    _BUFFER_TRANSFER: ("buffer transfer", 4, ("bytes",)),
    11: ("acceleration structure build", 4, ("primitives",)),
    12: ("acceleration structure transfer", 4, ("bytes",)),
    13: ("graph dispatch", 2, ()),
}
_MAX_RECORD_BYTES = 1 << 20


class Layer:
    def __init__(self, capture: Capture, origin_ns: int) -> None:
        self._capture = capture
        self._origin_ns = origin_ns
        #: By the label that the driver repeats in its render stages. A command buffer that is submitted again keeps its
        #: labels, so each has a list of (submit time, description).
        self.workloads: dict[str, list[tuple[int, dict[str, Any]]]] = {}
        self.kinds: Counter[str] = Counter()
        self._submitted_ns = 0
        self._awaiting_present: list[dict[str, Any]] = []

    def read(self, stream: IO[bytes]) -> None:
        while header := stream.read(4):
            length = int.from_bytes(header.ljust(4, b"\xff"), "little")
            if length > _MAX_RECORD_BYTES or len(record := stream.read(length)) < length:
                self._capture.losses.count("Vulkan layer streams that end in the middle of a record")
                return
            try:
                for field, body in RawMessage(record).strings:
                    self._record(field, RawMessage(body))
            except DecodeError:
                self._capture.losses.count("damaged Vulkan layer records")

    def _record(self, field: int, message: RawMessage) -> None:
        if field == _PRESENT:
            self._capture.presents.add_one(message.number(3) - self._origin_ns, 1)
            for workload in self._awaiting_present:
                workload["frame"] = message.number(1)
            self._awaiting_present = []
        elif field == _SUBMIT:
            self._submitted_ns = message.number(1) - self._origin_ns
        elif field == _CONTINUED:
            for _, workload in self.workloads.get(f"t{message.number(1)}", [])[-1:]:
                workload["draws"] = workload.get("draws", 0) + message.number(2)
        elif field in _WORKLOADS:
            self._workload(field, message)
        elif field not in (_HEADER, _DEVICE):
            self._capture.losses.count(f"Vulkan layer records of unknown type {field}")

    def _workload(self, field: int, message: RawMessage) -> None:
        if self.kinds.total() >= MAX_EVENTS:
            self._capture.losses.count(f"Vulkan workloads beyond the first {MAX_EVENTS:,}")
            return
        kind, label_field, names = _WORKLOADS[field]
        if field == _BUFFER_TRANSFER and message.number(3) == _TENSOR_COPY:
            kind = "tensor copy"
        workload: dict[str, Any] = {name: message.number(number) for number, name in enumerate(names, 2)}
        labels = [text[:MAX_TEXT].decode(errors="replace") for number, text in message.strings if number == label_field]
        workload.update(kind=kind, labels=labels[-8:])
        self.kinds[kind] += 1
        self.workloads.setdefault(f"t{message.number(1)}", []).append((self._submitted_ns, workload))
        self._awaiting_present.append(workload)
