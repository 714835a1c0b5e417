"""The agent on a phone, under the pushed interpreter: install it, test it, start it and stop it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any, Literal, cast

from heatsoak import zipapp
from heatsoak.phones import files, processes
from heatsoak.phones.assignments import Assignment
from heatsoak.phones.bundle import INTERPRETER, LOADER, Bundle
from heatsoak.phones.phone import HOME, Phone, PhoneError, Result
from heatsoak_agent.doctor.document import Document
from heatsoak_agent.running.settings import Settings
from heatsoak_agent.running.state import PID_FILE, READY_FILE

#: The port on the phone that leads to the relay.
UPLINK_PORT = 8750
COMMAND = f"{HOME}/agent/heatsoak-agent"
_PYTHON = f"{HOME}/python"
_AGENT = f"{HOME}/agent"
_UNPACKED = f"{HOME}/unpacked"
_CODE = (_PYTHON, _AGENT, _UNPACKED)
_PRIVATE = f"{HOME}/private"
_STATE = f"{_PRIVATE}/state"
SPOOL = f"{_STATE}/spool"
_PID = f"{_STATE}/{PID_FILE}"
_READY = f"{_STATE}/{READY_FILE}"
_TOKEN = f"{_PRIVATE}/token"
_SNAPSHOT = f"{_PRIVATE}/snapshot"
LOG = f"{_PRIVATE}/agent.log"
# Android has no loader for glibc programs. LD_LIBRARY_PATH would do too, but dumpsys would inherit it.
# With -B, Python adds no file to those whose checksums the host knows.
_INTERPRETER = (f"{_PYTHON}/{LOADER}", "--library-path", f"{_PYTHON}/lib", f"{_PYTHON}/{INTERPRETER}", "-IB")
_WRAPPER = f"""#!/system/bin/sh
umask 022
export TMPDIR={_PRIVATE} HOME={_PRIVATE}
exec {" ".join(_INTERPRETER)} {_UNPACKED} "$@"
"""
_RUNNING = processes.pattern(_UNPACKED, "run")
_OLDEST_SDK = 26
_START_TIMEOUT_S = 90
_DRAIN_S = round(Settings.drain_s) + 5

# Runs a command until it ends or the file "$1" appears. `timeout` will not do: before Android 11 it misreports the
# signal that killed a program.
_ATTEND = f"""
ready=$1; shift
"$@" &
pid=$! tries={_START_TIMEOUT_S * 5}
until [ -s "$ready" ]; do
    kill -0 $pid 2>/dev/null || {{ wait $pid; exit; }}
    [ $((tries -= 1)) -ge 0 ] || {{ kill -9 $pid; echo "it did not answer in {_START_TIMEOUT_S} s" >&2; exit 1; }}
    sleep 0.2
done
"""
# adbd gives each command a session of its own, so there is no need for `setsid`, which on Android 11 and 12 forks and
# so hides the agent's pid and exit status.
_START = f"rm -f {_READY}; exec </dev/null >>{LOG} 2>&1; trap '' HUP{_ATTEND}"
# Linux's numbers, whatever the host is.
_SIGNALS = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 9: "SIGKILL", 11: "SIGSEGV", 31: "SIGSYS, a refused system call"}


def check_platform(phone: Phone) -> None:
    if phone.is_older_than(_OLDEST_SDK):
        raise PhoneError("its Android is older than 8, and lacks tools that the install needs; update it")
    abis = phone.properties.get("ro.product.cpu.abilist") or phone.properties.get("ro.product.cpu.abi")
    if not abis or "arm64-v8a" in abis:
        return
    kind = "a 32-bit phone" if abis.startswith("arm") else "not an Arm phone"
    raise PhoneError(f"it is {kind} ({abis}); for counters and advice to the app, use a 64-bit Arm one")


def install(phone: Phone, bundle: Bundle, progress: Callable[[int, int], object]) -> int:
    """Verify the code on the phone, test the interpreter and unpack the agent. Returns the bytes sent."""
    agent = {
        "agent.pyz": zipapp.build(),
        "heatsoak-agent": _WRAPPER.encode(),
        "selftest.py": resources.files(__package__).joinpath("selftest.py").read_bytes(),
    }
    discard_open_code(phone)
    sent = files.synchronise(phone, _PYTHON, bundle.files, progress) + files.synchronise(phone, _AGENT, agent, progress)
    phone.make_private_folder(_PRIVATE)
    result = _attempt(phone, [*_INTERPRETER, f"{_AGENT}/selftest.py", f"{_AGENT}/agent.pyz", _UNPACKED])
    if result.status:
        raise PhoneError(f"the pushed Python failed its test: {_killer(result) or result.complaint}")
    return sent


def is_safe_to_run(phone: Phone) -> bool:
    """False if the code is missing, or is from a release that left it open to other users."""
    return files.are_private(phone, *_CODE)


def discard_open_code(phone: Phone) -> None:
    files.discard_unless_private(phone, *_CODE)


def doctor(phone: Phone, package: str | None) -> Document:
    """The installed agent's `doctor` report."""
    result = _attempt(phone, [COMMAND, "doctor", "--json", *_flags({"package": package})])
    try:
        return cast(Document, json.loads(result.stdout))
    except ValueError:
        raise PhoneError(f"the agent failed its test: {_killer(result) or result.complaint}") from None


def snapshot(phone: Phone, destination: Path) -> None:
    """Fetches what the installed agent's `doctor --snapshot` saves."""
    phone.delete(_SNAPSHOT)
    try:
        if (result := _attempt(phone, [COMMAND, "doctor", "--json", f"--snapshot={_SNAPSHOT}"])).status:
            raise PhoneError(f"the agent made no snapshot: {_killer(result) or result.complaint}")
        phone.pull(_SNAPSHOT, destination)
    finally:
        phone.delete(_SNAPSHOT)


def bench_url(phone: Phone) -> str:
    """Of the agent that was started with `bench`."""
    try:
        return str(json.loads(phone.shell("cat", _READY))["bench_url"])
    except (ValueError, KeyError):
        raise PhoneError(f"{phone.serial}: its agent serves no bench; deploy to it again") from None


def _attempt(phone: Phone, argv: list[str]) -> Result:
    """A hang is the command's failure, and is not taken for a lost connection."""
    return phone.run(["sh", "-c", _ATTEND, "sh", "", *argv], 2 * _START_TIMEOUT_S)


def _killer(result: Result) -> str:
    return f"killed by {_SIGNALS[result.status - 128]}" if result.status - 128 in _SIGNALS else ""


def start(phone: Phone, assignment: Assignment) -> None:
    """Returns once the agent is sampling."""
    phone.push(assignment.token.encode(), _TOKEN, 0o600)
    phone.shell("rm", "-f", LOG)
    restart(phone, assignment)


def restart(phone: Phone, assignment: Assignment) -> None:
    """The same run id carries on the same run."""
    settings = {
        "host": f"http://127.0.0.1:{UPLINK_PORT}",
        "token_file": _TOKEN,
        "state": _STATE,
        "run_id": assignment.run_id,
        "device_id": assignment.device_id,
        "device": assignment.device_name,
        **assignment.options,
    }
    result = phone.run(["sh", "-c", _START, "sh", _READY, COMMAND, "run", *_flags(settings)], 2 * _START_TIMEOUT_S)
    if result.status:
        cause = _killer(result) or phone.run(["tail", "-n", "1", LOG]).complaint
        raise PhoneError(f"{phone.serial}: the agent did not start: {cause} (its log is {LOG})")


def _flags(settings: Mapping[str, Any]) -> Iterator[str]:
    """In the form --flag=VALUE, which holds for a value that starts with a dash."""
    for name, value in settings.items():
        if name == "tags":
            yield from (f"--tag={key}={text}" for key, text in value.items())
        elif name != "command" and value is not None and value is not False:
            yield f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
    if command := settings.get("command"):
        yield from ("--", *command)


def status(phone: Phone) -> Literal["running", "killed", "ended"]:
    """An agent deletes its pid file when its run ends."""
    noted = phone.run(["cat", _PID]).stdout.strip()
    if processes.find(phone, _RUNNING, int(noted) if noted.isdecimal() else None):
        return "running"
    return "killed" if noted else "ended"


def stop(phone: Phone, *, drain: bool = True) -> None:
    """Raises unless the agent has been seen to be gone.

    Without `drain`, a second signal tells the agent not to wait for a host; its spool is kept.
    """
    _signal(phone, ("TERM",) if drain else ("TERM", "TERM"))
    phone.run(["rm", "-f", _PID])


def kill(phone: Phone) -> None:
    """Stop the agent and leave its run open, for `restart`."""
    _signal(phone, ("KILL",))


def _signal(phone: Phone, signals: tuple[str, ...]) -> None:
    result = phone.run(processes.ending(_RUNNING, signals, _DRAIN_S), _DRAIN_S + 60)
    if result.status:
        raise PhoneError(f"{phone.serial}: cannot stop the agent ({result.complaint}); reboot the phone")
