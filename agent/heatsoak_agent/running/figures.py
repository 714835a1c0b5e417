"""Finds a rate or a latency in the lines that a benchmark prints. A latency also gives a rate, so more is better."""

from __future__ import annotations

import re

from heatsoak_agent.errors import HeatsoakError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

#: The programs whose output needs no pattern.
KNOWN_PROGRAMS = ("llama-bench", "benchmark_model")
_MS_PER = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "μs": 1e-3, "ms": 1.0, "s": 1e3}
_THOUSANDS = re.compile(r",(?=\d{3}(?!\d))")
_NEXT_WORD = re.compile(r"\s*([^\W\d][\w/]{0,30})")
# C++ streams print a million microseconds and more as 1.23457e+06.
_NUMBER = r"(\d+(?:\.\d+)?(?:e[+-]?\d+)?)"
_TFLITE = re.compile(rf"Inference timings in us: .*Inference \(avg\): {_NUMBER}")
_LITERT = re.compile(rf"Inference \(avg\): +{_NUMBER} ms")
_LLAMA_ROW = re.compile(rf"(\|.*\| *(pp ?\d+\+tg ?\d+|pp ?\d+|tg ?\d+)(?: @ d\d+)?) *\| *{_NUMBER} \S+ [\d.]+ *\|")
_JSON_FIELD = re.compile(r'"(\w{1,40})": ("(?:[^"\\]|\\.)*"|[\w.+-]+)')
_MOST_FIELDS = 200


class Figure:
    """`unit` is that of `throughput`, and None if the figure does not give that series or its unit is not known."""

    def __init__(self, series: dict[str, float], unit: str | None = None) -> None:
        self.series = series
        self.unit = unit


class FigureReader:
    def __init__(
        self, throughput_pattern: str | None, latency_pattern: str | None, unit: str | None, warn: Callable[[str], None]
    ) -> None:
        """With neither pattern it reads the known programs. Refuses nonsense with a `HeatsoakError`."""
        if throughput_pattern and latency_pattern:
            raise HeatsoakError("--latency-pattern cannot be given with --throughput-pattern")
        if unit and not (throughput_pattern or latency_pattern):
            raise HeatsoakError("--unit needs --throughput-pattern or --latency-pattern")
        if unit and latency_pattern and unit not in _MS_PER:
            raise HeatsoakError("--unit of a latency must be ns, us, ms or s")
        if unit in _MS_PER and throughput_pattern:
            raise HeatsoakError(f"--unit {unit} is a time, so give the pattern as --latency-pattern")
        self._is_latency = bool(latency_pattern)
        flag = "--latency-pattern" if latency_pattern else "--throughput-pattern"
        pattern = latency_pattern or throughput_pattern
        self._pattern = _compile(flag, pattern) if pattern else None
        self._unit = unit
        self._warn = warn
        self._llama = _LlamaBench(warn)
        #: What to say if the output ends with no figure.
        self.remedy = (
            f"{flag} found no figure" if pattern else "With no --throughput-pattern, no known figure was found"
        )

    def read(self, line: str) -> Figure | None:
        if self._pattern:
            match = self._pattern.search(line)
            return self._from_match(match) if match else None
        if found := _TFLITE.search(line):
            return _latency(float(found[1]) / 1000, "inferences/s")
        if found := _LITERT.search(line):
            return _latency(float(found[1]), "inferences/s")
        return self._llama.read(line)

    def at_exit(self) -> Figure | None:
        return self._llama.without_generation()

    def _from_match(self, match: re.Match[str]) -> Figure | None:
        try:
            number = float(_THOUSANDS.sub("", match[1] or "").replace(",", "."))
        except ValueError:
            return None
        printed = _NEXT_WORD.match(match.string, match.end(1))
        unit = self._unit or (printed[1] if printed else "")
        if self._is_latency:
            if unit in _MS_PER:
                return _latency(number * _MS_PER[unit], "runs/s")
            self._warn("The latency is not followed by its unit; state it with --unit.")
            return None
        if unit in _MS_PER:
            self._warn(
                f"The figure is in {unit}, but is taken as a rate, of which more is better; use --latency-pattern."
            )
        is_rate = self._unit or unit.endswith(("/s", "/sec")) or unit.lower() == "fps"
        return Figure({"throughput": number}, unit if is_rate else None) if 0 <= number <= 1e18 else None


class _LlamaBench:
    """Reads its md, csv, json and jsonl formats. Generation is the run's rate, and prompt processing a second figure.

    One series must follow one test, so of several models or thread counts only the first is taken.
    """

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._followed: dict[bool, object] = {}
        self._prompt_rate: float | None = None
        self._only_prompts = False
        self._columns: list[str] = []
        self._fields: dict[str, str] = {}

    def read(self, line: str) -> Figure | None:
        if row := _LLAMA_ROW.match(line.strip()):
            return self._figure("tg" in row[2], row[1], float(row[3]))
        if line.startswith("build_commit,"):
            self._columns = line.split(",")
        elif self._columns and len(cells := line.strip('"').split('","')) == len(self._columns):
            return self._from_fields(dict(zip(self._columns, cells, strict=True)))
        elif '": ' in line:
            if '"build_commit"' in line or len(self._fields) > _MOST_FIELDS:
                self._fields = {}
            self._fields.update(_JSON_FIELD.findall(line))
            if '"avg_ts"' in line:
                return self._from_fields(self._fields)
        return None

    def without_generation(self) -> Figure | None:
        """Once it is plain that no test generates, prompt processing is the run's rate."""
        if self._prompt_rate is None or True in self._followed:
            return None
        self._only_prompts = True
        return Figure({"throughput": self._prompt_rate}, "prompt tokens/s")

    def _from_fields(self, fields: dict[str, str]) -> Figure | None:
        test = {name: text for name, text in fields.items() if not name.startswith(("avg_", "stddev_", "test_time"))}
        try:
            return self._figure(int(fields["n_gen"]) > 0, test, float(fields["avg_ts"]))
        except (KeyError, ValueError):
            return None

    def _figure(self, generates: bool, test: object, rate: float) -> Figure | None:
        repeated = generates in self._followed
        if self._followed.setdefault(generates, test) != test:
            self._warn("llama-bench runs several tests of one kind; only the first is recorded.")
            return None
        if not 0 <= rate <= 1e18:
            return None
        if generates:
            return None if self._only_prompts else Figure({"throughput": rate}, "tokens/s")
        self._prompt_rate = rate
        return (self.without_generation() if repeated else None) or Figure({"app.prompt_tokens_per_s": rate})


def _latency(ms: float, unit: str) -> Figure | None:
    return Figure({"throughput": 1000 / ms, "app.latency_ms": ms}, unit) if 1e-9 < ms < 1e18 else None


def _compile(flag: str, pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise HeatsoakError(f"{flag} is not a regular expression: {error}") from None
    if not compiled.groups:
        raise HeatsoakError(f"{flag} needs a group around the number, as in '([0-9.]+) tokens/s'")
    return compiled
