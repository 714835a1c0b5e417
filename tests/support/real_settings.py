"""A simulated game whose levels differ in frame rate and in their use of NX, and which names its scenes."""

from dataclasses import dataclass, field, replace

from heatsoak.simulator.game import LOADING, MENU, Game, Scene
from heatsoak.simulator.handset import Handset
from heatsoak_agent.model import Goal

SCENES = (
    *(LOADING, Scene("Harbour", 280, gpu=0.8), LOADING, Scene("Market", 240, gpu=1.25, cpu=1.15)),
    *(MENU, LOADING, Scene("Forest", 280)),
)
NATIVE = Game(frame_mcycles=12.5, scenes=SCENES)
LEVELS = {
    "30": replace(NATIVE, target_fps=30, frame_mcycles=8, cpu_w=NATIVE.cpu_w / 2),
    "NFRU 30 to 60": replace(NATIVE, frame_mcycles=9.5, presented_per_rendered=2, nx_ms=8),
    "NSS 60": replace(NATIVE, frame_mcycles=7.5, nx_ms=4),
    "native 60": NATIVE,
}
GAMES = list(LEVELS.values())
GOAL = Goal(level_fps=[game.target_fps for game in GAMES], nx_levels=[1, 2])


@dataclass
class Played:
    #: For each second of play: the scene, the level, and whether it fell under 95% of that level's target.
    seconds: list = field(default_factory=list)
    changes_in_play: int = 0
    changes_between: int = 0

    @property
    def slow(self):
        return sum(slow for _, _, slow in self.seconds) / len(self.seconds)


def play(design, room_c, adviser, seconds=3600, level=3):
    """With no adviser, the game keeps its level."""
    phone, played = Handset(design, GAMES[level], room_c), Played()
    for _ in range(seconds):
        phone.game = GAMES[level]
        phone.advance(1.0)
        scene, advised = phone.scene, level
        if scene.is_play:
            played.seconds.append((scene.name, level, phone.fps < 0.95 * phone.game.target_fps))
        if adviser:
            reading = phone.reading() | {"level": level, "nx_util": phone.nx_util}
            reading |= {"app.loading": int(scene is LOADING), "app.menu": int(scene is MENU)}
            if scene is not MENU:
                adviser.set_scene(phone.game.scene_at(phone.t_s + LOADING.seconds * (scene is LOADING)).name)
            adviser.observe(reading)
            advised = adviser.advise()["budget"]["level"]
        played.changes_in_play += advised != level and scene.is_play
        played.changes_between += advised != level and not scene.is_play
        level = advised
    return played
