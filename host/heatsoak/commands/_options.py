"""Parsers for the values of flags that several commands take."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from typing import TypeVar

from heatsoak.commands import add_json_option, add_store_option
from heatsoak.core import parsing
from heatsoak_agent.errors import HeatsoakError

_Value = TypeVar("_Value")
RUN_HELP = 'an id, the start of one, a name, or "latest"'


def finite_number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number")
    return number


def factor(text: str) -> float:
    """`0.05` or `5%`."""
    return finite_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def share(text: str) -> float:
    number = factor(text)
    if not 0 <= number <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share; write one from 0 to 1, or as 5%")
    return number


def positive_integer(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_run_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help=RUN_HELP)


def add_interval_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--from-s", type=finite_number, metavar="S", help="where the interval starts (default: start)")
    parser.add_argument("--to-s", type=finite_number, metavar="S", help="where it ends (default: end)")


def _flag_type(parse: Callable[[str], _Value]) -> Callable[[str], _Value]:
    """So that argparse names the flag beside the cause."""

    def parsed(text: str) -> _Value:
        try:
            return parse(text)
        except HeatsoakError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parsed


key_and_value, dashboard_address = _flag_type(parsing.key_and_value), _flag_type(parsing.dashboard_address)


def add_tag_option(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--tag",
        type=key_and_value,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help=f"{purpose}; repeatable",
    )


def add_action(
    actions: argparse._SubParsersAction[argparse.ArgumentParser], name: str, job: str
) -> argparse.ArgumentParser:
    """One of a command's actions, which takes --store and --json and is known by `args.action`."""
    action = actions.add_parser(name, help=job, description=job[0].upper() + job[1:] + ".", allow_abbrev=False)
    add_store_option(action)
    add_json_option(action)
    action.set_defaults(action=name)
    return action


def add_optional_action(
    actions: argparse._SubParsersAction[argparse.ArgumentParser], name: str, job: str
) -> argparse.ArgumentParser:
    """For a command that also works with no action: --store and --json mean the same before the action and after it."""
    action = actions.add_parser(name, help=job, description=job[0].upper() + job[1:] + ".", allow_abbrev=False)
    action.add_argument("--store", metavar="DIR|URL", default=argparse.SUPPRESS, help="a folder or a postgresql:// URL")
    action.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print the result as JSON")
    return action
