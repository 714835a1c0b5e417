"""The agent on a phone, under the pushed interpreter: install it, test it, start it and stop it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from importlib import resources
from typing import Any, Literal

from heatsoak import zipapp
from heatsoak.phones.assignments import Assignment
from heatsoak.phones.bundle import INTERPRETER, LOADER, Bundle
from heatsoak.phones.files import synchronise
from heatsoak.phones.phone import HOME, Phone, PhoneError, Result

#: The port on the phone that leads to the relay.
UPLINK_PORT = 8750
COMMAND = f"{HOME}/agent/heatsoak-agent"
_PYTHON = f"{HOME}/python"
_UNPACKED = f"{HOME}/unpacked"
_PRIVATE = f"{HOME}/private"
_STATE = f"{_PRIVATE}/state"
SPOOL = f"{_STATE}/spool"
_TOKEN = f"{_PRIVATE}/token"
LOG = f"{_PRIVATE}/agent.log"
# Android has no loader for glibc programs. LD_LIBRARY_PATH would do too, but dumpsys would inherit it.
_INTERPRETER = (f"{_PYTHON}/{LOADER}", "--library-path", f"{_PYTHON}/lib", f"{_PYTHON}/{INTERPRETER}", "-I")
_WRAPPER = (
    f'#!/system/bin/sh\nexport TMPDIR={_PRIVATE} HOME={_PRIVATE}\nexec {" ".join(_INTERPRETER)} {_UNPACKED} "$@"\n'
)
_OLDEST_SDK = 26
_START_TIMEOUT_S = 90
_STOP_TIMEOUT_S = 25  # the agent drains its spool for up to 15 s

# After a reboot the pid in the file may be another program's.
_FIND_AGENT = f"""
pid=$(cat {_STATE}/agent.pid 2>/dev/null)
running() {{ [ -n "$pid" ] && grep -qF {_UNPACKED} "/proc/$pid/cmdline" 2>/dev/null; }}
"""
_STATUS = _FIND_AGENT + 'if running; then echo running; elif [ -n "$pid" ]; then echo killed; else echo ended; fi'
_STOP = f"""{_FIND_AGENT}
running && kill "$pid" && [ "$1" != drain ] && sleep 0.5 && running && kill "$pid"
tries=0
while running && [ $((tries += 1)) -le {_STOP_TIMEOUT_S * 5} ]; do sleep 0.2; done
running && kill -9 "$pid"
rm -f {_STATE}/agent.pid
"""
_START = f"""
rm -f {_STATE}/ready.json
setsid nohup "$@" </dev/null >>{LOG} 2>&1 &
pid=$! tries=0
while [ ! -s {_STATE}/ready.json ] && [ $((tries += 1)) -le {_START_TIMEOUT_S * 5} ]; do
    sleep 0.2
    kill -0 $pid 2>/dev/null || {{ wait $pid; exit; }}
done
[ -s {_STATE}/ready.json ] || {{ kill -9 $pid; echo "it was not ready in {_START_TIMEOUT_S} s" >>{LOG}; exit 1; }}
"""


class InterpreterFailed(PhoneError):
    """The pushed Python cannot run on this phone. The message is the cause alone."""


def check_platform(phone: Phone) -> None:
    sdk = phone.properties.get("ro.build.version.sdk", "")
    if sdk.isdecimal() and int(sdk) < _OLDEST_SDK:
        raise InterpreterFailed("its Android is older than 8, and lacks tools that the install needs; update it")
    abis = phone.properties.get("ro.product.cpu.abilist") or phone.properties.get("ro.product.cpu.abi")
    if not abis or "arm64-v8a" in abis:
        return
    kind = "a 32-bit phone" if abis.startswith("arm") else "not an Arm phone"
    raise InterpreterFailed(f"it is {kind} ({abis}); for counters and advice to the app, use a 64-bit Arm one")


def install(phone: Phone, bundle: Bundle, progress: Callable[[int, int], object]) -> int:
    """Returns the bytes sent."""
    agent = {
        "agent.pyz": zipapp.build(),
        "heatsoak-agent": _WRAPPER.encode(),
        "selftest.py": resources.files(__package__).joinpath("selftest.py").read_bytes(),
    }
    sent = synchronise(phone, _PYTHON, bundle.files, progress) + synchronise(phone, f"{HOME}/agent", agent, progress)
    phone.script('mkdir -p "$1" && chmod 700 "$1" && chmod 755 "$2"', _PRIVATE, COMMAND)
    return sent


def self_test(phone: Phone, package: str | None) -> dict[str, Any]:
    """The agent's `doctor` report, once the interpreter has shown that it works here."""
    _succeed(phone, [*_INTERPRETER, f"{HOME}/agent/selftest.py", f"{HOME}/agent/agent.pyz", _UNPACKED])
    result = _attempt(phone, [COMMAND, "doctor", "--json", *_flags({"package": package})])
    try:
        return dict(json.loads(result.stdout))
    except ValueError:
        raise InterpreterFailed(f"the agent failed its test: {_cause(result)}") from None


def _attempt(phone: Phone, argv: list[str]) -> Result:
    # Under `timeout`, a hang is the interpreter's failure and not taken for a lost connection.
    return phone.run(["timeout", "-s", "KILL", str(_START_TIMEOUT_S), *argv], timeout_s=_START_TIMEOUT_S + 10)


def _succeed(phone: Phone, argv: list[str]) -> None:
    if (result := _attempt(phone, argv)).status:
        raise InterpreterFailed(f"the pushed Python failed its test: {_cause(result)}")


def _cause(result: Result) -> str:
    # Linux's numbers, whatever the host is.
    signals = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 9: "SIGKILL", 11: "SIGSEGV", 31: "SIGSYS, a refused system call"}
    killer = signals.get(result.status - 128)
    return f"killed by {killer}" if killer else result.complaint


def start(phone: Phone, assignment: Assignment) -> None:
    """Returns once the agent is sampling."""
    phone.push(assignment.token.encode(), _TOKEN, 0o600)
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
    if phone.run(["sh", "-c", _START, "sh", COMMAND, "run", *_flags(settings)], _START_TIMEOUT_S + 30).status:
        cause = phone.run(["tail", "-n", "1", LOG]).complaint
        raise PhoneError(f"{phone.serial}: the agent did not start: {cause} (its log is {LOG})")


def _flags(settings: Mapping[str, Any]) -> Iterator[str]:
    """In the form --flag=VALUE, which holds for a value that starts with a dash."""
    for name, value in settings.items():
        if name == "tags":
            yield from (f"--tag={key}={text}" for key, text in value.items())
        elif value is not None:
            yield f"--{name.replace('_', '-')}={value}"


def status(phone: Phone) -> Literal["running", "killed", "ended"]:
    word = phone.script(_STATUS).strip()
    return "running" if word == "running" else "killed" if word == "killed" else "ended"


def stop(phone: Phone, *, drain: bool = True) -> None:
    """Without `drain`, a second signal tells the agent not to wait for a host; its spool is kept."""
    phone.script(_STOP, "drain" if drain else "", timeout_s=_STOP_TIMEOUT_S + 30)
