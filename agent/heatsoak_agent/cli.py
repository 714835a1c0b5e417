"""The `heatsoak-agent` command. Only the chosen command's module is imported, since each import stays in memory."""

from __future__ import annotations

import argparse
import os
import sys

from heatsoak_agent import __version__
from heatsoak_agent.errors import HeatsoakError, internal_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, NoReturn

COMMANDS = {
    "run": "sample this device, advise the app and stream to a host",
    "sample": "print one reading",
    "doctor": "say what works on this device, what does not, and what to do",
    "advise": "run the model as a filter: readings in, advice out",
}
INTERRUPTED = 130


class _Formatter(argparse.HelpFormatter):
    def __init__(self, prog: str, **options: Any) -> None:
        # Without a width argparse imports shutil, and three compression libraries with it, to ask the terminal.
        super().__init__(prog, width=100, **options)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=_Formatter, **options)

    def error(self, message: str) -> NoReturn:
        raise HeatsoakError(f"{message}; see '{self.prog} --help'")


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(prog="heatsoak-agent", description="Measure this device and advise the app that runs on it.")
    parser.add_argument("--version", action="version", version=f"heatsoak-agent {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=job[0].upper() + job[1:] + ".")
        if name == chosen:
            module = __import__(f"heatsoak_agent.commands.{name}", fromlist=["run"])
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return run_command_line("heatsoak-agent", build_parser, argv)


def run_command_line(
    program: str, parser_for: Callable[[str], argparse.ArgumentParser], argv: Sequence[str] | None
) -> int:
    """Run the chosen command, and turn any failure into one line and an exit code."""

    def fail(cause: str, code: int) -> int:
        print(f"{program}: " + " ".join(cause.splitlines()), file=sys.stderr)
        return code

    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    try:
        args = parser_for(words[0]).parse_args(words)
        return int(args.run_command(args))
    except HeatsoakError as error:
        return fail(str(error), error.exit_code)
    except BrokenPipeError:
        # The reader (`| head`) has what it wanted; keep the flush at exit quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        return fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except KeyboardInterrupt:
        return fail("interrupted", INTERRUPTED)
    except Exception as error:
        if os.environ.get("HEATSOAK_DEBUG"):
            raise
        return fail(f"{internal_error(error)}; set HEATSOAK_DEBUG=1 for details", 2)
