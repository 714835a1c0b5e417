"""`heatsoak capture` through a real adb and adbd. gatord is a stand-in."""

import json
import signal
import subprocess
from types import SimpleNamespace

import pytest

from heatsoak.cli import main
from heatsoak.phones.adb import one_phone
from heatsoak.phones.gatord.configuration import Offer, choose
from heatsoak_agent.errors import HeatsoakError
from support.adbd import Lab
from support.captures import add_run
from support.gatord import OFFERED, make_profilable, write_gatord
from support.waiting import eventually

PACKAGE = "com.example.game"


@pytest.fixture
def rig(tmp_path, store):
    with Lab(tmp_path) as lab:
        handset = lab.plug_in(properties={"security.perf_harden": "1", "debug.perf_event_mlock_kb": "516"})
        make_profilable(handset)
        handset.add_command("pidof", "cat /data/apps/pid")
        handset.write("/data/apps/pid", "4242")
        handset.write("/data/settings/global.gpu_debug_layers", "mine\n")

        def arguments(*flags, **options):
            gatord = write_gatord(tmp_path / "gatord", PACKAGE, **options)
            return ["capture", "--gatord", str(gatord), "--keep", str(tmp_path / "kept"), *flags]

        def live_run(**options):
            return add_run(
                store, duration_s=19, device=one_phone().id, state="live", meta={"package": PACKAGE}, **options
            )

        yield SimpleNamespace(lab=lab, handset=handset, arguments=arguments, live_run=live_run)
        assert handset.settings() == {"global.gpu_debug_layers": "mine"}
        properties = [
            handset.path(f"/data/props/{name}").read_text()
            for name in ("security.perf_harden", "debug.perf_event_mlock_kb")
        ]
        assert properties == ["1\n", "516\n"]
        assert not [path for path in handset.path("/data/local/tmp").rglob("*") if path.is_file()]


def test_a_triggered_capture_is_taken_imported_and_marked(rig, store, tmp_path, capsys):
    rig.live_run()
    assert main(rig.arguments("--on", "cold", "--duration-s", "7", "--json")) == 0
    [taken] = json.loads(capsys.readouterr().out)
    assert (taken["parent"], taken["offset_s"], taken["alignment"]["method"]) == ("soak", 20, "clock")
    [excluded] = store.events("soak", ["excluded"])
    assert excluded.t_s <= 20 and excluded.end_s >= 21
    arguments = rig.handset.path("/data/apps/arguments").read_text()
    assert f"--android-pkg {PACKAGE} " in arguments and "--max-duration 7 " in arguments and "harden=0" in arguments
    assert "activity" not in arguments
    assert any("no workload labels" in line for line in taken["warnings"])
    configuration = rig.handset.path("/data/apps/configuration.xml").read_text()
    assert [name for name in OFFERED if f'counter="{name}"' in configuration] == [OFFERED[0], *OFFERED[2:4]]
    assert [path.parent.name[:5] for path in (tmp_path / "kept").glob("*.apc/0000000000")] == ["cold-"]


def test_an_app_that_died_is_reported_and_with_no_run_the_capture_is_still_stored(rig, capsys):
    assert main(rig.arguments("--package", PACKAGE, behaviour="echo 5000 >/data/apps/pid")) == 0
    printed = capsys.readouterr().out
    assert "did not live through the capture" in printed and "not aligned" in printed


def test_a_failed_capture_is_noted_in_the_run_and_its_stretch_is_still_excluded(rig, store, capsys):
    rig.live_run()
    assert main(rig.arguments("--on", "cold", behaviour="echo 'Unable to open the reader' >&2; exit 1")) == 1
    assert "gatord recorded nothing: Unable to open the reader" in capsys.readouterr().err
    assert sorted(event.kind for event in store.events("soak")) == ["excluded", "warning"]


def test_ctrl_c_stops_gatord_and_restores_the_phone(rig):
    command = rig.lab.start(
        [
            "heatsoak",
            *rig.arguments("--package", PACKAGE, behaviour="touch /data/apps/busy; while sleep 0.2; do :; done"),
        ],
        stderr=subprocess.PIPE,
        # A shell's background job ignores Ctrl-C, and so would every process that the tests start.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    eventually(rig.handset.path("/data/apps/busy").exists)
    command.send_signal(signal.SIGINT)
    assert command.wait(60) == 130
    eventually(lambda: not rig.handset.processes("capture/gatord"))  # adbd's own shell outlasts it by a moment


def test_a_killed_gatord_leaves_no_copy_in_the_app(rig):
    rig.handset.add_command("run-as", 'shift; cd /data/apps && "$@"')
    assert main(rig.arguments("--package", PACKAGE, behaviour='cp "$0" /data/apps/gatord; kill -9 $$')) == 2
    assert rig.handset.path("/data/apps/arguments").exists() and not rig.handset.path("/data/apps/gatord").exists()


def test_a_capture_that_shares_no_clock_says_what_placed_it(rig, store, capsys, monkeypatch):
    rig.live_run()
    monkeypatch.setattr(type(store), "clock_pairs", lambda _store, _run: [])
    assert main(rig.arguments()) == 0
    assert "Aligned by the time at which gatord was started" in capsys.readouterr().out


def test_preflight_names_what_would_go_wrong(rig, tmp_path, capsys):
    def complaint(*flags, **options):
        assert main(rig.arguments(*flags, **options)) == 2
        return capsys.readouterr().err

    (tmp_path / "x86").write_bytes(b"\x7fELF not for this phone")
    assert "does not run on" in complaint("--package", PACKAGE, "--gatord", str(tmp_path / "x86"))
    assert "no such file" in complaint("--package", PACKAGE, "--gatord", str(tmp_path / "absent"))
    assert "needs 7.9" in complaint("--package", PACKAGE, version="7.8")
    assert "not an Android package name" in complaint("--package", "game; true")
    assert "name it with --package" in complaint()
    assert "triggers follow a live run" in complaint("--package", PACKAGE, "--on", "throttled")
    rig.handset.path("/data/apps/debuggable").unlink()
    assert "android:debuggable" in complaint("--package", PACKAGE)
    assert not rig.handset.path("/data/apps/arguments").exists()


def test_choosing_counters():
    assert choose(Offer(["ARM_Mali-TODx_GPU_ACTIVE", "ARM_Mali-TODx_RARE"], []), "default") == [
        "ARM_Mali-TODx_GPU_ACTIVE"
    ]
    assert choose(Offer(["ARM_Mali-G99_RARE"], []), "default") == ["ARM_Mali-G99_RARE"]
    assert choose(Offer(OFFERED, []), "all, Linux_net_rx") == sorted(OFFERED)
    with pytest.raises(HeatsoakError, match="offers no counter Typo"):
        choose(Offer(OFFERED, []), "default,Typo")
    with pytest.raises(HeatsoakError, match=r"no Mali counters.*cannot open /dev/mali0"):
        choose(Offer(["Linux_net_rx"], ["cannot open /dev/mali0"]), "default")
