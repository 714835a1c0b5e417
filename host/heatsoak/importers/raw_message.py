"""A protobuf message read by its field numbers, where no installed schema describes it."""

from __future__ import annotations

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet


class RawMessage:
    def __init__(self, data: bytes) -> None:
        fields = [(field.field_number, field.data) for field in UnknownFieldSet(Empty.FromString(data))]
        #: Text, bytes and nested messages, each with its field's number.
        self.strings = [(number, value) for number, value in fields if isinstance(value, bytes)]
        self._numbers = {number: value for number, value in fields if isinstance(value, int)}

    def number(self, field: int, default: int = 0) -> int:
        """As a signed 64-bit integer."""
        value = self._numbers.get(field, default)
        return value - (1 << 64) if value >= 1 << 63 else value

    def string(self, field: int) -> bytes | None:
        return next((value for number, value in self.strings if number == field), None)
