"""What every what-if answer must obey, on any run."""

from itertools import pairwise

from heatsoak.analysis.summary import run_summary
from heatsoak.profiles.what_if import Question, what_if

FIGURES = ("fps", "throughput", "gpu_mhz", "temp_c", "power_w", "load_scale")


def differences(store, run):
    """Between the run's verdict and what-if with nothing changed. A run that had not settled may lose more."""
    verdict, said = run_summary(store, run), what_if(store, run, Question()).answer
    said_s, seen_s = said.time_to_throttle_s.value, verdict.time_to_throttle_s
    if verdict.throttled and (said_s is None or abs(said_s - seen_s) > max(15, 0.03 * seen_s)):
        yield f"throttles after {said_s} s, not {seen_s}"
    if verdict.throttled is False and said_s is not None and (verdict.settled or said_s < verdict.duration_s):
        yield f"throttles after {said_s} s, and the run never did"
    window = verdict.sustained_window
    if verdict.throttled and seen_s >= window.from_s:
        return  # what it sustained is a mixture of before and after
    if not verdict.settled:
        said = what_if(store, run, Question(minutes=(window.from_s + window.to_s) / 120)).answer
    for name in ("fps", "throughput", "gpu_mhz"):
        ours, seen = getattr(said, name), verdict.sustained.get(name)
        if (
            ours
            and seen
            and abs(ours.value / seen.value - 1) > (0.01 if verdict.settled and name != "gpu_mhz" else 0.05)
        ):
            yield f"{name} is {ours.value}, not {seen.value:.4g}"


def impossibilities(results, lowest_mhz=0.0, top_mhz=float("inf")):
    """`results` answer questions that are each harder than the last: in a warmer room, or with more work."""
    for result in results:
        answer, asked = result.answer, result.question
        if not 0 < asked.ambient_c - asked.warmer_c < 45:
            yield f"the run's room is {asked.ambient_c - asked.warmer_c:.0f} °C"
        if answer.temp_c.value < asked.ambient_c - 0.1:
            yield f"{answer.temp_c.value} °C in a room at {asked.ambient_c}"
        if answer.gpu_mhz and not lowest_mhz <= answer.gpu_mhz.low <= answer.gpu_mhz.high <= top_mhz:
            yield f"a clock of {answer.gpu_mhz}"
        for name in FIGURES:
            one = getattr(answer, name)
            is_nothing = name == "load_scale" and one and one.high == 0
            if one and not is_nothing and not (one.low <= one.value <= one.high and one.low < one.high):
                yield f"{name} has no width: {one}"
    for easier, harder in pairwise(result.answer for result in results):
        first_s, second_s = (one.time_to_throttle_s.value for one in (easier, harder))
        if first_s is not None and (second_s is None or second_s > first_s + 1):
            yield f"harder throttles later: {second_s} s against {first_s}"
        if harder.throttle_chance < easier.throttle_chance:
            yield "harder is less likely to throttle"
        for name in ("fps", "throughput", "load_scale"):
            if (first := getattr(easier, name)) and getattr(harder, name).value > 1.003 * first.value:
                yield f"harder has more {name}: {getattr(harder, name).value} against {first.value}"
