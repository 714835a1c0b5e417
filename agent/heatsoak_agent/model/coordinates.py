"""Between the constants of `physics` and the states of the filter in `network`, uncertainty included."""

from __future__ import annotations

import math

from heatsoak_agent.model.kalman import Kalman
from heatsoak_agent.model.priors import CONSTANTS, Sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

FLOW, SLOW, SENSED, INFLOW = range(4)
INDEX = {name: i for i, name in enumerate(CONSTANTS, INFLOW + 1)}
#: Each state takes the place of the constant that it is made from. The two time constants stay logarithms.
WARMING, COOLING, FAST_S, NEAR, LAG_S, FLOOR, RISE, CPU, NX, REST, HIDDEN, SPAN = INDEX.values()

_PLAIN = {"cpu_w": CPU, "nx_w": NX, "rest_w": REST, "hidden_w": HIDDEN, "level_span": SPAN}
_LOGARITHMS = {"fast_s": FAST_S, "lag_s": LAG_S}
_BOUNDS = (
    *((i, CONSTANTS[name].low, CONSTANTS[name].high) for name, i in _PLAIN.items()),
    *((i, math.log(CONSTANTS[name].low), math.log(CONSTANTS[name].high)) for name, i in _LOGARITHMS.items()),
    (COOLING, 1 / CONSTANTS["slow_s"].high, 1 / CONSTANTS["slow_s"].low),
    (WARMING, 2e-4, 2.0),
    (FLOOR, 0.03, 60.0),
    (RISE, 0.03, 60.0),
)


def filter_from(
    sensor: Sensor, known: Mapping[str, tuple[float, float]], correlation: Mapping[tuple[str, str], float]
) -> Kalman:
    """A filter that believes what a profile knows, loosened by what may change between runs."""
    kalman, beliefs = Kalman(INFLOW + 1 + len(CONSTANTS)), {**sensor.constants, **known}
    for name, (value, spread) in beliefs.items():
        drift = CONSTANTS[name].drift if name in known and spread else 0.0
        kalman.reset(INDEX[name], value, min(spread**2 + drift**2, max(spread, sensor.constants[name][1]) ** 2))
    for (first, second), shared in correlation.items():
        i, j = INDEX[first], INDEX[second]
        kalman.covariance[i][j] = kalman.covariance[j][i] = shared * beliefs[first][1] * beliefs[second][1]

    # So far the means are the constants, and the spreads of the logarithmic ones are shares.
    resistance, slow_s, share = (beliefs[name][0] for name in ("resistance_k_per_w", "slow_s", "fast_share"))
    warming, near = resistance * (1 - share) / slow_s, resistance * share
    kalman.move(NEAR, near, [(WARMING, near), (NEAR, resistance)])
    kalman.move(WARMING, warming, [(WARMING, resistance / slow_s), (NEAR, -1 / slow_s), (COOLING, -warming)])
    kalman.move(COOLING, 1 / slow_s, [(COOLING, -1 / slow_s)])
    gpu_w, voltage = beliefs["gpu_w"][0], beliefs["voltage_share"][0]
    kalman.move(RISE, gpu_w * voltage, [(FLOOR, gpu_w * voltage), (RISE, gpu_w)])
    kalman.move(FLOOR, gpu_w * (1 - voltage), [(FLOOR, gpu_w), (RISE, -1.0)])
    for name, i in _PLAIN.items():
        if CONSTANTS[name].logarithmic:
            kalman.move(i, beliefs[name][0], [(i, beliefs[name][0])])
    for name, i in _LOGARITHMS.items():
        kalman.mean[i] = math.log(beliefs[name][0])
    return kalman


def constants_of(kalman: Kalman) -> dict[str, float]:
    """The constants that the filter stands for. States that have left their range are put back first."""
    mean = kalman.mean
    for i, low, high in _BOUNDS:
        if not low <= mean[i] <= high:
            kalman.pin(i, min(high, max(low, mean[i])))
            for j, lowest, highest in _BOUNDS:  # pinning one may have pushed another out
                mean[j] = min(highest, max(lowest, mean[j]))
    far = mean[WARMING] / mean[COOLING]
    mean[NEAR] = min(15 * far, max(-0.08 * far, mean[NEAR]))
    resistance, gpu_w = far + mean[NEAR], mean[FLOOR] + mean[RISE]
    return {
        "resistance_k_per_w": resistance,
        "slow_s": 1 / mean[COOLING],
        "fast_s": math.exp(mean[FAST_S]),
        "fast_share": mean[NEAR] / resistance,
        "lag_s": math.exp(mean[LAG_S]),
        "gpu_w": gpu_w,
        "voltage_share": mean[RISE] / gpu_w,
        **{name: mean[i] for name, i in _PLAIN.items()},
    }


def beliefs_of(source: Kalman) -> tuple[dict[str, tuple[float, float]], list[list[float]]]:
    """Value and spread of each constant, and their correlations, in the order of `CONSTANTS`."""
    kalman = source.copy()
    constants = constants_of(kalman)
    resistance, slow_s, share = (constants[name] for name in ("resistance_k_per_w", "slow_s", "fast_share"))
    kalman.move(COOLING, 0.0, [(COOLING, -slow_s)])
    kalman.move(WARMING, 0.0, [(WARMING, slow_s / resistance), (COOLING, 1 - share), (NEAR, 1 / resistance)])
    kalman.move(NEAR, 0.0, [(NEAR, 1 / resistance), (WARMING, -share)])
    kalman.move(FLOOR, 0.0, [(FLOOR, 1 / constants["gpu_w"]), (RISE, 1 / constants["gpu_w"])])
    kalman.move(RISE, 0.0, [(RISE, 1 / constants["gpu_w"]), (FLOOR, -constants["voltage_share"])])
    for name, i in _PLAIN.items():
        if CONSTANTS[name].logarithmic:
            kalman.move(i, 0.0, [(i, 1 / constants[name])])
    rows = kalman.covariance
    spreads = {i: math.sqrt(max(0.0, rows[i][i])) for i in INDEX.values()}
    beliefs = {
        name: (min(CONSTANTS[name].high, max(CONSTANTS[name].low, constants[name])), min(spreads[i], 10.0))
        for name, i in INDEX.items()
    }
    matrix = [[rows[i][j] / (a * b) if a * b > 1e-12 else 0.0 for j, b in spreads.items()] for i, a in spreads.items()]
    return beliefs, matrix
