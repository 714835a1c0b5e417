"""The demo's rack: four simulated phones, live, and a week of finished runs. Build 1044 had a bad night."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product

from heatsoak.captures.storing import store_capture
from heatsoak.core.import_request import ImportOptions
from heatsoak.core.records import Event
from heatsoak.nx.statistics import save_statistics
from heatsoak.results.soak import CRASH, Ending, SoakRecord
from heatsoak.simulator.capture import capture_of
from heatsoak.simulator.game import Game, Scene
from heatsoak.simulator.handset import Design
from heatsoak.simulator.nx_statistics import simulated_statistics
from heatsoak.simulator.phone import Model
from heatsoak.simulator.session import TICK_S, Scenario, Session
from heatsoak.store import Store, new_run_id, soaks

_NIGHT_S = 86_400
#: Long work is done in pieces this long, so that the live phones are not kept waiting.
_PIECE_S = 120
_NX_CYCLES_PER_MS = 900_000

STAIRCASE = Model("Demo Staircase", open_files=True)
BUDGET = Model("Demo Power-budget", Design.retail("power budget", 1), "Mali-G715", 7)
CLIFF = Model("Demo Cliff", Design(governor="cliff", limit_c=42.0), "Mali-G720", 7)
NEURAL = Model("Demo NX", Design(clocks_mhz=tuple(range(300, 1301, 100))), "Mali-G2-Ultra", 12, nx_count=4)
LOCKED = Model(
    "Demo Locked-down", Design(governor="oscillation"), "Mali-G77", 9, shows_gpu_clock=False, shows_thermals=False
)

_NATIVE = Game("com.example.racer", frame_mcycles=19.5)
_UPSCALED = replace(_NATIVE, frame_mcycles=21.0, presented_per_rendered=2, nx_ms=6.0)

#: Each joins part-way through its run, so that the first page already shows phones in different states.
LIVE = (
    (Scenario("demo-staircase", STAIRCASE, "Top quality", tags={"build": "1045", "scene": "tour"}), 300),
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
    seconds: int = 1800
    #: Whether the run says how warm its room was, as `--ambient-c` does.
    states_room: bool = False


_BAD_BUILD = 1044
_PHONES = {"demo-staircase": STAIRCASE, "demo-cliff": CLIFF, "demo-power-budget": BUDGET}
_SCENES = {"tour": Game(), "arena": Game(scenes=(Scene("Arena", gpu=0.8),))}
_SHORT_S = 600
#: What the bad build does differently. The third phone never came back for its arena.
_BAD_NIGHT = {
    **{(device, "tour"): Game(frame_mcycles=15.4) for device in _PHONES},
    ("demo-staircase", "arena"): replace(_SCENES["arena"], freezes=((300, 35),)),
    ("demo-cliff", "arena"): replace(_SCENES["arena"], crashes_at_s=350),
}


def _scenario(build: int, device: str, scene: str) -> Scenario:
    game = _SCENES[scene]
    game = replace(game, frame_mcycles=game.frame_mcycles + 0.05 * (build % 2))
    tags = {"build": str(build), "scene": scene}
    game = _BAD_NIGHT.get((device, scene), game) if build == _BAD_BUILD else game
    return Scenario(device, _PHONES[device], f"Nightly {build}", game, tags, 24 + 0.2 * (build % 3))


def _nightly(build: int) -> Night:
    """The long run of each build. The last two builds have a cool and a hot capture."""
    capture_at_s = (_PIECE_S, 12 * _PIECE_S) if build >= _BAD_BUILD - 1 else ()
    return Night(f"demo-nightly-{build}", _scenario(build, "demo-staircase", "tour"), 1045 - build, capture_at_s)


def _rest_of_rack(build: int) -> Iterator[Night]:
    for device, scene in product(_PHONES, _SCENES):
        if (device, scene) != ("demo-staircase", "tour") and (build != _BAD_BUILD or (device, scene) in _BAD_NIGHT):
            yield Night(f"{device}-{scene}-{build}", _scenario(build, device, scene), 1045 - build, (), _SHORT_S)


def _calibration(device: str) -> Night:
    """Shows what each level costs, which the budget table needs."""
    scenario = Scenario(device, _PHONES[device], "Calibration", Game(calibrates=True))
    return Night(f"{device}-calibration", scenario, 7, (), _SHORT_S, states_room=True)


FINISHED = (
    _nightly(_BAD_BUILD),
    Night("demo-nfru-off", Scenario("demo-nx", NEURAL, "NFRU off", _NATIVE, {"nfru": "off"}), 2),
    Night("demo-nfru-on", Scenario("demo-nx", NEURAL, "NFRU on", _UPSCALED, {"nfru": "on"}), 1),
    *(_nightly(build) for build in range(1043, 1038, -1)),
    Night("demo-top-quality", Scenario("demo-cliff", CLIFF, "Top quality"), 2),
    Night("demo-advised", Scenario("demo-cliff", CLIFF, "Advised", app_obeys=True), 1),
    *(night for build in (1044, 1043, 1042) for night in _rest_of_rack(build)),
    *map(_calibration, ("demo-staircase", "demo-power-budget")),  # the third phone's advised run changed levels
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
    crash_s = night.scenario.game.crashes_at_s
    for at_s in range(0, round(min(night.seconds, crash_s)), _PIECE_S):
        capture = capture_of(session.phone) if at_s in night.capture_at_s else None
        name = "Hot" if session.handset.steps_down else "Cool"
        session.play(_PIECE_S)
        if capture:
            with capture:
                store_capture(capture, store, ImportOptions(run=night.id, name=name))
        between_pieces()
    if nx_ms := night.scenario.game.nx_ms:
        statistics = simulated_statistics(night.scenario.model.gpu, nx_ms * _NX_CYCLES_PER_MS)
        save_statistics(store, night.id, statistics)
    session.finish()
    if night.states_room:
        store.update_run(night.id, meta=store.run(night.id).meta | {"ambient_c": night.scenario.ambient_c})
    if crash_s < night.seconds:
        store.add_events(night.id, [Event(crash_s, CRASH, "The app crashed.", data={"cause": "unknown"})])
        ending = Ending(completed=False, cut_short="crashes", reason="the app crashed", planned_s=night.seconds)
        soaks.save_record(store, night.id, SoakRecord(planned_s=night.seconds, began_s=0, ending=ending))
