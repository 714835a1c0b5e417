"""Mali counters as series: counts with their duration, and the clock and load that follow from them."""

from __future__ import annotations

from heatsoak_agent.device.mali import abi
from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.gpu_files import FASTEST_MHZ
from heatsoak_agent.sources.mali import clock
from heatsoak_agent.sources.mali.backends import open_reader
from heatsoak_agent.sources.mali.gpu import REPORT_IT, cause, open_port, shake_hands
from heatsoak_agent.sources.mali.reader import PER_CORE
from heatsoak_agent.sources.mali.selection import GPU_ACTIVE, NX_ACTIVE, select
from heatsoak_agent.sources.mali.table import DURATION, PREFIX, Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions
    from heatsoak_agent.sources.facts import Facts, Mali
    from heatsoak_agent.sources.mali.reader import Reader, Sample

NEURAL_CYCLES = PREFIX + "neural_cycles"
_TOP, _SHADER, _CORE_GROUP = (f"{PREFIX}{domain}_cycles" for domain in ("top", "shader", "core_group"))
# The order of clock domains, by how many the driver reports.
_DOMAINS = ((), (_TOP,), (_TOP, _SHADER), (_TOP, _CORE_GROUP, _SHADER), (_TOP, _CORE_GROUP, _SHADER, NEURAL_CYCLES))
_FAILURES_TO_GIVE_UP = 5
_SILENT_SAMPLES_TO_WARN = 30
_UNDER_LOAD = 0.2
# A sample that claims a higher count than this is damaged.
_IMPOSSIBLE_COUNT = 1 << 53
_SILENT = "the GPU is under load but its counters have only ever read zero; the firmware may have them switched off"
_PROTECTED = "the GPU ran protected content, during which it counts nothing. Measure content that has no DRM."
_ONLY_A_BOUND = (
    "no file gives the GPU's clock, and its counters give only a lower bound. Load the GPU fully, so that they show"
    " the clock itself."
)


def core_series(core: int) -> str:
    """Cores are numbered from 0 with no gaps, whatever their places in the core mask."""
    return f"{PREFIX}core{core}.{PER_CORE}"


class MaliSource(Source):
    name = "mali"
    provides = ("gpu.active_mhz", "nx_util")
    needs = ("gpu_mhz", "gpu_util", "fps")
    holds = False

    def __init__(self, device: Device, options: SampleOptions) -> None:
        if options.counters == "off":
            raise Unavailable("absent", "GPU counters are switched off", "Leave out `--counters off`.")
        self._port = open_port(device)
        try:
            self._gpu = gpu = shake_hands(self._port)
            table = Table(gpu.product)
            self._counters, unknown = select(table, options.counters)
            reader = open_reader(self._port, gpu, self._counters)
        except Unavailable:
            self._port.close()
            raise
        self._reader: Reader | None = reader
        self._backend, self._nx_count = reader.name, reader.nx_count
        self._lacking = {PREFIX + name: f"{gpu.product.name} has no counter called {name}" for name in unknown}
        self._warnings = list(self._lacking.values())
        active = table.inputs(GPU_ACTIVE)
        self._active = PREFIX + active[0].name
        self._core_series = [core_series(core) for core in range(gpu.cores)]
        self._bursts = None
        if device.kind == "live":
            self._bursts = clock.Bursts(
                lambda: open_reader(self._port, gpu, active, clock.BURST_PERIOD_NS), self._active
            )
        self._failures = 0
        #: Samples of nothing but zeros under load; None once the counters have counted anything.
        self._silent_samples: int | None = 0
        self._estimated: set[str] = set()
        #: Series that another source has given. A gap in one stays a gap, so that a series never changes its meaning.
        self._given: set[str] = set()

    def read(self, reading: Reading, now: Clocks) -> None:
        reading.missing.update(self._lacking)
        self._given.update(reading.values.keys() & self.needs)
        try:
            sample = self._sample()
            fault = self._fault(sample) or self._silence(sample, reading)
        except OSError as error:
            fault = self._drop_reader(error)
        if fault:
            reading.missing.update(dict.fromkeys(self.provides, fault))
        else:
            self._put_counts(sample, reading.values)
            self._put_clock_and_load(sample, reading, now)
            self._put_nx(sample, reading)
        while self._warnings:
            reading.events.append({"kind": "warning", "text": self._warnings.pop()})

    def facts(self) -> Facts:
        gpu = self._gpu
        mali: Mali = {
            "product": gpu.product.name,
            "gpu_id": f"{gpu.id:#x}",
            "cores": gpu.cores,
            "core_mask": f"{gpu.core_mask:#x}",
            "l2_slices": gpu.l2_slices,
            "bus_bytes": gpu.bus_bytes,
            "nx_count": self._nx_count,
            "driver": gpu.driver,
            "backend": self._backend,
        }
        return {"gpu": f"{gpu.product.name} MP{gpu.cores}", "mali": mali, "estimated": sorted(self._estimated)}

    def close(self) -> None:
        for part in (self._bursts, self._reader, self._port):
            if part is not None:
                part.close()

    def _sample(self) -> Sample:
        if self._reader is None:
            self._reader = open_reader(self._port, self._gpu, self._counters)
        sample = self._reader.sample()
        self._failures = 0
        return sample

    def _drop_reader(self, error: OSError) -> str:
        """A late sample would stay in the ring and put every later one a tick behind, so start afresh."""
        if self._reader is not None:
            self._reader.close()
            self._reader = None
        self._failures += 1
        reason = f"reading the GPU's counters failed: {cause(error)}"
        if self._failures >= _FAILURES_TO_GIVE_UP:
            raise Unavailable("broken", reason, REPORT_IT)
        return reason

    def _fault(self, sample: Sample) -> str | None:
        if sample.failed:
            return "the driver marked this counter sample as failed"
        if sample.saturated:
            return "a 32-bit counter saturated during this sample. Sample more often, with --hz."
        if sample.duration_ns <= 0:
            return "this counter sample covers no time"
        if self._active not in sample.counts:
            return "this counter sample lacks the GPU's front end"
        mhz = clock.rate_mhz(clock.counted_cycles(sample, self._active), sample.duration_ns)
        if mhz > FASTEST_MHZ or max(sample.counts.values()) > _IMPOSSIBLE_COUNT:
            return "this counter sample holds more than its length allows"
        return None

    def _silence(self, sample: Sample, reading: Reading) -> str | None:
        """A sample of zeros is a GPU at rest, unless there has never been another kind and the GPU is seen to work."""
        if self._silent_samples is None or sample.counts[self._active]:
            self._silent_samples = None
            return None
        if reading.values.get("gpu_util", 0) >= _UNDER_LOAD or reading.values.get("fps", 0) > 0:
            self._silent_samples += 1
            if self._silent_samples == _SILENT_SAMPLES_TO_WARN:
                self._warnings.append(_SILENT)
        return _SILENT if self._silent_samples >= _SILENT_SAMPLES_TO_WARN else None

    def _put_counts(self, sample: Sample, values: dict[str, float]) -> None:
        values[DURATION] = sample.duration_ns
        values.update(sample.counts)
        values.update(zip(self._core_series, sample.per_core, strict=False))
        values.update(zip(_DOMAINS[len(sample.cycles)], sample.cycles, strict=True))
        if sample.overflow:
            values[PREFIX + "overflow"] = 1
        if sample.state & abi.STATE_PROTECTED:
            values[PREFIX + "protected"] = 1

    def _put_clock_and_load(self, sample: Sample, reading: Reading, now: Clocks) -> None:
        values = reading.values
        if sample.state & abi.STATE_PROTECTED:
            reading.missing["gpu.active_mhz"] = _PROTECTED
            return
        active_mhz = clock.rate_mhz(sample.counts[self._active], sample.duration_ns)
        values["gpu.active_mhz"] = round(active_mhz, 2)
        bound_mhz = clock.rate_mhz(clock.counted_cycles(sample, self._active), sample.duration_ns)
        # The clock that active cycles are counted on; a file may give the shader cores' instead.
        top_mhz = bound_mhz if sample.cycles and sample.cycles[0] and clock.stayed_powered(sample) else None
        if "gpu_mhz" not in self._given:
            estimate_mhz = top_mhz or self._burst_estimate_mhz(bound_mhz, now)
            if estimate_mhz is None:
                if bound_mhz:
                    values["gpu.lower_bound_mhz"] = round(bound_mhz, 1)
                reading.missing["gpu_mhz"] = _ONLY_A_BOUND
                return
            _put(reading, "gpu_mhz", round(estimate_mhz, 1))
            values["gpu.estimated_mhz"] = values["gpu_mhz"]
            self._estimated.update(("gpu_mhz",) if "gpu_util" in self._given else ("gpu_mhz", "gpu_util"))
        if "gpu_util" not in self._given and (clock_mhz := top_mhz or values.get("gpu_mhz")):
            _put(reading, "gpu_util", round(min(active_mhz / clock_mhz, 1.0), 4))

    def _burst_estimate_mhz(self, bound_mhz: float, now: Clocks) -> float | None:
        estimate_mhz = self._bursts.estimate_mhz(now.boot_ns) if self._bursts and bound_mhz else None
        # Outrun by this sample, it is stale or was never saturated.
        return estimate_mhz if estimate_mhz and not clock.outruns(bound_mhz, estimate_mhz) else None

    def _put_nx(self, sample: Sample, reading: Reading) -> None:
        active, cycles = sample.counts.get(PREFIX + NX_ACTIVE), reading.values.get(NEURAL_CYCLES)
        if not self._nx_count:
            reading.missing["nx_util"] = f"this {self._gpu.product.name} has no NX: its driver lists no neural block"
        elif active is None:
            reading.missing["nx_util"] = "the driver lists a neural block but gave no counts for it"
        elif cycles is None or (active and not cycles):
            reading.missing["nx_util"] = "the driver does not count NX's own clock, which differs from the GPU's"
        else:
            _put(reading, "nx_util", round(min(active / self._nx_count / cycles, 1.0), 4) if active else 0.0)


def _put(reading: Reading, series: str, value: float) -> None:
    reading.values[series] = value
    reading.missing.pop(series, None)
