"""A hint from Snapdragon's `thermal-engine*.conf`.

The program that reads these files is closed, and none says which mode is in force. A rule's first step often asks for
the top clock. So all that is taken is the coolest temperature at which any enabled rule names the CPU or the GPU.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from heatsoak_agent.sources.facts import Policy

_PROCESSOR = re.compile(r"(?:^|\+)(cpu\d*|cluster\d|gpu)(?:\+|$)")
#: Rules outside this watch a chip's die, or a current or a voltage.
_CASE_RANGE_MC = (30_000, 60_000)


def read_hint(texts: Iterable[str]) -> Policy | None:
    first = min((step for text in texts for rule in _rules(text) for step in _steps(rule)), default=None)
    return first and {"kind": "thermal-engine", "first_cap_c": first[0] / 1000, "sensor": first[1][:80]}


def _rules(text: str) -> Iterator[dict[str, list[str]]]:
    for section in re.split(r"(?m)^\[", text)[1:]:
        lines = (line.partition("#")[0].split() for line in section.splitlines()[1:])
        yield {words[0]: words[1:] for words in lines if words}


def _steps(rule: dict[str, list[str]]) -> Iterator[tuple[int, str]]:
    """The millidegrees and the sensor of each step that acts on a processor."""
    if rule.get("disable", ["0"]) != ["0"] or not rule.get("sensor"):
        return
    thresholds = rule.get("thresholds") or rule.get("set_point", [])
    for threshold, devices in zip(thresholds, rule.get("actions") or rule.get("device", []), strict=False):
        millidegrees = int(threshold) if threshold.isdecimal() and len(threshold) < 9 else 0
        if _CASE_RANGE_MC[0] <= millidegrees < _CASE_RANGE_MC[1] and _PROCESSOR.search(devices):
            yield millidegrees, rule["sensor"][0]
