"""Finds the device's thermal policy and its GPU's voltages. It gives facts and no series."""

from __future__ import annotations

from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.policy.device_tree import gpu_operating_points
from heatsoak_agent.sources.probing import LEARNED_INSTEAD, Prober

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import SampleOptions
    from heatsoak_agent.sources.facts import Facts, Policy

FOLDER = "/vendor/etc"
_PIXEL_FILE = "thermal_info_config.json"
#: For all of a policy's files together. The largest seen is 75 KB.
MAX_BYTES = 1 << 20


class PolicyFiles(Source):
    name = "thermal policy"
    facts_only = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._prober = Prober(device)
        self._bytes_left = MAX_BYTES
        self._facts: Facts = {}
        try:
            if policy := self._pixel_policy() or self._snapdragon_hint():
                self._facts["policy"] = policy
        except ValueError as error:
            self._facts["policy_note"] = f"The thermal policy in {FOLDER} is set aside: {error}."
        if points := gpu_operating_points(Prober(device)):
            self._facts["gpu_volts"] = points
        if not self._facts:
            fault = self._prober.failure("no file gives the thermal policy in plain text")
            raise Unavailable(fault.state, fault.reason, LEARNED_INSTEAD)

    def _pixel_policy(self) -> Policy | None:
        if (text := self._text(_PIXEL_FILE)) is None:
            return None
        from heatsoak_agent.sources.policy.pixel import read_policy

        policy = read_policy(_PIXEL_FILE, text, self._text)
        return policy and policy | {"file": f"{FOLDER}/{_PIXEL_FILE}"}

    def _snapdragon_hint(self) -> Policy | None:
        names = [name for name in self._prober.names(FOLDER) or () if name.startswith("thermal-engine")]
        if not names:
            return None
        from heatsoak_agent.sources.policy.thermal_engine import read_hint

        hint = read_hint(filter(None, (self._text(name) for name in names if name.endswith(".conf"))))
        return hint and hint | {"file": f"{FOLDER}/thermal-engine*.conf"}

    def _text(self, name: str) -> str | None:
        data = self._prober.data(f"{FOLDER}/{name}")
        if data is None:
            return None
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
        return data.decode("utf-8-sig", "replace")

    def facts(self) -> Facts:
        return self._facts
