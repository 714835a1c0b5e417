"""The doctor's document. It is made from what a sampler already knows, so a running agent can send it at no cost."""

from __future__ import annotations

from heatsoak_agent.catalogue import CORE
from heatsoak_agent.doctor.throttling import how_it_throttles
from heatsoak_agent.sampling.missing import cause_and_remedy
from heatsoak_agent.sampling.remedies import remedy_for
from heatsoak_agent.sources.probing import NEEDS_SHELL, UNPLUG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.doctor.document import Answer, Document, Signal, SignalState
    from heatsoak_agent.sampling.sampler import Sampler
    from heatsoak_agent.sources.facts import Facts, Health

VERSION = 1
_SIGNALS = (
    *CORE,
    *("gpu.active_mhz", "thermal.headroom", "thermal.skin_status", "thermal.first_cap_c", "cpu.cap_mhz"),
    *("screen.on", "screen.brightness", "screen.refresh_hz", "battery.saver", "game.mode", "app.foreground"),
)

#: Each question, and the groups of signals that it needs: one from every group. Where a group has none, the
#: remedy given is that of its first.
_QUESTIONS = (
    ("forecast", "How hot will it get, and when will it throttle?", (("temp_c",),)),
    (
        "throttling",
        "Is it being throttled now?",
        (("gpu_mhz", "gpu_cap_mhz", "cpu.cap_mhz", "thermal_status", "cpu_mhz"),),
    ),
    ("sustainable_gpu", "What GPU load can it hold?", (("temp_c",), ("gpu_mhz", "gpu.active_mhz"))),
    ("frame_rate", "What frame rate does an app hold, with no change to the app?", (("fps",),)),
    ("power", "What does it draw, and how long will the battery last?", (("power_w",),)),
    ("bottleneck", "What bounds the GPU?", (("gpu.active_mhz",),)),
    ("nx", "How busy is NX?", (("nx_util",),)),
)
#: Signals whose source may work while there is nothing to read yet: no app is drawing, or the GPU is powered down.
_INTERMITTENT = ("fps", "gpu_mhz", "gpu_cap_mhz", "gpu_util", "cpu_util")

_WIRELESS_ADB = (
    "Termux is an app, and Android shows apps no frame rate, thermal status or CPU load. To get them with no computer,"
    " turn on Wireless debugging, run 'adb pair localhost:PORT' and 'adb connect localhost:PORT' in Termux, and start"
    " the agent from 'adb shell'."
)


def examine(sampler: Sampler) -> Document:
    """Call it after at least one `read`."""
    facts = sampler.facts()
    facts.pop("serial", None)
    facts.pop("boot_id", None)
    health = sampler.health()
    signals = {name: _signal(name, sampler, facts, health) for name in _SIGNALS}
    return {
        "v": VERSION,
        "kind": sampler.kind,
        "device": facts,
        "sources": [{"id": name, **state} for name, state in health.items()],
        "signals": list(signals.values()),
        "answers": [_answer(name, question, needs, signals) for name, question, needs in _QUESTIONS],
        "findings": [{"id": name, "text": text} for name, text in _findings(facts, health, sampler.last.values)],
    }


def _signal(name: str, sampler: Sampler, facts: Facts, health: dict[str, Health]) -> Signal:
    value, route = sampler.last.values.get(name), facts.get("route", "other")
    series = facts.get("temp_source", "skin_c") if name == "temp_c" else name
    source = sampler.owners.get(series)
    offering = [source] if source else [each for each, offers in sampler.offers().items() if series in offers]
    faults = {health[each]["state"] for each in offering}
    unexplained = f"this device does not report it. {remedy_for(name, route)}"
    reason, remedy = cause_and_remedy("" if value is not None else sampler.last.missing.get(name, unexplained))
    state: SignalState = "absent"
    if value is not None:
        state = "working"
    elif "'dumpsys" in reason and route == "termux":
        state, reason, remedy = "denied", "Android keeps its services' dumps from apps such as Termux", NEEDS_SHELL
    elif "permission denied" in reason or "denied" in faults:
        state = "denied"
    elif name in _INTERMITTENT and source and "profiling" not in reason and not sampler.has_stopped(name):
        state = "working"
    source = source if state == "working" else None
    return {
        "id": name,
        "state": state,
        "value": value,
        "source": source,
        "cost_ms": health[source]["cost_ms"] if source else None,
        "reason": reason,
        "remedy": remedy,
    }


def _answer(name: str, question: str, needs: tuple[tuple[str, ...], ...], signals: dict[str, Signal]) -> Answer:
    lacking = [signals[group[0]] for group in needs if all(signals[each]["state"] != "working" for each in group)]
    reason = f"{lacking[0]['id']}: {lacking[0]['reason']}. {lacking[0]['remedy']}" if lacking else ""
    return {"id": name, "question": question, "supported": not lacking, "reason": reason}


def _findings(facts: Facts, health: dict[str, Health], values: dict[str, float]) -> list[tuple[str, str]]:
    findings = [("policy", how_it_throttles(facts))]
    if facts.get("route") == "termux":
        findings.append(("termux", _WIRELESS_ADB))
    if facts.get("route") == "adb shell" and health["thermal zones"]["state"] == "denied":
        instead = "Android's thermal service is used instead." if "skin_c" in values else "Try the agent in Termux."
        findings.append(("zones_closed", f"This phone closes its thermal zones to adb shell. {instead}"))
    if values.get("battery.plugged"):
        text = f"A charger hides the power draw and adds heat. {UNPLUG}"
        findings.append(("charger", text))
    if values.get("battery.saver"):
        findings.append(("battery_saver", "Battery saver is on. It caps clocks, which looks like throttling."))
    if "temp_c" in values and facts.get("temp_source") != "skin_c":
        findings.append(("no_skin", f"No skin sensor can be read, so temp_c follows {facts.get('temp_source')}."))
    told, live = values.get("thermal_status"), values.get("thermal.skin_status")
    if told is not None and live is not None and told != live:
        text = f"Android tells apps that the thermal status is {told:g}, but its live skin sensor is at {live:g}."
        findings.append(("stale_status", f"{text} Judge by thermal.skin_status."))
    for name, source in health.items():
        if source["state"] in ("slow", "broken"):
            findings.append((f"source:{name}", f"{name}: {source['reason']}. {source['remedy']}".strip()))
    return findings
