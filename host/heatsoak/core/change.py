"""The one comparison of two groups, for runs, captures and NX alike: how far apart they are, and if that counts."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from heatsoak.core.estimate import Estimate, difference, mean_of, ratio_of

#: Which way is good; None for a figure that is neither.
Better = Literal["higher", "lower"] | None
#: `same` is no clear change, and `unknown` is a difference with no measure of the noise to judge it by.
Verdict = Literal["better", "worse", "differs", "same", "unknown"]

#: A difference under this share is no change, however sure it is.
NEGLIGIBLE = 0.005


@dataclass(frozen=True)
class Change:
    #: New less old, in the figure's own unit.
    amount: Estimate
    #: The same as a share of the old value; None where that is 0.
    share: Estimate | None
    verdict: Verdict


def change_between(new: Estimate, old: Estimate, better: Better = None, negligible: float = NEGLIGIBLE) -> Change:
    return _judged(difference(new, old), old.value, better, negligible)


def paired_change(
    pairs: Sequence[tuple[Estimate, Estimate]], better: Better = None, negligible: float = NEGLIGIBLE
) -> Change:
    """Of (new, old) pairs that are each like for like, so that the spread between pairs is not taken for noise."""
    if len(pairs) == 1:
        return change_between(*pairs[0], better, negligible)
    news, olds = [new.value for new, _ in pairs], [old.value for _, old in pairs]
    amount, old = mean_of([a - b for a, b in zip(news, olds, strict=True)]), statistics.fmean(olds)
    if min(olds) > 0:
        # A build changes fast and slow phones by a like share, not by a like amount.
        amount = Estimate.around(amount.value, ratio_of(news, olds).reach * old)
    return _judged(amount, old, better, negligible)


def _judged(amount: Estimate, old: float, better: Better, negligible: float) -> Change:
    verdict: Verdict
    if abs(amount.value) <= negligible * abs(old) or amount.low < 0 < amount.high:
        verdict = "same"
    elif not amount.reach:
        verdict = "unknown"
    elif better is None:
        verdict = "differs"
    else:
        verdict = "better" if (amount.value > 0) == (better == "higher") else "worse"
    return Change(amount, amount.scaled(1 / abs(old)) if old else None, verdict)
