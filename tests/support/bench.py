"""The bench's page, played on the simulator's physics against the real recorder, model and bench."""

import math
from functools import cache, partial
from statistics import fmean

from heatsoak.simulator.game import Game, Scene
from heatsoak.simulator.handset import Handset
from heatsoak.store import new_run_id
from heatsoak_agent.app.bench import LEVELS
from heatsoak_agent.app.bench.progress import Bench
from heatsoak_agent.link import wire
from heatsoak_agent.model import Goal
from heatsoak_agent.running.recorder import Recorder
from heatsoak_agent.running.run_info import RunInfo
from heatsoak_agent.running.settings import Settings
from support import agents

UNIT_MCYCLES = 0.25
TOP = LEVELS - 1


class _Page(Game):
    def mcycles(self, level, t_s):
        return UNIT_MCYCLES


def page_at(design, level, cpu_w):
    """`cpu_w` is the same at every level, as the mixed load's is."""
    peak = 0.99 * design.clocks_mhz[-1] / UNIT_MCYCLES
    pace = peak * (level + 1) / LEVELS
    return _Page(target_fps=pace, cpu_w=cpu_w, cpu_mcycles=1200 * cpu_w / pace, scenes=(Scene("bench", math.inf),))


def player(design, ambient_c=24.0, cpu_w=0.3, seed=0):
    """A function that plays one second at a level, and returns the reading. Its `fps` is the page's speed."""
    handset, pages = Handset(design, page_at(design, 0, cpu_w), ambient_c, seed), cache(partial(page_at, design))

    def play(level):
        handset.game = pages(level, cpu_w)
        handset.advance(1.0)
        return handset.reading()

    return play


def truth(play):
    """Of 90 minutes flat out: when it first loses speed (None if never), and the clock and skin that it ends at."""
    readings = [play(TOP) for _ in range(5400)]
    throttle_s = next((one["t_s"] for one in readings if one["gpu_mhz"] < readings[0]["gpu_mhz"]), None)
    return throttle_s, *(fmean(one[name] for one in readings[3600:]) for name in ("gpu_mhz", "skin_c"))


class _Phone(agents.ScriptedDevice):
    kind = "simulated"

    def facts(self):
        return {"model": "Simulated", "serial": "SERIAL0123", "boot_id": "0f1e-2d3c-4b5a"}


def run_bench(store, design, minutes=3, *, ambient_c=24.0, **options):
    return record_bench(store, player(design, ambient_c), minutes, **options)


def record_bench(store, play, minutes=3, *, steady=False, alter=dict, **options):
    """Returns the stored run. Options: `device`, `load`, `renderer`, `opens_after_s`, and `failures` by the second."""
    phone, device = _Phone(), options.get("device", "phone-5c1d")
    settings = Settings(bench=options.get("load", "arithmetic"), minutes=minutes)
    recorder = Recorder(phone, phone, RunInfo(new_run_id(), device, device), settings.goal)
    bench = Bench(settings, recorder)
    for _ in range(options.get("opens_after_s", 0)):
        phone.advance(1.0)
        recorder.tick()
    bench.hear({"renderer": options.get("renderer", "Simulated GPU")})
    orders, level, end = bench.hear({"begin": True}), TOP, None
    while not end:
        level = TOP if steady or orders["phase"] == "full" else level
        reading = play(level)
        phone.advance(1.0)
        recorder.report_app({"throughput": reading["fps"], "level": level})
        phone.values = alter({name: v for name, v in reading.items() if name not in ("t_s", "fps", "level")})
        end = bench.step(recorder.tick(), cooled=True)
        level = recorder.budget(Goal(levels=LEVELS))["budget"]["level"]
        orders = bench.hear({"failure": options.get("failures", {}).get(round(reading["t_s"]))})
    store.ingest([wire.unpack(wire.pack(recorder.take_batch(end)))])
    return store.run(recorder.run.id)


def with_limit(design):
    """For `alter`: a phone that publishes the temperature of its first cap."""
    return lambda reading: reading | {"thermal.first_cap_c": design.first_cap_c}
