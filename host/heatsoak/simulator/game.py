"""The content that a simulated phone runs: what a frame costs, and when frames reach the display."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass

HITCHES_PER_S = 0.01


@dataclass(frozen=True)
class Scene:
    name: str
    seconds: float = 240.0
    #: What a frame costs each processor, as a multiple of the game's usual cost.
    gpu: float = 1.0
    cpu: float = 1.0
    #: A frame cap of its own, as menus have.
    fps: float = math.inf
    #: False for a menu or a loading screen, whose cost does not depend on the quality level.
    is_play: bool = True


#: Four scenes of nearly even, GPU-bound play.
STEADY_SCENES = (Scene("Harbour"), Scene("Market", gpu=1.05), Scene("Forest", gpu=0.97), Scene("Arena", gpu=1.02))
LOADING = Scene("Loading", 15, gpu=0.08, cpu=9.0, is_play=False)
MENU = Scene("Menu", 50, gpu=0.15, cpu=0.4, fps=30, is_play=False)
#: A game as it is really played. No phone's CPU keeps up with Siege.
WHOLE_GAME = (
    *(LOADING, Scene("Harbour", 260), Scene("Market", 170, gpu=1.12, cpu=1.15), MENU),
    *(Scene("Forest", 330, gpu=0.88, cpu=0.9), Scene("Siege", 40, cpu=3.2), Scene("Arena", 235, gpu=1.05)),
)


@dataclass(frozen=True)
class Game:
    package: str = "com.example.game"
    target_fps: float = 60.0
    levels: int = 10
    #: GPU work for one rendered frame at the top quality level.
    frame_mcycles: float = 13.5
    #: CPU power at the target frame rate and the top clock.
    cpu_w: float = 0.9
    #: Frames shown for each one rendered: 2 with neural frame rate upscaling.
    presented_per_rendered: int = 1
    #: NX time that one rendered frame takes.
    nx_ms: float = 0.0
    #: The main thread's work for one rendered frame.
    cpu_mcycles: float = 20.0
    #: Played in order, again and again.
    scenes: tuple[Scene, ...] = STEADY_SCENES
    #: When it stops drawing, and for how many seconds.
    freezes: tuple[tuple[float, float], ...] = ()
    crashes_at_s: float = math.inf
    #: Whether its client asks for a calibration as it starts.
    calibrates: bool = False

    def scene_at(self, t_s: float) -> Scene:
        t_s %= sum(scene.seconds for scene in self.scenes)
        for scene in self.scenes:
            t_s -= scene.seconds
            if t_s < 0:
                break
        return scene

    def mcycles(self, level: int, t_s: float) -> float:
        scene = self.scene_at(t_s)
        quality = 0.4 + 0.6 * level / (self.levels - 1) if scene.is_play else 1.0
        return self.frame_mcycles * quality * scene.gpu * (1 + 0.015 * math.sin(t_s / 9))

    def draws_at(self, t_s: float) -> bool:
        return t_s < self.crashes_at_s and not any(0 <= t_s - from_s < seconds for from_s, seconds in self.freezes)


class Display:
    """Shows each frame at the first vsync after it is ready."""

    def __init__(self, refresh_hz: float, rng: random.Random) -> None:
        self.period_s = 1 / refresh_hz
        self._rng = rng
        self._ready_s = 0.0
        self._vsync = 0

    def present(self, fps: float, until_s: float) -> list[float]:
        """Display times of the frames that are finished by `until_s`."""
        if fps <= 0:
            self._ready_s = until_s
            return []
        shown = []
        while self._ready_s + 1 / fps <= until_s:
            self._ready_s += 1 / fps
            if self._rng.random() < HITCHES_PER_S / fps:
                self._ready_s += self._rng.uniform(0.03, 0.15)
            self._vsync = max(self._vsync + 1, math.ceil(self._ready_s / self.period_s - 1e-6))
            shown.append(self._vsync * self.period_s)
        return shown
