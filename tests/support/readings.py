"""Runs made-up or real readings through sensing and the throttle detector."""

from heatsoak_agent.model.detect import Detector
from heatsoak_agent.model.sense import Sense


def watched(readings, target_fps=None, limit_c=None):
    """Each reading's sample and throttle. A reading with no `t_s` comes a second after the last."""
    sense, detector, found, t_s = Sense(target_fps, limit_c), Detector(target_fps, limit_c), [], -1
    for reading in readings:
        t_s = reading.get("t_s", t_s + 1)
        sample = sense.take(t_s, reading)
        found.append((sample, detector.watch(sample)))
    return found


def sensed(readings, target_fps=None):
    return [sample for sample, _ in watched(readings, target_fps)]
