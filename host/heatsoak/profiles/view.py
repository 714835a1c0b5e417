"""A device's profile as the API and the command line show it."""

from __future__ import annotations

import math

from heatsoak.core.records import DeviceRecord
from heatsoak.core.wording import counted, duration
from heatsoak.profiles import device_fit, refit
from heatsoak.profiles.budgets import budgets
from heatsoak.profiles.documents import Document
from heatsoak.profiles.evidence import app_of
from heatsoak.profiles.pools import Knowledge, Pool
from heatsoak.profiles.posterior import from_scale, to_scale
from heatsoak.store import Store

Z90 = 1.645
CURVE_ROOMS_C = range(10, 41)
#: Label and unit of the constants worth showing. Those in watts mean nothing unless the draw was measured.
SHOWN = {
    "resistance_k_per_w": ("Thermal resistance", "°C/W"),
    "slow_s": ("Slow time constant", "s"),
    "fast_s": ("Fast time constant", "s"),
    "lag_s": ("Sensor lag", "s"),
}


def describe(store: Store, device: DeviceRecord) -> Document:
    refit.ensure_fitted(store, device)
    fit, knowledge = device_fit.stored_fit(store, device.id), Pool.of(store, device).knowledge(device.id)
    profile = knowledge.profile() if knowledge else {}
    return {
        "id": device.id,
        "name": device.name,
        "model": device.model,
        "provenance": "simulated" if device.simulated else "estimated",
        "source": None if knowledge is None else "own" if knowledge.own else "model",
        "sentence": _sentence(device, knowledge),
        "fitted_at": fit["fitted_at"] if knowledge and knowledge.own else None,
        "sensor": profile.get("sensor"),
        "figures": _figures(profile) if profile else [],
        "apps": [_app(knowledge, profile, app) for app in reversed(profile["apps"])] if knowledge else [],
        "runs": _runs(store, device, fit),
    }


def _sentence(device: DeviceRecord, knowledge: Knowledge | None) -> str:
    if knowledge is None:
        return "No profile yet: it needs one valid run of 5 minutes or more."
    others = f"{counted(len(knowledge.others), 'other unit')} of {device.model}"
    if (own := knowledge.own) is None:
        return f"No run of its own counts yet, so it starts from {others}."
    runs = counted(len(own.runs), "simulated run" if device.simulated else "run")
    return (
        f"Fitted from {runs} ({duration(round(own.seconds / 60) * 60)}){f' and {others}' if knowledge.others else ''}."
    )


def _figures(profile: Document) -> list[Document]:
    governor, found = profile["governor"], []
    if governor.get("watches_die"):
        found.append(_figure("die_trip_c", "Throttles at, on the die", "°C", governor["die_trip_c"]))
    elif "limit_c" in governor:
        limit_c, reach_c = governor["limit_c"], Z90 * governor["limit_sd_c"]
        found.append(_figure("limit_c", "Throttles at", "°C", limit_c, limit_c - reach_c, limit_c + reach_c))
    elif "hold_c" not in governor and "hottest_free_c" in governor:
        found.append(_figure("hottest_free_c", "Never throttled, up to", "°C", governor["hottest_free_c"]))
    if "hold_c" in governor:
        found.append(_figure("hold_c", "Then held at", "°C", governor["hold_c"]))
    for name, (label, unit) in SHOWN.items():
        if (constant := profile["constants"].get(name)) and (profile["has_power"] or "W" not in unit):
            centre, reach = to_scale(name, constant["value"]), Z90 * constant["sd"]
            found.append(_figure(name, label, unit, *(from_scale(name, centre + n * reach) for n in (0, -1, 1))))
    return found


def _figure(id: str, label: str, unit: str, *ends: float) -> Document:
    value, low, high = [*(float(f"{end:.3g}") for end in ends), None, None][:3]
    return {"id": id, "label": label, "unit": unit, "value": value, "low": low, "high": high}


def _app(knowledge: Knowledge, profile: Document, app: str) -> Document:
    load, target_fps = profile["apps"][app]["load"], knowledge.target_fps(app)
    megacycles = load.get("megacycles", math.nan) if load.get("rate_name") == "fps" else math.nan
    return {
        "id": app,
        "level": load.get("level"),
        "target_fps": target_fps,
        "gpu_cycles_per_frame": round(megacycles * 1e6) if math.isfinite(megacycles) else None,
        "sustainable": budgets(profile, app, target_fps, CURVE_ROOMS_C, [None]),
    }


def _runs(store: Store, device: DeviceRecord, fit: Document) -> list[Document]:
    chosen, found = device_fit.choices(store, device.id), []
    for run in store.runs(device.id, limit=device_fit.MOST_CONSIDERED):
        part = fit["runs"].get(run.id, {"reason": "it began after the last fit"})
        found.append(
            {
                "id": run.id,
                "name": run.name,
                "app": app_of(run),
                "used": "seconds" in part,
                "choice": chosen.get(run.id),
                "ambient_stated": run.meta.get("ambient_c") is not None,
                **{name: part.get(name) for name in ("reason", "seconds", "room_c", "error_c")},
            }
        )
    return found
