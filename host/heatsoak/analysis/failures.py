"""Crashes and hangs. A crash is an event that a soak recorded; a hang shows in the frames."""

from __future__ import annotations

from heatsoak.analysis.recording import Recording
from heatsoak.core import spans
from heatsoak.core.records import Column
from heatsoak.core.trace import Trace
from heatsoak.core.wording import duration
from heatsoak.results.soak import ANR, CRASH, Ending
from heatsoak.results.summary import Failure

#: An app that is in front, and has not said that it is loading, has hung once it shows no frame for this long.
HANG_S = 5.0
#: Readings a second apart are never exactly so.
_JITTER_S = 0.1
#: Android reports an ANR up to this long after the freeze that caused it.
_ANR_LAG_S = 15.0
_THAW_LAG_S = 15.0
_LONGEST_LAUNCH_S = 60.0
#: Before there were crash events, a soak marked its launch and each crash only as stretches to leave out.
_EARLIER_LAUNCH, _EARLIER_CRASH = "The app was starting.", "The app crashed or was closed."


def crashes(recording: Recording, ending: Ending | None, under_soak: bool) -> list[Failure] | None:
    """None if nothing watched the app, as for an imported log, or if it left and only a soak could tell why."""
    events, run = recording.events, recording.run
    found = [one for one in events if one.kind == CRASH]
    if not under_soak:
        found = found or [one for one in events if one.kind == "excluded" and one.text == _EARLIER_CRASH]
    if found:
        return [Failure(kind="crash", t_s=one.t_s, text=one.text) for one in found]
    if ending and ending.cut_short == "crashes" and not any(one.kind == ANR for one in events):
        return [Failure(kind="crash", t_s=run.duration_s, text=f"The run ended because {ending.reason}.")]
    if under_soak or any(one.text == _EARLIER_LAUNCH for one in events):
        return []
    in_front = recording.whole.get("app.foreground")
    has_left = in_front is not None and bool((in_front.values[1:] < in_front.values[:-1]).any())
    return [] if (run.simulated or "command" in run.meta) and not has_left else None


def not_drawing(recording: Recording) -> list[spans.Span]:
    """The stretches in which no frames were due: the app was away, starting or loading."""
    loading = recording.whole.get("app.loading")
    away = [(one.from_s, one.to_s) for one in recording.exclusions if not one.idle]
    return spans.merged([*away, *(loading.spans(loading.values > 0) if loading else ())])


def freezes(recording: Recording, fps: Trace | None, long_frames: Column | None) -> list[spans.Span] | None:
    """None if the run is not one of frames. `long_frames` are those outside `not_drawing`."""
    if recording.rate == "throughput" or (long_frames is None and fps is None):
        return None
    zeros = spans.without(_without_frames(recording, fps), not_drawing(recording))
    ends = zip(long_frames.t_s.tolist(), long_frames.values.tolist(), strict=True) if long_frames else ()
    exact = [(t_s - ms / 1000, t_s) for t_s, ms in ends if ms >= 1000 * HANG_S]
    # The agent may go on reading 0 for a while after a thaw, so a frame that closes a freeze gives its true length.
    found = exact + [
        (a, b) for a, b in zeros if not any(start - HANG_S <= a <= end >= b - _THAW_LAG_S for start, end in exact)
    ]
    return [span for span in spans.merged(found) if span[1] - span[0] >= HANG_S - _JITTER_S]


def _without_frames(recording: Recording, fps: Trace | None) -> list[spans.Span]:
    if fps is None:
        return []
    if not (drawn := fps.t_s[fps.values > 0]).size:
        # The wait for the first frame is a launch, unless that frame never comes.
        has_waited = "app.foreground" in recording.whole and fps.seconds >= _LONGEST_LAUNCH_S
        return fps.spans(fps.values <= 0) if has_waited else []
    # A log often goes on after its game was closed. An agent reads 0 only while the app is alive and in front.
    until_s = (
        recording.run.duration_s if recording.run.kind == "agent" or "app.foreground" in recording.whole else drawn[-1]
    )
    return fps.spans((fps.values <= 0) & (fps.t_s > drawn[0]) & (fps.t_s <= until_s))


def hangs(recording: Recording, frozen: list[spans.Span] | None) -> list[Failure] | None:
    """An ANR and the freeze that caused it are one hang."""
    anrs, found = [one for one in recording.events if one.kind == ANR], []
    if frozen is None and not anrs:
        return None
    for from_s, to_s in frozen or ():
        its_own = [one for one in anrs if from_s - HANG_S <= one.t_s <= to_s + _ANR_LAG_S]
        anrs = [one for one in anrs if one not in its_own]
        text = " ".join([f"No frame came for {duration(to_s - from_s)}.", *(one.text for one in its_own[:1])])
        found.append(Failure(kind="anr" if its_own else "hang", t_s=from_s, duration_s=to_s - from_s, text=text))
    return found + [Failure(kind="anr", t_s=one.t_s, text=one.text) for one in anrs]
