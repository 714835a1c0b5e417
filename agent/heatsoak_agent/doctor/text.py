"""The doctor's document, for a terminal."""

from __future__ import annotations

import textwrap

from heatsoak_agent.catalogue import describe
from heatsoak_agent.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from heatsoak_agent.doctor.document import Document, Overhead

_WIDTH = 110
_OVERHEAD = {
    "agent.cpu_util": ("Agent's CPU", 100, "% of one core"),
    "cpu_util": ("Whole system's CPU", 100, "% of all cores"),
    "power_w": ("Power", 1000, " mW"),
}


def report_lines(document: Document) -> list[str]:
    facts = document["device"]
    about: list[object] = [facts.get("model", "Unnamed device"), facts.get("soc"), facts.get("gpu")]
    about += [facts.get("android") and f"Android {facts['android']}", facts["route"] != "other" and facts["route"]]
    about += [document["kind"] != "live" and document["kind"]]
    lines = [", ".join(map(str, filter(None, about))), "", "Signals", *_signal_lines(document)]
    lines += ["", "Answers", *answer_lines(document)]
    if document["findings"]:
        lines += ["", "Findings"]
        for finding in document["findings"]:
            lines += _wrap("  - ", finding["text"])
    if "overhead" in document:
        lines += ["", *_overhead_lines(document["overhead"])]
    return [printable(line) for line in lines]


def answer_lines(document: Mapping[str, Any]) -> list[str]:
    lines = []
    for answer in document["answers"]:
        lines.append(f"  {'yes' if answer['supported'] else 'no':<4}{answer['question']}")
        lines += _wrap(" " * 8, answer["reason"])
    return [printable(line) for line in lines]


def _signal_lines(document: Document) -> list[str]:
    lines = []
    last_reason = ""
    for signal in document["signals"]:
        name, value = signal["id"], signal["value"]
        reason = signal["reason"] and f"{signal['reason']}. {signal['remedy']}"
        if value is None:
            detail = "the same" if reason == last_reason else reason
        else:
            unit = describe(name).unit
            detail = f"{value:g} {'' if unit in ('share', 'flag') else unit}".strip()
            detail += " (estimated)" if name in document["device"].get("estimated", ()) else ""
        if signal["source"]:
            cost = "" if signal["cost_ms"] is None else f", {signal['cost_ms']:.2f} ms a read"
            detail += f"  [{signal['source']}{cost}]"
        last_reason = reason
        lines += _wrap(f"  {name:<21}{signal['state']:<9}", detail)
    return lines


def _overhead_lines(overhead: Overhead) -> list[str]:
    lines = [f"Overhead at {overhead['hz']:g} Hz, measured over {overhead['seconds']:g} s (with 90% intervals)"]
    for figure in overhead["figures"]:
        (label, scale, unit), added = _OVERHEAD[figure["id"]], figure["added"]
        value, low, high = (scale * each for each in (added["value"], added["low"], added["high"]))
        noise = "; too small to tell from noise" if low <= 0 <= high else ""
        lines.append(f"  {label:<20}{value:+.3f}{unit} ({low:+.3f} to {high:+.3f}){noise}")
    return lines


def _wrap(lead: str, text: str) -> list[str]:
    return textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
