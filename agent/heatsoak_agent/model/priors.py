"""What is believed of a device before it has been watched.

The values follow published phone measurements: 2 to 4.5 W sustained about 20 °C above the room, a fast
pole under a minute, a slow one of 4 to 14 minutes, and governors that hold the skin between 39 and 47 °C.
"""

from __future__ import annotations

from heatsoak_agent.model import thermometer

ROOM_C = 23.0
ROOM_SD_C = 5.0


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


class Sensor:
    """What follows from the kind of sensor behind `temp_c`."""

    __slots__ = (
        "caps_at_limit",
        "constants",
        "idle_rise_c",
        "kind",
        "label",
        "limit_c",
        "limit_sd_c",
        "scale",
    )

    def __init__(
        self,
        kind: str,
        label: str,
        limit: tuple[float, float],
        idle_rise_c: float,
        **constants: tuple[float, float],
    ) -> None:
        self.kind = kind
        self.label = label
        self.limit_c, self.limit_sd_c = limit
        self.idle_rise_c = idle_rise_c
        #: A kernel starts to cap at the trip that it publishes for a chip.
        self.caps_at_limit = kind == thermometer.DIE
        #: How many of its degrees mean as much as one degree of skin.
        self.scale = thermometer.SCALE[kind]
        #: Value and spread by name.
        self.constants = {
            "lag_s": (0.1, 0.0),
            "gpu_w": (4.5, 0.6),
            "voltage_share": (0.55, 0.12),
            "cpu_w": (4.0, 0.7),
            "nx_w": (1.0, 0.7),
            "rest_w": (1.0, 0.45),
            "hidden_w": (1.6, 0.6),
            "level_span": (1.3, 0.4),
            **constants,
        }


SKIN = Sensor(
    thermometer.SKIN,
    "Skin",
    limit=(43.0, 2.5),
    idle_rise_c=4.5,
    resistance_k_per_w=(5.3, 0.3),
    slow_s=(430, 0.35),
    fast_s=(35, 0.5),
    fast_share=(0.1, 0.13),
    lag_s=(6, 0.8),
)
BATTERY = Sensor(
    thermometer.BATTERY,
    "The body",
    limit=(41.0, 3.0),
    idle_rise_c=4.0,
    resistance_k_per_w=(5.0, 0.3),
    slow_s=(430, 0.35),
    fast_s=(35, 0.3),
    fast_share=(0.0, 0.0),
    lag_s=(120, 0.2),
)
DIE = Sensor(
    thermometer.DIE,
    "The chip",
    limit=(85.0, 8.0),
    idle_rise_c=20.0,
    resistance_k_per_w=(10.0, 0.5),
    slow_s=(200, 0.6),
    fast_s=(8, 0.6),
    fast_share=(0.4, 0.2),
    rest_w=(2.0, 1.5),
)
SENSORS = {sensor.kind: sensor for sensor in (SKIN, BATTERY, DIE)}
