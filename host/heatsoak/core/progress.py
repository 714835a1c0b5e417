"""How long work tells its caller how far it has come."""

from __future__ import annotations

from collections.abc import Callable

#: Called with the amount done and the total.
Progress = Callable[[int, int], None]


def unwatched(done: int, total: int) -> None:
    """The progress of work that nobody watches."""
