import hashlib
import json
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from heatsoak.phones import bundle as bundles
from heatsoak.phones.bundle import INTERPRETER, LOADER, Bundle, build, cached_bundle, download
from heatsoak.phones.bundle.packages import PINNED, Package
from heatsoak_agent.errors import HeatsoakError

SMALL = Bundle({LOADER: b"loader", INTERPRETER: b"python"}, list(PINNED.values()))


def test_the_real_bundle_is_small_and_can_be_carried_to_an_offline_lab(bundle, heatsoak, tmp_path):
    heatsoak("deploy", "--bundle", tmp_path / "phones.zip")
    assert (tmp_path / "phones.zip").stat().st_size <= 12_000_000
    assert Bundle.load(tmp_path / "phones.zip") == bundle
    assert bundle.packages == list(PINNED.values())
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
    replace(SMALL, packages=[replace(SMALL.packages[0], sha256="0" * 64), *SMALL.packages[1:]]).save(cached)
    assert cached_bundle(builds.append) == SMALL
    assert len(builds) == 3


def test_a_mirror_is_believed_only_if_it_has_the_pinned_bytes(tmp_path, monkeypatch):
    (tmp_path / "noarch").mkdir()
    with zipfile.ZipFile(served := tmp_path / "noarch/one.conda", "w") as package:
        package.writestr("metadata.json", "{}")
    pinned = Package("one", "1", "MIT", hashlib.sha256(served.read_bytes()).hexdigest())
    monkeypatch.setattr(download, "PINNED", {"noarch/one.conda": pinned})
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HEATSOAK_CONDA_MIRROR", f"http://lab:secret@127.0.0.1:{mirror.server_port}/")
        assert download.download(tmp_path / "out") == [pinned]
        for spoil, cause in ((lambda: served.write_bytes(b"newer"), "not the pinned one"), (served.unlink, "HTTP 404")):
            spoil()
            with pytest.raises(HeatsoakError, match=f"noarch/one.conda.*{cause}") as raised:
                download.download(tmp_path / "out")
            assert "secret" not in str(raised.value)
        mirror.shutdown()
