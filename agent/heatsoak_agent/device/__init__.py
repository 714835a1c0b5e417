"""Everything that a source may ask of a device.

A live phone, a snapshot folder, an adb shell and the simulator each implement `Device`, so the same sources run on all.
Paths are absolute device paths. A failure is the `OSError` that a real device would give.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device.mali.port import Port

COUNTER_DRIVER = "/dev/mali0"


class Node:
    """A file that stays open, because reopening costs more than reading."""

    def read(self) -> bytes:
        """The whole file as it is now."""
        raise NotImplementedError

    def close(self) -> None:
        """Release the file, if anything holds it."""


class Device:
    #: "live", "snapshot", "tethered" or "simulated".
    kind: str
    #: A file that keeps taking longer than this to read is moved off the sampling thread.
    slow_read_s: float = 0.002
    #: CPU time of the commands run so far, where the device can tell.
    commands_cpu_s: float = 0.0

    def open(self, path: str) -> Node:
        raise NotImplementedError

    def listdir(self, path: str) -> list[str]:
        raise NotImplementedError

    def run(self, argv: Sequence[str], timeout_s: float) -> str:
        """A command's output. `FileNotFoundError` if there is no such command, `TimeoutError` if it hangs."""
        raise NotImplementedError

    def clocks(self) -> Clocks:
        raise NotImplementedError

    def begin_tick(self) -> None:
        """Called before each tick's files are read, for work that they can share."""

    def counter_driver(self) -> Port:
        """The Mali counter driver, newly opened."""
        raise FileNotFoundError(COUNTER_DRIVER)
