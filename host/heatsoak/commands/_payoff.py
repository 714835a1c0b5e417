"""`heatsoak nx --on --off`, as text."""

from __future__ import annotations

from typing import Any

from heatsoak.commands import print_table
from heatsoak.core.wording import change_verdict, printable


def print_payoff(found: dict[str, Any]) -> None:
    def cell(side: dict[str, Any] | None) -> str | None:
        return side["text"] + f" ({side['interval']})" * bool(side["interval"]) if side else None

    def line(row: dict[str, Any]) -> list[object]:
        change = row["difference"] and f"{row['difference']['text']}, {change_verdict(row['difference']['verdict'])}"
        sources = dict.fromkeys(row[side]["source"] for side in ("on", "off") if row[side])
        return [row["label"], cell(row["on"]), cell(row["off"]), change, "; ".join(sources)]

    print(*map(printable, [found["sentence"], *found["details"]]), sep="\n")
    names = [printable(f"{side}: {found[side]['name']}") for side in ("on", "off")]
    print()
    print_table(["", *names, "difference", "from"], [line(row) for row in found["metrics"]])
    print("", *map(printable, [*(f"warning: {text}" for text in found["warnings"]), *found["notes"]]), sep="\n")
