"""When a device throttled: the live detector's answer, smoothed with hindsight. Every difference gets a caveat."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from heatsoak.analysis.detection import Detection, Spell, detect
from heatsoak.analysis.recording import Recording
from heatsoak.analysis.sustained import LAST_SHARE
from heatsoak.core import spans
from heatsoak.core.spans import Span
from heatsoak.core.trace import Trace
from heatsoak.core.wording import duration
from heatsoak_agent.model import detect as live
from heatsoak_agent.model.play import SATURATED
from heatsoak_agent.model.sense import COOLING_DEVICE
from heatsoak_agent.model.timescales import CONFIRM_S, REACTION_S, STEADY_S, SWING_S

#: For each processor: its cap and its top clock.
PROCESSORS = {"gpu": ("gpu_cap_mhz", "gpu_max_mhz"), "cpu": ("cpu.cap_mhz", "cpu.max_mhz")}
#: Spells this close are one episode. Until one has lasted this long, throttling that is only inferred is not believed.
#: A rate alone needs longer, since a heavy scene looks the same.
EPISODE_GAP_S = 2 * SWING_S
SHORTEST_EPISODE_S, SHORTEST_RATE_EPISODE_S = 30.0, 90.0
#: With no client in the app, a frame rate describes up to this long before it is read.
RATE_LAG_S = 20.0
#: Settings that change speed with no heat involved, and how a verdict names a change in each.
SETTINGS = {
    "battery.saver": "battery saver changed",
    "screen.refresh_hz": "the screen's refresh rate changed",
    "game.mode": "the game mode changed",
    "charging": "the charger was plugged in or out",
}


@dataclass(frozen=True)
class Evidence:
    #: Completes "Throttling shows as …".
    text: str
    #: False if it is the governor's own word.
    inferred: bool


@dataclass(frozen=True)
class Throttling:
    #: None if nothing was read that could tell.
    throttled: bool | None
    #: The analysed time before the first spell: what the verdict leaves out does not count.
    onset_s: float | None
    spans: list[Span]
    evidence: Evidence | None
    #: Whether `temp_c` is on the skin or the battery, rather than on a die.
    on_case: bool
    caveats: list[str]


def find_throttling(recording: Recording) -> Throttling:
    found = detect(recording)
    left_out = [*recording.excluded, (recording.run.duration_s, np.inf)]
    spells, caveats = _believed(recording, found.spells)
    if spells:
        spells[0] = replace(spells[0], from_s=_cut_at(recording, spells[0]))
    counted = spans.without(spans.merged(((one.from_s, one.to_s) for one in spells), REACTION_S), left_out)
    evidence = _evidence(recording, spells[0]) if counted else None
    if evidence and evidence.inferred and _stayed_at_ceiling(recording, found):
        counted = spans.without([(0.0, np.inf)], left_out)
        caveats.append("It was as hot at the start as it ever got, so it is taken to have been throttled throughout.")
    caveats += _about_the_readings(recording, found, counted, explained=bool(caveats))
    caveats += _about_menus(recording, found, left_out)
    if not counted:
        return Throttling(False if _can_tell(recording) else None, None, [], None, not found.sensor.on_chip, caveats)
    if counted[0][0] <= min(float(trace.t_s[0]) for trace in recording.whole.values()) + CONFIRM_S:
        counted[0] = (0.0, counted[0][1])
    onset_s = spans.length(spans.without([(0.0, counted[0][0])], recording.excluded))
    return Throttling(True, onset_s, counted, evidence, not found.sensor.on_chip, caveats)


def rate_falls(rate: Trace) -> list[Span]:
    """Stretches of at least half a minute, and two readings, in which the rate is well under its best so far."""
    smooth = rate.smoothed(SHORTEST_EPISODE_S)
    fallen = rate.spans(smooth < live.FALLEN * np.maximum.accumulate(smooth))
    return [span for span in fallen if span[1] - span[0] >= max(SHORTEST_EPISODE_S, 1.5 * rate.step_s)]


def setting_changed(recording: Recording, t_s: float) -> str | None:
    """In words, a setting that changed about then."""
    around = np.array([t_s - live.SETTING_LAG_S, t_s + live.SETTING_LAG_S])
    known = (name for name in SETTINGS if name in recording.whole)
    return next((SETTINGS[name] for name in known if np.ptp(recording.whole[name].at(around))), None)


def _believed(recording: Recording, spells: list[Spell]) -> tuple[list[Spell], list[str]]:
    """The spells from the first sure episode on, and a caveat about any before it."""
    spells = [one for one in spells if spans.without([(one.from_s, one.to_s)], recording.excluded)]
    doubted: list[Spell] = []
    for from_s, to_s in spans.merged(((one.from_s, one.to_s) for one in spells), EPISODE_GAP_S):
        episode = [one for one in spells[len(doubted) :] if one.from_s <= to_s]
        said_s, signs = sum(one.said_s for one in episode), {one.evidence for one in episode}
        shortest_s = SHORTEST_RATE_EPISODE_S if signs == {live.RATE} else SHORTEST_EPISODE_S
        if setting_changed(recording, from_s):
            shortest_s += live.SETTING_LAG_S
        elif not signs.isdisjoint(live.REPORTED):
            shortest_s = 0.0
        # There is no hindsight yet on an episode that is still going on, so the live answer stands.
        going_on = recording.run.state == "live" and to_s >= recording.run.duration_s - CONFIRM_S
        if said_s >= shortest_s or going_on:
            break
        doubted += episode
    if not doubted:
        return spells, []
    caveat = (
        f"For {duration(sum(one.said_s for one in doubted))} in all, first at {duration(doubted[0].from_s)}, it looked "
        "throttled, and live advice would have said so. That is too brief to tell from a change of scene or setting."
    )
    return spells[len(doubted) :], [caveat]


def _cut_at(recording: Recording, spell: Spell) -> float:
    """When the governor made the cut that began a spell. The rate may have been read too seldom to show it at once."""
    if spell.evidence not in live.REPORTED or spell.unit is None:
        return spell.from_s
    cuts_s = []
    for name, trace in recording.whole.items():
        cooling = COOLING_DEVICE.fullmatch(name)
        if name == PROCESSORS[spell.unit][0] or (cooling and bool(cooling["gpu"]) == (spell.unit == "gpu")):
            near = trace.between(spell.from_s - RATE_LAG_S, spell.from_s)
            cuts_s += near.t_s[1:][np.diff(near.values) * (1 if cooling else -1) > 0].tolist()
    if spell.unit == "gpu" and (load := recording.whole.get("gpu_util")) is not None:
        # Of several cuts, the first that left the GPU no time to spare is the one that cost frames.
        unseen_from_s = spell.from_s - _rate_age_s(recording)
        for cut_s in sorted(at_s for at_s in cuts_s if at_s >= unseen_from_s):
            since = load.values[(load.t_s >= cut_s) & (load.t_s <= spell.from_s)]
            if since.size and since.min() >= SATURATED:
                return float(cut_s)
    return max(cuts_s, default=spell.from_s)


def _rate_age_s(recording: Recording) -> float:
    """How old the rate may be. One that is read seldom is repeated in between, so its changes show the reads."""
    rate = recording.whole.get(recording.rate or "")
    if rate is None or (changes_s := rate.t_s[1:][np.diff(rate.values) != 0]).size < 2:
        return RATE_LAG_S
    return min(RATE_LAG_S, float(np.median(np.diff(changes_s))))


def _evidence(recording: Recording, spell: Spell) -> Evidence:
    unit, work = (spell.unit or "").upper(), "the frame rate" if recording.rate == "fps" else "the rate of work"
    texts = {
        live.COOLING: f"the kernel's cooling device for the {unit} acting",
        live.CAP: f"a cap on the {unit} clock",
        live.CLOCK: f"the {unit} clock falling under load while hot",
        live.RATE: f"{work} falling while hot",
        live.LIMIT: f"the temperature passing its limit of {recording.limit_c or 0:g} °C",
        live.STATUS: "Android's thermal status",
    }
    return Evidence(texts[spell.evidence], spell.evidence not in live.REPORTED)


def _about_menus(recording: Recording, found: Detection, left_out: list[Span]) -> Iterator[str]:
    """A match that ends early leaves the game on its results screen, just where the sustained figures are taken."""
    earlier = (0.0, (1 - LAST_SHARE) * recording.run.duration_s)
    menus = spans.without(spans.merged(found.menus, CONFIRM_S), [earlier, *left_out])
    if (menu_s := spans.length(menus)) > STEADY_S:
        yield (
            f"{duration(menu_s)} near the end look like a menu or a frame limit, and count in the sustained figures. "
            "An app that reports its menus has them left out."
        )


def _stayed_at_ceiling(recording: Recording, found: Detection) -> bool:
    """Hot from the first reading, and never much hotter or cooler: the governor was already holding it there."""
    if (temperature := recording.traces.get("temp_c")) is None:
        return False
    smooth, scale = temperature.smoothed(5), found.sensor.scale
    held = smooth.max() - smooth[0] < live.RISE_C * scale and np.ptp(smooth) < live.HYSTERESIS_C * scale
    return bool(held and smooth[0] >= found.sensor.hot_c)


def _can_tell(recording: Recording) -> bool:
    telling = ("gpu_cap_mhz", "cpu.cap_mhz", "thermal_status", recording.headline)
    return recording.limit_c is not None or any(name in recording.traces for name in telling)


def _about_the_readings(recording: Recording, found: Detection, counted: list[Span], explained: bool) -> Iterator[str]:
    if found.stuck_s is not None:
        yield f"By {duration(found.stuck_s)} the temperature had been still for minutes; its sensor may have stuck."
    said = recording.whole.get("advice.throttling")
    if said is None or explained:
        return
    said_s = float(np.dot(said.values, said.weights))
    if said_s >= SHORTEST_EPISODE_S and not counted:
        why = "only in stretches that are left out" if found.spells else "by another target, limit or release"
        yield f"The live advice called it throttling for {duration(said_s)}, but {why}."
    elif not said_s and counted:
        yield "The live advice never called it throttling: it went by another target, limit or release."
