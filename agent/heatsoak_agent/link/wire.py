"""What the agent sends to `POST /v1/ingest`, and the limits that both ends keep.

A body is one or more msgpack maps, back to back, optionally with `Content-Encoding: deflate` (zlib). Each is a `Batch`,
and the reply is an `Ack` in JSON. Both ends ignore keys that they do not know, so the version rises only with a change
that an older host would misread. Such a host refuses the whole request, and the agent keeps its data.
"""

from __future__ import annotations

import re

import msgpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, NotRequired, Required, TypedDict

    class Identity(TypedDict):
        id: str
        name: str
        model: str
        simulated: bool
        #: The state folder's secret. A run that began with one takes no batch without it.
        key: NotRequired[str]

    class Clock(TypedDict):
        """The run's clock and the device's, read together."""

        t_s: float
        boot_id: str
        raw_ns: int
        mono_ns: int
        boot_ns: int
        wall_ns: int

    class Block(TypedDict):
        """One row a reading, with no nulls. The first name is `t_s`."""

        names: list[str]
        rows: list[list[float]]

    class Frames(TypedDict):
        """One frame time for each frame, at the time that it reached the display."""

        t_s: list[float]
        ms: list[float]

    class Event(TypedDict):
        t_s: float
        kind: str
        text: str
        end_s: NotRequired[float]
        data: NotRequired[dict[str, Any]]

    class Batch(TypedDict, total=False):
        v: Required[int]
        run: Required[str]
        #: Starts at 0 and rises. It jumps where the agent restarted or dropped data, and a `gap` event says so.
        seq: Required[int]
        device: Required[Identity]
        clock: Required[Clock]
        blocks: Required[list[Block]]
        frames: Frames
        events: list[Event]
        #: These three replace what was sent before.
        advice: object
        health: object
        missing: object
        #: The keys of the host's `AgentMeta`. It is repeated now and then, so that no one batch is essential.
        meta: object
        #: `doctor` and `profile`.
        documents: dict[str, object]
        #: Why the run ended.
        end: str

    #: Why the host will add nothing more of this process to the run: its id is another run's, a token may not reopen
    #: it, or an agent with a copy of this state folder is writing it.
    Stop = Literal["taken", "finished", "copied"]

    class Refused(TypedDict):
        run: str | None
        seq: int | None
        reason: str
        stop: NotRequired[Stop]

    class Command(TypedDict, total=False):
        id: str
        kind: str
        run: str
        event: Event

    class Offer(TypedDict):
        revision: object
        document: Any

    class Ack(TypedDict):
        #: For each run, the highest `seq` that the agent may forget.
        acked: dict[str, int]
        refused: list[Refused]
        commands: list[Command]
        profile: NotRequired[Offer]


VERSION = 1
CONTENT_TYPE = "application/msgpack"
#: Carries the revision of the host's profile that the agent already has.
PROFILE_HEADER = "X-Heatsoak-Profile"

MAX_BODY_BYTES = 8 << 20
MAX_INFLATED_BYTES = 16 << 20
MAX_BATCH_BYTES = 4 << 20
MAX_BATCHES = 4096
MAX_NESTING = 16
#: Series in one run.
MAX_SERIES = 4096
#: Events in one batch.
MAX_EVENTS = 10_000
MAX_NAME_CHARS = 200
MAX_TEXT_CHARS = 2000
MAX_SEQ = (1 << 53) - 1
#: Run and device ids appear in file names and URLs.
ID_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"


def is_id(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(ID_PATTERN, text) is not None


def empty_batch(run_id: str, seq: int, device: Identity, clock: Clock) -> Batch:
    return {"v": VERSION, "run": run_id, "seq": seq, "device": device, "clock": clock, "blocks": []}


def gap_event(from_s: float, to_s: float, cause: str, text: str, samples: int | None = None) -> Event:
    """`samples` is how many readings were taken and lost; it is left out where none were taken."""
    data: dict[str, Any] = {"cause": cause} if samples is None else {"cause": cause, "samples": samples}
    return {"t_s": from_s, "end_s": max(from_s, to_s), "kind": "gap", "text": text, "data": data}


def pack(batch: Batch) -> bytes:
    # A name from a file system or a command line may hold bytes that are not UTF-8.
    packed: bytes = msgpack.packb(batch, unicode_errors="replace")
    return packed


def unpack(packed: bytes) -> Batch:
    """A batch that `pack` made. Input from the network needs the host's decoder, which keeps the limits."""
    batch: Batch = msgpack.unpackb(packed, strict_map_key=False)
    return batch
