"""Budgets by room and session length: what the agent would answer to an app's first query, given the profile."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from heatsoak.core.records import DeviceRecord
from heatsoak.profiles import refit
from heatsoak.profiles.documents import Document
from heatsoak.profiles.pools import Knowledge, Pool
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model import Adviser, Goal

FORMAT, VERSION = "heatsoak-budgets", 1
ROOMS_C = (15, 20, 25, 30, 35)
HORIZONS_S = (600, 1200, None)
#: A level is named only for an app that has been seen to change it, so that what each costs is known this well.
MEASURED_LADDER_SD = 0.3
_HOPELESS_ROOM_C = 100


def budgets(
    profile: Document, app: str, target_fps: float | None, rooms_c: Sequence[float], horizons_s: Sequence[float | None]
) -> list[Document]:
    """Where the CPU's load alone is too much, the agent still names its lowest clock. A table must not."""
    load = profile["apps"][app]["load"]
    levels = load.get("levels") if load.get("rungs_sd", math.inf) <= MEASURED_LADDER_SD else None

    def advice(room_c: float, horizon_s: float | None) -> Document:
        return Adviser(Goal(None, target_fps, levels, horizon_s, app=app), profile, room_c).advise()

    least = advice(_HOPELESS_ROOM_C, None)["sustainable"]
    return [_row(room_c, horizon_s, advice(room_c, horizon_s), least) for room_c in rooms_c for horizon_s in horizons_s]


def _row(room_c: float, horizon_s: float | None, advice: Document, least: Document) -> Document:
    held = {name: _above(estimate, least[name]) for name, estimate in advice["sustainable"].items()}
    too_hot = held["gpu_mhz"] is None and advice["sustainable"]["gpu_mhz"] is not None
    scales = {name: None if too_hot else advice["budget"][name] for name in ("load_scale", "gpu_cycles_per_frame")}
    level = advice["budget"]["steady_level"]
    return {"ambient_c": room_c, "horizon_s": horizon_s, "too_hot": too_hot, "level": level, **scales, **held}


def _above(estimate: Document | None, least: Document | None) -> Document | None:
    if estimate is None or least is None:
        return estimate
    if estimate["value"] <= least["value"]:
        return None
    return estimate | {"low": estimate["low"] if estimate["low"] > least["value"] else 0}


def budget_table(store: Store, simulated: bool = False, model: str | None = None) -> Document:
    """For a unit not seen before, since that is what a shipped game runs on."""
    members: dict[str, list[DeviceRecord]] = defaultdict(list)
    for device in store.devices():
        if device.model and device.simulated == simulated and model in (None, device.model):
            refit.ensure_fitted(store, device)
            members[device.model].append(device)
    known = ((name, Pool(store, members[name]).knowledge()) for name in sorted(members))
    models = [_entry(name, knowledge) for name, knowledge in known if knowledge]
    if not models:
        kind, which = "simulated" if simulated else "real", f"the model {model!r}" if model else "a known model"
        raise HeatsoakError(f"no {kind} device of {which} has a profile yet; see 'heatsoak profile show'")
    return {
        "format": FORMAT,
        "version": VERSION,
        "provenance": "simulated" if simulated else "estimated",
        "models": models,
    }


def _entry(model: str, knowledge: Knowledge) -> Document:
    profile, apps = knowledge.profile(), []
    for app, part in sorted(profile["apps"].items()):
        fps = knowledge.target_fps(app)
        rows = budgets(profile, app, fps, ROOMS_C, HORIZONS_S)
        ladder = {"levels": part["load"].get("levels"), "measured_level": part["load"].get("level")}
        apps.append({"id": app, "target_fps": fps, **ladder, "budgets": rows})
    return {
        "id": model,
        "units": len(knowledge.units),
        "runs": sum(len(unit.runs) for unit in knowledge.units),
        "limit_learned": any(unit.has_throttled for unit in knowledge.units),
        "apps": apps,
    }
