"""A soak starts from a cool phone with enough charge, or two soaks cannot be compared."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress

from heatsoak.core import wording
from heatsoak.phones.phone import Phone, PhoneError, PhoneGone
from heatsoak.phones.shell import ShellDevice
from heatsoak.phones.soak import Interrupted
from heatsoak.phones.soak.recipe import Recipe
from heatsoak_agent.errors import InvalidRun
from heatsoak_agent.sampling.sampler import SampleOptions, Sampler

#: With no stated target, a phone this cool needs no wait.
COOL_C = 30.0
#: A warmer one is as cool as it gets once it has fallen by less than this in `LEVEL_S`.
LEVEL_C = 0.3
LEVEL_S = 120.0
_READ_S = 1.0
_SAY_S = 60.0


class Readiness:
    """Says, from each reading in turn, what still keeps a run from starting."""

    def __init__(self, cool_to_c: float | None, min_battery: float) -> None:
        self._cool_to_c = cool_to_c
        self._min_battery = min_battery
        self._recent: deque[tuple[float, float]] = deque()

    def obstacles(self, t_s: float, values: Mapping[str, float]) -> list[str]:
        found = []
        if "temp_c" in values and not self._is_cool(t_s, values["temp_c"]):
            target = "levelled off" if self._cool_to_c is None else f"reached {self._cool_to_c:g} °C"
            found.append(f"it is at {values['temp_c']:.1f} °C and has not {target}")
        if values.get("thermal_status"):
            found.append(f"its thermal status is {values['thermal_status']:.0f}")
        if (level := values.get("battery_level", 1)) < self._min_battery:
            plug = "" if values.get("charging") else ", and is not charging"
            found.append(f"its battery has {level:.0%} of the {self._min_battery:.0%} needed{plug}")
        return found

    def _is_cool(self, t_s: float, temp_c: float) -> bool:
        if self._cool_to_c is not None:
            return temp_c <= self._cool_to_c
        self._recent.append((t_s, temp_c))
        while len(self._recent) > 1 and t_s - self._recent[1][0] >= LEVEL_S:
            self._recent.popleft()
        if temp_c <= COOL_C or t_s - self._recent[0][0] < LEVEL_S:
            return temp_c <= COOL_C
        # The means of two halves, which a noisy sensor does not fool, are half of the window apart.
        temperatures = [value for _, value in self._recent]
        half = len(temperatures) // 2
        return 2 * (sum(temperatures[:half]) - sum(temperatures[-half:])) / half < LEVEL_C


def wait_for_fair_start(
    find_phone: Callable[[], Phone], recipe: Recipe, stop: threading.Event, say: Callable[[str], object]
) -> None:
    readiness = Readiness(recipe.cool_to_c, max(recipe.min_battery, recipe.battery_floor))
    wait_s = recipe.wait_minutes * 60
    started_s, said_s = time.monotonic(), float("-inf")
    seen_s = started_s
    known: dict[str, float] = {}
    with closing(_readings(find_phone)) as readings:
        for values in readings:
            known |= values or {}  # One failed read must not start the run.
            waited_s = time.monotonic() - started_s
            obstacles = "it cannot be reached" if values is None else "; ".join(readiness.obstacles(waited_s, known))
            if not obstacles:
                break
            if values is not None:
                seen_s = time.monotonic()
            elif time.monotonic() - seen_s >= recipe.return_s:
                raise PhoneGone("it went away while it cooled")
            if waited_s >= wait_s:
                raise InvalidRun(
                    f"not ready after {wording.duration(wait_s)}: {obstacles}. "
                    "Change --wait-minutes, --cool-to-c or --min-battery"
                )
            if waited_s - said_s >= _SAY_S:
                said_s = waited_s
                say(f"waiting: {obstacles}")
            if stop.wait(_READ_S):
                raise Interrupted
    for name, what in (("temp_c", "temperature"), ("battery_level", "charge")):
        if name not in known:
            say(f"its {what} cannot be read, so the run does not wait for it")


def _readings(find_phone: Callable[[], Phone]) -> Generator[dict[str, float] | None]:
    """None while the phone is away: pulling its cable can drop its Wi-Fi connection too, for a moment."""
    options = SampleOptions(frames="off", counters="off")
    while True:
        with (
            suppress(PhoneError),
            closing(ShellDevice(find_phone())) as device,
            Sampler(device, options, threaded=False) as sampler,
        ):
            while (reading := sampler.read(device.clocks())) and not device.lost.is_set():
                yield reading.values
        yield None
