"""A program with all that it starts. They end together, even if the process that started them is killed."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_GRACE_S = 3.0
#: Stops the group when its input closes, unless it is sent a line first.
_GUARD = 'read -r _ || kill -s TERM -- "-$1"'


class ProcessGroup:
    def __init__(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        stdin: int | None = None,
        stdout: int | None = None,
        stderr: int | None = None,
    ) -> None:
        self.leader = subprocess.Popen(
            argv, stdin=stdin, stdout=stdout, stderr=stderr, env=environment, start_new_session=True
        )
        self._over = False
        self._guard: subprocess.Popen[bytes] | None = None
        try:
            guard = ["sh", "-c", _GUARD, "sh", str(self.leader.pid)]
            self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, start_new_session=True)
        except OSError:
            pass  # no shell, as on Windows

    def status(self) -> int | None:
        """The program's exit status. An empty group is let go of, since its number may be given to another."""
        status = self.leader.poll()
        if status is not None and sys.platform != "win32" and not self._signal(0):
            self._let_go()
        return status

    def end(self) -> None:
        """Also ends what the program left running in the background."""
        if sys.platform == "win32":
            _kill_tree(self.leader.pid)
        elif self._signal(signal.SIGTERM):
            deadline_s = time.monotonic() + _GRACE_S
            while self.status() is None or not self._over:
                if time.monotonic() > deadline_s:
                    self._signal(signal.SIGKILL)
                    break
                time.sleep(0.02)
        self.leader.wait()
        self._let_go()

    def _signal(self, number: int) -> bool:
        """Whether the group has a member."""
        try:
            if not self._over:
                os.killpg(self.leader.pid, number)
        except (ProcessLookupError, PermissionError):  # macOS gives the latter for a group of zombies
            return False
        return not self._over

    def _let_go(self) -> None:
        self._over = True
        guard, self._guard = self._guard, None
        if guard:
            guard.communicate(b"\n")


def _kill_tree(pid: int) -> None:
    """Windows has no groups to signal, but a process there keeps its parent's id after the parent has ended."""
    import psutil

    for process in list(psutil.process_iter(["ppid"])):
        try:
            if pid in (process.pid, process.info["ppid"]):
                for member in (*process.children(recursive=True), process):
                    member.kill()
        except psutil.Error:
            pass
