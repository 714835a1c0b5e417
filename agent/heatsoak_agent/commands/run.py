"""Sample this device, advise the app and stream to a host."""

from __future__ import annotations

import _thread
import argparse
import os
import signal
import sys
import threading

from heatsoak_agent.commands._device import add_device_options, device_from
from heatsoak_agent.commands._goal import add_goal_options
from heatsoak_agent.defaults import APP_PORT, TOKEN_VARIABLE
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.text import decode_saved_text, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

    from heatsoak_agent.running.loop import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [-- COMMAND ...]"
    add = parser.add_argument_group("host and app").add_argument
    add("--host", metavar="URL", help="where to send the run (default: keep it in the spool until a later start)")
    add("--token-file", metavar="FILE", help=f"holds the host's agent token (default: {TOKEN_VARIABLE})")
    add("--ca-file", metavar="FILE", help="the certificate authority of an https host (default: the system's)")
    add("--port", type=int, default=APP_PORT, help="the app's endpoint on 127.0.0.1 (%(default)s; 0: any free)")
    add("--state", metavar="DIR", help="for the spool and the profile (default: ~/.local/state/heatsoak-agent)")
    add("--spool-mib", type=float, metavar="MIB", help="the most that the spool may hold (512)")

    add_device_options(parser)
    add = parser.add_argument
    add("--hz", type=float, help="readings a second (1)")
    add("--frames", choices=("auto", "full", "off"), help="how much frame timing to ask the compositor for (auto)")

    add = parser.add_argument_group("the run").add_argument
    add("--device", dest="device_name", metavar="NAME", help="this device's name (default: its model)")
    add("--device-id", metavar="ID", help="this device's identity (default: made once, and kept in --state)")
    add("--name", help="the run's name")
    add("--tag", dest="tags", type=_tag, action="append", metavar="KEY=VALUE", help="label the run; may be repeated")
    add("--run-id", metavar="ID", help="the run's id; the same id carries on the same run")
    add("--duration-s", type=float, metavar="S", help="end the run after this long")
    add("--start-on-marker", metavar="TEXT", help="the run counts, and --duration-s too, from this marker of the app's")
    add("--cool-to-c", type=float, metavar="C", help="first wait until the device is this cool")
    add("--cool-timeout-s", type=float, metavar="S", help="but wait no longer than this (1800)")
    add("--battery-floor", type=float, metavar="SHARE", help="end the run when the battery falls below this, 0 to 1")

    add = parser.add_argument_group("advice").add_argument
    add_goal_options(add)
    add("--ambient-c", type=float, metavar="C", help="the room's temperature (default: estimated)")
    add("--calibrate", action="store_true", help="step the advised level for a few minutes, to learn the device")

    add = parser.add_argument_group("the built-in load").add_argument
    loads = "serve its page: arithmetic (the default), bandwidth or mixed"
    add("--bench", nargs="?", const="arithmetic", metavar="LOAD", help=loads)
    add("--minutes", type=float, metavar="N", help="run it this long, then end the run (default: 3, and record on)")

    add = parser.add_argument_group("around a command").add_argument
    add("--throughput-pattern", metavar="REGEX", help="its first group finds the throughput in the command's output")
    add("--latency-pattern", metavar="REGEX", help="or finds a latency, whose inverse is the throughput")
    add("--unit", help="the figure's, such as tokens/s or ms (default: the word that follows it)")
    add("--rate-from", metavar="SOURCE", help="where the figure is printed: output (the default), logcat or logcat:TAG")
    add("--repeat", action="store_true", help="start the command again whenever it succeeds")
    add("command", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="run this; {level} is the advised level")


def settings_from(args: argparse.Namespace) -> Settings:
    from heatsoak_agent.running.loop import Settings

    if args.command and args.command[0] != "--":
        raise HeatsoakError(f"unexpected argument {args.command[0]!r}; put -- before a command to run")
    given = {name: value for name, value in vars(args).items() if hasattr(Settings, name)}
    given.update(tags=dict(args.tags or ()), command=args.command[1:], token=_token(args.token_file))
    return Settings(**given)


def run(args: argparse.Namespace) -> int:
    from heatsoak_agent.running.loop import Agent

    settings = settings_from(args)
    os.environ.pop(TOKEN_VARIABLE, None)  # no child needs it
    # A request for advice waits this long, at most, for a busy thread to yield.
    sys.setswitchinterval(0.0005)
    stop, give_up = _stop_on_signals()
    agent = Agent(device_from(args), settings, _say)
    verb = "Carrying on" if agent.resumed else "Recording"
    _print(f"{verb} run {agent.run_id}. Advice: http://127.0.0.1:{agent.port}/v1/budget", sys.stdout)
    if agent.bench_url:
        _print(f"Open this in the device's browser, and leave it in front: {agent.bench_url}", sys.stdout)
    reason = agent.run(stop, give_up)
    _print(f"Run {agent.run_id} ended: {reason}.", sys.stdout)
    return 0


def _stop_on_signals() -> tuple[threading.Event, threading.Event]:
    """The first signal ends the run, and the second abandons the drain."""
    stop, give_up = threading.Event(), threading.Event()

    def handle(*_: object) -> None:
        # The interrupted code may hold the event's lock, so another thread sets it.
        _thread.start_new_thread((give_up if stop.is_set() else stop).set, ())

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop, give_up


def _say(line: str) -> None:
    _print(f"heatsoak-agent: {line}", sys.stderr)


def _print(line: str, stream: TextIO) -> None:
    """Unbuffered, and never an error: the log may be on the disk that is full, or a terminal that has gone."""
    try:
        os.write(stream.fileno(), f"{printable(line)}\n".encode(stream.encoding, "replace"))
    except (OSError, ValueError):
        pass


def _tag(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def _token(path: str | None) -> str | None:
    if path is None:
        return os.environ.get(TOKEN_VARIABLE, "").strip() or None
    try:
        with open(path, "rb") as file:
            token = decode_saved_text(file.read(1 << 14)).strip()
    except OSError as error:  # not named, in case the token itself was given by mistake
        raise HeatsoakError(f"cannot read the file given to --token-file: {error.strerror}") from None
    if not token:
        raise HeatsoakError(f"--token-file {path} is empty")
    return token
