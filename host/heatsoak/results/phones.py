"""What `heatsoak deploy --json` prints for each phone."""

from __future__ import annotations

from typing import Any, Literal

from heatsoak.results.base import Result

Mode = Literal["on the phone", "tethered, no counters"]


class PhoneOutcome(Result):
    """With only `error`, adb could not reach the phone."""

    id: str | None = None
    name: str | None = None
    serial: str | None = None
    error: str | None = None


class Ended(PhoneOutcome):
    """After `--stop` or `--remove`."""

    #: Each thing that was done, in words.
    done: list[str]


class Deployed(PhoneOutcome):
    run: str
    mode: Mode
    tethered_because: str | None
    sent_bytes: int
    notes: list[str]
    #: The report of `heatsoak-agent doctor`, passed on as the agent wrote it. Its type is the agent's `Document`.
    doctor: dict[str, Any]
