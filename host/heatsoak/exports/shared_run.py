"""A run for strangers: an archive without what identifies its device, with the device's snapshot under `snapshot/`."""

from __future__ import annotations

import json
import re
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from heatsoak.core.records import Run
from heatsoak.exports import export, whole_file
from heatsoak.importers.archive import MANIFEST, events_entry
from heatsoak.store import Store

SNAPSHOT = "snapshot"
_PRIVATE_KEYS = ("serial", "boot_id", "foreground")
#: A shorter text would also match what is no identifier.
_SHORTEST_SECRET = 6


def write(store: Store, run: Run, path: Path, snapshot: Path | None = None) -> None:
    """The device gets a new id, since a phone's own is a hash of its serial number."""
    device = store.device(run.device)
    facts = [device.facts, run.facts]
    secrets = {str(known.get(key, "")) for known in facts for key in ("serial", "boot_id")}
    new_id, new_name = f"shared-{run.id[:16]}", device.model or "device"
    stand_ins = dict.fromkeys(secrets, "removed") | {device.name: new_name, device.id: new_id}
    hide = _replacing({old: new for old, new in stand_ins.items() if len(old) >= _SHORTEST_SECRET})
    with tempfile.TemporaryDirectory() as folder, whole_file(path) as partial:
        export(store, run, "archive", whole := Path(folder, "whole"))
        with zipfile.ZipFile(whole) as source, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as target:
            manifest = json.loads(source.read(MANIFEST))
            manifest["runs"] = [entry := manifest["runs"][0]]  # a capture names the device's processes
            entry["clock_pairs"] = []
            manifest["device_documents"] = {}
            manifest["device"] |= {"id": new_id, "name": new_name}
            entry["run"]["device"] = new_id
            if doctor := store.document(f"device:{device.id}", "doctor"):
                manifest["device_documents"]["doctor"] = doctor
            events = [event for event in json.loads(source.read(events_entry(0))) if "foreground" not in event["data"]]
            for name, document in ((MANIFEST, manifest), (events_entry(0), events)):
                target.writestr(name, json.dumps(_cleaned(document, hide)))
            for name in source.namelist():
                if name.startswith("0/") and name != events_entry(0):
                    target.writestr(name, source.read(name))
            for file in sorted(snapshot.rglob("*")) if snapshot else ():
                target.write(file, f"{SNAPSHOT}/{file.relative_to(snapshot or '').as_posix()}")


def _replacing(stand_ins: dict[str, str]) -> Callable[[str], str]:
    pattern = re.compile("|".join(map(re.escape, sorted(stand_ins, key=len, reverse=True))) or "(?!)")
    return lambda text: pattern.sub(lambda found: stand_ins[found[0]], text)


def _cleaned(document: object, hide: Callable[[str], str]) -> object:
    if isinstance(document, dict):
        return {key: _cleaned(value, hide) for key, value in document.items() if key not in _PRIVATE_KEYS}
    if isinstance(document, list):
        return [_cleaned(item, hide) for item in document]
    return hide(document) if isinstance(document, str) else document
