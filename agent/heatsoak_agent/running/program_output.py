"""A program whose output is read line by line as it is printed."""

from __future__ import annotations

import os
import re
import sys
import threading

from heatsoak_agent.running.process_group import ProcessGroup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

_LONGEST_LINE = 4096
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class ReadProgram(ProcessGroup):
    """`hear` is called from other threads. With `shown`, the output goes on to this process's own as well."""

    def __init__(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        hear: Callable[[str], None],
        shown: bool,
        stdin: int | None = None,
    ) -> None:
        self._hear = hear
        self._readers = []
        channels = [_channel(), _channel()]
        try:
            super().__init__(argv, environment, stdin, channels[0][1], channels[1][1])
        finally:
            for number, (reader, writer) in enumerate(channels, 1):
                os.close(writer)
                arguments = (reader, number if shown else None)
                self._readers.append(threading.Thread(target=self._read, args=arguments, daemon=True))
                self._readers[-1].start()

    def end(self) -> None:
        super().end()
        while self._readers:
            self._readers.pop().join(0.5)  # a child that left the group may hold the output open

    def _read(self, descriptor: int, copy_to: int | None) -> None:
        partial = b""
        with open(descriptor, "rb", buffering=0) as output:
            while data := _read_some(output.fileno()):
                if copy_to:
                    _copy(data, copy_to)
                *lines, partial = re.split(b"[\r\n]", partial + data)
                partial = partial[-_LONGEST_LINE:]
                for line in lines:
                    self._pass_on(line)
        self._pass_on(partial)

    def _pass_on(self, line: bytes) -> None:
        if line:
            self._hear(_COLOUR.sub("", line[-_LONGEST_LINE:].decode(errors="replace")))


def _channel() -> tuple[int, int]:
    """A terminal where there is one: into a pipe, most programs hold their lines back until they have thousands."""
    if sys.platform != "win32":
        try:
            import termios

            reader, writer = os.openpty()
        except (ImportError, OSError):
            return os.pipe()
        modes = termios.tcgetattr(writer)
        modes[1] &= ~termios.OPOST
        termios.tcsetattr(writer, termios.TCSANOW, modes)
        return reader, writer
    return os.pipe()


def _read_some(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, 1 << 16)
    except OSError:  # a terminal ends with EIO
        return b""


def _copy(data: bytes, descriptor: int) -> None:
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError:
        pass  # nobody reads the agent's output any more
