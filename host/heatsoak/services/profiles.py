"""What the commands and routes do with devices' profiles."""

from __future__ import annotations

from collections import defaultdict

from heatsoak.core.records import DeviceRecord, Run
from heatsoak.profiles import refit
from heatsoak.profiles.budgets import chip_fallbacks, model_budgets
from heatsoak.profiles.pools import Pool
from heatsoak.profiles.view import describe
from heatsoak.profiles.what_if import Question as Question
from heatsoak.profiles.what_if import what_if as what_if
from heatsoak.results.budgets import BudgetTable
from heatsoak.results.profiles import DeviceProfile
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError


def show_profile(store: Store, device: DeviceRecord) -> DeviceProfile:
    """It is fitted first, if its runs have changed."""
    return describe(store, device)


def refit_profile(store: Store, device: DeviceRecord) -> DeviceProfile:
    refit.refit(store, device)
    return describe(store, device)


def reset_profile(store: Store, device: DeviceRecord) -> DeviceProfile:
    refit.reset(store, device)
    return describe(store, device)


def choose_run(store: Store, run: Run, included: bool) -> DeviceProfile:
    return describe(store, refit.set_included(store, run, included))


def budget_table(
    store: Store, simulated: bool = False, model: str | None = None, app: str | None = None
) -> BudgetTable:
    """For a unit not seen before, since that is what a shipped game runs on."""
    members: dict[str, list[DeviceRecord]] = defaultdict(list)
    for device in store.devices():
        if device.model and device.simulated == simulated and model in (None, device.model):
            refit.ensure_fitted(store, device)
            members[device.model].append(device)
    known = ((name, Pool(store, members[name]).knowledge()) for name in sorted(members))
    models = [model_budgets(store, name, knowledge) for name, knowledge in known if knowledge]
    if not models:
        kind, which = "simulated" if simulated else "real", f"the model {model!r}" if model else "a known model"
        hint = "see 'heatsoak profile show'"
        if not simulated and any(device.simulated for device in store.devices()):
            hint += ", or add --simulated for the simulated ones"
        raise HeatsoakError(f"no {kind} device of {which} has a profile yet; {hint}")
    if app is not None:
        names = sorted({one.id for each in models for one in each.apps})
        if app not in names:
            raise HeatsoakError(f"no profile has the app {app!r}; there are: {', '.join(names)}")
        for each in models:
            each.apps = [one for one in each.apps if one.id == app]
        models = [each for each in models if each.apps]
    return BudgetTable(
        provenance="simulated" if simulated else "estimated", models=models, chips=chip_fallbacks(models)
    )
