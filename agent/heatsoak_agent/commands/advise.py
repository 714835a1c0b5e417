"""The model as a filter: one JSON reading a line in, one line of advice out."""

from __future__ import annotations

import codecs
import json
import os
import sys

from heatsoak_agent.commands._goal import add_goal_options
from heatsoak_agent.errors import HeatsoakError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Iterator, Mapping
    from io import BufferedReader
    from typing import Any

    from heatsoak_agent.model import Adviser
    from heatsoak_agent.model.profile import ProfileDocument

LONGEST_LINE = 1 << 20
LARGEST_PROFILE = 4 << 20


def add_arguments(parser: ArgumentParser) -> None:
    add_goal_options(parser.add_argument)
    parser.add_argument("--profile", metavar="FILE", help="what is known of the device: read now, written at the end")
    parser.add_argument("--package", help="the app's name, so that the profile keeps its load apart from others'")
    parser.add_argument("--json", action="store_true", help="accepted for uniformity: the output is always JSON")


def run(args: Namespace) -> int:
    from heatsoak_agent.model import Adviser, Goal
    from heatsoak_agent.model.goal import numbers

    settings = numbers("--level-fps", args.level_fps), numbers("--nx-levels", args.nx_levels)
    adviser = Adviser(Goal(args.limit_c, args.target_fps, args.levels, args.horizon_s, None, args.package, *settings))
    if args.profile:
        _load_profile(adviser, args.profile)
    try:
        for number, line in enumerate(_lines(sys.stdin.buffer), 1):  # type: ignore[arg-type]
            print(json.dumps(_answer(adviser, number, line)), flush=True)
    finally:
        if args.profile:
            _save_profile(adviser.profile(), args.profile)
    return 0


def _lines(stream: BufferedReader) -> Iterator[str | None]:
    """Each line as soon as it is whole; None stands for one that is too long."""
    from io import TextIOWrapper

    wide = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as PowerShell redirects
    text = TextIOWrapper(stream, encoding="utf-16" if wide else "utf-8-sig", errors="replace", newline="\n")
    while line := text.readline(LONGEST_LINE):
        if len(line) < LONGEST_LINE or line.endswith("\n"):
            yield line
            continue
        while line and not line.endswith("\n"):
            line = text.readline(LONGEST_LINE)
        yield None


def _answer(adviser: Adviser, number: int, line: str | None) -> Mapping[str, object]:
    """A bad line gets the standing advice with an `error`, so that questions and answers stay paired."""
    try:
        reading = _reading(line)
        if isinstance(scene := reading.get("scene"), str):
            adviser.set_scene(scene)
        adviser.observe(reading)
    except HeatsoakError as error:
        return {**adviser.advise(), "error": f"line {number} was ignored: {error}"}
    return adviser.advise()


def _reading(line: str | None) -> dict[str, Any]:
    if line is None:
        raise HeatsoakError(f"it is longer than {LONGEST_LINE} characters")
    try:
        reading = json.loads(line)
    except (ValueError, RecursionError):
        raise HeatsoakError("it is not JSON") from None
    if not isinstance(reading, dict):
        raise HeatsoakError("it is not a JSON object")
    t_s = reading.get("t_s")
    if type(t_s) not in (int, float) or not abs(t_s) < 1e15:  # type: ignore[arg-type]
        raise HeatsoakError("it has no number under t_s")
    return reading


def _load_profile(adviser: Adviser, path: str) -> None:
    try:
        with open(path, "rb") as file:
            content = file.read(LARGEST_PROFILE + 1)
    except FileNotFoundError:
        if not os.path.isdir(os.path.dirname(path) or "."):  # said now, not after an hour of learning
            raise HeatsoakError(f"cannot keep a profile at {path}: its folder does not exist") from None
        return
    except OSError as error:
        raise HeatsoakError(f"cannot read the profile {path}: {error.strerror}") from None
    if len(content) > LARGEST_PROFILE:
        raise HeatsoakError(f"{path} is not a profile: it is larger than {LARGEST_PROFILE >> 20} MiB")
    if not content.strip():  # as made by mktemp
        return
    try:
        adviser.adopt(json.loads(content))
    except (ValueError, RecursionError):
        raise HeatsoakError(f"{path} is not a profile: it is not JSON") from None
    except HeatsoakError as error:
        raise HeatsoakError(f"{path}: {error}") from None


def _save_profile(profile: ProfileDocument, path: str) -> None:
    from heatsoak_agent.running.state import write_whole

    try:  # several filters may share one profile
        write_whole(os.path.realpath(path), json.dumps(profile), durable=True, suffix=f".{os.getpid()}.tmp")
    except OSError as error:
        raise HeatsoakError(f"cannot write the profile {path}: {error.strerror}") from None
