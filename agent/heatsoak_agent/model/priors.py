"""What is believed of a device before it has been watched.

The values follow published phone measurements: 2 to 4.5 W sustained about 20 °C above the room, a fast
pole under a minute, a slow one of 5 to 14 minutes, and governors that hold the skin between 39 and 47 °C.
"""

from __future__ import annotations

import math

from heatsoak_agent.sources.sensor_names import COLDEST_MC, HOTTEST_MC

ROOM_C, ROOM_SD_C = 23.0, 5.0
#: A room that the user states is known to within this.
STATED_ROOM_SD_C = 1.0
#: No room, and no working sensor, is colder than the first. No room is hotter than the second.
COLDEST_C, HOTTEST_ROOM_C = COLDEST_MC / 1000, 60.0


class Constant:
    """A constant's range. The spread of one that is `logarithmic` is that of its logarithm: a share."""

    __slots__ = ("drift", "high", "logarithmic", "low", "of_app")

    def __init__(self, low: float, high: float, drift: float, logarithmic: bool = True, of_app: bool = False) -> None:
        self.low = low
        self.high = high
        #: How far it may move between runs: another grip, case or scene.
        self.drift = drift
        self.logarithmic = logarithmic
        self.of_app = of_app


CONSTANTS = {
    "resistance_k_per_w": Constant(0.3, 80, 0.03),
    "slow_s": Constant(30, 4000, 0.03),
    "fast_s": Constant(1, 300, 0.03),
    "fast_share": Constant(-0.1, 0.95, 0.01, logarithmic=False),
    "lag_s": Constant(0.1, 600, 0.02),
    "gpu_w": Constant(0.05, 100, 0.03),
    "voltage_share": Constant(0.0, 1.0, 0.01, logarithmic=False),
    "cpu_w": Constant(0.05, 200, 0.1),
    "nx_w": Constant(0.02, 50, 0.1),
    "rest_w": Constant(0.0, 200, 0.3, logarithmic=False, of_app=True),
    "hidden_w": Constant(0.02, 100, 0.08, of_app=True),
    "level_span": Constant(0.1, 4, 0.02, logarithmic=False, of_app=True),
}
#: Value and spread of the constants that do not depend on where the temperature is read.
CHIP = {
    "gpu_w": (4.5, 0.6),
    "voltage_share": (0.55, 0.12),
    "cpu_w": (4.0, 0.7),
    "nx_w": (1.0, 0.7),
    "rest_w": (1.0, 0.45),
    "hidden_w": (1.6, 0.6),
    "level_span": (1.3, 0.5),
}


class Sensor:
    """All that follows from where the sensor behind `temp_c` sits. The defaults are those of a phone's case."""

    #: Its name in a profile, and in a sentence.
    kind: str
    label: str
    #: How many of its degrees mean as much as one degree of skin.
    scale = 1.0
    #: Where governors hold it, and how far that varies between devices.
    limit_c: float
    limit_sd_c: float
    #: No known governor acts under the first, some by the second, most by the third. Few let it pass the last.
    cool_c: float
    warm_c: float
    hot_c: float
    edge_c: float
    #: The device shuts down before this. Faulty drivers answer -40, 85 or 127.
    hottest_c = 70.0
    #: How far above the room it reads on an idle device.
    idle_rise_c: float
    #: How far past a stated or published limit it reads when speed is first lost.
    past_limit_c = 0.0
    #: It follows the load within seconds, and the kernel starts to cap at the trip that it publishes.
    on_chip = False
    #: It trails the body by minutes, and no governor waits for it.
    trails = False
    #: Value and spread of each of `CONSTANTS`.
    constants: dict[str, tuple[float, float]]


class _Skin(Sensor):
    """A thermistor near the case counts as skin. Pixels report moderate throttling from 43 °C."""

    kind, label = "skin", "Skin"
    limit_c, limit_sd_c, idle_rise_c = 43.0, 2.5, 4.5
    cool_c, warm_c, hot_c, edge_c = 33.0, 36.0, limit_c, limit_c + 2 * limit_sd_c
    constants = CHIP | {
        "resistance_k_per_w": (5.3, 0.3),
        "slow_s": (500, 0.3),
        "fast_s": (35, 0.5),
        "fast_share": (0.1, 0.13),
        "lag_s": (6, 0.8),
    }


class _Battery(Sensor):
    """It lags too far for a cool reading to rule heat out."""

    kind, label, trails = "battery", "The body", True
    limit_c, limit_sd_c, idle_rise_c = 41.0, 3.0, 4.0
    cool_c, warm_c, hot_c, edge_c = -math.inf, _Skin.warm_c, limit_c, limit_c
    constants = _Skin.constants | {"fast_share": (0.0, 0.0), "lag_s": (120, 0.2)}


class _Die(Sensor):
    """Boards trip at 75 to 85 °C. Those that log their clock first lose some of it 1 to 2 °C later."""

    kind, label, on_chip, scale = "die", "The chip", True, 3.0
    limit_c, limit_sd_c, idle_rise_c = 85.0, 8.0, 20.0
    cool_c, warm_c, hot_c, edge_c = 55.0, 75.0, 75.0, 83.0
    hottest_c, past_limit_c = HOTTEST_MC / 1000, 1.0
    constants = CHIP | {
        "resistance_k_per_w": (10.0, 0.5),
        "slow_s": (170, 0.35),
        "fast_s": (5, 0.4),
        "fast_share": (0.2, 0.12),
        "lag_s": (CONSTANTS["lag_s"].low, 0.0),
        "rest_w": (3.0, 3.0),
    }


SKIN, BATTERY, DIE = _Skin(), _Battery(), _Die()
SENSORS = {sensor.kind: sensor for sensor in (SKIN, BATTERY, DIE)}
