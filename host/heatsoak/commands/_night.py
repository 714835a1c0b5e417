"""What `soak` prints and whom it notifies, as a night begins, goes on and ends, and its exit status."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Literal, get_args
from urllib.parse import quote

from heatsoak.analysis.summary import run_summary
from heatsoak.commands import print_json, say
from heatsoak.commands._phones import tell
from heatsoak.core.wording import counted, duration, listed, printable
from heatsoak.phones.phone import PhoneGone
from heatsoak.phones.soak import roster as rosters
from heatsoak.phones.soak.plan import Plan
from heatsoak.results.night import CellState, NightCell, SoakResult
from heatsoak.services import nights
from heatsoak.services.notifications import Notifier, Tone
from heatsoak.store import Store
from heatsoak_agent.errors import CheckFailed, HeatsoakError, InvalidRun

_WORST_FIRST = ("failed", "invalid", "missing")
_MOST_LINES_IN_A_MESSAGE = 15


class Narrator:
    def __init__(
        self, store: Store, plan: Plan, roster: rosters.Roster, notifier: Notifier, url: str | None, as_json: bool
    ) -> None:
        self._store = store
        self._plan = plan
        self._roster = roster
        self._night = roster.night
        self._notifier = notifier
        self._url = url and url.rstrip("/")
        self._as_json = as_json
        self._lock = threading.Lock()
        #: Without a plan, one for each phone that could be reached.
        self._results: list[SoakResult] = []
        self._unusable = 0
        #: A broken build crashes on every phone, and one message for each scene and variant is enough.
        self._crashing: set[tuple[str, str]] = set()

    def introduce(self, dry_run: bool) -> None:
        plan = self._plan
        if plan.from_file or dry_run:
            tell(self._outlook())
        if plan.from_file:
            for why, count in Counter(cell.why for cell, _ in self._roster.refused).items():
                tell(f"{counted(count, 'run')} cannot take place: {why}")
            return
        reached = {phone.id for phone in self._roster.phones}
        for cell, error in self._roster.refused:
            if cell.device in reached and not dry_run:
                self.run_ended(cell, error)
            else:
                self._unusable += 1
                tell(cell.why)

    def _outlook(self) -> str:
        night, plan = self._night, self._plan
        left = [cell for cell in night.cells if cell.state == "waiting"]
        phones = counted(len({cell.device for cell in left}), "phone")
        lengths = (rosters.time_left_s(night, plan, cooling_s) for cooling_s in (rosters.COOLING_S, float("inf")))
        usual, most = map(duration, lengths)
        start = f"Carrying on night {night.id}: " if self._roster.resumed else f"Night {night.id}: "
        if not left:
            return f"{start}no run can take place."
        longest = "" if most == usual else f", or {most} if every wait for a cool phone runs out"
        return f"{start}{counted(len(left), 'run')} to go, on {phones}. It should take about {usual}{longest}."

    def say(self, line: str) -> None:
        tell(line)

    def alert(self, cell: NightCell, kind: Literal["crash", "lost"], text: str) -> None:
        title = f"{cell.phone} is lost" if kind == "lost" else f"a crash or ANR on {cell.phone}"
        if kind == "lost":
            tell(f"{cell.phone}: {text}")
        else:
            with self._lock:
                if (cell.scene, cell.variant) in self._crashing:
                    return
                self._crashing.add((cell.scene, cell.variant))
        link = [f"{self._url}/#/runs/{quote(cell.run)}"] if self._url and cell.run else []
        self._notifier.send("failure", f"{self._plan.name}: {title}", "\n".join([f"{cell.title}: {text}", *link]))

    def run_ended(self, cell: NightCell, error: HeatsoakError | None) -> None:
        summary = run_summary(self._store, self._store.run(cell.run)) if cell.run else None
        if self._plan.from_file:
            tell(_line(cell) + (f": {summary.verdict}" if summary and not cell.why else ""))
            return
        ending = summary.ending if summary else None
        gave_up = ending.reason if ending and ending.cut_short in ("crashes", "failed", "lost") else None
        result = SoakResult(
            id=cell.device,
            name=cell.phone,
            serial=cell.serial,
            run=cell.run,
            state=cell.state,
            why=cell.why,
            ended=ending.reason if ending and not gave_up else None if error or gave_up else "it was interrupted",
            error=gave_up or (str(error) if error else None),
            summary=summary,
        )
        with self._lock:
            self._unusable += not cell.run and error is not None and not isinstance(error, InvalidRun | PhoneGone)
            self._results.append(result)
            self._print(_paragraph(result))

    def phone_ended(self, cells: list[NightCell]) -> None:
        if self._plan.from_file:
            self._print([f"{cells[0].phone} has ended: {_tally(cells)}."])
        elif cells[0].state == "waiting":
            self.run_ended(cells[0], None)

    def conclude_dry_run(self) -> int:
        self._print([_line(cell) for cell in self._night.cells])
        if self._as_json:
            print_json(self._night.model_dump(mode="json"))
        return HeatsoakError.exit_code if self._roster.refused else 0

    def conclude(self) -> int:
        """Returns the exit status."""
        night, plan = self._night, self._plan
        how = "was interrupted" if night.state == "interrupted" else "has ended"
        sentence = f"{night.name} {how}: {_tally(night.cells)}."
        problems = [_line(cell) for state in _WORST_FIRST for cell in night.cells if cell.state == state]
        code, closing = self._status(), []
        if night.state == "interrupted":
            closing += ["The same command carries it on."] * plan.from_file
        elif plan.baseline or plan.report:
            reported, verdict = self._report()
            code = CheckFailed.exit_code if reported == CheckFailed.exit_code else code or reported
            closing.append(verdict)
            if self._as_json:
                tell(verdict)
        if where := nights.where_to_look(plan, night, self._url):
            closing.append(f"Report: {where}")
        if plan.from_file:
            self._print([sentence, *("  " + line for line in problems), *closing])
        if self._as_json:
            results = [result.model_dump(mode="json") for result in self._results]
            print_json(night.model_dump(mode="json") if plan.from_file else results)
        if (more := len(problems) - _MOST_LINES_IN_A_MESSAGE) > 0:
            problems[-more:] = [f"and {more} more"]
        tone: Tone = "failure" if code == CheckFailed.exit_code else "warning" if code else "success"
        self._notifier.send(tone, sentence, "\n".join([*closing, *problems]) or sentence)
        return code

    def _report(self) -> tuple[int, str]:
        """The build report's exit status and its sentence."""
        try:
            report = nights.make_report(self._store, self._plan, self._night, self._url)
        except (HeatsoakError, OSError) as error:
            return InvalidRun.exit_code, f"The build report could not be made: {error}"
        return report.exit_code, report.sentence

    def _status(self) -> int:
        """The app's fault comes first, so that a rig's trouble cannot hide it."""
        states = Counter(cell.state for cell in self._night.cells)
        if states["failed"]:
            return CheckFailed.exit_code
        unjudged = len(self._night.cells) - states["done"]
        return InvalidRun.exit_code if unjudged > self._unusable else HeatsoakError.exit_code if unjudged else 0

    def _print(self, lines: Sequence[str]) -> None:
        if not self._as_json:
            say("\n".join(map(printable, lines)))


def _line(cell: NightCell) -> str:
    run = f", run {cell.run}" if cell.run else ""
    return f"{cell.state:8}{cell.title}{run}" + (f": {cell.why}" if cell.why else "")


def _tally(cells: Sequence[NightCell]) -> str:
    states = Counter(cell.state for cell in cells)
    counts = [f"{states[state]} {state}" for state in get_args(CellState) if states[state]]
    return f"of {counted(len(cells), 'run')}, {listed(counts)}"


def _paragraph(result: SoakResult) -> list[str]:
    run = f", run {result.run}" if result.run else ""
    lines = [f"{result.name}{run}: {result.error or f'ended because {result.ended}'}"]
    if result.summary:
        judged = [f"{result.state.capitalize()}: {result.why.rstrip('.')}."] if result.why else []
        lines += ["  " + sentence for sentence in (*judged, result.summary.verdict, *result.summary.caveats)]
    return lines
