"""Follows the page through one bench, stops it when the device must rest, and says in the run's meta how it went."""

from __future__ import annotations

import re
import threading

from heatsoak_agent import endings
from heatsoak_agent.app import fields
from heatsoak_agent.app.bench import HEATING_S, LEVELS, STEPPED_S, VERSION, workload_name
from heatsoak_agent.app.bench.gate import Gate
from heatsoak_agent.catalogue import THERMAL_STATUSES
from heatsoak_agent.defaults import BATTERY_FLOOR
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model.calibration import Calibration

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Literal, TypedDict

    from heatsoak_agent.running.recorder import Recorder
    from heatsoak_agent.running.settings import Settings

    class Record(TypedDict, total=False):
        """The run's `meta["bench"]`."""

        version: int
        load: str
        planned_s: float
        renderer: str
        software: bool
        began_s: float
        ended_s: float
        failure: str

    class Orders(TypedDict):
        """What the page is to do."""

        phase: Literal["wait", "ready", "stepped", "full", "done", "failed"]
        load: str
        levels: int
        left_s: float
        text: str


#: Each failure's name, and a clause that says what happened.
FAILURES = {
    "no_webgl": "the browser cannot run the page's WebGL 2",
    "hidden_tab": "the page's tab was hidden",
    "lost_context": "the page lost its WebGL context",
    "page_closed": "the page was closed, reloaded or frozen",
    "critical": "Android's thermal status became critical",
    "battery": "the battery fell below its floor",
}
_OF_THE_PAGE = ("no_webgl", "hidden_tab", "lost_context", "page_closed")
_CRITICAL = THERMAL_STATUSES.index("critical")
_SILENCE_S = 15.0
_SOFTWARE = re.compile(r"swiftshader|llvmpipe|softpipe|lavapipe|software|basic render", re.IGNORECASE)


class _Steps(Calibration):
    """Heat comes first, since only heat can show the governor. The fall after it shows what heat is not the GPU's."""

    @property
    def left_s(self) -> float:
        return STEPPED_S - self._elapsed_s

    def level(self, levels: int) -> int:
        return levels - 1 if self._elapsed_s < HEATING_S else 0


class Bench:
    """A run holds one bench. A page that is opened again after it only learns how it ended."""

    def __init__(self, settings: Settings, recorder: Recorder) -> None:
        self.gate = Gate()
        self._recorder = recorder
        self._lock = threading.Lock()
        self._load = str(settings.bench)
        self._ends_the_run = settings.minutes is not None
        self._planned_s = STEPPED_S if settings.minutes is None else 60 * settings.minutes
        self._floor = BATTERY_FLOOR if settings.battery_floor is None else settings.battery_floor
        self._cooled = settings.cool_to_c is None
        self._heard_s = 0.0
        self._record: Record = {}
        self._state({"version": VERSION, "load": self._load, "planned_s": self._planned_s})
        self._name(workload_name(self._load))
        if recorder.run.first_seq:  # the agent was killed, and the page's key went with it
            self._end(self._now_s(), "page_closed")

    @property
    def failed(self) -> bool:
        """Whether the run ended because the bench failed."""
        return self._ends_the_run and "failure" in self._record

    def hear(self, message: object) -> Orders:
        """The page says which `renderer` it has, that it will `begin`, or its `failure`; or it only asks."""
        if not isinstance(message, dict):
            raise HeatsoakError("the page sends a JSON object")
        failure = message.get("failure")
        if failure is not None and failure not in _OF_THE_PAGE:
            raise HeatsoakError(f"failure must be one of {', '.join(_OF_THE_PAGE)}")
        renderer = fields.text("renderer", message["renderer"]) if "renderer" in message else None
        slow, begins = fields.flag(message, "slow"), fields.flag(message, "begin")
        with self._lock:
            t_s = self._heard_s = self._now_s()
            has_begun = "began_s" in self._record
            if failure or (has_begun and (renderer or begins)):  # a second page would share the GPU with the first
                self._end(t_s, failure or "page_closed")
            elif renderer:
                self._meet(renderer, bool(slow or _SOFTWARE.search(renderer)))
            elif begins and self._phase(t_s) == "ready":
                self._begin(t_s)
            return self._orders(t_s)

    def step(self, values: Mapping[str, float], cooled: bool) -> str | None:
        """The reason to end the run at this reading, if there is one."""
        t_s = values["t_s"]
        with self._lock:
            self._cooled = cooled
            if values.get("battery_level", 1) < self._floor:
                self._end(t_s, "battery")
            elif cooled and values.get("thermal_status", 0) >= _CRITICAL:
                self._end(t_s, "critical")
            elif "began_s" in self._record and t_s - self._heard_s > _SILENCE_S:
                self._end(self._heard_s, "page_closed")
            elif self._left_s(t_s) <= 0:
                self._end(t_s, None)
            ended_s, failure = self._record.get("ended_s"), self._record.get("failure")
        if ended_s is None or not self._ends_the_run:
            return None
        return f"{endings.BENCH_STOPPED}: {FAILURES[failure]}" if failure else endings.TIME_UP

    def _meet(self, renderer: str, software: bool) -> None:
        if self._record.get("software"):  # that page may still be open, and be the one that begins
            return
        self._state({"renderer": renderer, "software": software})
        if software:
            self._name(workload_name(self._load) + "-software")
            self._recorder.add_event("warning", f"The page is drawn in software, so no figure is the GPU's: {renderer}")

    def _begin(self, t_s: float) -> None:
        self._state({"began_s": t_s})
        self._recorder.add_event("excluded", "Waiting for the bench's page.", self._recorder.run.start_s, t_s)
        self._recorder.calibrate(_Steps())

    def _end(self, t_s: float, failure: str | None) -> None:
        if "ended_s" in self._record:
            return
        self._state({"ended_s": t_s, "failure": failure} if failure else {"ended_s": t_s})
        if failure:
            self._recorder.add_event("warning", f"The bench stopped: {FAILURES[failure]}.", t_s)

    def _state(self, news: Record) -> None:
        # A new object each time, since the recorder sends what differs from the one that it last sent.
        self._recorder.stated["bench"] = self._record = self._record | news

    def _name(self, workload: str) -> None:
        """Runs whose units differ are never compared."""
        self._recorder.stated.update(package=workload, throughput_unit=f"{workload} units/s")

    def _now_s(self) -> float:
        return self._recorder.clock()["t_s"]

    def _left_s(self, t_s: float) -> float:
        return self._record.get("began_s", t_s) + self._planned_s - t_s

    def _phase(self, t_s: float) -> Literal["wait", "ready", "stepped", "full", "done", "failed"]:
        record = self._record
        if "ended_s" in record:
            return "failed" if "failure" in record else "done"
        if "began_s" in record:
            return "stepped" if t_s - record["began_s"] < STEPPED_S else "full"
        return "ready" if self._cooled and "renderer" in record else "wait"

    def _orders(self, t_s: float) -> Orders:
        failure, software = self._record.get("failure"), self._record.get("software")
        text = "This browser draws in software, so no figure here is the GPU's." if software else ""
        return {
            "phase": self._phase(t_s),
            "load": self._load,
            "levels": LEVELS,
            "left_s": max(0.0, self._left_s(t_s)),
            "text": f"Stopped: {FAILURES[failure]}." if failure else text,
        }
