"""The physics of a simulated phone: three thermal masses in a chain, a clock governor and a battery.

Heat flows from the die to the frame (where the skin sensor sits) to the battery, and leaves from the last two.
"""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, replace

from heatsoak.simulator.game import Game, Scene
from heatsoak.simulator.governors import RETAIL_GOVERNORS, Unit, new_governor

LONGEST_STEP_S = 1.0
#: The clock governor picks the lowest clock that keeps the GPU under this share.
TARGET_UTIL = 0.92
CPU_TARGET_UTIL = 0.8
CPU_CLOCKS_MHZ = (500, 740, 980, 1200, 1430, 1660, 1900, 2130, 2370, 2610, 2850)
BATTERY_J = 17.5 * 3600
CHARGER_W = 9.0
CHARGING_HEAT_W = 0.5


@dataclass(frozen=True)
class Design:
    """Constants in the range of published phone measurements: about 3 W sustained, with a slow pole near 500 s."""

    governor: str = "staircase"
    limit_c: float = 43.0
    clocks_mhz: tuple[int, ...] = (250, 320, 400, 470, 520, 570, 620, 680, 750, 820, 900)
    gpu_top_w: float = 3.3
    nx_top_w: float = 1.1
    screen_w: float = 0.55
    idle_w: float = 0.2
    die_k_per_w: float = 5.5
    frame_to_battery_k_per_w: float = 2.0
    frame_to_air_k_per_w: float = 13.0
    battery_to_air_k_per_w: float = 9.0
    die_j_per_k: float = 2.5
    frame_j_per_k: float = 18.0
    battery_j_per_k: float = 62.0
    #: Whether the CPU's clock follows its load. Otherwise a game mode holds it as high as it may go.
    scales_cpu: bool = False

    @staticmethod
    def retail(governor: str, seed: int) -> Design:
        """A phone with one of `RETAIL_GOVERNORS`."""
        limit_c = random.Random(f"limit {seed}").uniform(*RETAIL_GOVERNORS[governor][1])
        return replace(Design(governor, scales_cpu=True).varied(seed), limit_c=limit_c)

    @property
    def first_cap_c(self) -> float:
        """The skin temperature from which either processor may be capped."""
        return self.limit_c - new_governor(self.governor).lead_c

    def varied(self, seed: int) -> Design:
        """Another phone of the same sort."""
        rng = random.Random(seed)
        cooling = rng.uniform(0.85, 1.2)
        return replace(
            self,
            limit_c=self.limit_c + rng.uniform(-2, 2),
            gpu_top_w=self.gpu_top_w * rng.uniform(0.9, 1.2),
            frame_to_air_k_per_w=self.frame_to_air_k_per_w * cooling,
            battery_to_air_k_per_w=self.battery_to_air_k_per_w * cooling,
            frame_j_per_k=self.frame_j_per_k * rng.uniform(0.7, 1.3),
            battery_j_per_k=self.battery_j_per_k * rng.uniform(0.8, 1.25),
        )

    def gpu_w(self, mhz: float, util: float, die_c: float) -> float:
        """Switching power rises with f·V², and leakage with heat."""
        speed = mhz / self.clocks_mhz[-1]
        volts = _volts(speed)
        leakage = 0.04 * volts * math.exp((die_c - 50) / 35)
        return self.gpu_top_w * (util * speed * volts**2 + leakage)


class Handset:
    """Set `level`, `screen_on`, `charging` or `game` at any time; `advance` moves the state on."""

    def __init__(self, design: Design, game: Game, ambient_c: float = 24.0, seed: int = 0) -> None:
        self.design = design
        self.game = game
        self.ambient_c = ambient_c
        self.level = game.levels - 1
        self.screen_on = True
        self.charging = False
        self.rng = random.Random(seed)
        self.t_s = 0.0
        self.die_c = self.skin_c = self.battery_c = ambient_c + 1.5
        self.battery_level = 0.95
        #: The caps of the GPU and the CPU, in steps down from their top clocks.
        self.steps_down = self.cpu_steps_down = 0
        self._governor = new_governor(design.governor)
        self._decided_s = 0.0
        self._run_game()

    @property
    def gpu_cap_mhz(self) -> int:
        return self.design.clocks_mhz[-1 - self.steps_down]

    @property
    def cpu_cap_mhz(self) -> int:
        return CPU_CLOCKS_MHZ[-1 - self.cpu_steps_down]

    @property
    def scene(self) -> Scene:
        return self.game.scene_at(self.t_s)

    @property
    def app_running(self) -> bool:
        return self.t_s < self.game.crashes_at_s

    @property
    def battery_v(self) -> float:
        return 3.55 + 0.8 * self.battery_level + 0.03 * self.battery_net_w

    @property
    def battery_net_w(self) -> float:
        """Positive into the battery."""
        if not self.charging:
            return -self.power_w
        return (CHARGER_W - self.power_w) * min(1.0, 10 * (1 - self.battery_level))

    def advance(self, dt_s: float) -> None:
        steps = math.ceil(dt_s / LONGEST_STEP_S)
        for _ in range(steps):
            self.t_s += dt_s / steps
            self._govern()
            self._run_game()
            self._flow_heat(dt_s / steps)

    def sensed(self, true_c: float, step_c: float = 0.01) -> float:
        return round(round(self.rng.gauss(true_c, 0.03) / step_c) * step_c, 3)

    def reading(self) -> dict[str, float]:
        """What an agent that may read everything would see, without the cost of going through files."""
        skin_c = self.sensed(self.skin_c)
        reading = {
            "t_s": self.t_s,
            "temp_c": skin_c,
            "skin_c": skin_c,
            "battery_c": self.sensed(self.battery_c, 0.1),
            "gpu_c": self.sensed(self.die_c, 1.0),
            "gpu_mhz": self.gpu_mhz,
            "gpu_cap_mhz": self.gpu_cap_mhz,
            "gpu_max_mhz": self.design.clocks_mhz[-1],
            "gpu_util": self.gpu_util,
            "cpu_mhz": self.cpu_mhz,
            "cpu.cap_mhz": self.cpu_cap_mhz,
            "cpu.max_mhz": CPU_CLOCKS_MHZ[-1],
            "cpu_util": self.cpu_util,
            "fps": self.fps,
            "level": self.level,
            "charging": int(self.charging),
        }
        if not self.charging:
            reading["power_w"] = self.power_w * self.rng.gauss(1, 0.02)
        return reading

    def _govern(self) -> None:
        if self.t_s - self._decided_s < self._governor.poll_s - 1e-9:
            return
        self._decided_s = self.t_s
        gpu = _unit(self.design.clocks_mhz, self.steps_down, self.gpu_mhz, self.gpu_w)
        cpu = _unit(CPU_CLOCKS_MHZ, self.cpu_steps_down, self.cpu_mhz, self.cpu_w)
        gpu_cap, cpu_cap = self._governor.caps(gpu, cpu, self.skin_c - self.design.limit_c, self.die_c)
        self.steps_down, self.cpu_steps_down = min(gpu.lowest, max(0, gpu_cap)), min(cpu.lowest, max(0, cpu_cap))

    def _run_game(self) -> None:
        design, game, scene = self.design, self.game, self.scene
        mcycles, cpu_mcycles = game.mcycles(self.level, self.t_s), game.cpu_mcycles * scene.cpu
        draws = self.screen_on and game.draws_at(self.t_s)
        wanted_fps = min(game.target_fps / game.presented_per_rendered, scene.fps) if draws else 0.0

        def fps_at(gpu_mhz: float, cpu_mhz: float) -> float:
            return min(wanted_fps, 0.99 * gpu_mhz / mcycles, cpu_mhz / cpu_mcycles)

        self.rendered_fps = fps_at(self.gpu_cap_mhz, self.cpu_cap_mhz)
        self.fps = self.rendered_fps * game.presented_per_rendered
        self.uncapped_fps = fps_at(design.clocks_mhz[-1], CPU_CLOCKS_MHZ[-1]) * game.presented_per_rendered
        self.gpu_mhz: int = _clock_for(self.rendered_fps * mcycles / TARGET_UTIL, design.clocks_mhz, self.gpu_cap_mhz)
        self.gpu_util = self.rendered_fps * mcycles / self.gpu_mhz
        self.nx_util = self.rendered_fps * game.nx_ms / 1000
        boosted = draws and not design.scales_cpu
        needed_mhz = math.inf if boosted else self.rendered_fps * cpu_mcycles / CPU_TARGET_UTIL
        self.cpu_mhz: int = _clock_for(needed_mhz, CPU_CLOCKS_MHZ, self.cpu_cap_mhz)
        cpu_speed = self.cpu_mhz / CPU_CLOCKS_MHZ[-1]
        top_clock_w = game.cpu_w * scene.cpu * self.rendered_fps / game.target_fps
        self.cpu_util = min(1.0, 0.04 + 0.4 * top_clock_w / cpu_speed)
        self.cpu_w: float = top_clock_w * _volts(cpu_speed) ** 2
        self.gpu_w: float = design.gpu_w(self.gpu_mhz, self.gpu_util, self.die_c)
        self._chip_w = self.gpu_w + design.nx_top_w * self.nx_util + self.cpu_w + design.idle_w
        self.power_w = self._chip_w + design.screen_w * self.screen_on

    def _flow_heat(self, dt_s: float) -> None:
        design = self.design
        to_frame_w = (self.die_c - self.skin_c) / design.die_k_per_w
        to_battery_w = (self.skin_c - self.battery_c) / design.frame_to_battery_k_per_w
        frame_loss_w = (self.skin_c - self.ambient_c) / design.frame_to_air_k_per_w
        battery_loss_w = (self.battery_c - self.ambient_c) / design.battery_to_air_k_per_w
        screen_w = self.power_w - self._chip_w
        self.die_c += dt_s * (self._chip_w - to_frame_w) / design.die_j_per_k
        self.skin_c += dt_s * (to_frame_w + screen_w - to_battery_w - frame_loss_w) / design.frame_j_per_k
        self.battery_c += (
            dt_s * (to_battery_w + CHARGING_HEAT_W * self.charging - battery_loss_w) / design.battery_j_per_k
        )
        self.battery_level = min(1.0, max(0.0, self.battery_level + dt_s * self.battery_net_w / BATTERY_J))


def _volts(speed: float) -> float:
    """Both are shares of those at the top clock."""
    return 0.62 + 0.38 * math.pow(speed, 1.4)


def _clock_for(needed_mhz: float, clocks_mhz: tuple[int, ...], cap_mhz: int) -> int:
    return next((mhz for mhz in clocks_mhz if needed_mhz <= mhz < cap_mhz), cap_mhz)


def _unit(clocks_mhz: tuple[int, ...], cap: int, mhz: int, watts: float) -> Unit:
    return Unit(cap, sum(step > mhz for step in clocks_mhz), len(clocks_mhz) - 1, watts)
