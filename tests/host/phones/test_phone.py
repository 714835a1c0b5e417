import subprocess
import sys
from contextlib import closing

import pytest

from heatsoak.phones import journal
from heatsoak.phones.adb import Adb, one_phone
from heatsoak.phones.files import synchronise
from heatsoak.phones.phone import HOME, PhoneError, PhoneGone
from heatsoak.phones.shell import ShellDevice
from heatsoak.phones.soak.app import screen_held
from support.needs import ROOT, shared

AWKWARD = "a 'b' \"c\" $(id) `id` (BLAST); \\n * é"


@pytest.fixture
def handset(lab):
    return lab.plug_in()


@pytest.fixture
def phone(handset):
    return one_phone(handset.serial)


def test_the_stand_in_is_confined(phone):
    assert phone.shell("id", "-u") == "2000\n"
    assert "Seccomp:\t2" in phone.shell("cat", "/proc/self/status")
    assert len(phone.shell("ps", "-A").splitlines()) < 8
    assert [line.split(":")[0].strip() for line in phone.shell("cat", "/proc/net/dev").splitlines()[2:]] == [
        "lo",
        "usb0",
        "wlan0",
    ]


def test_words_and_files_arrive_as_they_were(phone, handset, tmp_path):
    assert phone.shell("printf", "%s|", AWKWARD, "") == AWKWARD + "||"
    assert phone.script('printf %s "$1"', AWKWARD) == AWKWARD
    path = f"{HOME}/folder/{AWKWARD}"
    phone.push(b"\0\r\n" * 50_000, path, 0o600)
    assert handset.path(path).stat().st_mode & 0o777 == 0o600
    phone.pull(f"{HOME}/folder", tmp_path / "pulled")
    assert (tmp_path / "pulled" / AWKWARD).read_bytes() == b"\0\r\n" * 50_000


def test_failures_say_whether_to_try_again(lab, tmp_path):
    handset = lab.plug_in(storage="size=1m")
    phone = one_phone()
    with pytest.raises(PhoneError, match=r"cat failed.*No such file"):
        phone.shell("cat", "/nothing")
    with pytest.raises(PhoneError, match="missing"):
        phone.pull("/nothing", tmp_path / "nothing")
    with pytest.raises(PhoneError, match=r"storage is full \(1 MB free, 3 MB needed\)"):
        phone.push(bytes(3_000_000), f"{HOME}/big")
    assert not [path for path in handset.path(HOME).rglob("*") if path.is_file()]
    handset.disconnect()
    with pytest.raises(PhoneGone):
        phone.shell("true")


def test_changes_undo_themselves(phone, handset):
    handset.write("/data/settings/system.kept", AWKWARD + "\n")
    with (
        pytest.raises(KeyboardInterrupt),
        journal.setting(phone, "system", "kept", "1"),
        journal.setting(phone, "global", "new", "2"),
    ):
        assert handset.settings() == {"system.kept": "1", "global.new": "2"}
        raise KeyboardInterrupt
    assert handset.settings() == {"system.kept": AWKWARD}
    assert journal.restore(phone) == []


def test_a_phone_that_forbids_settings_gets_a_remedy_and_no_journal(phone, handset):
    trace = "java.lang.SecurityException: Permission denial\\n\\tat Binder.execTransact\\n"
    handset.write("/system/bin/settings", f'#!/bin/sh\n[ $1 = get ] && exec echo 1\nprintf "{trace}" >&2; exit 255\n')
    handset.path("/system/bin/settings").chmod(0o755)
    with pytest.raises(PhoneError, match=r"Permission denial\. .*Security settings"), screen_held(phone, 100):
        pass
    assert journal.restore(phone) == []


def test_a_crashed_host_leaves_enough_to_restore_the_original(phone, handset):
    handset.write("/data/settings/system.brightness", "40\n")
    crash = "import os; from heatsoak.phones import journal; from heatsoak.phones.adb import one_phone\n"
    crash += "with journal.setting(one_phone(), 'system', 'brightness', '{}'): os._exit(1)"
    for value in (200, 250):
        subprocess.run([sys.executable, "-c", crash.format(value)])
    with journal.setting(phone, "system", "in_use", "1"), journal.prop(phone, "debug.layer", "on", lasting=True):
        assert handset.settings()["system.brightness"] == "250"
        assert journal.restore(phone, only_abandoned=True) == ["system.brightness"]
        assert handset.settings() == {"system.brightness": "40", "system.in_use": "1"}
    assert phone.shell("getprop", "debug.layer") == "on\n"
    assert journal.restore(phone) == ["prop.debug.layer"]
    assert phone.shell("getprop", "debug.layer") == "\n"


def test_the_first_releases_journal_is_restored(phone, handset):
    phone.shell("mkdir", "-p", f"{HOME}/undo")
    sample = ROOT / "tests/released/1de2286/undo-system.brightness"
    handset.write(f"{HOME}/undo/system.brightness", sample.read_text(encoding="utf-8"))
    assert journal.restore(phone) == ["system.brightness"]
    assert handset.settings() == {"system.brightness": "40"}


def test_a_setting_that_is_not_taken_back_is_reported_and_the_others_are_restored(phone, handset):
    for key in ("a_stuck", "b_free"):
        with journal.setting(phone, "system", key, "1", lasting=True):
            pass
    handset.path("/system/bin/settings").rename(handset.path("/system/bin/obedient"))
    handset.add_command("settings", '[ "$1 $3" = "delete a_stuck" ] || obedient "$@"')
    for _ in range(2):
        with pytest.raises(journal.NotRestored, match=r"cannot restore system\.a_stuck"):
            journal.restore(phone)
    assert handset.settings() == {"system.a_stuck": "1"}


def test_phones_with_a_placeholder_serial_have_their_own_ids(lab):
    for android_id in ("aa", "bb"):
        handset = lab.plug_in(properties={"ro.serialno": "0123456789ABCDEF"})
        handset.write("/data/settings/secure.android_id", android_id + "\n")
    assert len({phone.id for phone in Adb().phones()}) == 2


def test_only_what_differs_is_sent(phone, handset):
    folder, files = f"{HOME}/files", {"big": bytes(500_000), "sub/small": b"one"}

    def sync():
        return synchronise(phone, folder, files, lambda _sent, _total: None)

    assert sync() > 500_000
    assert sync() == 0
    handset.write(f"{folder}/sub/small", "damaged")
    assert 0 < sync() < 20_000
    assert handset.path(f"{folder}/sub/small").read_text() == "one"
    del files["sub/small"]
    sync()
    assert not handset.path(f"{folder}/sub/small").exists()


def test_one_shell_reads_as_a_local_device_would(phone, handset):
    handset.write("/sys/zone 0/temp", "41000\n")
    handset.write("/sys/closed", "1\n")
    handset.path("/sys/closed").chmod(0)
    handset.write("/data/dumps/gfxinfo", shared("corpus/samples/framestats_120hz.txt").read_text(encoding="utf-8"))
    with closing(ShellDevice(phone)) as device:
        assert device.listdir("/sys") == ["class", "closed", "zone 0"]
        nodes = [device.open("/sys/zone 0/temp"), device.open("/proc/uptime")]
        for temperature in ("41000\n", "42000\n", "43000\n", "44000\n"):
            handset.write("/sys/zone 0/temp", temperature)
            assert nodes[0].read().decode() == temperature
            uptime_s = float(nodes[1].read().split()[0])
        clocks = device.clocks()
        assert clocks.boot_ns / 1e9 == pytest.approx(uptime_s, abs=2)
        assert (clocks.boot_ns - clocks.mono_ns) / 86400e9 == pytest.approx(12.8, abs=0.05)  # the sample's suspend
        assert device.read("/proc/self/cmdline").startswith(b"sh\0-c\0")
        assert device.run(["printf", "%s", AWKWARD], 5) == AWKWARD
        for error, attempt in (
            (PermissionError, lambda: device.open("/sys/closed")),
            (FileNotFoundError, lambda: device.open("/sys/absent")),
            (FileNotFoundError, lambda: device.listdir("/absent")),
            (FileNotFoundError, lambda: device.run(["absent"], 5)),
            (TimeoutError, lambda: device.run(["sleep", "9"], 0.1)),
        ):
            with pytest.raises(error):
                attempt()
        handset.disconnect()
        with pytest.raises(ConnectionError):
            device.read("/proc/uptime")
