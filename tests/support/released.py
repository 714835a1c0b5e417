"""Samples that a release wrote, and the test that a reply of today still has all that its reply had."""

import io
import json
import lzma
import shutil
import subprocess
import zipfile

from support.needs import ROOT, missing, program

RELEASE = "1de2286"
SAMPLES = ROOT / "tests" / "released" / RELEASE


def sample(name):
    return json.loads(lzma.decompress((SAMPLES / f"{name}.json.xz").read_bytes()))


def unpacked(name, folder):
    shutil.unpack_archive(SAMPLES / f"{name}.zip", folder)
    return folder


def released_store(folder):
    folder.mkdir()
    (folder / "heatsoak.db").write_bytes(lzma.decompress((SAMPLES / "heatsoak.db.xz").read_bytes()))
    return folder


def released_agent(folder):
    """The folder to put on PYTHONPATH for that release's agent."""
    command = [program("git"), "archive", "--format=zip", RELEASE, "agent"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True)
    if found.returncode:
        missing(f"this copy has no history back to {RELEASE}")
    with zipfile.ZipFile(io.BytesIO(found.stdout)) as archive:
        archive.extractall(folder)
    return folder / "agent"


def fields(value, path=""):
    """Each field's path and JSON type. A list's items share one path."""
    kind = "number" if type(value) in (int, float) else type(value).__name__
    found = {(path, kind)}
    if isinstance(value, dict):
        found.update(*(fields(item, f"{path}/{key}") for key, item in value.items()))
    elif isinstance(value, list):
        found.update(*(fields(item, f"{path}/[]") for item in value))
    return found


def broken(then, now):
    """The fields of `then` that `now` lacks or gives in another type.

    Null means "not known", so a field may gain a value, and a list may be empty where there is nothing to tell.
    """
    old, new = fields(then), fields(now)
    paths = {path for path, _ in new}
    empty = tuple(f"{path}/[]" for path, kind in new if kind == "list" and f"{path}/[]" not in paths)
    return sorted(
        f"{path} ({kind})"
        for path, kind in old - new
        if not path.startswith(empty) and not (kind == "NoneType" and path in paths)
    )
