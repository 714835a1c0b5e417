"""The `heatsoak` command. Only the chosen command's module is imported, so `--help` answers at once."""

from __future__ import annotations

import argparse
import importlib
import io
import keyword
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from heatsoak_agent import __version__
from heatsoak_agent.cli import run_command_line
from heatsoak_agent.errors import HeatsoakError

# Each is a module of `heatsoak.commands` with `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = {
    "up": "start the host, the dashboard and an agent on every attached phone",
    "serve": "start the host alone",
    "deploy": "put the agent on phones over adb and start it",
    "bench": "size up each phone with a built-in load, and no app",
    "soak": "run an app, a benchmark or a night's plan on each phone, from a fair start",
    "capture": "take a Streamline capture now, or on a thermal trigger",
    "calibrate": "step the load for a few minutes to learn a phone",
    "inspect": "show what a capture or log holds; store nothing",
    "import": "store a log as a run, or align a capture with its run",
    "place": "place a stored capture in a run, or move it",
    "runs": "list, name, tag, pin or delete runs",
    "report": "give a run's verdict",
    "explain": "say what bounds an interval of a run or capture",
    "compare": "compare runs or captures",
    "nx": "show NX activity, and whether it pays",
    "check": "gate a build on thresholds or on a baseline",
    "export": "write a run as CSV, Parquet, a Perfetto trace or an archive",
    "profile": "show, refit or reset a device's profile; export a budget table",
    "what-if": "predict a run's content in another room, for less time or with less work",
    "tokens": "list, make or revoke the tokens of single devices",
    "store": "back up, move or trim the store",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HeatsoakError(f"{message}; see '{self.prog} --help'")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """A command that sets a default for `after_dashes` finds the words after -- there."""
        if self.get_default("after_dashes") is None or "--" not in args:
            return super().parse_known_args(args, namespace)
        cut = args.index("--")
        namespace, unknown = super().parse_known_args(args[:cut], namespace)
        namespace.after_dashes = args[cut + 1 :]
        return namespace, unknown


def _module_name(command: str) -> str:
    return command.replace("-", "_") + "_" * keyword.iskeyword(command)


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(prog="heatsoak", description="Measure what a phone can hold for hours.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"heatsoak {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=job[0].upper() + job[1:] + ".", allow_abbrev=False)
        if name == chosen:
            module = importlib.import_module(f"heatsoak.commands.{_module_name(name)}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console's code page may lack ° or a phone's name
    return run_command_line("heatsoak", build_parser, argv)
