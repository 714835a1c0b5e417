"""Places a capture by markers that it and the run both have."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from heatsoak.captures.alignment import Alignment, NoAlignment
from heatsoak.core.records import Event
from heatsoak.core.wording import counted
from heatsoak_agent.annotate import SYNC_PREFIX

_SYNC = re.compile(re.escape(SYNC_PREFIX) + r"(\d{1,9}\.\d{1,9})")
#: An app reports a marker to the agent in a request, so the two stamps of one marker differ by a little.
_SAME_MOMENT_S = 0.25
_STAMPING_S = 0.1
#: Streamline's exports round times to a millisecond.
_ROUNDING_S = 0.001
_MAX_PAIRINGS = 100_000


def by_markers(captured: Sequence[Event], in_run: Sequence[Event]) -> Alignment:
    synced = [float(match[1]) - marker.t_s for marker in captured if (match := _SYNC.fullmatch(marker.text))]
    if synced:
        uncertainty_s = _ROUNDING_S + max(synced) - min(synced)
        return Alignment(float(np.median(synced)), "markers", uncertainty_s, "the agent's own marker")
    ours, theirs = _by_text(captured), _by_text(in_run)
    shared = ours.keys() & theirs.keys()
    if not shared:
        raise NoAlignment("they share no marker")
    # A marker that repeats, as one for each frame does, fits in many places; those that occur once come first.
    texts = [text for text in shared if len(ours[text]) == len(theirs[text]) == 1] or list(shared)
    ambiguous = NoAlignment("their shared markers are ambiguous, and fit in more than one place")
    if sum(len(ours[text]) * len(theirs[text]) for text in texts) > _MAX_PAIRINGS:
        raise ambiguous
    offsets = np.sort(np.concatenate([np.subtract.outer(theirs[text], ours[text]).ravel() for text in texts]))
    votes = np.searchsorted(offsets, offsets + _SAME_MOMENT_S, "right") - np.arange(len(offsets))
    first = int(votes.argmax())
    agreeing = offsets[first : first + votes[first]]
    elsewhere = (offsets < agreeing[0] - _SAME_MOMENT_S) | (offsets > agreeing[-1])
    possible = sum(min(len(ours[text]), len(theirs[text])) for text in texts)
    if not possible / 2 < len(agreeing) <= possible or 2 * votes[elsewhere].max(initial=0) > len(agreeing):
        raise ambiguous
    uncertainty_s = _STAMPING_S + float(agreeing[-1] - agreeing[0]) / 2
    return Alignment(float(np.median(agreeing)), "markers", uncertainty_s, counted(len(agreeing), "shared marker"))


def _by_text(markers: Sequence[Event]) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}
    for marker in markers:
        if marker.text.strip():
            times.setdefault(marker.text.strip(), []).append(marker.t_s)
    return times
