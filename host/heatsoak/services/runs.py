"""Finding, describing, editing and deleting runs, and their notes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from heatsoak.analysis.listing import run_views, worst_first
from heatsoak.core import limits
from heatsoak.core.records import DeviceRecord, Event, Note, Run
from heatsoak.results.advice import Advice
from heatsoak.results.runs import Deleted, NewEvent, NoteChange, Ranking, RunChange, RunDetail, RunView
from heatsoak.services.advice_wording import advice_figures
from heatsoak.store import NotFound, RunQuery, Store, devices
from heatsoak_agent.errors import HeatsoakError


def query(store: Store, chosen: RunQuery, tags: Sequence[str]) -> RunQuery:
    """`chosen` as a user gave it: its device may be a name, and each of `tags` is KEY=VALUE,KEY=VALUE."""
    device = chosen.device
    if device is not None:
        with suppress(NotFound):  # A capture can name a device that has no record.
            device = store.device(device).id
    return replace(chosen, device=device, tags=[tag for text in tags for tag in store.parse_tags(text)])


def find(
    store: Store, chosen: RunQuery, limit: int | None = None, offset: int = 0, worst: Ranking | None = None
) -> list[RunView]:
    if worst:
        return run_views(store, worst_first(store, store.find_runs(chosen), worst)[offset:][:limit])
    return run_views(store, store.find_runs(chosen, limit, offset))


def describe(store: Store, run: Run) -> RunDetail:
    [view] = run_views(store, [run], fresh=run.state != "live")
    sent, health, missing = (store.document(f"run:{run.id}", name) for name in ("advice", "health", "missing"))
    advice = readable_advice(sent)
    figures = advice_figures(advice) if advice else []
    return RunDetail(**vars(view), advice=advice, advice_figures=figures, health=health, missing=missing)


def readable_advice(sent: object) -> Advice | None:
    """One agent's odd advice must not break the pages of the whole fleet."""
    with suppress(ValidationError):
        return None if sent is None else Advice.model_validate(sent)
    return None


def change(store: Store, run: Run, asked: RunChange) -> Run:
    """Applies all of `asked` or none, to the run as it is now: what others have changed meanwhile stays."""
    if asked.device is not None or asked.started_at is not None:
        if run.kind == "agent":
            raise HeatsoakError("an agent recorded this run, so its device and date cannot be changed")
        if run.parent:
            raise HeatsoakError(f"this capture has the device and date of its run, {run.parent}")
    device, is_new = _device(store, run, asked.device) if asked.device is not None else (None, False)

    def edit(now: Run) -> Run:
        tags = {**(now.tags if asked.tags is None else asked.tags), **(asked.set_tags or {})}
        kept = {key: value for key, value in tags.items() if value is not None}
        if len(kept) > limits.TAGS_PER_RUN:
            raise HeatsoakError(f"a run has at most {limits.TAGS_PER_RUN} tags")
        meta = now.meta.copy()
        if asked.ambient_c is not None:
            meta["ambient_c"] = asked.ambient_c
        elif "ambient_c" in asked.model_fields_set:
            meta.pop("ambient_c", None)
        plain = asked.model_dump(include={"name", "pinned", "started_at"}, exclude_none=True)
        return replace(now, tags=kept, meta=meta, device=device.id if device else now.device, **plain)

    changed = store.edit_run(run.id, edit)
    if device and is_new:
        store.put_device(device)
    return changed


def _device(store: Store, run: Run, reference: str) -> tuple[DeviceRecord, bool]:
    try:
        device = store.device(reference)
    except NotFound:
        return replace(devices.imported_as(reference, reference), simulated=run.simulated), True
    if device.simulated != run.simulated:
        raise HeatsoakError("simulated and real runs never share a device")
    return device, False


def delete(store: Store, runs: Sequence[Run], unless_pinned: bool) -> list[Deleted]:
    """With their captures, for good. If one is refused, none is deleted."""
    for run in runs if unless_pinned else ():
        store.refuse_pinned(run.id)
    # A capture goes with its run, so it has to go first if both are named.
    for run in sorted(runs, key=lambda one: one.parent is None):
        store.delete_run(run.id, unless_pinned)
    return [Deleted(id=run.id) for run in runs]


def add_event(store: Store, run: Run, new: NewEvent) -> Event:
    event = Event(run.duration_s if new.t_s is None else new.t_s, new.kind, new.text, new.end_s)
    _check_order(event)
    store.add_event_once(run.id, event)
    return event


def change_note(store: Store, run: Run, note_id: int, asked: NoteChange) -> Note:
    def edit(note: Note) -> Note:
        note = replace(note, **asked.model_dump(exclude_none=True))
        if "end_s" in asked.model_fields_set:
            note = replace(note, end_s=asked.end_s)
        _check_order(note)
        return note

    return store.edit_note(run.id, note_id, edit)


def _check_order(stretch: Event | Note) -> None:
    if stretch.end_s is not None and stretch.end_s < stretch.t_s:
        raise HeatsoakError("end_s is before t_s")
