"""The command of `run -- COMMAND`: started when the device is ready, told the level, and read for its figures.

With `--rate-from logcat` the figures come from Android's log instead, and there need be no command.
"""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
from collections import deque

from heatsoak_agent import endings
from heatsoak_agent.defaults import TOKEN_VARIABLE
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.running.figures import KNOWN_PROGRAMS
from heatsoak_agent.running.process_group import ProcessGroup
from heatsoak_agent.running.program_output import ReadProgram
from heatsoak_agent.running.rate import Rate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from heatsoak_agent.running.recorder import Recorder
    from heatsoak_agent.running.settings import Settings
    from heatsoak_agent.running.state import State

LEVEL_FILE = "level"
LEVEL_WORD = "{level}"
#: From now on, so that an earlier run's last figure is not read. Android's shell has the time in a variable.
_LOGCAT = ("sh", "-c", 'exec logcat -v raw -T "$EPOCHREALTIME" "$@"', "sh")
#: A command that ends at once is repeated no more often than this.
_SHORTEST_TURN_S = 0.2
_KEPT_LINES, _KEPT_CHARS = 20, 200
_NOT_RUNNABLE = (126, 127)


class Workload:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._restarts_on_level = any(LEVEL_WORD in word for word in settings.command)
        if self._restarts_on_level and not settings.levels:
            raise HeatsoakError(f"a command with {LEVEL_WORD} needs --levels")
        if settings.command and not settings.shell and not _is_runnable(settings.command[0]):
            raise HeatsoakError(f"cannot run {settings.command[0]}: no such program, or it is not executable")
        known = any(name in word for word in settings.command for name in KNOWN_PROGRAMS)
        wanted = known or settings.throughput_pattern or settings.latency_pattern
        self._source, _, self._log_tag = (settings.rate_from or ("output" if wanted else "")).partition(":")
        self.failed = False
        self._level = settings.levels - 1 if settings.levels else None
        # The thread that repeats the command shares the process with the one that calls `step`.
        self._lock = threading.Lock()
        self._process: ProcessGroup | None = None
        self._logcat: ProcessGroup | None = None
        self._rate: Rate | None = None
        self._status: int | None = None
        self._last_lines: deque[str] = deque(maxlen=_KEPT_LINES)

    def attach(self, recorder: Recorder, state: State, port: int | None) -> None:
        self._recorder = recorder
        self._state = state
        self._environment = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
        if port is not None:
            self._environment["HEATSOAK_AGENT_PORT"] = str(port)
        if self._settings.levels:
            self._environment["HEATSOAK_LEVEL_FILE"] = state.path(LEVEL_FILE)

    def step(self, values: dict[str, float]) -> str | None:
        """Call after each reading. Returns why the run is over, once it is."""
        if self._status is not None:
            return self._ended(self._status)
        if self._source and self._rate is None:
            self._rate = Rate(self._settings, self._recorder)
        with self._lock:
            try:
                self._follow_logcat()
                if self._settings.command:
                    self._follow_command(values)
            except OSError as error:
                self.failed = True
                return f"{endings.CANNOT_RUN} {error.filename}: {error.strerror}"
        return None

    def close(self) -> None:
        with self._lock:
            self._end_process()
        if self._logcat:
            self._logcat.end()
        if self._rate:
            self._rate.close("logcat" if self._source == "logcat" else "the command's output")
        self._state.remove(LEVEL_FILE)

    def _follow_logcat(self) -> None:
        """logcat gives up when the log is written faster than it is read, so it is started again."""
        if self._source != "logcat" or self._rate is None:
            return
        if self._logcat:
            if self._logcat.status() in (None, *_NOT_RUNNABLE):
                return
            self._logcat.end()
        only = ("-s", self._log_tag) if self._log_tag else ()
        self._logcat = self._read([*_LOGCAT, *only], self._rate.hear, shown=False)

    def _follow_command(self, values: dict[str, float]) -> None:
        if self._process and (status := self._process.status()) is not None:
            self._end_turn()
            if status or not self._settings.repeat:
                # The run ends at the next step. One more reading then holds a figure printed on the way out, and
                # shows a tethered agent whether it was the connection that ended the command.
                self._status = status
                return
        # Only where the command is known to obey is the level recorded as its own.
        if self._settings.levels and (self._restarts_on_level or self._settings.calibrate):
            self._follow_level(int(values.get("advice.level", self._level or 0)))
        if self._process is None:
            self._start()

    def _follow_level(self, level: int) -> None:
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
        self._last_lines.clear()
        if self._source or self._settings.shell:
            self._process = self._read(argv, self._hear, shown=True)
        else:
            self._process = ProcessGroup(argv, self._environment)
        if self._settings.repeat:
            threading.Thread(target=self._repeat, args=(self._process,), name="repeat", daemon=True).start()

    def _read(self, argv: Sequence[str], hear: Callable[[str], None], shown: bool) -> ReadProgram:
        if not self._settings.shell:
            return ReadProgram(argv, self._environment, hear, shown)
        import shlex

        remote = [*self._settings.shell, shlex.join(argv)]
        return ReadProgram(remote, self._environment, hear, shown=False, stdin=subprocess.DEVNULL)

    def _repeat(self, process: ProcessGroup) -> None:
        """Waiting for the next reading would leave the device idle for up to a second in each turn."""
        time.sleep(_SHORTEST_TURN_S)
        if process.leader.wait() == 0:
            with self._lock:
                if self._process is process:
                    self._end_turn()
                    try:
                        self._start()
                    except OSError:
                        pass  # `step` tries again, and reports it

    def _hear(self, line: str) -> None:
        self._last_lines.append(line[:_KEPT_CHARS])
        if self._rate and self._source == "output":
            self._rate.hear(line)

    def _ended(self, status: int) -> str:
        if not status:
            return endings.COMMAND_FINISHED
        self.failed = True
        lines = list(self._last_lines)
        last = lines[-1].strip() if lines else ""
        if status in _NOT_RUNNABLE and last:
            return f"{endings.CANNOT_RUN} the command: {last}"
        # adb reports a signal as a shell does.
        signal = -status if status < 0 else status - 128 if self._settings.shell and 128 < status < 160 else 0
        if signal:
            reason = f"{endings.COMMAND_KILLED} by signal {signal}"
        else:
            reason = f"{endings.COMMAND_EXITED} with status {status}"
        self._recorder.add_event("warning", f"{reason.capitalize()}.")
        data = {"cause": "signal" if signal else "exit", "detail": last, "output": lines}
        self._recorder.add_event("crash", f"{reason.capitalize()}{': ' + last if last else '.'}", data=data)
        return reason

    def _end_turn(self) -> None:
        self._end_process()
        if self._rate:
            self._rate.hear_exit()

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            process.end()


def _is_runnable(program: str) -> bool:
    folders = [""] if os.path.dirname(program) else os.get_exec_path()
    paths = (os.path.join(folder, program) for folder in folders)
    return sys.platform == "win32" or any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)
