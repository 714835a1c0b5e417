"""Runs the user's gatord on a phone, attached to an app that is already running.

`--android-activity` is never passed: with it, gatord force-stops the app when the capture ends.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError

from heatsoak.phones import PACKAGE_PATTERN, journal, processes
from heatsoak.phones.gatord.configuration import TIMELINE, choose, configuration_xml, read_offer
from heatsoak.phones.gatord.plan import CapturePlan
from heatsoak.phones.phone import HOME, NEEDS_DEBUGGABLE, Phone, PhoneError
from heatsoak_agent.errors import HeatsoakError

_FOLDER = f"{HOME}/capture"
_PROGRAM, _CONFIGURATION, _OUTPUT = (f"{_FOLDER}/{name}" for name in ("gatord", "configuration.xml", "out.apc"))
#: The first release with `--android-pkg`.
_OLDEST = (7, 9)
_PATIENCE_S = 90
#: gatord changes these itself. It leaves them changed if it is killed, and puts back no setting that was absent.
_PROPERTIES = ("debug.perf_event_mlock_kb", "persist.traced.enable")
_SETTINGS = ("enable_gpu_debug_layers", "gpu_debug_app", "gpu_debug_layer_app", "gpu_debug_layers")
# gatord copies itself into the app's folder, and Arm's layer too if the phone has it. Killed, it leaves them there.
_DELETE_COPIES = """
run-as "$1" true || exit 0
run-as "$1" rm -f gatord && { [ ! -e "/data/local/tmp/$2" ] || run-as "$1" rm -f "$2"; }
"""
_TIMELINE_LAYER = "libVkLayerGPUTimeline.so"
# That layer connects to gatord once, when the app creates its first Vulkan device, so pushing it would not help.
_NO_LABELS = (
    "The Mali Timeline has no workload labels: Arm's layer reports only to a gatord that was running before the app "
    "started. For labels, capture from Streamline and import that."
)


class Gatord:
    def __init__(self, phone: Phone, package: str, plan: CapturePlan) -> None:
        # gatord pastes the name into shell commands of its own.
        if not re.fullmatch(PACKAGE_PATTERN, package, re.ASCII):
            raise HeatsoakError(f"{package!r} is not an Android package name")
        self._phone = phone
        self._package = package
        self._plan = plan
        #: What every capture will lack, once `installed` knows.
        self.caveats: list[str] = []

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Finds out now, and not an hour into a soak, whether a capture will work."""
        program = self._plan.gatord
        if program is None or not program.is_file():
            cause = "no gatord was given" if program is None else f"{program}: no such file"
            raise HeatsoakError(f"{cause}; Arm Performance Studio has one in streamline/bin/android, for --gatord")
        self._require_debuggable()
        afresh = ["sh", "-c", 'rm -rf "$1" && mkdir "$1"', "sh", _FOLDER]  # one that was left may be open to all
        with journal.change(self._phone, "capture.files", afresh, ["rm", "-rf", _FOLDER]):
            self._phone.push(program, _PROGRAM, 0o755)
            self._require_version(program)
            self._phone.push(configuration_xml(counters := self._counters()), _CONFIGURATION)
            self.caveats = [_NO_LABELS] if TIMELINE in counters else []
            yield

    def record(self, destination: Path) -> list[str]:
        """Takes one capture and copies it to `destination`. Returns warnings."""
        before = self._app_pids()
        if not before:
            raise PhoneError(f"{self._package} is not running on {self._phone.serial}; start it first")
        argv = [
            *(_PROGRAM, "--android-pkg", self._package, "--stop-on-exit", "yes", "--call-stack-unwinding", "no"),
            *("--max-duration", str(self._plan.duration_s), "--sample-rate", self._plan.rate),
            *("--config-xml", _CONFIGURATION, "--output", _OUTPUT),
        ]
        self._phone.shell("rm", "-rf", _OUTPUT)
        with self._profiling(), self._awakened(before), self._gone_afterwards():
            result = self._phone.run(argv, self._plan.duration_s + _PATIENCE_S)
        # On a fatal error gatord deletes its output; if it was killed, what it left is still worth having.
        if self._phone.run(["test", "-s", f"{_OUTPUT}/0000000000"]).status:
            raise PhoneError(f"{self._phone.serial}: gatord recorded nothing: {result.complaint}")
        self._phone.pull(_OUTPUT, destination)
        self._phone.shell("rm", "-rf", _OUTPUT)
        warnings = [f"gatord did not end cleanly: {result.complaint}"] if result.status else []
        if not before & self._app_pids():
            warnings.append(f"{self._package} did not live through the capture: it exited, crashed or was restarted.")
        return warnings

    def _require_debuggable(self) -> None:
        result = self._phone.run(["run-as", self._package, "true"])
        if result.status and self._phone.shell("id", "-u").strip() != "0":
            raise PhoneError(
                f"{self._phone.serial}: gatord cannot profile {self._package} ({result.complaint}); {NEEDS_DEBUGGABLE}"
            )

    def _require_version(self, program: Path) -> None:
        result = self._phone.run([_PROGRAM, "-V"])  # which exits with 1 even when all is well
        found = re.search(r"Streamline v(\d+)\.(\d)", result.stdout + result.stderr)
        if not found:
            abi = self._phone.properties.get("ro.product.cpu.abilist", "its processor")
            raise PhoneError(
                f"{program} does not run on {self._phone.serial} ({result.complaint}); use a build for {abi}"
            )
        if (int(found[1]), int(found[2])) < _OLDEST:
            raise HeatsoakError(f"{program} is gator {found[1]}.{found[2]}; capturing an app needs 7.9 or later")

    def _counters(self) -> list[str]:
        with self._profiling():
            result = self._phone.run([_PROGRAM, "--system-wide", "no", "--print", "counters.xml"], _PATIENCE_S)
        try:
            return choose(read_offer(result.stdout), self._plan.counters)
        except ParseError:
            raise PhoneError(f"{self._phone.serial}: gatord cannot profile this phone: {result.complaint}") from None

    def _app_pids(self) -> set[str]:
        return set(self._phone.run(["pidof", self._package]).stdout.split())

    @contextmanager
    def _profiling(self) -> Iterator[None]:
        with ExitStack() as held:
            held.enter_context(journal.prop(self._phone, "security.perf_harden", "0"))
            for name in _PROPERTIES:
                before = self._phone.shell("getprop", name).rstrip("\r\n")
                # Where the shell may not set a property, gatord could not either.
                undo = ["sh", "-c", 'setprop "$1" "$2" || true', "sh", name, before]
                held.enter_context(journal.change(self._phone, f"prop.{name}", ["true"], undo))
            for key in _SETTINGS:
                undo = journal.setting_as_now(self._phone, "global", key)
                held.enter_context(journal.change(self._phone, f"capture.global.{key}", ["true"], undo))
            yield

    @contextmanager
    def _gone_afterwards(self) -> Iterator[None]:
        """After a crash of the host, changes are undone in order of name, so gatord stops before its files go."""
        stop = processes.ending(processes.pattern(_PROGRAM, "--android-pkg"), ("INT",), 4)
        delete = ["sh", "-c", _DELETE_COPIES, "sh", self._package, _TIMELINE_LAYER]
        with (
            journal.change(self._phone, f"capture.daemon_copies.{self._package}", ["true"], delete),
            journal.change(self._phone, "capture.daemon", ["true"], stop),
        ):
            yield

    @contextmanager
    def _awakened(self, pids: set[str]) -> Iterator[None]:
        """gatord pauses the app while it attaches, and would leave it frozen if it died just then."""
        try:
            yield
        finally:
            self._phone.run(["run-as", self._package, "kill", "-CONT", *pids])
