"""Seeded runs, each with a capture from a known place in it, for measuring alignment by correlation."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from heatsoak.captures.alignment import NoAlignment
from heatsoak.captures.by_correlation import by_correlation
from heatsoak.core.records import Column

STEP_S = 0.02


def wander(rng, steps, memory_s):
    keep = np.exp(-STEP_S / memory_s)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=steps))


def game(rng, t_s):
    """Active megacycles a second: scenes, camera moves within them, and a clock that throttles."""
    scenes = np.cumsum(rng.random(len(t_s)) < STEP_S / rng.uniform(5, 40))
    load = rng.uniform(0.45, 0.8, scenes[-1] + 1)[scenes] + rng.uniform(0.06, 0.12) * wander(
        rng, len(t_s), rng.uniform(0.5, 4)
    )
    return np.clip(load, 0.05, 1) * np.where(t_s < rng.uniform(0.2, 0.8) * t_s[-1], 900, 700)


def loop(rng, t_s):
    """A benchmark that replays one scene."""
    return np.resize(600 + 100 * wander(rng, round(rng.uniform(4, 90) / STEP_S), 2), len(t_s))


def steady(rng, t_s):
    """A game at a locked frame rate: nothing changes but the frames."""
    return 600 + 300 * np.sign(np.sin(2 * np.pi * t_s * rng.choice([10, 12.5, 7.3]) + 0.1))


def drift(rng, t_s):
    return 600 + 100 * lfilter([0.002], [1, -0.998], wander(rng, len(t_s), 30))


@dataclass
class Case:
    captured: Column
    in_run: Column
    duration_s: float
    offset_s: float
    tick_s: float

    def outcome(self):
        """`right` (within one of the agent's readings), `wrong` or `refused`."""
        try:
            found = by_correlation({"gpu.active_mhz": self.captured}, {"gpu.active_mhz": self.in_run}, self.duration_s)
        except NoAlignment:
            return "refused"
        return "right" if abs(found.offset_s - self.offset_s) <= self.tick_s else "wrong"


def case(seed, content=game, foreign=False, lengths_s=(30, 60)):
    """The agent reads with jitter, 1% to 3% of noise and a gap; the capture has 10% of noise and its own gain."""
    rng = np.random.default_rng(seed)
    t_s = np.arange(0, rng.uniform(600, 1800), STEP_S)
    rate, tick_s = content(rng, t_s), rng.choice([1.0, 1.0, 0.5])
    ticks = np.arange(tick_s, t_s[-1] - 1, tick_s)
    ticks += rng.normal(0, 0.01, len(ticks))
    read = np.diff(np.interp(ticks, t_s, np.cumsum(rate) * STEP_S)) / np.diff(ticks)
    read *= rng.normal(1, rng.uniform(0.01, 0.03), len(read))
    kept = np.ones(len(read), bool)
    kept[rng.integers(len(read)) :][:3] = False
    duration_s = rng.uniform(*lengths_s)
    start = rng.integers(100, len(t_s) - round(duration_s / STEP_S) - 200)
    samples = (content(rng, t_s) if foreign else rate)[start + 1 :][: round(duration_s / STEP_S)]
    samples = samples * rng.normal(rng.uniform(0.95, 1.05), 0.1, len(samples))
    captured = Column(STEP_S * np.arange(1, len(samples) + 1), samples)
    return Case(captured, Column(ticks[1:][kept], read[kept]), duration_s, np.nan if foreign else t_s[start], tick_s)
