"""A run in words: one sentence of verdict, and what could not be known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from heatsoak.analysis.quality import STARTED_HOT
from heatsoak.analysis.recording import Recording, has_expired, is_long
from heatsoak.analysis.throttling import PROCESSORS, Throttling
from heatsoak.core.wording import UNITS_A_SECOND, counted, duration, figure, listed
from heatsoak.results.summary import Failure, Summary
from heatsoak_agent.catalogue import describe
from heatsoak_agent.model.play import SHORT
from heatsoak_agent.model.sense import SAME_CLOCK

_WORTH_KNOWING = {
    "temp_c": "No temperature was read",
    "gpu_mhz": "The GPU clock could not be read",
    "fps": "No frame rate was read",
    "power_w": "Power could not be read",
}
FULL_COVERAGE = 0.9
MOST_FAILURES = 5
PLUG_WORDS = {"battery": "on battery", "charger": "on a charger", "mixed": "partly on a charger"}


def verdict(summary: Summary) -> str:
    """What went wrong with the app comes first, since no figure makes up for it."""
    return " ".join(filter(None, (failure_sentence(summary), _thermal_verdict(summary))))


def failure_sentence(summary: Summary) -> str:
    found = [
        f"{verb} {times(count)}" for verb, count in (("crashed", summary.crashes), ("hung", summary.hangs)) if count
    ]
    return f"The app {listed(found)}." if found else ""


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _failure_line(failure: Failure) -> str:
    return f"At {duration(failure.t_s)}: {failure.text}"


def _thermal_verdict(summary: Summary) -> str:
    live, length = summary.live, duration(summary.analysed_s)
    outcome, holding = summary.outcome, _holding(summary)
    if outcome == "too_short":
        return f"Too early to judge: {length} so far." if live else f"Too short to judge: {length} of readings."
    if outcome == "throttled":
        onset_s = summary.time_to_throttle_s
        opening = f"Throttled after {duration(onset_s)}" if onset_s else "Throttled from the start"
        if onset_s and summary.sustained_over_peak is not None and not _ends_slower(summary):
            opening += f", for {duration(summary.time_throttled_s or 0)} in all"
    elif drop := summary.drop:
        cause = f"when {drop.cause}" if drop.cause else "cause unknown"
        opening = f"Slowed after {duration(drop.t_s)}, {cause}"
    elif outcome == "held":
        opening = f"No throttling in {length}{' so far' if live else ''}"
    else:
        opening = f"Ran for {length}, with nothing read that shows throttling"
    return f"{opening}; {holding}." if holding else f"{opening}."


def _holding(summary: Summary) -> str:
    sustained, headline, clock = summary.sustained, summary.headline, summary.clock
    if headline and headline in sustained:
        held = _amount(headline, sustained[headline].value, summary.throughput_unit)
        if clock and clock != headline and clock in sustained:
            about = "about " if clock in summary.estimated else ""
            held += f" at {about}{_amount(clock, sustained[clock].value)}"
        if _ends_slower(summary) and summary.outcome != "held":
            held += f", {summary.sustained_over_peak:.0%} of peak"
    elif "temp_c" in sustained:
        held = f"{sustained['temp_c'].value:.1f} °C"
    else:
        return ""
    if summary.settled:
        return f"holds {held}"
    return f"not settled yet, at {held}" if summary.live else f"never settled, ending at {held}"


def _ends_slower(summary: Summary) -> bool:
    return summary.sustained_over_peak is not None and summary.sustained_over_peak < SHORT


def _amount(series: str, value: float, throughput_unit: str | None = None) -> str:
    if series.endswith("_mhz"):
        return f"{value:.0f} MHz" + (" on the CPU" if series == "cpu_mhz" else "")
    if series == "fps":
        return f"{value:.0f} fps" if value >= 20 else f"{figure(value)} fps"
    return f"{figure(value)} {throughput_unit or UNITS_A_SECOND}"


def caveats(summary: Summary, recording: Recording, throttling: Throttling, unsettled: str | None) -> list[str]:
    return [
        *_about_the_run(summary),
        *map(_failure_line, summary.failures[:MOST_FAILURES]),
        *_about_the_cause(summary, recording, throttling, unsettled),
        *_unknowns(summary, recording),
        *_about_the_plug(summary),
        *_about_the_gaps(summary),
    ]


def _about_the_run(summary: Summary) -> Iterator[str]:
    if summary.provenance == "simulated":
        yield "This device is simulated; no figure here was measured on hardware."
    if summary.ending and summary.ending.cut_short == "lost":
        yield "The agent fell silent without ending the run; its last readings may still be on the device."
    elif summary.ending and not summary.ending.completed:
        yield f"The run was cut short, so it cannot be judged: {summary.ending.reason or summary.ending.cut_short}."
    for fault in summary.invalid:
        if fault.startswith(STARTED_HOT):
            yield f"The run {fault}. A cold device would peak higher and throttle later."


def _about_the_cause(
    summary: Summary, recording: Recording, throttling: Throttling, unsettled: str | None
) -> Iterator[str]:
    if summary.outcome == "too_short":
        return
    if throttling.evidence and throttling.evidence.inferred:
        yield f"Throttling is inferred from {throttling.evidence.text}; the device did not report it."
    yield from throttling.caveats
    if summary.outcome == "dropped" and summary.drop and not (summary.drop.cause or throttling.caveats):
        yield "Nothing that was read points to heat as the cause of the slowdown; the work may have got heavier."
    if summary.outcome == "unknown":
        yield (
            "Nothing was read that would show throttling: no cap, rate, thermal status or limit, and no clock of a "
            "processor known to be busy."
        )
    if not throttling.throttled:
        for unit, (cap_name, top_name) in PROCESSORS.items():
            cap, top = recording.traces.get(cap_name), recording.traces.get(top_name)
            if cap and top and cap.values[-1] < SAME_CLOCK * top.values.max():
                yield (
                    f"The {unit.upper()} was capped at {cap.values[-1]:.0f} of its {top.values.max():.0f} MHz, with no "
                    "sign that heat was the cause."
                )
    if unsettled and not summary.live:
        yield f"The run never settled: {unsettled}. What the device holds for hours may be lower."


def _unknowns(summary: Summary, recording: Recording) -> Iterator[str]:
    def with_reason(sentence: str, *series: str) -> str:
        # After its first sentence, a reason goes on to the remedy, which is the doctor's to give.
        reason = next((recording.missing[name].partition(". ")[0] for name in series if name in recording.missing), "")
        return f"{sentence}: {reason.rpartition(': ')[2].rstrip('.')}." if reason else f"{sentence}."

    for series, sentence in _WORTH_KNOWING.items():
        expected = series == "temp_c" or series in recording.missing
        explained = (series == "fps" and recording.rate) or (series == "power_w" and summary.energy.withheld)
        if series not in recording.whole and expected and not explained:
            yield with_reason(sentence, series)
    if estimated := [describe(name).label for name in summary.estimated]:
        sentence = f"The {listed(estimated)} could not be read, and {'are' if estimated[1:] else 'is'} estimated"
        yield with_reason(sentence, *summary.estimated, *["gpu_cap_mhz"] * ("gpu_mhz" in summary.estimated))
    if "temp_c" in recording.whole and "skin_c" not in recording.whole and "battery_c" in recording.whole:
        yield with_reason("No skin temperature was read, so another sensor stands in for it", "skin_c")
    if is_long(recording.run) or has_expired(recording.run):
        why = "Raw values have expired" if has_expired(recording.run) else "The run is very long"
        yield f"{why}, so temperatures, clocks and the onset were read from the store's rollups, not from each reading."
    frames = summary.frames
    if frames and frames.coverage is not None and frames.coverage < FULL_COVERAGE:
        yield f"Frame times cover {frames.coverage:.0%} of the run; jank and lows describe those frames only."


def _about_the_plug(summary: Summary) -> Iterator[str]:
    plug, withheld = summary.plug, summary.energy.withheld
    if plug.state not in ("charger", "mixed"):
        return
    when = "throughout"
    if plug.state == "mixed":
        first = " the first" if len(plug.spans) == 1 and plug.spans[0][0] < 5 else ""
        when = f"for{first} {duration(plug.charging_s or 0)}"
    energy = "energy is withheld" if withheld else "energy counts only the time on battery"
    yield f"The device was on a charger {when}, which adds heat and hides its draw; {energy}."


def _about_the_gaps(summary: Summary) -> Iterator[str]:
    by_reason = defaultdict(list)
    for one in summary.excluded:
        by_reason[one.reason.rstrip(".")].append(one)
    for reason, stretches in list(by_reason.items())[:8]:
        total = duration(sum(one.to_s - one.from_s for one in stretches))
        starts = listed([duration(one.from_s) for one in stretches], most=3)
        yield f"Left out {total}, from {starts}: {reason}."
    gaps = summary.completeness
    if gaps.gaps and gaps.share < 0.995:
        longest = duration(gaps.longest_gap_s or 0)
        yield f"Readings cover {gaps.share:.0%} of the run: {counted(gaps.gaps, 'gap')}, of up to {longest}."
