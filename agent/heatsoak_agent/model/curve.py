"""The governor as one curve: the temperature up to which the device allows each speed.

    temp_c(speed) = middle_c + slope_c · ln(MIDDLE · top / speed)

A set point or a cliff has no slope. A staircase or a falling power budget has about 7 °C, and a trip on the chip, seen
from the skin, has 20 or more. What the device has shown is kept as `Marks`; a `Curve` is what follows from them.
"""

from __future__ import annotations

import math

from heatsoak_agent.model.priors import ROOM_C
from heatsoak_agent.model.sense import SAME_CLOCK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from heatsoak_agent.model.priors import Sensor

    #: A speed and a temperature.
    Mark = tuple[float, float]
    #: A weight, the middle, the slope, and how far a governor may stray from that line.
    Line = tuple[float, float, float, float]

STATED, LEARNED, PUBLISHED, ASSUMED = "stated", "learned", "published", "assumed"
#: Policies differ most in where they start, and least near this share of the top clock, so lines are hung from there.
MIDDLE = 0.4
#: Each slope that a governor may have, in °C, and how common it is.
SLOPES = ((0.0, 0.25), (1.5, 0.1), (4.0, 0.15), (7.0, 0.3), (11.0, 0.13), (17.0, 0.04), (26.0, 0.03))
#: Caps come in steps of about this share, so no clock short of the top one is known more closely.
TREAD = 0.12
#: A real governor strays from a line by this many degrees of skin, besides the steps of its caps.
ROUGH_C = 0.25
#: A mark that a newer one contradicts by this many degrees of skin is forgotten.
OVERRULED_C = 1.0
#: A published first cap is this processor's own, to within a degree. Or it is earlier, with these odds a degree.
EARLIER_ODDS = 0.05
#: A steep line is a trip on the chip, which may pass the middle this share of its slope from where a skin limit does.
STEEP_SHARE = 0.3
MOST_MARKS = 24


class Marks:
    """The hottest at which each speed was allowed, and the coolest at which each was denied."""

    __slots__ = ("allowed", "denied")

    def __init__(self, allowed: Iterable[Sequence[float]] = (), denied: Iterable[Sequence[float]] = ()) -> None:
        self.allowed: tuple[Mark, ...] = tuple((speed, temp_c) for speed, temp_c in allowed)
        self.denied: tuple[Mark, ...] = tuple((speed, temp_c) for speed, temp_c in denied)

    def allowed_c(self, speed: float) -> float:
        return max([temp_c for faster, temp_c in self.allowed if faster >= speed], default=-math.inf)

    def denied_c(self, speed: float) -> float:
        """`speed` is denied if a cap was under it."""
        return min([temp_c for cap, temp_c in self.denied if cap < speed], default=math.inf)

    def allowing(self, speed: float, temp_c: float, scale: float) -> Marks:
        """These marks and one more; the same object if it adds next to nothing."""
        if not speed or self.allowed_c(SAME_CLOCK * speed) >= temp_c - ROUGH_C * scale / 2:
            return self
        allowed = [mark for mark in self.allowed if mark[0] > speed or mark[1] > temp_c]
        denied = [
            mark for mark in self.denied if mark[0] >= SAME_CLOCK * speed or mark[1] > temp_c - OVERRULED_C * scale
        ]
        return Marks([*allowed[1 - MOST_MARKS :], (speed, temp_c)], denied)

    def denying(self, cap: float, temp_c: float, scale: float) -> Marks:
        if self.denied_c(cap / SAME_CLOCK) <= temp_c + ROUGH_C * scale / 2:
            return self
        allowed = [
            mark for mark in self.allowed if SAME_CLOCK * mark[0] <= cap or mark[1] < temp_c + OVERRULED_C * scale
        ]
        denied = [mark for mark in self.denied if mark[0] < cap or mark[1] < temp_c]
        return Marks(allowed, [*denied[1 - MOST_MARKS :], (cap, temp_c)])


class Curve:
    """What is believed of one processor's governor.

    `stated_c` is the user's limit. `limit_c` and `first_cap_c` are what the device publishes.
    """

    def __init__(
        self,
        sensor: Sensor,
        top: float,
        marks: Marks,
        stated_c: float | None = None,
        limit_c: float | None = None,
        first_cap_c: float | None = None,
    ) -> None:
        self.top, self.marks = top, marks
        coolest_cap_c, overruled_c = marks.denied_c(math.inf), OVERRULED_C * sensor.scale
        if limit_c is not None and marks.allowed_c(MIDDLE * top) > limit_c + overruled_c:
            limit_c = None
        if first_cap_c is not None and coolest_cap_c < first_cap_c - overruled_c:
            first_cap_c = None
        self._floor_c = ROOM_C if first_cap_c is None else first_cap_c
        self._ceiling_c = sensor.hottest_c if stated_c is None else stated_c
        self.source = LEARNED if marks.denied else ASSUMED if limit_c is None and first_cap_c is None else PUBLISHED
        lines: list[Line]
        if stated_c is not None and coolest_cap_c >= stated_c - overruled_c:
            lines, self.marks, self.source = [(1.0, stated_c, 0.0, 0.0)], Marks(), STATED
        elif limit_c is not None and sensor.on_chip and not marks.denied:
            lines = [(1.0, min(limit_c, first_cap_c or limit_c), 0.0, sensor.scale)]
        else:
            # Android's severe threshold is only a ceiling: phones cut their clocks below it.
            usual_c = sensor.limit_c if limit_c is None else min(limit_c, (limit_c + sensor.limit_c) / 2)
            lines = list(self._likely_lines(sensor, usual_c, first_cap_c))
        total = sum([line[0] for line in lines])
        self.middle_c = sum([weight * middle_c for weight, middle_c, _, _ in lines]) / total
        self.slope_c = sum([weight * slope_c for weight, _, slope_c, _ in lines]) / total
        offsets = [(w / total, c - self.middle_c, slope_c - self.slope_c, rough_c) for w, c, slope_c, rough_c in lines]
        self._of_middle = sum([w * (c * c + rough_c * rough_c) for w, c, _, rough_c in offsets])
        self._of_both = sum([w * c * slope_c for w, c, slope_c, _ in offsets])
        self._of_slope = sum([w * slope_c * slope_c for w, _, slope_c, _ in offsets])

    def temp_c(self, speed: float) -> float:
        """Up to which `speed` is allowed. It never rises with the speed."""
        line_c = max(self.middle_c + self.slope_c * self._depth(speed), self.marks.allowed_c(speed), self._floor_c)
        return min(line_c, self.marks.denied_c(speed), self._ceiling_c)

    def sd_c(self, speed: float) -> float:
        depth = self._depth(speed)
        return math.sqrt(max(0.0, self._of_middle + depth * (2 * self._of_both + depth * self._of_slope)))

    def _depth(self, speed: float) -> float:
        return math.log(MIDDLE * self.top / min(self.top, max(speed, self.top / 20)))

    def _likely_lines(self, sensor: Sensor, usual_c: float, first_cap_c: float | None) -> Iterator[Line]:
        """For each slope, the marks leave the middle an interval, and the prior is cut down to that.

        The prior is logistic. Its long tails keep the doubt alive on a device that runs far hotter than most.
        """
        allowed, denied = ([(self._depth(s), c) for s, c in part] for part in (self.marks.allowed, self.marks.denied))
        for slope_c, weight in SLOPES:
            spread_c = max(sensor.limit_sd_c, STEEP_SHARE * slope_c) * math.sqrt(3) / math.pi
            low_c = max([temp_c - slope_c * depth for depth, temp_c in allowed], default=-math.inf)
            high_c = min([temp_c - slope_c * depth for depth, temp_c in denied], default=math.inf)
            cases = [(weight, low_c, high_c)]
            if first_cap_c is not None:
                first_c = first_cap_c - slope_c * self._depth(self.top)
                own = (weight, max(low_c, first_c), min(high_c, first_c + sensor.scale))
                cases = [own, (weight * EARLIER_ODDS, max(low_c, first_c - slope_c / 2), high_c)]
            rough_c = ROUGH_C * sensor.scale + TREAD * slope_c / 2
            for prior, low_c, high_c in cases:
                overlap_c = max(0.0, low_c - high_c)
                widen_c = max(0.0, low_c - high_c + rough_c) / 2
                low, high = (_share_below((c - usual_c) / spread_c) for c in (low_c - widen_c, high_c + widen_c))
                likelihood = max(high - low, 1e-12) / (1 + (overlap_c / rough_c) ** 2) ** 2
                for part in (0.05, 0.27, 0.5, 0.73, 0.95):  # five points with the spread of the whole
                    share = low + part * (high - low)
                    yield prior * likelihood, usual_c + spread_c * math.log(share / (1 - share)), slope_c, rough_c


def _share_below(spreads: float) -> float:
    return 1 / (1 + math.exp(-max(-25.0, min(25.0, spreads))))
