"""What each quality level costs, learned from the jump in GPU work whenever the level changes.

Scenes differ by as much as levels do, so means taken minutes apart would mislead; the seconds
either side of a change show the same scene.
"""

from __future__ import annotations

import math

from heatsoak_agent.model.priors import CHIP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

#: Before any change is seen, the heaviest level is taken to cost e to this power times the lightest.
USUAL_SPAN, SPAN_SD = CHIP["level_span"]
#: How much one rung may differ from the others, as a share of the usual rung.
UNEVENNESS = 0.25
#: How well one jump is measured.
STEP_SD = 0.05
#: More levels than this share their rungs, which keeps time and memory fixed.
MOST_RUNGS = 16


class Ladder:
    """Costs are logarithms, relative to level 0. A level of None is the top one. Nothing changes a ladder."""

    __slots__ = ("_variances", "levels", "rungs", "span_sd")

    def __init__(self, levels: int, rungs: Sequence[float] = (), span_sd: float = SPAN_SD) -> None:
        count = min(levels - 1, MOST_RUNGS)
        self.levels = levels
        if not len(rungs) == count > 0:
            rungs, span_sd = [USUAL_SPAN / count for _ in range(count)], SPAN_SD
        self.rungs, self.span_sd = list(rungs), max(span_sd, STEP_SD)
        self._variances = [(UNEVENNESS * USUAL_SPAN / count) ** 2 for _ in range(count)]

    def quality(self, level: float | None) -> float:
        """From -0.5 at the lightest level to 0.5 at the heaviest."""
        return self._height(level) / len(self.rungs) - 0.5 if self.rungs else 0.0

    def cost(self, level: float | None) -> float:
        whole, part = divmod(self._height(level), 1)
        return sum(self.rungs[: int(whole)]) + part * sum(self.rungs[int(whole) : int(whole) + 1])

    def step_sd(self, old: int | None, new: int | None) -> float:
        """How well the change of cost between two levels is known."""
        return self.span_sd * abs(self.quality(new) - self.quality(old))

    def with_levels(self, levels: int) -> Ladder:
        """What was measured belongs to the levels' numbers, so it holds however many there are said to be."""
        if levels == self.levels or self.span_sd >= SPAN_SD:
            return self if levels == self.levels else Ladder(levels)
        count, top = min(levels - 1, MOST_RUNGS), self.levels - 1
        ends = [i * (levels - 1) / max(count, 1) for i in range(count + 1)]
        costs = [self.cost(level) * max(1.0, level / top) for level in ends]
        rungs = [min(3.0, costs[i + 1] - costs[i]) for i in range(count)]
        return Ladder(levels, rungs, min(self.span_sd * (levels - 1) / top, 0.9 * SPAN_SD))

    def with_step(self, old: int, new: int, jump: float) -> Ladder:
        """The surprise is shared between the whole ladder and the rungs that were climbed."""
        low, high = sorted((self._height(old), self._height(new)))
        if low == high:
            return self
        count = len(self.rungs)
        climbed = [max(0.0, min(high, i + 1) - max(low, i)) for i in range(count)]
        error = (jump - self.cost(new) + self.cost(old)) * math.copysign(1, new - old)
        share = (high - low) / count
        own = [part * variance for part, variance in zip(climbed, self._variances, strict=True)]
        common = share * self.span_sd**2
        total = share * common + sum(a * b for a, b in zip(own, climbed, strict=True)) + STEP_SD**2
        moved = (rung + (common / count + part) / total * error for rung, part in zip(self.rungs, own, strict=True))
        rungs = [max(0.02 / count, min(3.0, rung)) for rung in moved]
        ladder = Ladder(self.levels, rungs, (self.span_sd**2 - common**2 / total) ** 0.5)
        ladder._variances = [variance - part**2 / total for variance, part in zip(self._variances, own, strict=True)]
        return ladder

    def _height(self, level: float | None) -> float:
        """In rungs."""
        top = self.levels - 1
        return len(self.rungs) * (1.0 if level is None or level >= top else level / top)
