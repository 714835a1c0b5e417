"""The demo's rack: four simulated phones, live, and a week of their finished runs."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from heatsoak.captures.storing import store_capture
from heatsoak.core.import_request import ImportOptions
from heatsoak.simulator.capture import capture_of
from heatsoak.simulator.game import Game
from heatsoak.simulator.handset import Design
from heatsoak.simulator.nx_statistics import simulated_statistics
from heatsoak.simulator.phone import Model
from heatsoak.simulator.session import TICK_S, Scenario, Session
from heatsoak.store import Store, new_run_id

_RUN_S = 1800
_NIGHT_S = 86_400
#: Long work is done in pieces this long, so that the live phones are not kept waiting.
_PIECE_S = 120
_NX_CYCLES_PER_MS = 900_000

STAIRCASE = Model("Demo Staircase")
CLIFF = Model("Demo Cliff", Design(governor="cliff", limit_c=42.0), "Mali-G720", 7)
NEURAL = Model("Demo NX", Design(clocks_mhz=tuple(range(300, 1301, 100))), "Mali-G2-Ultra", 12, nx_count=4)
LOCKED = Model("Demo Locked-down", Design(governor="oscillation"), "Mali-G77", 9, 0, False, False)

_NATIVE = Game("com.example.racer", frame_mcycles=19.5)
_UPSCALED = replace(_NATIVE, frame_mcycles=21.0, presented_per_rendered=2, nx_ms=6.0)

#: Each joins part-way through its run, so that the first page already shows phones in different states.
LIVE = (
    (Scenario("demo-staircase", STAIRCASE, "Top quality", tags={"build": "1045"}), 300),
    (Scenario("demo-cliff", CLIFF, "Following the advice", app_obeys=True), 600),
    (Scenario("demo-nx", NEURAL, "Upscaling, live", _UPSCALED), 420),
    (Scenario("demo-locked-down", LOCKED, "No client, no clock", app_reports=False), 720),
)


@dataclass(frozen=True)
class Night:
    id: str
    scenario: Scenario
    nights_ago: int
    capture_at_s: tuple[int, ...] = ()


def _nightly(build: int, frame_mcycles: float, capture_at_s: tuple[int, ...] = ()) -> Night:
    game, tags = Game(frame_mcycles=frame_mcycles), {"build": str(build)}
    scenario = Scenario("demo-staircase", STAIRCASE, f"Nightly {build}", game, tags, 24 + 0.2 * (build % 3))
    return Night(f"demo-nightly-{build}", scenario, 1045 - build, capture_at_s)


FINISHED = (
    _nightly(1044, 15.4, capture_at_s=(_PIECE_S, 12 * _PIECE_S)),
    Night("demo-nfru-off", Scenario("demo-nx", NEURAL, "NFRU off", _NATIVE, {"nfru": "off"}), 2),
    Night("demo-nfru-on", Scenario("demo-nx", NEURAL, "NFRU on", _UPSCALED, {"nfru": "on"}), 1),
    *(_nightly(build, 13.5 + 0.05 * (build % 2)) for build in range(1043, 1038, -1)),
    Night("demo-top-quality", Scenario("demo-cliff", CLIFF, "Top quality"), 2),
    Night("demo-advised", Scenario("demo-cliff", CLIFF, "Advised", app_obeys=True), 1),
)


def run_demo(store: Store, stop_within: Callable[[float], bool]) -> None:
    """Runs until `stop_within(seconds)`, which waits that long, says to stop."""
    live = []
    try:
        for seed, (scenario, head_start_s) in enumerate(LIVE):
            live.append(Session(store, scenario, new_run_id(), time.time() - head_start_s, seed))
            live[-1].play(head_start_s)
        for night in FINISHED:
            if not stop_within(0):
                record_night(store, night, lambda: _catch_up(live))
        while not stop_within(TICK_S / 4):
            _catch_up(live)
    finally:
        for session in live:
            session.finish()


def _catch_up(live: list[Session]) -> None:
    for session in live:
        if (behind_s := int(time.time() - session.phone.clocks().wall_ns / 1e9)) > 0:
            session.play(min(behind_s, _PIECE_S))
            session.handset.battery_level = max(session.handset.battery_level, 0.2)


def record_night(store: Store, night: Night, between_pieces: Callable[[], None] = lambda: None) -> None:
    """Does nothing if an earlier demo recorded it, even if the user has deleted it since."""
    recorded = store.document("host", "demo_runs") or []
    if night.id in recorded:
        return
    store.put_document("host", "demo_runs", [*recorded, night.id])
    seed = FINISHED.index(night)
    session = Session(store, night.scenario, night.id, time.time() - night.nights_ago * _NIGHT_S - 60 * seed, seed)
    for at_s in range(0, _RUN_S, _PIECE_S):
        capture = capture_of(session.phone) if at_s in night.capture_at_s else None
        name = "Hot" if session.handset.steps_down else "Cool"
        session.play(_PIECE_S)
        if capture:
            with capture:
                store_capture(capture, store, ImportOptions(run=night.id, name=name))
        between_pieces()
    if nx_ms := night.scenario.game.nx_ms:
        statistics = simulated_statistics(night.scenario.model.gpu, nx_ms * _NX_CYCLES_PER_MS)
        store.put_document(f"run:{night.id}", statistics.document_name(), statistics.model_dump())
    session.finish()
