"""One run of the real agent on a simulated phone, as fast as it can be computed."""

from __future__ import annotations

from dataclasses import dataclass, field

from heatsoak.simulator.app import App
from heatsoak.simulator.game import Game
from heatsoak.simulator.handset import Handset
from heatsoak.simulator.phone import Model, SimulatedPhone
from heatsoak.store import Store
from heatsoak_agent.link import wire
from heatsoak_agent.running.recorder import Recorder
from heatsoak_agent.running.run_info import RunInfo
from heatsoak_agent.sampling.sampler import SampleOptions, Sampler

TICK_S = 1.0
_TICKS_PER_BATCH = 120


@dataclass(frozen=True)
class Scenario:
    device_id: str
    model: Model
    name: str
    game: Game = field(default_factory=Game)
    tags: dict[str, str] = field(default_factory=dict)
    ambient_c: float = 24.0
    app_reports: bool = True
    app_obeys: bool = False


class Session:
    def __init__(self, store: Store, scenario: Scenario, run_id: str, started_at: float, seed: int = 0) -> None:
        self.run_id = run_id
        self.handset = Handset(scenario.model.design, scenario.game, scenario.ambient_c, seed)
        self.phone = SimulatedPhone(scenario.model, self.handset, started_at)
        self._store = store
        package = scenario.game.package
        self._sampler = Sampler(self.phone, SampleOptions(package=package), threaded=False)
        run = RunInfo(run_id, scenario.device_id, scenario.device_id, scenario.name, scenario.tags, package)
        self._recorder = Recorder(self.phone, self._sampler, run)
        self._app = App(self.phone, self._recorder, reports=scenario.app_reports, obeys=scenario.app_obeys)
        self._ticks = 0

    def play(self, seconds: float) -> None:
        """Let this much of the phone's time pass, and store what the agent made of it."""
        for _ in range(round(seconds / TICK_S)):
            self.phone.advance(TICK_S)
            self._app.step()
            self._recorder.tick()
            self._ticks += 1
            if self._ticks % _TICKS_PER_BATCH == 0:
                self._send()
        self._send()

    def finish(self) -> None:
        self._send("finished")
        self._sampler.close()

    def _send(self, end: str | None = None) -> None:
        if batch := self._recorder.take_batch(end):
            self._recorder.accept(self._store.ingest([wire.unpack(wire.pack(batch))]))
