"""Makes a night from a plan and the phones that are there, or takes up an interrupted one. No phone is changed."""

from __future__ import annotations

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from heatsoak.phones import assignments
from heatsoak.phones.adb import NO_PHONE, Adb, is_address, is_wireless
from heatsoak.phones.phone import Phone, PhoneError
from heatsoak.phones.soak import app, benchmark
from heatsoak.phones.soak.judging import judge
from heatsoak.phones.soak.plan import Plan
from heatsoak.phones.soak.recipe import Recipe
from heatsoak.results.night import Night, NightCell
from heatsoak.results.soak import NIGHT_TAG
from heatsoak.store import NotFound, Store, soaks
from heatsoak_agent.errors import HeatsoakError

#: An interrupted night that is older than this was another night.
RESUME_WITHIN_S = 12 * 3600.0
#: Guesses, for the length of a night: cooling from a full load, and deploying, launching and putting back.
COOLING_S, OVERHEAD_S = 600.0, 45.0
_NIGHTS_REMEMBERED = 30


@dataclass
class Roster:
    night: Night
    phones: list[Phone]
    resumed: bool
    #: The cells that the check found cannot run, with the cause.
    refused: list[tuple[NightCell, HeatsoakError]] = field(default_factory=list)


def draw_up(store: Store, adb: Adb, plan: Plan, resume: bool) -> Roster:
    by_serial, absent = _attached(adb, plan)
    # By model, so that the phones of one model take the variants in opposite orders.
    phones = sorted(by_serial.values(), key=lambda phone: (_model(phone), phone.id))
    digest = plan.digest() if plan.from_file else ""
    earlier = _interrupted(store, digest, phones) if plan.from_file and resume else None
    night = _reopened(store, earlier, plan, by_serial) if earlier else _new(store, plan, digest, phones, list(absent))
    night.report = plan.rules.report_options(plan.baseline)
    roster = Roster(night, [phone for phone in phones if any(c.device == phone.id for c in night.cells)], bool(earlier))
    with ThreadPoolExecutor(16) as pool:
        checks = pool.map(lambda phone: _faults(phone, plan), roster.phones)
        faults = {phone.id: found for phone, found in zip(roster.phones, checks, strict=True)}
    for cell in night.cells:
        gone = absent.get(cell.serial) or PhoneError(f"{cell.serial}: it is not attached")
        error = faults[cell.device].get((cell.scene, cell.variant)) if cell.device in faults else gone
        if error and cell.state == "waiting":
            cell.state, cell.why = "missing", str(error)
            roster.refused.append((cell, error))
    night.expected_s = time.time() - night.started_at + time_left_s(night, plan)
    return roster


def time_left_s(night: Night, plan: Plan, cooling_s: float = COOLING_S) -> float:
    """The slowest phone's. A phone is taken to be cool for its first run."""
    left: dict[str, float] = {}
    for cell in night.cells:
        if cell.state == "waiting":
            wait_s = min(cooling_s, plan.recipes[cell.scene, cell.variant].wait_minutes * 60)
            left[cell.device] = left.get(cell.device, -wait_s) + wait_s + OVERHEAD_S + cell.planned_s
    return max(left.values(), default=0.0)


def _attached(adb: Adb, plan: Plan) -> tuple[dict[str, Phone], dict[str, PhoneError]]:
    """By serial, the phones that can be used, and why the others cannot."""
    phones: dict[str, Phone] = {}
    absent: dict[str, PhoneError] = {}
    if plan.from_file and plan.serials:
        found = {serial: _named(adb, serial.strip()) for serial in plan.serials}
    else:
        listed = adb.phones(plan.serials)
        found = {one.serial if isinstance(one, Phone) else str(one).partition(": ")[0]: one for one in listed}
    for serial, one in found.items():
        if not isinstance(one, Phone):
            absent[serial] = one
        elif all(one.id != other.id for other in phones.values()):
            phones[serial] = one
    if not phones and not (plan.from_file and absent):
        raise HeatsoakError("; ".join(map(str, absent.values())) or NO_PHONE)
    return phones, absent


def _named(adb: Adb, serial: str) -> Phone | PhoneError:
    """A plan outlasts a connection: adb may have forgotten the address, or the phone may have moved to Wi-Fi."""
    if is_address(serial):
        adb.connect(serial)
    rows = adb.listed()
    if any(row.serial.strip() == serial for row in rows):
        return adb.phones([serial])[0]
    wireless = [row.serial for row in rows if is_wireless(row.serial)]
    for phone in adb.phones(wireless) if wireless else ():
        if isinstance(phone, Phone) and phone.properties.get("ro.serialno") == serial:
            return phone
    return PhoneError(f"{serial}: it is not attached")


def _model(phone: Phone) -> str:
    return phone.properties.get("ro.product.model", "")


def _new(store: Store, plan: Plan, digest: str, phones: list[Phone], absent: list[str]) -> Night:
    now = time.time()
    night_id = f"{time.strftime('%Y%m%d-%H%M')}-{secrets.token_hex(2)}"
    known = _last_seen(store) if absent else {}
    identities = [(phone.id, phone.name, phone.serial, _model(phone)) for phone in phones]
    here = {phone.id for phone in phones}
    for serial in absent:
        cell = known.get(serial)
        identities.append(
            (cell.device, cell.phone, serial, cell.model)
            if cell and cell.device not in here
            else ("", serial, serial, "")
        )
    cells = [
        NightCell(
            device=device,
            phone=name,
            serial=serial,
            model=model,
            scene=scene,
            variant=variant,
            repeat=repeat,
            tags=plan.recipes[scene, variant].tags | ({NIGHT_TAG: night_id} if plan.from_file else {}),
            planned_s=plan.recipes[scene, variant].duration_s,
        )
        for number, (device, name, serial, model) in enumerate(identities)
        for scene, variant, repeat in plan.order(number)
    ]
    tag_sets = list({repr(cell.tags): cell.tags for cell in cells}.values())
    return Night(
        id=night_id,
        name=plan.name,
        started_at=now,
        updated_at=now,
        tag_sets=tag_sets,
        expected_s=0.0,
        plan_digest=digest,
        cells=cells,
    )


def _last_seen(store: Store) -> dict[str, NightCell]:
    """By serial, so that an absent phone is still known by its model."""
    nights = (soaks.night(store, heading.id) for heading in reversed(soaks.night_headings(store)[:_NIGHTS_REMEMBERED]))
    return {cell.serial: cell for night in nights for cell in night.cells if cell.device}


def _interrupted(store: Store, digest: str, phones: list[Phone]) -> Night | None:
    """Another rack may run the same plan into the same store, so the night must have had one of these phones."""
    here = {phone.id for phone in phones}
    for heading in soaks.night_headings(store)[:_NIGHTS_REMEMBERED]:
        night = soaks.night(store, heading.id)
        if night.plan_digest != digest or not (shared := here & {cell.device for cell in night.cells}):
            continue
        if night.state == "ended" or time.time() - night.updated_at > RESUME_WITHIN_S:
            return None
        if any(assignments.is_held(assignments.soaking(device)) for device in shared):
            raise HeatsoakError(f"this plan is running already, as the night {night.id}")
        return night
    return None


def _reopened(store: Store, night: Night, plan: Plan, phones: dict[str, Phone]) -> Night:
    """Whatever has no result runs again. A crash is a result, even in a run that the interruption cut short."""
    for number, cell in enumerate(night.cells):
        if not cell.device and (phone := phones.get(cell.serial)):
            cell.device, cell.phone, cell.model = phone.id, phone.name, _model(phone)
        if cell.state == "running" and cell.run:
            try:
                if store.run(cell.run).state == "live":
                    store.update_run(cell.run, state="lost")
                cell = night.cells[number] = judge(store, cell, plan.recipes[cell.scene, cell.variant], cell.run)
            except NotFound:
                pass
        if cell.state not in ("done", "failed"):
            cell.state, cell.why, cell.run, cell.crashes, cell.hangs = "waiting", "", None, None, None
    return night


def _faults(phone: Phone, plan: Plan) -> dict[tuple[str, str], HeatsoakError | None]:
    """By scene and variant. Each different question is put to the phone once."""
    if assignments.is_held(assignments.soaking(phone.id)):
        return dict.fromkeys(plan.recipes, PhoneError(assignments.IN_USE))
    answers: dict[object, HeatsoakError | None] = {}
    questions = {key: (one.package, one.activity, tuple(one.command[:1])) for key, one in plan.recipes.items()}
    for key, question in questions.items():
        if question not in answers:
            answers[question] = _fault(phone, plan.recipes[key])
    return {key: answers[question] for key, question in questions.items()}


def _fault(phone: Phone, recipe: Recipe) -> HeatsoakError | None:
    try:
        if recipe.command:
            benchmark.check(phone, recipe)
        elif recipe.package and not recipe.apk:
            app.require_installed(phone, recipe.package, recipe.activity)
    except PhoneError as error:
        return error
    return None
