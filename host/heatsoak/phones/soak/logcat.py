"""What Android's log says of an app. It is read in dumps: a stream would load the phone, and end with the cable."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from heatsoak.phones.phone import Phone
from heatsoak.results.soak import FailureData

#: The most lines that are kept of the app's own, and of the system's about it.
KEPT_LINES = 200
_KEPT_CHARS = 500
_CONTEXT_S = 120.0
# The shell's own clock dates the lines, so the phone's need not be right.
_DUMP = 'echo "$EPOCHREALTIME"; exec logcat -d -v epoch "$@"'
_EVENTS = ("-b", "events", "-s", "am_proc_start", "am_crash", "am_anr", "am_kill")
_TEXT = ("-b", "main", "-b", "system", "-b", "crash", "-t", "20000")
_LINE = re.compile(r" *(\d+\.\d+) +(\d+) +(\d+) ([VDIWEFA]) (.*?) *: (.*)")
# The fields are those of EventLogTags.logtags, but that am_crash is written with the pid before the user.
_EVENT_FIELDS = {
    "am_proc_start": re.compile(r"\[-?\d+,(?P<pid>\d+),\d+,(?P<process>[^,]+),(?P<detail>.*)"),
    "am_crash": re.compile(r"\[(?P<pid>\d+),-?\d+,(?P<process>[^,]+),-?\d+,(?P<detail>.*?)(,[^,]*(,-?\d+)+\])?$"),
    "am_anr": re.compile(r"\[-?\d+,(?P<pid>\d+),(?P<process>[^,]+),-?\d+,(?P<detail>.*?)\]?$"),
    "am_kill": re.compile(r"\[-?\d+,(?P<pid>\d+),(?P<process>[^,]+),-?\d+,(?P<detail>.*?)(,\d+)?\]?$"),
}
#: Who prints a report of many lines about another process: the native crash dumper, and the activity manager.
_REPORTERS = (("F", "DEBUG"), ("E", "ActivityManager"))
#: A report may start this long before the failure's event, and has no longer pause than this between its lines.
_REPORT_LEAD_S, _REPORT_PAUSE_S = 10.0, 1.0


@dataclass(frozen=True)
class Line:
    age_s: float
    pid: int
    thread: int
    priority: str
    tag: str
    message: str
    text: str


@dataclass(frozen=True)
class ProcessEvent:
    """One of the activity manager's, about a process of the app."""

    tag: str
    age_s: float
    pid: int
    process: str
    detail: str


def parse(dump: str) -> list[Line]:
    """`dump` starts with the time at which it was taken."""
    first, _, rest = dump.partition("\n")
    if not re.fullmatch(r"\d+\.\d+", first.strip()):
        return []
    return [
        Line(max(0.0, float(first) - float(at)), int(pid), int(thread), priority, tag, message, match[0].strip())
        for match in filter(None, map(_LINE.fullmatch, rest.splitlines()))
        for at, pid, thread, priority, tag, message in [match.groups()]
    ]


def process_event(line: Line, package: str) -> ProcessEvent | None:
    fields = _EVENT_FIELDS[line.tag].match(line.message) if line.tag in _EVENT_FIELDS else None
    if not fields or fields["process"].partition(":")[0] != package:
        return None
    return ProcessEvent(line.tag, line.age_s, int(fields["pid"]), fields["process"], fields["detail"][:_KEPT_CHARS])


def about(lines: Iterable[Line], name: str, pid: int | None, age_s: float, lives_on: bool = False) -> list[Line]:
    """For a failure `age_s` ago: the process's last lines, the system's report on it, and other lines that name it.

    A process that `lives_on`, as after an ANR, goes on printing. What led up to the failure matters more.
    """
    named = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.])")
    own: list[Line] = []
    report: list[Line] = []
    mentions: list[Line] = []
    for line in lines:
        if line.age_s > age_s + _CONTEXT_S:
            continue
        from_reporter = (line.priority, line.tag) in _REPORTERS and line.age_s < age_s + _REPORT_LEAD_S
        follows = bool(report) and line.thread == report[-1].thread and report[-1].age_s - line.age_s < _REPORT_PAUSE_S
        if line.pid == pid:
            own += [line] if not lives_on or line.age_s >= age_s else []
        elif from_reporter and (follows or named.search(line.message)):
            report.append(line)
        elif named.search(line.message):
            mentions.append(line)
    mentions.sort(key=lambda line: abs(line.age_s - age_s))
    chosen = [*own[-KEPT_LINES:], *[*report[: KEPT_LINES * 3 // 4], *mentions][:KEPT_LINES]]
    return sorted(chosen, key=lambda line: -line.age_s)


def cause_of_death(lines: Sequence[Line], pid: int | None) -> FailureData | None:
    """For a phone whose activity manager said nothing."""
    for number, line in enumerate(lines):
        if line.pid == pid and (signal := re.match(r"Fatal (signal \d+ \(\w+\))", line.message)):
            return FailureData(cause="signal", detail=signal[1])
        if line.pid == pid and line.tag == "AndroidRuntime" and line.message.startswith("Process: "):
            thrown = next((after.message for after in lines[number + 1 :] if after.tag == line.tag), "")
            return FailureData(cause="exception", detail=thrown[:_KEPT_CHARS])
        if line.tag == "lowmemorykiller" and re.match(rf"Kill(ing)? '.*' \({pid}\)", line.message):
            return FailureData(cause="low_memory", detail=line.message[:_KEPT_CHARS])
    return None


def crash_of(event: ProcessEvent) -> FailureData:
    thrown, _, message = event.detail.partition(",")
    cause: Literal["signal", "exception"] = "signal" if thrown == "Native crash" else "exception"
    return FailureData(cause=cause, detail=thrown if message in ("", "NULL") else f"{thrown}: {message}")


def kept(lines: Iterable[Line]) -> list[str]:
    return [line.text[:_KEPT_CHARS] for line in lines]


class Logcat:
    """One app's or program's share of a phone's log. Where the log cannot be read, it seems empty."""

    def __init__(self, phone: Phone, name: str) -> None:
        self._phone = phone
        self._name = name
        self._seen: set[str] = set()

    def new_events(self) -> list[ProcessEvent]:
        """Those that no earlier call returned."""
        found = []
        for line in self._dump(_EVENTS):
            if line.text not in self._seen and (event := process_event(line, self._name)):
                self._seen.add(line.text)
                found.append(event)
        return found

    def about(self, pid: int | None, age_s: float, lives_on: bool = False) -> list[Line]:
        return about(self._dump(_TEXT), self._name, pid, age_s, lives_on)

    def _dump(self, flags: Sequence[str]) -> list[Line]:
        return parse(self._phone.run(["sh", "-c", _DUMP, "sh", *flags]).stdout)
