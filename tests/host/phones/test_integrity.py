"""Nothing runs on a phone that another user could have written or that arrived damaged, and no report is a guess."""

import os
import random
import socket
import zipfile
from pathlib import Path

import pytest

from heatsoak.cli import main
from heatsoak.phones import deploy, handover, journal, pushed, selftest, supervisor, transfer
from heatsoak.phones.adb import Adb, one_phone
from heatsoak.phones.assignments import Assignment, host_key
from heatsoak.phones.files import synchronise
from heatsoak.phones.phone import HOME, PhoneError
from heatsoak.phones.rack import supervise
from support.adbd import APP_UID
from support.adbd.agents import install_as_the_first_release_did, scripted_bundle
from support.host import running_host
from support.waiting import eventually

CONTENT = random.Random(0).randbytes(200_000)


@pytest.fixture
def handset(lab):
    return lab.plug_in()


@pytest.fixture
def phone(handset):
    return one_phone()


def sync(phone, files):
    return synchronise(phone, f"{HOME}/code", files, lambda _sent, _total: None)


def test_a_socket_may_take_only_a_part_of_each_write(handset, monkeypatch, tmp_path):
    whole = socket.socket.send
    monkeypatch.setattr(socket.socket, "send", lambda self, data: whole(self, data[:7]))
    phone = one_phone()
    phone.push(CONTENT, f"{HOME}/file")
    sync(phone, {"a/b": CONTENT})
    phone.pull(f"{HOME}/code", tmp_path / "back")
    assert handset.path(f"{HOME}/file").read_bytes() == (tmp_path / "back/a/b").read_bytes() == CONTENT


def test_what_is_damaged_on_the_way_is_never_used(phone, handset, monkeypatch):
    phone.push(b"good", f"{HOME}/file")
    intact = transfer._message
    monkeypatch.setattr(transfer, "_message", lambda kind, data: intact(kind, data[:-1] if kind == b"DATA" else data))
    with pytest.raises(PhoneError, match="fails its checksum"):
        phone.push(CONTENT, f"{HOME}/file")
    assert handset.path(f"{HOME}/file").read_bytes() == b"good"
    bundle = scripted_bundle(selftest="echo >/data/apps/ran")
    assert "fails its checksum" in deploy.Deployer(Adb(), print, bundle).prepare(phone).tethered_because
    assert not handset.path("/data/apps/ran").exists()


def test_nobody_else_can_reach_a_file_even_while_it_arrives(lab, phone, handset):
    assert lab.adb("shell", "umask").strip().strip("0") == ""
    top, exposed = handset.path("/data/local/tmp"), set()

    def look(*_):
        for name in handset.open_to_others():
            if all((top / folder).stat().st_mode & 0o011 for folder in Path(name).parents):
                exposed.add(name)

    phone.push(CONTENT * 30, f"{HOME}/new/folder/file", progress=look)
    synchronise(phone, f"{HOME}/code", {"a/b": CONTENT * 30}, look)
    with journal.setting(phone, "system", "brightness", "1"):
        assert (exposed, handset.open_to_others()) == (set(), [])


def test_a_file_that_was_open_is_replaced_even_if_it_is_intact(phone, handset):
    sync(phone, {"module.py": b"ours"})
    phone.shell("chmod", "-R", "777", f"{HOME}/code")
    with handset.path(f"{HOME}/code/module.py").open("r+b", buffering=0) as held_open:
        assert sync(phone, {"module.py": b"ours"}) == 4
        held_open.write(b"else")
    assert handset.path(f"{HOME}/code/module.py").read_bytes() == b"ours"


@pytest.mark.parametrize("stray", ["stray.pyc", "link"])
def test_a_folder_of_code_holds_nothing_else(phone, handset, stray):
    sync(phone, {"module.py": b"ours"})
    path = handset.path(f"{HOME}/code/{stray}")
    path.symlink_to("/data/apps") if stray == "link" else path.touch()
    sync(phone, {"module.py": b"ours"})
    assert os.listdir(path.parent) == ["module.py"]


def test_a_journal_that_another_user_put_there_is_not_run(phone, handset):
    install_as_the_first_release_did(phone)
    handset.write(f"{HOME}/undo/entry", "# heatsoak undo 1 lasting\necho >/data/apps/ran\n")
    os.chown(handset.path(f"{HOME}/undo"), APP_UID, APP_UID)
    assert journal.restore(phone) == []
    assert not handset.path("/data/apps/ran").exists()
    assert handset.path(HOME).stat().st_mode & 0o777 == 0o755


def test_the_unpacked_agent_is_made_again_if_it_has_changed(tmp_path):
    with zipfile.ZipFile(zipapp := tmp_path / "agent.pyz", "w") as archive:
        archive.writestr("heatsoak_agent/cli.py", "ours = 1")
    selftest.unpack(zipapp, folder := tmp_path / "unpacked")
    (bytecode,) = folder.rglob("*.pyc")
    made_at = bytecode.stat().st_mtime_ns
    selftest.unpack(zipapp, folder)
    assert bytecode.stat().st_mtime_ns == made_at
    bytecode.write_bytes(b"damaged")
    selftest.unpack(zipapp, folder)
    assert bytecode.read_bytes() != b"damaged"


def test_a_host_replaces_the_open_files_of_an_agent_that_it_takes_over(phone, handset, store, monkeypatch):
    monkeypatch.setattr(supervisor, "cached_bundle", lambda _say: scripted_bundle())
    install_as_the_first_release_did(phone, running=True)
    lines = []
    with running_host(store.folder) as host, supervise(host, say=lines.append):
        Assignment(phone.id, phone.name, phone.serial, host_key(host.url), "same-run", {}).save()
        assert "replaced them" in eventually(lambda: lines)[0]
    assert handset.processes("--run-id=same-run") and not handset.processes("-I /data")
    assert not list(handset.path(HOME).rglob("planted*"))


def test_an_agent_that_is_never_heard_is_replaced_by_a_tethered_one(handset, store, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(handover, "_FIRST_READING_TIMEOUT_S", 0)
    monkeypatch.setattr(handover.HostLink, "has_run", patient_the_second_time(monkeypatch))
    scripted_bundle().save(tmp_path / "bundle.zip")
    with running_host(store.folder) as host, supervise(host):
        assert main(["deploy", "--host", host.url, "--hz", "4", "--bundle", str(tmp_path / "bundle.zip")]) == 0
    assert "Tethered because its agent started, but no reading" in capsys.readouterr().out
    assert store.runs()[0].tags["mode"] == "tethered, no counters"
    assert not handset.processes("unpacked run")


def patient_the_second_time(monkeypatch):
    has_run = handover.HostLink.has_run

    def ask(link, run_id):
        answer = has_run(link, run_id)
        monkeypatch.setattr(handover, "_FIRST_READING_TIMEOUT_S", 60)
        return answer

    return ask


def test_an_agent_that_survives_is_not_reported_as_stopped(handset, monkeypatch, capsys):
    monkeypatch.setattr(pushed, "_DRAIN_S", 0)
    handset.start_as_root("sh", "-c", "sleep 100; true", f"{HOME}/unpacked", "run")
    eventually(lambda: pushed.status(one_phone()) == "running")
    assert main(["deploy", "--stop"]) == 2
    said = capsys.readouterr()
    assert "cannot stop the agent" in said.err and "stopped" not in said.out


def test_files_that_survive_are_not_reported_as_removed(phone, handset, capsys):
    phone.push(b"", f"{HOME}/file")
    handset.add_command("rm", "true")
    assert main(["deploy", "--remove"]) == 2
    said = capsys.readouterr()
    assert "is still there" in said.err and "removed" not in said.out
