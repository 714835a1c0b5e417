"""The limit and the policy that the device publishes for the sensor behind `temp_c`, for as long as the run agrees."""

from __future__ import annotations

from heatsoak_agent.rules import BUSY
from heatsoak_agent.sources.probing import LEARNED_INSTEAD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from heatsoak_agent.sampling.slot import Slot
    from heatsoak_agent.sources.base import Reading
    from heatsoak_agent.sources.facts import Facts, Limit, Policy

#: A policy is contradicted by a busy GPU that stays this far above its target, for this long, with nothing capped.
_PAST_TARGET_C = 2.0
_PAST_TARGET_S = 60.0


class PublishedLimits:
    def __init__(self) -> None:
        self._limit: Limit = {}
        self._policy: Policy | None = None
        self._note = self._noted = ""
        self._values: dict[str, float] = {}
        self._missing: dict[str, str] = {}
        self._within_target_s: float | None = None

    def choose(self, slots: Sequence[Slot], series: str | None) -> None:
        """Call it whenever the sources change, or the `series` that `temp_c` follows."""
        sources = [(slot, slot.source) for slot in slots if slot.source]
        limits: list[Limit] = []
        for slot, source in sources:
            limit = source.limits().get(series or "")
            # The limits of a source that was passed over belong to another sensor.
            if limit is not None and (limits or series not in slot.shadowed):
                limits.append(limit)
        self._limit = max(limits, key=len) if limits else {}
        files = [source.facts() for _, source in sources if source.facts_only]
        self._note = self._note or next((facts["policy_note"] for facts in files if "policy_note" in facts), "")
        self._policy = None if self._note else next((facts["policy"] for facts in files if "policy" in facts), None)
        if self._policy and self._policy["kind"] == "pixel":
            if series == "skin_c" and (difference := _difference(self._policy, self._limit)):
                self._set_aside(difference)
        elif series and not self._note:
            self._policy = _from_trips(series, self._limit) or self._policy
        self._publish(series)

    def _publish(self, series: str | None) -> None:
        self._values = {"thermal.limit_c": self._limit["limit_c"]} if "limit_c" in self._limit else {}
        policy, self._missing = self._policy, {}
        if policy is None:
            cause = "the device's thermal policy was set aside" if self._note else "no thermal policy can be read"
        elif policy["kind"] == "thermal-engine":
            cause = "the device's thermal files do not say which of their modes is in force"
        elif policy["kind"] == "pixel" and series not in ("skin_c", None):
            cause = f"the device's policy follows the skin, and temp_c follows {series}"
        else:
            self._values["thermal.first_cap_c"] = policy["first_cap_c"]
            return
        self._missing = {"thermal.first_cap_c": f"{cause}. {LEARNED_INSTEAD}"}

    def _set_aside(self, why: str) -> None:
        self._policy, self._note = None, f"The device's published thermal policy is set aside: {why}."

    def add_to(self, reading: Reading, now_s: float, series: str | None) -> None:
        if "thermal.first_cap_c" in self._values and self._policy and "target_c" in self._policy:
            target_c = self._policy["target_c"]
            if self._within_target_s is None or not _runs_free(reading.values, target_c + _PAST_TARGET_C):
                self._within_target_s = now_s
            elif now_s - self._within_target_s >= _PAST_TARGET_S:
                self._set_aside(f"it holds {target_c:g} °C, but at {reading.values['temp_c']:.1f} °C nothing is capped")
                self._publish(series)
        if self._note != self._noted:
            self._noted = self._note
            reading.events.append({"kind": "note", "text": self._note})
        reading.values.update(self._values)
        reading.missing.update(self._missing)

    def describe(self, facts: Facts) -> None:
        facts.pop("policy", None)
        if "limit_c" in self._limit:
            facts["limit_c"] = self._limit["limit_c"]
        if "thresholds" in self._limit:
            facts["thresholds"] = self._limit["thresholds"]
        if self._policy:
            facts["policy"] = self._policy
        if self._note:
            facts["policy_note"] = self._note


def _from_trips(series: str, limit: Limit) -> Policy | None:
    """The kernel caps nothing before a zone's first passive trip."""
    passive = [trip["c"] for trip in limit.get("thresholds", ()) if trip["name"] == "passive"]
    if not passive:
        return None
    return {"kind": "trips", "sensor": series, "first_cap_c": min(passive), "target_c": limit["limit_c"]}


def _difference(policy: Policy, live: Limit) -> str:
    """A property that the shell cannot read may point the HAL at another file. Its live thresholds give that away."""
    filed = {each["name"]: each["c"] for each in policy["thresholds"]}
    for each in live.get("thresholds", ()):
        if abs(filed.get(each["name"], each["c"]) - each["c"]) > 0.05:
            return f"its {each['name']} threshold is {filed[each['name']]:g} °C, and the phone uses {each['c']:g} °C"
    return ""


def _runs_free(values: dict[str, float], above_c: float) -> bool:
    if values.get("temp_c", 0) <= above_c or values.get("gpu_util", 0) < BUSY:
        return False
    states = [state for name, state in values.items() if name.startswith("cooling.") and "fan" not in name]
    return bool(states) and not any(states)
