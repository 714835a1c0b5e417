"""The command of `run -- COMMAND`: started when the device is ready, told the level, and read for its throughput."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import threading

from heatsoak_agent.errors import HeatsoakError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.running.recorder import Recorder
    from heatsoak_agent.running.settings import Settings
    from heatsoak_agent.running.state import State

LEVEL_FILE = "level"
LEVEL_WORD = "{level}"
_FINISHED = "the command finished"
_GRACE_S = 3.0
_LONGEST_LINE = 4096
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_THOUSANDS = re.compile(r",(?=\d{3}(?!\d))")


class Workload:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pattern = _compile(settings.throughput_pattern) if settings.throughput_pattern else None
        self._restarts_on_level = any(LEVEL_WORD in word for word in settings.command)
        if self._restarts_on_level and not settings.levels:
            raise HeatsoakError(f"a command with {LEVEL_WORD} needs --levels")
        if not _is_runnable(settings.command[0]):
            raise HeatsoakError(f"cannot run {settings.command[0]}: no such program, or it is not executable")
        self.failed = False
        self._process: subprocess.Popen[bytes] | None = None
        self._readers: list[threading.Thread] = []
        self._level = settings.levels - 1 if settings.levels else None
        self._figure: float | None = None
        self._finished = False
        self._guard: subprocess.Popen[bytes] | None = None

    def attach(self, recorder: Recorder, state: State, port: int | None) -> None:
        self._recorder = recorder
        self._state = state
        self._environment = {name: value for name, value in os.environ.items() if name != "HEATSOAK_TOKEN"}
        if port is not None:
            self._environment["HEATSOAK_AGENT_PORT"] = str(port)
        if self._settings.levels:
            self._environment["HEATSOAK_LEVEL_FILE"] = state.path(LEVEL_FILE)

    def step(self, values: dict[str, float]) -> str | None:
        """Call after each reading. Returns why the run is over, once it is."""
        if self._finished:
            return _FINISHED
        if self._process and (status := self._process.poll()) is not None:
            self._end_process()
            if status:
                self.failed = True
                how = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
                self._recorder.add_event("warning", f"The command {how}.")
                return f"the command {how}"
            if not self._settings.repeat:
                # A figure that was printed on the way out needs one more reading to hold it.
                self._finished = True
                return _FINISHED if self._figure in (None, values.get("throughput")) else None
        # Only where the command is known to obey is the level recorded as its own.
        if self._settings.levels and (self._restarts_on_level or self._settings.calibrate):
            self._follow(int(values.get("advice.level", self._level or 0)))
        if self._process is None:
            try:
                self._start()
            except OSError as error:
                self.failed = True
                return f"cannot run {self._settings.command[0]}: {error.strerror}"
        return None

    def _follow(self, level: int) -> None:
        if level != self._level:
            self._level = level
            self._state.write(LEVEL_FILE, str(level))
            if self._restarts_on_level:
                self._end_process()
        self._recorder.report_app({"level": level})

    def _start(self) -> None:
        if self._level is not None:
            self._state.write(LEVEL_FILE, str(self._level))
        argv = [word.replace(LEVEL_WORD, str(self._level)) for word in self._settings.command]
        channels = [_channel() for _ in range(2 if self._pattern else 0)]
        stdout, stderr = [writer for _, writer in channels] or (None, None)
        try:
            # In a session of its own, so that whatever it starts can be stopped with it.
            self._process = subprocess.Popen(
                argv, stdout=stdout, stderr=stderr, env=self._environment, start_new_session=True
            )
            self._guard = _guard(self._process.pid)
        finally:
            for copy_to, (reader, writer) in enumerate(channels, 1):
                os.close(writer)
                self._readers.append(threading.Thread(target=self._read, args=(reader, copy_to), daemon=True))
                self._readers[-1].start()

    def _read(self, descriptor: int, copy_to: int) -> None:
        partial = b""
        with open(descriptor, "rb", buffering=0) as output:
            while data := _read_some(output.fileno()):
                _copy(data, copy_to)
                *lines, partial = re.split(b"[\r\n]", partial + data)
                partial = partial[-_LONGEST_LINE:]
                self._take_throughput(lines)
        self._take_throughput([partial])

    def _take_throughput(self, lines: list[bytes]) -> None:
        for line in reversed(lines):  # the latest figure is the one that stands
            text = _COLOUR.sub("", line[-_LONGEST_LINE:].decode(errors="replace"))
            if self._pattern and (match := self._pattern.search(text)):
                try:
                    figure = float(_THOUSANDS.sub("", match[1] or "").replace(",", "."))
                    self._recorder.report_app({"throughput": figure})
                except (ValueError, HeatsoakError):
                    continue
                self._figure = figure
                return

    def close(self) -> None:
        self._end_process()
        if self._pattern and self._figure is None:
            self._recorder.add_event("warning", "--throughput-pattern found no figure in the command's output.")
        self._state.remove(LEVEL_FILE)

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process and process.poll() is None:
            _signal(process, force=False)
            try:
                process.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                _signal(process, force=True)
                process.wait()
        guard, self._guard = self._guard, None
        if guard:
            guard.communicate(b"\n")
        while self._readers:
            self._readers.pop().join(0.5)  # a child of the command may hold its output open


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise HeatsoakError(f"--throughput-pattern is not a regular expression: {error}") from None
    if not compiled.groups:
        raise HeatsoakError("--throughput-pattern needs a group around the number, as in '([0-9.]+) tokens/s'")
    return compiled


def _is_runnable(program: str) -> bool:
    folders = [""] if os.path.dirname(program) else os.get_exec_path()
    paths = (os.path.join(folder, program) for folder in folders)
    return sys.platform == "win32" or any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)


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


def _guard(group: int) -> subprocess.Popen[bytes] | None:
    """A shell that stops the command unless it is sent a line. A killed agent must not leave a load running."""
    script = 'read -r _ || kill -s TERM -- "-$1"'
    try:
        return subprocess.Popen(["sh", "-c", script, "sh", str(group)], stdin=subprocess.PIPE, start_new_session=True)
    except OSError:  # no shell, as on Windows
        return None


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


def _signal(process: subprocess.Popen[bytes], force: bool) -> None:
    try:
        if sys.platform == "win32":
            process.terminate()
        else:
            os.killpg(process.pid, signal.SIGKILL if force else signal.SIGTERM)
    except ProcessLookupError:
        pass
