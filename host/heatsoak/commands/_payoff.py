"""`heatsoak nx --on --off`, as text or JSON."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heatsoak.commands import print_json, print_table
from heatsoak.commands._estimates import worded_text
from heatsoak.core.wording import printable

if TYPE_CHECKING:
    from heatsoak.results.payoff import Payoff, PayoffMetric


def print_payoff(found: Payoff, as_json: bool) -> None:
    if as_json:
        print_json(found.model_dump(mode="json"))
        return
    print(*map(printable, [found.sentence, *found.details]), "", sep="\n")
    names = [printable(f"on: {found.on.name}"), printable(f"off: {found.off.name}")]
    print_table(["", *names, "difference", "from"], map(_line, found.metrics))
    print("", *map(printable, [*(f"warning: {text}" for text in found.warnings), *found.notes]), sep="\n")


def _line(row: PayoffMetric) -> list[object]:
    change = row.difference and f"{row.difference.text}, {row.difference.verdict_text}"
    sources = dict.fromkeys(side.source for side in (row.on, row.off) if side and side.source)
    return [row.label, worded_text(row.on), worded_text(row.off), change, "; ".join(sources)]
