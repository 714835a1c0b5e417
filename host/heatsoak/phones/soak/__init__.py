"""Soaks. A `plan` lists each phone's runs as `recipe`s, a `shift` takes one phone through its runs, and a `session` is
one of them: `fair_start` waits, `watch` follows the run, and `app_watch` keeps the app going."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heatsoak_agent.errors import InvalidRun

if TYPE_CHECKING:
    from heatsoak.results.soak import CutShort


class Interrupted(Exception):
    """The user ended the soak before its run began."""


class Stopped(InvalidRun):
    """A run cannot go on to its end. The message is a clause."""

    def __init__(self, cause: CutShort, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause
