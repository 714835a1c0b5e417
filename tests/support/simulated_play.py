"""Plays the simulator's game against the model, for tests and benchmarks."""

import json
from dataclasses import dataclass

from heatsoak.simulator.game import Game
from heatsoak.simulator.handset import Design, Handset
from heatsoak_agent.model import Adviser, Goal

GAME = Game()


@dataclass(frozen=True)
class Played:
    slow: float
    work: float
    changes_an_hour: float


def handset(governor, seed, ambient_c):
    return Handset(Design(governor=governor).varied(seed), GAME, ambient_c, seed)


def adviser(profile=None, **goal):
    """The profile goes through JSON, as it does between real runs."""
    return Adviser(Goal(target_fps=GAME.target_fps, levels=GAME.levels, **goal), json.loads(json.dumps(profile)))


def watch(phone, model, seconds):
    """The game keeps its level, whatever the advice."""
    for _ in range(seconds):
        phone.advance(1.0)
        model.observe(phone.reading())
    return model.advise()


def play(phone, model, seconds, shown=dict):
    """The game takes the advised level every second; with no model it keeps its own."""
    slow = changes = work = 0
    for _ in range(seconds):
        phone.advance(1.0)
        slow += phone.fps < 0.95 * GAME.target_fps
        work += GAME.mcycles(phone.level, phone.t_s) * phone.fps
        if model:
            model.observe(shown(phone.reading()))
            level = model.advise()["budget"]["level"]
            changes += level != phone.level
            phone.level = level
    return Played(slow / seconds, work / seconds, changes * 3600 / seconds)
