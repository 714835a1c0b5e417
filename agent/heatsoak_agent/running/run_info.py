"""Who and what a run is."""

from __future__ import annotations


class RunInfo:
    """A run that carries on after a kill starts at `start_s` and `first_seq`."""

    def __init__(
        self,
        id: str,
        device_id: str,
        device_name: str = "",
        name: str = "",
        tags: dict[str, str] | None = None,
        package: str | None = None,
        hz: float = 1.0,
        ambient_c: float | None = None,
        start_s: float = 0.0,
        first_seq: int = 0,
        key: str | None = None,
    ) -> None:
        self.id = id
        self.device_id = device_id
        self.device_name = device_name
        self.name = name
        self.tags = tags or {}
        self.package = package
        self.hz = hz
        self.ambient_c = ambient_c
        self.start_s = start_s
        self.first_seq = first_seq
        self.key = key
