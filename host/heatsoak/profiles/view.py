"""A device's profile as the API and the command line show it."""

from __future__ import annotations

from heatsoak.analysis.quality import Validity
from heatsoak.analysis.recording import throughput_unit
from heatsoak.core.records import DeviceRecord, Run
from heatsoak.core.wording import CYCLES, UNITS_A_SECOND, counted, duration, interval_text, value_text
from heatsoak.profiles import device_fit, refit
from heatsoak.profiles.budgets import newest_load_rows, state_at_rest
from heatsoak.profiles.chart import governor_chart
from heatsoak.profiles.documents import AgentJson, Fit, RunUse
from heatsoak.profiles.evidence import app_of
from heatsoak.profiles.pools import Knowledge, Pool
from heatsoak.profiles.posterior import from_scale, to_scale
from heatsoak.profiles.wording import room_rows
from heatsoak.results.profiles import AppProfile, DeviceProfile, ProfileFigure, ProfileRun
from heatsoak.store import Store
from heatsoak_agent.model.profile import UNNAMED_APP, Profile
from heatsoak_agent.rules import INTERVAL_SDS

CURVE_ROOMS_C = range(10, 41)
#: Label and unit of the constants worth showing. Those in watts mean nothing unless the draw was measured.
SHOWN = {
    "resistance_k_per_w": ("Thermal resistance", "°C/W"),
    "slow_s": ("Slow time constant", "s"),
    "fast_s": ("Fast time constant", "s"),
    "lag_s": ("Sensor lag", "s"),
}


def describe(store: Store, device: DeviceRecord) -> DeviceProfile:
    refit.ensure_fitted(store, device)
    fit, knowledge = device_fit.stored_fit(store, device.id), Pool.of(store, device).knowledge(device.id)
    profile = knowledge.profile() if knowledge else {}
    runs = store.runs(device.id, limit=device_fit.MOST_CONSIDERED)
    return DeviceProfile(
        id=device.id,
        name=device.name,
        model=device.model,
        provenance="simulated" if device.simulated else "estimated",
        source=None if knowledge is None else "own" if knowledge.own else "model",
        sentence=_sentence(device, knowledge),
        fitted_at=fit.fitted_at if knowledge and knowledge.own else None,
        sensor=profile.get("sensor"),
        figures=_figures(profile) if profile else [],
        apps=[_app(knowledge, Profile(profile), app, runs) for app in reversed(profile["apps"])] if knowledge else [],
        runs=_runs(store, device, fit, runs),
    )


def _sentence(device: DeviceRecord, knowledge: Knowledge | None) -> str:
    if knowledge is None:
        return f"No profile yet: it needs one valid run of {duration(Validity.min_duration_s)} or more."
    others = f"{counted(len(knowledge.others), 'other unit')} of {device.model}"
    if (own := knowledge.own) is None:
        return f"No run of its own counts yet, so it starts from {others}."
    runs = counted(len(own.runs), "simulated run" if device.simulated else "run")
    return (
        f"Fitted from {runs} ({duration(round(own.seconds / 60) * 60)}){f' and {others}' if knowledge.others else ''}."
    )


def _figures(profile: AgentJson) -> list[ProfileFigure]:
    governor, found = profile["governor"], []
    if "limit_c" in governor:
        limit_c, reach_c = governor["limit_c"], INTERVAL_SDS * governor["limit_sd_c"]
        found.append(
            _figure("limit_c", "Its last load throttles at", "°C", limit_c, limit_c - reach_c, limit_c + reach_c)
        )
    elif "hold_c" not in governor and "hottest_free_c" in governor:
        found.append(_figure("hottest_free_c", "Never throttled, up to", "°C", governor["hottest_free_c"]))
    if "hold_c" in governor:
        found.append(_figure("hold_c", "Then held at", "°C", governor["hold_c"]))
    for name, (label, unit) in SHOWN.items():
        if (constant := profile["constants"].get(name)) and (profile["has_power"] or "W" not in unit):
            centre, reach = to_scale(name, constant["value"]), INTERVAL_SDS * constant["sd"]
            found.append(_figure(name, label, unit, *(from_scale(name, centre + n * reach) for n in (0, -1, 1))))
    return found


def _figure(id: str, label: str, unit: str, value: float, *ends: float) -> ProfileFigure:
    low, high = (float(f"{end:.3g}") for end in ends) if ends else (None, None)
    value = float(f"{value:.3g}")
    text, interval = value_text(value, unit), interval_text(low, high, unit)
    return ProfileFigure(id=id, label=label, unit=unit, value=value, low=low, high=high, text=text, interval=interval)


def _app(knowledge: Knowledge, profile: Profile, app: str, runs: list[Run]) -> AppProfile:
    work_unit = next((throughput_unit(run) for run in runs if app_of(run) == app), None) or UNITS_A_SECOND
    demand, target_fps = profile.demand(app), knowledge.target_fps(app)
    megacycles = demand.megacycles if demand and demand.rate_name == "fps" else None
    budgets, notes = newest_load_rows(knowledge, profile, app, CURVE_ROOMS_C), []
    if demand and megacycles:
        level = "" if demand.level is None else f" at level {demand.level}"
        notes.append(f"A frame costs the GPU {value_text(megacycles * 1e6, CYCLES)}{level}.")
    if too_hot := [one.ambient_c for one in budgets if one.too_hot]:
        notes.append(f"From {too_hot[0]} °C up, less GPU work is not enough: the rest of the load makes too much heat.")
    return AppProfile(
        id=app,
        name="the unnamed app" if app == UNNAMED_APP else app,
        level=demand.level if demand else None,
        target_fps=target_fps,
        gpu_cycles_per_frame=round(megacycles * 1e6) if megacycles else None,
        sustainable=budgets,
        rooms=room_rows(budgets, work_unit),
        notes=notes,
        governor=governor_chart(state_at_rest(profile, app, profile.document["ambient_c"])),
    )


def _runs(store: Store, device: DeviceRecord, fit: Fit, runs: list[Run]) -> list[ProfileRun]:
    chosen = device_fit.choices(store, device.id)
    return [
        ProfileRun(
            id=run.id,
            name=run.name,
            app=app_of(run),
            used=use.seconds is not None,
            choice=chosen.get(run.id),
            ambient_stated=run.meta.get("ambient_c") is not None,
            note=_note(run, use, run.id in chosen),
            **dict(use),
        )
        for run in runs
        for use in [fit.runs.get(run.id, RunUse(reason="it began after the last fit"))]
    ]


def _note(run: Run, use: RunUse, was_chosen: bool) -> str:
    if use.room_c is not None and use.error_c is not None:
        room = value_text(use.room_c, "°C") + " (estimated)" * (run.meta.get("ambient_c") is None)
        return f"room {room}, followed within {value_text(use.error_c, '°C')}"
    # A live run's reason is that of the last fit, and soon out of date.
    return (
        "it is live, and is looked at again as it grows" if run.state == "live" and not was_chosen else use.reason or ""
    )
