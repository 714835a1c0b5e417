"""What the estimator knows at one moment. The solver, the policy and the reasons read this and nothing else."""

from __future__ import annotations

from heatsoak_agent.model.detect import Throttle
from heatsoak_agent.model.physics import heat_w
from heatsoak_agent.model.priors import COLDEST_C, HOTTEST_ROOM_C
from heatsoak_agent.model.recent import Recent
from heatsoak_agent.model.sense import NO_READING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from heatsoak_agent.model.curve import Curve
    from heatsoak_agent.model.demand import Demand
    from heatsoak_agent.model.physics import Body, Load
    from heatsoak_agent.model.priors import Sensor


class HeatLine:
    """From a load to its heat, and from heat to the temperature now, later and in the end.

    `sd_c` says how well the temperature at which a load would end is known.
    """

    __slots__ = ("body", "constants", "sd_c")

    def __init__(self, constants: Mapping[str, float], body: Body, sd_c: Callable[[Load], float]) -> None:
        self.constants, self.body, self.sd_c = constants, body, sd_c

    def watts(self, load: Load, temp_c: float) -> float:
        return heat_w(self.constants, load, temp_c)


class State:
    """The host makes one from a profile. On the device the rest is filled in from the run."""

    __slots__ = (
        *("curves", "demand", "heat", "knows_watts", "played_s", "recalls", "recent", "sample", "sensor", "throttle"),
        *("throttled_s", "watched_s"),
    )

    def __init__(self, sensor: Sensor, heat: HeatLine, curves: Mapping[str, Curve], demand: Demand | None) -> None:
        self.sensor, self.heat = sensor, heat
        #: The governor's curve for each of `demand.UNITS`.
        self.curves = curves
        #: None until the app has been seen to play, in this run or an earlier one.
        self.demand = demand
        #: Without a measured draw, watts cannot be told from resistance and are only nominal.
        self.knows_watts = False
        #: The latest reading, what the detector made of it, and the minutes before it.
        self.sample = NO_READING
        self.throttle = Throttle()
        self.recent = Recent()
        #: Seconds of this run that had a temperature, that were play, and that were throttled.
        self.watched_s = self.played_s = self.throttled_s = 0.0
        #: Goes up whenever `demand` has become that of a scene which was played before.
        self.recalls = 0

    @property
    def room_c(self) -> float | None:
        """None where heat that no series shows has driven the estimate to what no room could be."""
        room_c, hottest_c = self.heat.body.ambient_c, min(HOTTEST_ROOM_C, self.temp_c or HOTTEST_ROOM_C)
        return room_c if COLDEST_C / 2 < room_c <= hottest_c + self.sensor.scale else None

    @property
    def standing_cap_mhz(self) -> float | None:
        """A cap on the GPU that is not heat's: a battery saver's, a game mode's, or just the top clock."""
        return None if self.throttle.gpu_cap_mhz else self.sample.gpu.cap_mhz

    @property
    def temp_c(self) -> float | None:
        return self.sample.temp_c
