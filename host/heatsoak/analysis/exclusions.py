"""The stretches of a run that say nothing about heat: the app was away, loading or idle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from heatsoak.core import spans
from heatsoak.core.records import Event, Run
from heatsoak.core.trace import Trace

#: The screen and the foreground app are polled, so a change is seen this late at worst.
POLL_LAG_S = 25.0
#: A rate of zero for this long means that the app had stopped.
STOPPED_S = 30.0


@dataclass(frozen=True)
class Exclusion:
    from_s: float
    to_s: float
    reason: str
    #: The app was in front but not playing. Such a stretch does not excuse a freeze.
    idle: bool = False


def find_exclusions(run: Run, whole: Mapping[str, Trace], rate: str | None, events: Sequence[Event]) -> list[Exclusion]:
    """`rate` names the series of `whole` that says how fast the work goes."""
    # An exclusion with no end is still going on.
    found = [
        Exclusion(one.t_s, np.inf if one.end_s is None else one.end_s, one.text)
        for one in events
        if one.kind == "excluded"
    ]
    marked = list(found)
    for name, reason in (("screen.on", "the screen was off"), ("app.foreground", "the app was in the background")):
        # A benchmark may well run with the screen off. Only a game is known to need it.
        if name in whole and rate != "throughput" and whole[name].mean() > (0 if rate else 0.5):
            state = whole[name]
            for first, after in spans.stretches(state.values < 1):
                end_s = float(state.t_s[after]) + 1 if after < len(state) else np.inf
                seen_s = float(state.t_s[first])
                # An app that crashed or was restarted leaves the front too, and its event says exactly when.
                causes = (
                    one for one in marked if name == "app.foreground" and one.from_s - 1 <= seen_s <= one.to_s + 1
                )
                if (cause := next(causes, None)) is None:
                    found.append(Exclusion(seen_s - POLL_LAG_S, end_s, reason))
                elif end_s > cause.to_s:
                    found[found.index(cause)] = marked[marked.index(cause)] = replace(cause, to_s=end_s)
    found += _not_playing(whole)
    known = spans.merged((one.from_s, one.to_s) for one in found)
    idle, reason = _idle(whole, rate)
    found += [
        Exclusion(*span, reason, idle=True) for span in spans.without(idle, known) if span[1] - span[0] >= STOPPED_S
    ]
    end_s = run.duration_s + 1e-3
    clipped = (replace(one, from_s=max(0.0, one.from_s), to_s=min(one.to_s, end_s)) for one in found)
    return sorted((one for one in clipped if one.to_s > one.from_s), key=lambda one: one.from_s)


def _not_playing(whole: Mapping[str, Trace]) -> list[Exclusion]:
    """A menu or a loading screen is a lighter load than play. The last one lasts until the app says otherwise."""
    found = []
    for name, reason in (("app.loading", "the app was loading"), ("app.menu", "the app was in a menu")):
        if state := whole.get(name):
            found += [Exclusion(*span, reason, idle=True) for span in state.spans(state.values > 0)]
            if state.values[-1] > 0:
                found[-1] = replace(found[-1], to_s=np.inf)
    return found


def _idle(whole: Mapping[str, Trace], rate: str | None) -> tuple[list[spans.Span], str]:
    if rate:
        return whole[rate].spans(whole[rate].values <= 0), "no work was done"
    return _cooling_off(whole), "the load had ended"


def _cooling_off(whole: Mapping[str, Trace]) -> list[spans.Span]:
    """Logs of a stress test go on after it ends. With no rate logged, it shows as half of the rise being lost."""
    if (temperature := whole.get("temp_c")) is None:
        return []
    smooth = temperature.smoothed(5)
    peak = smooth.max()
    rise = peak - smooth[: smooth.argmax() + 1].min()
    still_busy = any(whole[name].values[-10:].mean() > 0.5 for name in ("gpu_util", "cpu_util") if name in whole)
    if rise < 5 or smooth[-1] > peak - rise / 2 or still_busy:
        return []
    last_hot = np.flatnonzero(smooth >= peak - 0.2 * rise)[-1]
    return [(float(temperature.t_s[last_hot + 1]), float(temperature.t_s[-1]) + 1e-3)]
