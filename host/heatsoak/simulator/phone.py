"""A simulated handset as a `Device`, so that the real agent reads it through its real sources."""

from __future__ import annotations

import errno
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from heatsoak.simulator import android
from heatsoak.simulator.game import Display
from heatsoak.simulator.handset import Design, Handset
from heatsoak.simulator.mali import SimulatedGpu
from heatsoak_agent.clocks import Clocks
from heatsoak_agent.device import Device, Node
from heatsoak_agent.device.mali.port import Port

_REFRESH_HZ = 60.0
_CPU_TICKS_PER_S = 800
_DAY_S = 86_400


@dataclass(frozen=True)
class Model:
    name: str
    design: Design = field(default_factory=Design)
    gpu: str = "Mali-G78"
    cores: int = 20
    nx_count: int = 0
    #: Some retail phones refuse even these to the shell. The battery and the frame rate are always readable.
    shows_gpu_clock: bool = True
    shows_thermals: bool = True
    #: A Pixel's shell sees the GPU's clock, but not its cap, top clock or load, nor any zone. A rooted phone sees all.
    open_files: bool = False


class _File(Node):
    def __init__(self, files: dict[str, android.Text], path: str) -> None:
        self._files, self._path = files, path

    def read(self) -> bytes:
        if self._path not in self._files:
            raise ProcessLookupError(errno.ESRCH, "No such process", self._path)
        return f"{self._files[self._path]()}\n".encode()


class SimulatedPhone(Device):
    """Its clocks stand still between calls to `advance`, so an hour can pass in seconds."""

    kind = "simulated"

    def __init__(self, model: Model, handset: Handset, started_at: float) -> None:
        self.model = model
        self.handset = handset
        #: When the frames of the latest step reached the display, on the monotonic clock.
        self.new_frames_ns: list[int] = []
        self._started_at = started_at
        # A different uptime for every session keeps a capture from matching the clocks of another one.
        self._uptime_s = _DAY_S + started_at % (30 * _DAY_S)
        self._display = Display(_REFRESH_HZ, handset.rng)
        self._recent_frames_ns: deque[int] = deque(maxlen=android.LATENCY_ROWS)
        self._frames = 0
        self._busy_ticks = 0.0
        self._gpu = SimulatedGpu(model.gpu, model.cores, lambda: self.clocks().raw_ns, model.nx_count)
        self._files = {
            **android.common_files(handset),
            **android.thermal_files(handset),
            **(android.gpu_files(handset) if model.open_files else android.pixel_gpu_files(handset)),
            **android.policy_files(handset),
            **android.app_files(handset),
            "/proc/stat": self._cpu_times,
            "/proc/sys/kernel/random/boot_id": lambda: f"simulated-{started_at:.0f}",
        }
        self._denied: tuple[str, ...] = ()
        if not (model.open_files and model.shows_gpu_clock):
            self._denied += ("/sys/class/devfreq", "/sys/class/misc/mali0/")
        if not (model.open_files and model.shows_thermals):
            self._denied += ("/sys/class/thermal",)

    def advance(self, dt_s: float) -> None:
        handset = self.handset
        handset.advance(dt_s)
        if not handset.app_running:
            for path in android.app_files(handset):
                self._files.pop(path, None)
        self._gpu.advance(dt_s, handset.gpu_mhz, handset.gpu_util, handset.rendered_fps, handset.nx_util)
        self._busy_ticks += handset.cpu_util * dt_s * _CPU_TICKS_PER_S
        self.new_frames_ns = [self.mono_ns(t_s) for t_s in self._display.present(handset.fps, handset.t_s)]
        self._recent_frames_ns.extend(self.new_frames_ns)
        self._frames += len(self.new_frames_ns)

    def mono_ns(self, t_s: float) -> int:
        return round((self._uptime_s + t_s) * 1e9)

    def clocks(self) -> Clocks:
        now_ns = self.mono_ns(self.handset.t_s)
        return Clocks(now_ns, now_ns, now_ns, round((self._started_at + self.handset.t_s) * 1e9))

    def open(self, path: str) -> Node:
        self._check_allowed(path)
        if path not in self._files:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)
        return _File(self._files, path)

    def listdir(self, path: str) -> list[str]:
        self._check_allowed(path)
        below = {name.removeprefix(f"{path}/").split("/")[0] for name in self._files if name.startswith(f"{path}/")}
        if not below:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)
        return sorted(below)

    def run(self, argv: Sequence[str], timeout_s: float) -> str:
        handset, package = self.handset, self.handset.game.package
        match list(argv):
            case ["getprop"]:
                return f"[ro.product.model]: [{self.model.name}]\n[ro.build.version.sdk]: [35]\n"
            case ["dumpsys", "thermalservice"]:
                return android.thermal_service(handset) if self.model.shows_thermals else "HAL Ready: false\n"
            case ["dumpsys", "SurfaceFlinger", "--list"]:
                return android.layer_name(package) + "\n" if handset.app_running else ""
            case ["dumpsys", "SurfaceFlinger", "--latency", layer]:
                known = handset.app_running and layer == android.layer_name(package)
                return android.latency(self._display.period_s, self._recent_frames_ns if known else ())
            case ["dumpsys", "SurfaceFlinger", "--timestats", *_]:
                return android.time_stats(package, self._frames)
            case ["dumpsys", "display"]:
                return f"Display State={'ON' if handset.screen_on else 'OFF'}\nDisplay Brightness=0.5\n"
            case ["dumpsys", "power"]:
                return "mSettingBatterySaverEnabled=false\n"
            case ["dumpsys", "activity", "activities"]:
                in_front = package if handset.app_running else "com.android.launcher3"
                return f"topResumedActivity=ActivityRecord{{5c1e u0 {in_front}/.Main t9}}\n"
            case ["dumpsys", service, *_]:
                return f"Can't find service: {service}\n"
        raise FileNotFoundError(errno.ENOENT, "No such file or directory", argv[0])

    def counter_driver(self) -> Port:
        return self._gpu.open()

    def _check_allowed(self, path: str) -> None:
        if path.startswith(self._denied) and not (path == android.PIXEL_GPU_CLOCK and self.model.shows_gpu_clock):
            raise PermissionError(errno.EACCES, "Permission denied", path)

    def _cpu_times(self) -> str:
        busy = round(self._busy_ticks)
        return f"cpu  {busy} 0 0 {round(self.handset.t_s * _CPU_TICKS_PER_S) - busy} 0 0 0 0"
