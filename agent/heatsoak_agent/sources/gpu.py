"""The GPU's clock, cap and load, from whichever of `gpu_files` this device has."""

from __future__ import annotations

from heatsoak_agent.sources import gpu_files
from heatsoak_agent.sources.base import Source
from heatsoak_agent.sources.gpu_files import NoValue, frequency_table
from heatsoak_agent.sources.probing import Prober, denial, unavailable_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device, Node
    from heatsoak_agent.sources.base import Reading, SampleOptions
    from heatsoak_agent.sources.facts import Facts
    from heatsoak_agent.sources.gpu_files import Parser

_REMEDY = "The phone's maker closed it to this user; on a Mali GPU the counters can stand in."
_WHAT = {"gpu_mhz": "clock", "gpu_cap_mhz": "cap", "gpu_max_mhz": "frequency table", "gpu_util": "load"}


class GpuFiles(Source):
    name = "gpu"
    provides: tuple[str, ...] = tuple(_WHAT)
    stands_in = ("gpu_c",)

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._prober = prober = Prober(device)
        self._devfreq = self._find_devfreq()
        self._files: list[tuple[str, Node, Parser]] = []
        self._absent: dict[str, str] = {}
        for series, candidates in gpu_files.FILES.items():
            denials = len(prober.denied)
            if file := next(self._readable(candidates), None):
                self._files.append((series, *file))
            self._note_absence(series, denials)
        denials = len(prober.denied)
        self._caps = list(self._readable(gpu_files.CAPS))
        self._note_absence("gpu_cap_mhz", denials)
        denials = len(prober.denied)
        self._table = next(filter(None, map(frequency_table, self._texts(gpu_files.TABLES))), [])
        self._note_absence("gpu_max_mhz", denials)
        self._model = next(self._texts(gpu_files.MODELS), "")

        self.provides = (
            *(series for series, _, _ in self._files),
            *(["gpu_cap_mhz"] if self._caps else []),
            *(["gpu_max_mhz"] if self._table else []),
        )
        if not self.provides and not self._model:
            raise prober.failure("no GPU driver shows its clock or load in sysfs", _REMEDY)

    def _find_devfreq(self) -> list[str]:
        for parent in gpu_files.DEVFREQ_FOLDERS:
            for name in self._prober.names(parent) or ():
                if parent != gpu_files.DEVFREQ or gpu_files.GPU_DEVFREQ_NAME.search(name):
                    return [f"{parent}/{name}"]
        return list(gpu_files.KNOWN_DEVFREQ)

    def _paths(self, template: str) -> list[str]:
        return [folder + template[2:] for folder in self._devfreq] if template.startswith("{}") else [template]

    def _texts(self, templates: Sequence[str]) -> Iterator[str]:
        return filter(None, (self._prober.text(path) for template in templates for path in self._paths(template)))

    def _readable(self, candidates: Sequence[tuple[str, Parser]]) -> Iterator[tuple[Node, Parser]]:
        """Those that parse now, and then those that are there but gave nothing yet."""
        silent = []
        for template, parse in candidates:
            for path in self._paths(template):
                node, data = self._prober.open(path)
                if node is None:
                    continue
                if not data or data.isspace():
                    silent.append((node, parse))
                elif _understands(parse, data):
                    yield node, parse
                else:
                    node.close()
        yield from silent

    def _note_absence(self, series: str, earlier_denials: int) -> None:
        if series in _WHAT:
            denied = self._prober.denied[earlier_denials:]
            reason = denial(denied[0]) if denied else ""
            self._absent[series] = reason or f"the GPU's driver shows no {_WHAT[series]} in sysfs"

    def read(self, reading: Reading, now: Clocks) -> None:
        reading.missing.update(self._absent)
        for series, node, parse in self._files:
            if (value := _read(series, node, parse, reading)) is not None:
                reading.values[series] = value
        caps = [mhz for node, parse in self._caps if (mhz := _read("gpu_cap_mhz", node, parse, reading))]
        if caps:
            reading.values["gpu_cap_mhz"] = min(caps + self._table[-1:])
        if self._table:
            reading.values["gpu_max_mhz"] = self._table[-1]

    def facts(self) -> Facts:
        facts: Facts = {"gpu_steps_mhz": self._table} if self._table else {}
        if self._model:
            facts["gpu"] = self._model.split(" r")[0][:80]  # "Mali-G78 20 cores r1p1 0x9202"
        return facts


def _understands(parse: Parser, data: bytes) -> bool:
    try:
        parse(data)
    except ValueError as error:
        return isinstance(error, NoValue)
    return True


def _read(series: str, node: Node, parse: Parser, reading: Reading) -> float | None:
    try:
        return parse(node.read())
    except NoValue as nothing:
        reading.missing[series] = str(nothing)
    except OSError as error:
        reading.missing[series] = unavailable_from(error, "the GPU driver's file for it").reason
    except ValueError:
        reading.missing[series] = "the GPU's driver gave no valid reading"
    return None
