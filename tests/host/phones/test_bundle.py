import json
import zipfile

import pytest

from heatsoak.phones import bundle as bundles
from heatsoak.phones.bundle import INTERPRETER, LOADER, Bundle, build, cached_bundle
from heatsoak_agent.errors import HeatsoakError

SMALL = Bundle({LOADER: b"loader", INTERPRETER: b"python"}, [])


def test_the_real_bundle_is_small_and_can_be_carried_to_an_offline_lab(bundle, heatsoak, tmp_path):
    heatsoak("deploy", "--bundle", tmp_path / "phones.zip")
    assert (tmp_path / "phones.zip").stat().st_size <= 12_000_000
    assert Bundle.load(tmp_path / "phones.zip") == bundle
    for part in ("msgpack/_cmsgpack", "psutil/_psutil_linux", "_ctypes.", "licenses/python/"):
        assert any(part in name for name in bundle.files)


def rewritten(path, edit):
    SMALL.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["bundle.json"])
    edit(manifest, members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in {**members, "bundle.json": json.dumps(manifest)}.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda manifest, members: members.update({INTERPRETER: b"other"}), "bin/python fails its checksum"),
        (lambda manifest, members: members.pop(LOADER), "not a whole heatsoak bundle"),
        (lambda manifest, members: manifest["files"].update({"../up": ""}), "names the path"),
        (lambda manifest, members: manifest["files"].clear(), "no interpreter"),
        (lambda manifest, members: manifest.update(format=2), "newer heatsoak"),
        (lambda manifest, members: members.update(big=bytes(2000)), "unpacks to over"),
    ],
)
def test_a_bad_bundle_is_refused(tmp_path, monkeypatch, edit, cause):
    monkeypatch.setattr(bundles, "MAX_UNPACKED_BYTES", 1500)
    with pytest.raises(HeatsoakError, match=cause):
        Bundle.load(rewritten(tmp_path / "bundle.zip", edit))


def test_the_cache_is_built_once_and_again_when_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(build, "build", lambda: SMALL)
    builds = []
    assert cached_bundle(builds.append) == cached_bundle(builds.append) == SMALL
    assert len(builds) == 1
    (cached,) = tmp_path.glob("heatsoak/*.zip")
    cached.write_bytes(cached.read_bytes()[:-30])
    assert cached_bundle(builds.append) == SMALL
    assert len(builds) == 2
