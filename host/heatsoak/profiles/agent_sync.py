"""The profiles that wait in the store for ingest to hand to agents.

An offer never costs an agent what it has learned. It carries the `observed_s` of the agent's latest profile, with
whatever that knows and the fit does not, and an agent that has observed more since declines it. The next fit then
covers that too. Only the offer after a reset has `reset_at` instead, and is taken whatever the agent knows.
"""

from __future__ import annotations

from collections.abc import Collection

from heatsoak.core.records import DeviceRecord
from heatsoak.profiles import device_fit, documents, observed
from heatsoak.profiles.documents import AgentJson, Offer, Reset
from heatsoak.profiles.evidence import app_of
from heatsoak.profiles.pools import Knowledge, Pool
from heatsoak.store import Store, versioned
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model import profile as layout

#: An agent that has watched its own unit for this long knows it better than other units can.
OWN_OUTWEIGHS_POOL_S = 600.0


def offer_to(store: Store, device: DeviceRecord, pool: Pool) -> None:
    """With no offer of its own, a device is handed its model's."""
    _put(store, f"device:{device.id}", "profile", _offer(store, device, pool.knowledge(device.id)))


def offer_to_newcomers(store: Store, device: DeviceRecord, pool: Pool) -> None:
    """To the units of this device's model that no fit has reached. The others hear of it at their own next fit."""
    if device.model:
        unseen, name = pool.knowledge(), "simulated_profile" if device.simulated else "profile"
        _put(store, f"model:{device.model}", name, unseen.profile() | {"observed_s": 0} if unseen else None)


def agent_profile(store: Store, device_id: str) -> AgentJson:
    """The latest that the agent sent; empty if there is none that can be read."""
    document = store.document(f"device:{device_id}", "agent_profile")
    try:
        layout.Profile(document)
    except HeatsoakError:
        return {}
    return dict(document or {})


def _put(store: Store, owner: str, name: str, profile: AgentJson | None) -> None:
    if profile is None:
        store.put_document(owner, name, None)
    else:
        versioned.write(store, owner, name, Offer(revision=documents.digest(profile), document=profile))


def _offer(store: Store, device: DeviceRecord, knowledge: Knowledge | None) -> AgentJson | None:
    learned, chosen = agent_profile(store, device.id), device_fit.choices(store, device.id)
    reset = versioned.read(store, f"device:{device.id}", "reset", Reset)
    if knowledge is None and not chosen and not reset:
        return None
    blank = {"version": layout.VERSION, "sensor": learned.get("sensor") or (reset and reset.sensor)}
    fitted = knowledge.profile() if knowledge else blank
    if reset and not learned:  # the agent has not been heard from since
        return fitted | {"reset_at": reset.at}
    runs = [run for run in store.runs(device.id) if chosen.get(run.id) != device_fit.RESET]
    excluded = [run for run in runs if chosen.get(run.id) == device_fit.EXCLUDED]
    own, observed_s = knowledge.own if knowledge else None, learned.get("observed_s", 0)
    unseen_s = observed_s - sum(run.duration_s for run in (runs if own else excluded) if run.kind == "agent")
    if unseen_s > max(own.seconds if own else 0.0, OWN_OUTWEIGHS_POOL_S if knowledge else 0.0):
        profile = _with_apps_of(learned, fitted)
    else:
        profile = _with_apps_of(fitted, learned, but={app_of(run) for run in excluded})
        knows_more = learned.get("sensor") == fitted["sensor"] and not (own and own.has_throttled)
        if knows_more and not excluded and observed.has_throttled(learned):
            profile |= {part: learned.get(part) or {} for part in ("governor", "curves")}
    return profile | {"observed_s": observed_s}


def _with_apps_of(profile: AgentJson, spare: AgentJson, but: Collection[str] = ()) -> AgentJson:
    """Adds the apps that only `spare` knows, and any ladder that it knows better."""
    apps = dict(profile.get("apps") or {})
    for app, part in (spare.get("apps") or {}).items() if spare.get("sensor") == profile.get("sensor") else ():
        if part and app not in but:
            known = apps.get(app) or part
            apps[app] = known | {"load": observed.load([one["load"] for one in (known, part) if one.get("load")])}
    return profile | {"apps": apps}
