"""Every source, in the order that they are read. To add a sensor, write its file and list it here."""

from __future__ import annotations

from heatsoak_agent.sources.agent_cost import AgentCost
from heatsoak_agent.sources.app_process import AppProcess
from heatsoak_agent.sources.base import Source
from heatsoak_agent.sources.battery_saver import BatterySaver
from heatsoak_agent.sources.battery_service import BatteryService
from heatsoak_agent.sources.battery_sysfs import SysfsBattery
from heatsoak_agent.sources.battery_termux import TermuxBattery
from heatsoak_agent.sources.cooling import CoolingDevices
from heatsoak_agent.sources.cpu_clocks import CpuClocks
from heatsoak_agent.sources.foreground import Foreground
from heatsoak_agent.sources.frames import Frames
from heatsoak_agent.sources.gpu import GpuFiles
from heatsoak_agent.sources.gpu_drm import DrmClients
from heatsoak_agent.sources.gpu_service import GpuService
from heatsoak_agent.sources.identity import Identity
from heatsoak_agent.sources.mali.source import MaliSource
from heatsoak_agent.sources.npu import RockchipNpu
from heatsoak_agent.sources.policy.source import PolicyFiles
from heatsoak_agent.sources.screen import Backlight, DisplayService
from heatsoak_agent.sources.system import ProcSystem, PsutilSystem
from heatsoak_agent.sources.thermal_service import ThermalService
from heatsoak_agent.sources.thermal_zones import ThermalZones

#: Each row holds ways to get the same series, best first. Where two rows give a series, the earlier one is used,
#: unless it only `stands_in` for that series.
SOURCES: tuple[tuple[type[Source], ...], ...] = (
    (Identity,),
    (PolicyFiles,),
    (SysfsBattery, BatteryService, TermuxBattery),
    (ThermalZones,),
    (CoolingDevices,),
    (ThermalService,),
    (GpuFiles,),
    (DrmClients,),
    (CpuClocks,),
    (RockchipNpu,),
    (Foreground,),
    (Frames,),
    (MaliSource,),  # after those whose GPU clock, load and frame rate it builds on
    (GpuService,),
    (DisplayService, Backlight),
    (BatterySaver,),
    (AppProcess,),
    (ProcSystem, PsutilSystem),
    (AgentCost,),
)

#: Series that no sensor gives.
NOT_SENSED = {
    "throughput": "only the app knows it. Report it with POST /v1/app.",
    "level": "only the app knows it. Report it with POST /v1/app.",
}
