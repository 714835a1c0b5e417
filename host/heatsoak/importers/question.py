"""A refusal that one answer would settle."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from heatsoak.core.wording import listed
from heatsoak.results.imports import Choice, Preview, Question
from heatsoak_agent.errors import HeatsoakError

MOST_CHOICES = 50


class Ambiguous(HeatsoakError):
    """The message is for a terminal. `question` and `preview` let a page ask the same thing."""

    question: Question
    preview: Preview | None = None


def ask(doubt: str, question: str, choices: Sequence[Choice], remedy: str = "") -> Ambiguous:
    """`remedy` follows the doubt in the message. By default it lists each choice's flag."""
    error = Ambiguous(f"{doubt}; {remedy or 'give ' + listed([flag_of(one) for one in choices], 'or')}")
    error.question = Question(text=question, choices=list(choices[:MOST_CHOICES]))
    return error


def flag_of(choice: Choice) -> str:
    """As the user should type it."""
    flag = "--" + choice.option.replace("_", "-")
    return flag if choice.value is None else f"{flag} {shlex.quote(choice.value)}"
