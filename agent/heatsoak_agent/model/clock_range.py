"""Learns the range of the clocks from those that a run shows."""

from __future__ import annotations

from heatsoak_agent.model.detect import LOAD
from heatsoak_agent.model.play import GPU, SATURATED
from heatsoak_agent.model.timescales import PASSING_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.demand import Clocks
    from heatsoak_agent.model.detect import Throttle
    from heatsoak_agent.model.sense import Sample


class ClockWatch:
    def __init__(self) -> None:
        self._last_mhz = self._slack_s = 0.0

    def take(self, sample: Sample, throttle: Throttle, clocks: Clocks) -> None:
        """A clock counts once it has been read twice running, which keeps a glitch out of the profile."""
        gpu = sample.gpu
        mhz, last_mhz = gpu.mhz or gpu.busy_mhz or 0.0, self._last_mhz
        self._last_mhz = mhz
        clocks.cpu_highest_mhz = max(clocks.cpu_highest_mhz, sample.cpu.top_mhz or 0.0)
        clocks.gpu_top_mhz = sample.values.get("gpu_max_mhz", clocks.gpu_top_mhz)
        clocks.gpu_highest_mhz = max(clocks.gpu_highest_mhz, gpu.top_mhz or min(mhz, last_mhz))
        at_top = throttle.cause == LOAD and sample.bound == GPU and (gpu.util or 0) >= SATURATED
        if gpu.cap_mhz or (at_top and min(mhz, last_mhz) >= clocks.gpu_highest_mhz):
            clocks.gpu_top_mhz = max(clocks.gpu_top_mhz, clocks.gpu_highest_mhz)
        if gpu.mhz == last_mhz:
            clocks.gpu_lowest_mhz = min(clocks.gpu_lowest_mhz or mhz, mhz)
        # A governor boosts the clock for a few seconds after a launch or a touch, however idle the GPU is.
        self._slack_s = self._slack_s + sample.dt_s if gpu.util is not None and gpu.util < 0.5 else 0.0
        if self._slack_s >= PASSING_S:
            clocks.gpu_floor_mhz = min(clocks.gpu_lowest_mhz, clocks.top(GPU) / 2)
