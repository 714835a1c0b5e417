"""What a column is, from the words in its name: a quantity (`temp`, `freq`) and the part that it is of (`gpu`)."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from heatsoak.importers.logs import units
from heatsoak.importers.logs.known_tools import PERFDOG_WORDS
from heatsoak.importers.logs.table import slug
from heatsoak.importers.logs.units import Quantity, unit_key

# Stops on the way to a series, which `mapping` resolves.
NUMBERED_SENSOR = "numbered sensor"
OTHER_SENSOR = "other sensor"
AMBIENT = "ambient_c"
BATTERY_CURRENT = "battery.current_a"

#: The series that a log can fill, with the unit that each is stored in.
SERIES: dict[str, tuple[Quantity, str]] = {
    **dict.fromkeys(("temp_c", "skin_c", "battery_c", "cpu_c", "gpu_c", AMBIENT), (units.TEMPERATURE, "c")),
    "thermal.case_c": (units.TEMPERATURE, "c"),
    **dict.fromkeys(("gpu_mhz", "gpu_cap_mhz", "gpu_max_mhz", "cpu_mhz"), (units.CLOCK, "mhz")),
    **dict.fromkeys(("cpu.cap_mhz", "cpu.max_mhz"), (units.CLOCK, "mhz")),
    **dict.fromkeys(("gpu_util", "cpu_util", "nx_util", "npu_util", "battery_level"), (units.SHARE, "share")),
    **dict.fromkeys(("fps", "throughput", "level"), (units.RATE, "")),
    "power_w": (units.POWER, "w"),
    "battery_v": (units.VOLTAGE, "v"),
    BATTERY_CURRENT: (units.CURRENT, "a"),
    "frame_ms": (units.FRAME_TIME, "ms"),
    "thermal_status": (units.STATUS, ""),
    "charging": (units.SWITCH, ""),
}
#: Detail series under these prefixes keep their names, so that an exported run reads back as it was.
OWN_NAME = re.compile(r"(zone|cpu|gpu|mali|nx|battery|screen|app|agent|system|thermal|cooling|game|log)\.[\w.-]+")

#: A column with a series' own name outranks any other, and one that the user named outranks that.
OWN_NAME_RANK, USER_RANK = 3, 4

# The first that matches a word wins, so `gpu_mem_clock` is memory and `gpu_core_clock` is the GPU.
_PARTS = {
    "other": r"mem(ory)?|v?ram|ddr|dram|drc|emc|mif|bus|disk|nvme|ssd|swap|net|wi?fi|wlan|modem|mdm.*|fan|pmic|pm|usb"
    r"|cam(era)?|display|screen|charger|pa|video|process|proc|app|thread|periph",
    "ambient": r"amb(ient)?|room",
    "skin": r".*skin.*|surface|shell|case|quiet|board",
    "battery": r"bat|batt(?!le).*|[iv]bat|bty|btt?ry|akku|bms|电池.*",
    "gpu": r"gpu.*|mali|g3d|gr3d|kgsl|adreno|graphics|sm",
    "npu": r"npu|tpu|apu|nsp.*|dsp",
    "cpu": r"[bm]?cpu.*|cores?|big|little|mid(dle)?|prime|cluster|cortex|policy|arm|soc|ap|package|pkg|processor",
}
_WORK_A_SECOND = re.compile(r"\b(tok|tokens|inf|inferences|images|samples|ops)( per)? (s|sec|second)\b")
#: Spelled out as a live benchmark's units are, so that a log can be compared with one.
_WORK_IN_FULL = {"tok": "tokens", "inf": "inferences"}
_QUANTITIES = {
    "throughput": rf"\b(throughput|tps|ips)\b|{_WORK_A_SECOND.pattern}",
    "frame_ms": r"frame ?times?\b|\bframe (ms|duration|interval)|ms ?between ?(presents|display)",
    "fps": r"fps\b|frame ?rate|frames per s|帧率",
    "thermal_status": r"^(android )?thermal ?(status|state|level)?$",
    "charging": r"^(is |usb |ac )?(charging|plugged|powered)( in)?$|^(batt?(ery)?|charg\w+) ?(status|state|charging)$",
    "temperature": r"(?<!at)temp(?!l|or|t)|therm\b|thermal ?zone|\btz\b|celsius|温度",
    "clock": r"freq|clock|\bclk\b|[kmg]hz\b|\bhz\b|频率",
    "share": r"util|usage|busy|(?<!up)(?<!down)(?<!pay)(?<!work)load(?!avg| avg| average)|%|\bperc|\bpct\b"
    r"|使用率|占用率?|利用率|负载",
    "power": r"power|watt|\bpwr\b|\b[mu]?w\b|功率|功耗",
    "voltage": r"volt|\bvbat|\b[mu]?v\b|电压",
    "current": r"current|\bibat|\bamps?\b|\b[mu]a\b|电流",
}
#: A column with one of these words is worked out from a reading, or is a setting.
_NOT_A_READING = re.compile(
    r"thresh.*|target|trip|delta|diff|change|velocity|slope|rise|pred.*|forecast|smooth.*|std.*|var|variance|err(or)?"
    r"|setpoint|min|start|before|headroom|margin|count|counter|flag|low|drop|stability|p\d+|refresh|sampling|sample"
    r"|mode|save|saver|governor|duration|idle|iowait|health|ratio|throttl.*|fpower"
)
_NOT_A_LEVEL = re.compile(r"mah|soh|wear|cycles?|design|drain\w*|used|usage|consum\w+|loss|lost|rate")
_CEILING = re.compile(r"max|maximum|cap|limit")
_MEASURED = re.compile(r"actual|measured|real|firmware|effective|total|overall")
#: Chinese writes part and quantity as one word.
_SHORTHAND = PERFDOG_WORDS | {"电量": "battery level", "电池电量": "battery level"}
BATTERY = re.compile(r"bat{1,2}(?:e?ry)?|bty|btt?ry|akku")
#: How each of a battery's readings is shortened, before or after its name: `Tbat`, `batt_curr`, `BatLvl`.
_BATTERY_READINGS = {
    "battery_c": r"t|te?mp|tem|temperature|tp",
    "battery_v": r"[uv]|vol|vlt|volts?|voltage",
    BATTERY_CURRENT: r"i|cur|curr|crnt|current|amps?|amperage",
    "power_w": r"p|pw|pwr|pow|power",
    "battery_level": r"(?:cur|current)?(?:lv|lvl|lev|level)|soc|cap|capacity|pc|pct|per|perc|percent(?:age)?",
    "charging": r"chg|chrg|charging|plugged",
}
# Letter case splits words, but not within a unit.
_CASED_UNIT = re.compile(r"([kKMG]Hz|m°C|(?<![a-z])[mdμu][ACVW]h?)(?![a-z])")


@dataclass(frozen=True)
class Meaning:
    series: str
    quantity: Quantity
    #: The unit that the name states, if any.
    unit: str = ""
    #: Among the columns for one series, only those of the highest rank are used.
    rank: int = 0


def words_of(name: str) -> list[str]:
    text = _CASED_UNIT.sub(lambda unit: f" {unit[0].lower()} ", unicodedata.normalize("NFKC", name))
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold().replace("μ", "u").replace("°", "")
    text = re.sub(r"(?<![a-z])([mu]) ([avw])(?![a-z])|(?<![a-z])([kmg]) (hz)", r"\1\2\3\4", text)
    text = re.sub(r"[^\W\d_]+", lambda word: _SHORTHAND.get(word[0], word[0]), text)
    return re.findall(r"g3d|gr3d|\bp\d+|[^\W\d_]+|\d+|%", text)


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> Meaning | None:
    for ours in (name.casefold(), slug(name)):
        if ours in SERIES:
            return Meaning(ours, *SERIES[ours], rank=OWN_NAME_RANK)
    words = words_of(name)
    if abbreviated := _of_battery(words):
        return abbreviated
    text = " ".join(words)
    kind = next((kind for kind, pattern in _QUANTITIES.items() if re.search(pattern, text)), None)
    part = part_of(name)
    if any(map(_NOT_A_READING.fullmatch, words)):
        return None
    if part == "battery" and kind in (None, "share") and re.search(r"%|level|capacity|\b(soc|perc\w*|pct)\b", text):
        return None if any(map(_NOT_A_LEVEL.fullmatch, words)) else _meaning("battery_level", words)
    if kind is None and unit_key(words[-1] if words else "") in ("c", "mc") and part:
        kind = "temperature"
    if kind == "share" and any(unit_key(word) in units.TIME.units or word in ("time", "cycles") for word in words):
        return None  # `gpu_busy_ms` is a time
    series = kind and _series(kind, part, words)
    return _meaning(series, words) if series else None


def _of_battery(words: list[str]) -> Meaning | None:
    joined = "".join(word for word in words if word not in ("now", "avg", "average"))
    if re.fullmatch(r"soc(%|pct|perc|percent)|stateofcharge%?", joined):
        return Meaning("battery_level", units.SHARE, "%")
    for series, short in _BATTERY_READINGS.items():
        quantity = SERIES[series][0]
        # A lone `b` stands for the battery only before a word that is more than a letter.
        forms = rf"(?:{BATTERY.pattern})(?:{short})|(?:{short})(?:{BATTERY.pattern})|b(?=...)(?:{short})"
        for unit in ("", *words[-1:], *quantity.units):
            is_unit = not unit or unit_key(unit) in quantity.units
            if is_unit and joined.endswith(unit) and re.fullmatch(forms, joined.removesuffix(unit)):
                return Meaning(series, quantity, unit_key(unit), _rank(quantity, words))
    return None


def part_of(name: str) -> str | None:
    words = words_of(name)
    if re.search(r"\b(sys|xo) therm", " ".join(words)):  # Qualcomm's board thermistors
        return "skin"
    return next((part for part, pattern in _PARTS.items() if any(re.fullmatch(pattern, word) for word in words)), None)


def _series(kind: str, part: str | None, words: list[str]) -> str | None:
    ceiling = next(filter(_CEILING.fullmatch, words), None)
    if kind == "temperature":
        # Qualcomm's battery monitors pose as thermal zones, and hold volts, amps or alarm levels.
        is_monitor = any(word in ("vbat", "ibat", "bcl", "lvl") for word in words)
        return None if is_monitor or ceiling in ("cap", "limit") else _sensor(part, words)
    if kind == "clock":
        # Much else has a frequency: a screen, a sampler, a wall clock. A percentage of a clock is no clock.
        is_processor = part in ("gpu", "cpu") or (part is None and all(map(_PLAIN_CLOCK.fullmatch, words)))
        if not is_processor or any(unit_key(word) == "%" for word in words):
            return None
        if ceiling:
            return "gpu_cap_mhz" if part == "gpu" else "cpu.cap_mhz"
        return f"{part or 'cpu'}_mhz"
    if ceiling:
        return None
    if kind == "share":
        # With no part named, `load1` is a load average and a bare percentage may be anything.
        part = part or ("cpu" if words[0] in ("usage", "util", "utilization", "utilisation") else None)
        return f"{part}_util" if part in ("gpu", "cpu", "npu") else None
    if kind in ("power", "voltage", "current"):
        unnamed = all(re.search(_QUANTITIES[kind], word) or _WHOLE_DEVICE.fullmatch(word) for word in words)
        whole = {"power": "power_w", "voltage": "battery_v", "current": BATTERY_CURRENT}[kind]
        return whole if part == "battery" or unnamed else None
    return kind if kind in SERIES and (kind != "frame_ms" or part is None) else None


_WHOLE_DEVICE = re.compile(r"total|device|system|board|input|draw|consumption|now|avg|average|mean|tot|a")
_PLAIN_CLOCK = re.compile(
    r"freq\w*|clocks?|clk|[kmg]?hz|频率|\d+|speed|scaling|cur|current|now|avg|average|mean|kernel|in"
    f"|{_CEILING.pattern}|{_MEASURED.pattern}"
)
_PLAIN_SENSOR = re.compile(r"temp\w*|温度|device|current|max|avg|mean|record|value|in")


def _sensor(part: str | None, words: list[str]) -> str:
    if part in ("skin", "battery", "cpu", "gpu", "ambient"):
        return f"{part}_c"
    rest = [
        word for word in words if not _PLAIN_SENSOR.fullmatch(word) and unit_key(word) not in units.TEMPERATURE.units
    ]
    if not rest:
        return "temp_c"
    numbered = all(word.isdigit() or word in ("thermal", "zone", "tz", "sensor", "zones") for word in rest)
    return NUMBERED_SENSOR if numbered else OTHER_SENSOR


def _meaning(series: str, words: list[str]) -> Meaning:
    quantity = SERIES[series][0] if series in SERIES else units.TEMPERATURE
    # `tempc` and `freqkhz` are written as one word too.
    spelled = (re.sub(r"^(temp(erature)?|freq(uency)?)", "", word) for word in reversed(words))
    unit = next((key for key in map(unit_key, spelled) if key and key in quantity.units), "")
    if series == "throughput" and (work := _WORK_A_SECOND.search(" ".join(words))):
        unit = f"{_WORK_IN_FULL.get(work[1], work[1])}/s"
    return Meaning(series, quantity, unit, _rank(quantity, words))


def _rank(quantity: Quantity, words: list[str]) -> int:
    """A total or a measured clock says more than a bare name, and that says more than one core's column."""
    if quantity is units.TEMPERATURE:
        return 0
    if any(map(_MEASURED.fullmatch, words)):
        return 2
    return int(quantity is not units.CLOCK and not any(map(str.isdigit, words)))
