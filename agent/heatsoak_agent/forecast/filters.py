"""Small filters that each follow a temperature on their own idea of the device."""

from __future__ import annotations

import math

#: Every filter forecasts this far ahead. The leads that are not published are there to judge it by.
LEADS_S = (10, 30, 60, 120, 300)
#: An error of more standard deviations than this is a step in the load, which is taken to be no larger than this.
STEP_SD, LARGEST_STEP_C = 2.5, 8.0

#: The fast and the slow time constant, the fast mass's share, how far the heat wanders each second (in variances of
#: the sensor's noise), whether the load moves in steps, and how far a governor swings the temperature (in the noise's
#: standard deviations).
SHAPES = (
    (30, 300, 0.3, 1.0, False, 0),  # a phone under a changing load
    (40, 500, 0.5, 0.03, False, 0),  # a phone under a steady one
    (10, 900, 0.0, 0.03, False, 0),  # a battery, or a heavy heat sink
    (4, 60, 0.5, 0.03, True, 0),  # a die whose load starts and stops
    (10, 60, 0.0, 30.0, False, 0),  # a die whose load is never still
    (30, 300, 0.0, 0.001, False, 3),  # anything that a governor holds
)


class Masses:
    """A Kalman filter for two masses of a fixed shape under an unknown heat.

    The temperature is where it will end plus two parts that decay. A change of heat moves the end and leaves
    the sum as it is. The algebra is written out because several of these run on the phone.
    """

    __slots__ = ("_ahead", "_covariance", "_largest_step", "_shape", "_state")

    def __init__(self, shape: tuple[float, float, float, float, bool, float], temp_c: float, scale: float) -> None:
        fast_s, slow_s, share, _, expects_steps, swing = self._shape = shape
        self._ahead = [(math.exp(-lead_s / fast_s), math.exp(-lead_s / slow_s)) for lead_s in LEADS_S]
        self._largest_step = (LARGEST_STEP_C * scale) ** 2 if expects_steps else 0.0
        self._state = (temp_c, 0.0, 0.0)
        doubt, fast, slow = (4 if swing else 100) * scale**2, -share, share - 1
        shared = (doubt * fast, doubt * slow, doubt * fast * fast, doubt * fast * slow, doubt * slow * slow)
        self._covariance = (doubt + (0.1 * scale) ** 2, *shared)

    def step(self, dt_s: float, temp_c: float, noise: float, late_s: float) -> list[float]:
        """Take a temperature that is `late_s` old, and forecast it at each of `LEADS_S` from now."""
        fast_s, slow_s, share, wander, _, swing = self._shape
        end, fast, slow = self._state
        ee, ef, es, ff, fs, ss = self._covariance
        half_fast, half_slow = math.exp(-dt_s / 2 / fast_s), math.exp(-dt_s / 2 / slow_s)
        keep_fast, keep_slow = half_fast * half_fast, half_slow * half_slow
        fast *= keep_fast
        slow *= keep_slow
        heat, to_fast, to_slow = wander * noise * dt_s, -share * half_fast, (share - 1) * half_slow
        ee += heat
        ef = ef * keep_fast + heat * to_fast
        es = es * keep_slow + heat * to_slow
        ff = ff * keep_fast**2 + heat * to_fast**2 + swing * swing * noise * (1 - keep_fast**2)
        fs = fs * keep_fast * keep_slow + heat * to_fast * to_slow
        ss = ss * keep_slow**2 + heat * to_slow**2

        error = temp_c - end - fast - slow
        excess = error * error - STEP_SD**2 * (ee + ff + ss + 2 * (ef + es + fs) + noise)
        if excess > 0 and self._largest_step:
            to_fast, to_slow = -share * keep_fast, (share - 1) * keep_slow
            heat = min(excess / ((1 + to_fast + to_slow) ** 2 + 1e-12), self._largest_step)
            ee, ef, es = ee + heat, ef + heat * to_fast, es + heat * to_slow
            ff, fs, ss = ff + heat * to_fast**2, fs + heat * to_fast * to_slow, ss + heat * to_slow**2

        e, f, s = ee + ef + es, ef + ff + fs, es + fs + ss
        variance = max(0.0, e + f + s) + noise
        error /= variance
        end, fast, slow = self._state = end + e * error, fast + f * error, slow + s * error
        gain_e, gain_f, gain_s = e / variance, f / variance, s / variance
        self._covariance = (
            ee - gain_e * e,
            ef - gain_e * f,
            es - gain_e * s,
            ff - gain_f * f,
            fs - gain_f * s,
            ss - gain_s * s,
        )
        fast *= math.exp(-late_s / fast_s)
        slow *= math.exp(-late_s / slow_s)
        return [end + fast * of_fast + slow * of_slow for of_fast, of_slow in self._ahead]
