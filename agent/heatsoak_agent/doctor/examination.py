"""The doctor's document. It is made from what a sampler already knows, so a running agent can send it at no cost."""

from __future__ import annotations

from heatsoak_agent.catalogue import CORE
from heatsoak_agent.sources.probing import NEEDS_SHELL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from heatsoak_agent.sampling.sampler import Sampler

VERSION = 1
_SIGNALS = (
    *CORE,
    *("gpu.active_mhz", "thermal.headroom", "cpu.cap_mhz"),
    *("screen.on", "screen.brightness", "screen.refresh_hz", "battery.saver", "game.mode", "app.foreground"),
)
_PRIVATE_FACTS = ("serial", "boot_id")

#: Each question, and the groups of signals that it needs: one from every group.
_QUESTIONS = (
    ("forecast", "How hot will it get, and when will it throttle?", (("temp_c",),)),
    (
        "throttling",
        "Is it being throttled now?",
        (("gpu_cap_mhz", "cpu.cap_mhz", "thermal_status", "gpu_mhz", "cpu_mhz"),),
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


def examine(sampler: Sampler) -> dict[str, Any]:
    """Call it after at least one `read`."""
    facts = {name: value for name, value in sampler.facts().items() if name not in _PRIVATE_FACTS}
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


def _signal(name: str, sampler: Sampler, facts: dict[str, Any], health: dict[str, dict[str, Any]]) -> dict[str, Any]:
    value = sampler.last.values.get(name)
    series = facts.get("temp_source", name) if name == "temp_c" else name
    offering = [source for source, offers in sampler.offers().items() if series in offers]
    if name == "temp_c" and value is None:
        offering = [source for source, offers in sampler.offers().items() if "skin_c" in offers]
    source = sampler.owners.get(series)
    reason = "" if value is not None else sampler.last.missing.get(name, "this device does not report it")
    if value is None and "'dumpsys" in reason and facts.get("route") == "termux":
        state, reason = "denied", f"Android keeps its services' dumps from apps such as Termux. {NEEDS_SHELL}"
    elif value is not None or (
        name in _INTERMITTENT and source and "denied" not in reason and "profiling" not in reason
    ):
        state = "working"
    elif "permission denied" in reason or (not source and any(health[each]["state"] == "denied" for each in offering)):
        state = "denied"
    else:
        state = "absent"
    working = state == "working" and source is not None
    return {
        "id": name,
        "state": state,
        "value": value,
        "source": source if working else None,
        "cost_ms": health[source]["cost_ms"] if working and source else None,
        "reason": reason,
    }


def _answer(
    name: str, question: str, needs: tuple[tuple[str, ...], ...], signals: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    lacking = [group[0] for group in needs if all(signals[each]["state"] != "working" for each in group)]
    reason = f"{lacking[0]}: {signals[lacking[0]]['reason']}" if lacking else ""
    return {"id": name, "question": question, "supported": not lacking, "reason": reason}


def _findings(
    facts: dict[str, Any], health: dict[str, dict[str, Any]], values: dict[str, float]
) -> list[tuple[str, str]]:
    findings = []
    if facts.get("route") == "termux":
        findings.append(("termux", _WIRELESS_ADB))
    if facts.get("route") == "adb shell" and health["thermal zones"]["state"] == "denied":
        instead = "Android's thermal service is used instead." if "skin_c" in values else "Try the agent in Termux."
        findings.append(("zones_closed", f"This phone closes its thermal zones to adb shell. {instead}"))
    if values.get("battery.plugged"):
        text = "A charger hides the power draw and adds heat. Unplug it, and use 'heatsoak deploy --wireless'."
        findings.append(("charger", text))
    if values.get("battery.saver"):
        findings.append(("battery_saver", "Battery saver is on. It caps clocks, which looks like throttling."))
    if "temp_c" in values and facts.get("temp_source") != "skin_c":
        findings.append(("no_skin", f"No skin sensor can be read, so temp_c follows {facts.get('temp_source')}."))
    for name, source in health.items():
        if source["state"] in ("slow", "broken"):
            findings.append((f"source:{name}", f"{name}: {source['reason']}. {source['remedy']}".strip()))
    return findings
