"""`heatsoak soak` through a real adb and adbd. Most phones here are tethered, which spares qemu's slow start."""

import json
import os
import signal
import subprocess

import psutil
import pytest

from heatsoak.cli import main
from heatsoak.store import soaks
from support.adbd import ARM32
from support.gatord import make_profilable, write_gatord
from support.rack import GAME, OWN_SETTINGS, assert_left_as_found, with_game, write_apk
from support.waiting import eventually

SOAK = ("soak", "--package", GAME, "--hz", "4")


@pytest.fixture
def handset(lab):
    return with_game(lab.plug_in(properties=ARM32))


class Soak:
    def __init__(self, lab, *flags):
        self.process = lab.start(["heatsoak", *SOAK, *map(str, flags)], stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def says(self, words):
        lines = []
        for line in self.process.stderr:
            if words in line:
                return
            lines.append(line)
        pytest.fail(f"it ended without saying {words!r}: {lines} {self.process.stdout.read()}")

    def output(self):
        return self.process.communicate()[0]


def excluded(store, run_id):
    return {event.text: event for event in store.events(run_id, ["excluded"])}


def test_a_soak_from_cooling_through_a_crash_to_ctrl_c(lab, handset, serve, heatsoak, store, tmp_path):
    script = tmp_path / "menus.py"
    script.write_text(
        "import os, time\ntime.sleep(1)\nprint('not JSON')\n"
        f"print(os.environ['ANDROID_SERIAL'], file=open({str(tmp_path / 'played')!r}, 'a'))\n"
    )
    handset.set_temperature(40)
    handset.set_battery(80, "Charging")
    serve()
    heatsoak("deploy", "--tag", "kind=standing")
    soak = Soak(lab, "--cool-to-c", 33, "--script", script, "--tag", "build=7", "--json")
    soak.says("it is at 40.0 °C and has not reached 33 °C")
    assert_left_as_found(handset)
    handset.disconnect()
    handset.set_temperature(32)
    soak.says("soaking for 30 min")
    held = {"screen_brightness": "128", "screen_brightness_mode": "0", "screen_off_timeout": "2147483647"}
    assert handset.settings() == {f"system.{name}": value for name, value in held.items()}
    handset.processes(f"/data/apps/{GAME}")[0].kill()
    assert "a soak is using it" in heatsoak("deploy", status=2).stderr
    eventually(lambda: len(excluded(store, store.runs(tags={"build": "7"})[0].id)) == 2)
    soak.process.send_signal(signal.SIGINT)

    (result,) = json.loads(soak.output())
    assert (soak.process.returncode, result["ended"], result["error"]) == (130, "it was interrupted", None)
    assert result["summary"]["plug"]["state"] == "charger"
    assert (tmp_path / "played").read_text().split() == [handset.serial] * 2
    run = store.run(result["run"])
    start, crash = excluded(store, run.id).values()
    assert (start.t_s, "crashed" in crash.text) == (0, True)
    assert start.end_s > 1 and crash.end_s > crash.t_s + 1  # each holds a run of the script
    assert (run.state, result["state"], result["summary"]["crashes"]) == ("finished", "failed", 1)
    assert any("on a charger" in event.text for event in store.events(run.id, ["warning"]))
    assert_left_as_found(handset)
    eventually(lambda: len(store.runs(tags={"kind": "standing"})) == 2)


def test_a_killed_soak_is_cleaned_up_after(lab, handset, heatsoak):
    soak = Soak(lab)
    soak.says("soaking for")
    soak.process.kill()
    soak.process.wait()
    assert handset.settings() != OWN_SETTINGS
    assert "restored system.screen_brightness" in heatsoak("deploy", "--remove").stdout
    assert handset.settings() == OWN_SETTINGS


def test_each_phone_ends_for_its_own_reason(lab, handset, store):
    flat, hot, bare = (lab.plug_in(properties=ARM32) for _ in range(3))
    with_game(flat).set_battery(20)
    with_game(hot).set_temperature(45)
    soak = Soak(lab, "--wait-minutes", 0, "--battery-floor", "30%", "--json")
    soak.says("soaking for")
    handset.set_battery(29)
    results = {result["serial"]: result for result in json.loads(soak.output())}
    assert results[handset.serial]["ended"] == "the battery fell below 30%"
    assert "has 20% of the 50% needed" in results[flat.serial]["error"]
    assert "45.0 °C" in results[hot.serial]["error"]
    assert "is not installed" in results[bare.serial]["error"]
    assert (soak.process.returncode, len(store.runs())) == (3, 1)
    for phone in (handset, flat, hot):
        assert_left_as_found(phone)


def test_a_capture_is_taken_in_the_soak_and_left_out_of_its_verdict(handset, heatsoak, store, tmp_path):
    make_profilable(handset)
    flags = ("--gatord", write_gatord(tmp_path / "gatord", GAME), "--capture-keep", tmp_path / "kept")
    done = heatsoak(*SOAK, "--minutes", 0.04, "--capture-on", "now,throttled", *flags, "--json", status=3)
    (result,) = done.json
    (capture,) = store.runs(kinds=("capture",))
    assert (result["ended"], capture.parent, capture.tags["trigger"]) == ("its time was up", result["run"], "now")
    assert "a Streamline capture (now)" in excluded(store, result["run"])
    assert "No 'throttled' capture: that moment never came." in done.stderr
    assert_left_as_found(handset)
    assert not handset.path("/data/local/tmp/heatsoak/capture").exists()


def test_on_the_phone_a_marker_starts_the_clock(bundle, lab, heatsoak, store):
    body = json.dumps({"markers": ["level 1"]})
    request = "POST /v1/app HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\nContent-Type: application/json\r\n"
    handset = with_game(lab.plug_in(), "sleep 1; nc -W 2 127.0.0.1 8751 </data/apps/request")
    handset.write("/data/apps/request", f"{request}Content-Length: {len(body)}\r\n\r\n{body}")
    output = heatsoak(*SOAK, "--minutes", 0.04, "--start-on-marker", "level 1", status=3).stdout
    (run,) = store.runs()
    (marker,) = store.events(run.id, ["marker"])
    assert {event.end_s for event in excluded(store, run.id).values()} == {marker.t_s}
    assert run.duration_s > marker.t_s + 2
    assert f"run {run.id}: ended because its time was up" in output
    assert_left_as_found(handset)
    assert not handset.processes("heatsoak")


def test_a_split_build_is_installed_launched_with_extras_and_played_by_a_script(lab, heatsoak, store, tmp_path):
    handset = with_game(lab.plug_in(properties=ARM32, android=8))
    handset.write(f"/data/apps/{GAME}.version", "3.0 30\n")
    handset.write(f"/data/apps/{GAME}.launchers", "leakcanary.internal.activity.LeakLauncherActivity .Game\n")
    handset.write(f"/data/apps/{GAME}.apks/base.apk", "a later build")
    os.chown(handset.path(f"/data/apps/{GAME}.apks"), 2000, 2000)
    for name in ("base.apk", "split_config.arm64_v8a.apk"):
        write_apk(tmp_path / "build" / name, "2.1", 21)
    script = tmp_path / "play.sh"
    script.write_text(
        '#!/bin/sh\nadb() { "$ADBUTILS_ADB_PATH" "$@"; }\nadb shell am force-stop $HEATSOAK_PACKAGE\n'
        'adb shell am start --es level "$1" -n $HEATSOAK_PACKAGE/.Game\nsleep 600 & echo $! >"$2"\n'
    )
    script.chmod(0o755)
    flags = [*SOAK, "--minutes", 0.03, "--min-duration-s", 0, "--apk", tmp_path / "build"]
    assert "--reinstall removes the installed app" in heatsoak(*flags, status=2).stdout

    flags += ["--script", script, "--script-arg", "docks", "--script-arg", tmp_path / "pid"]
    (result,) = heatsoak(
        *flags, "--reinstall", "--extra", "mode=a b; reboot", "--extra", "fast:bool=true", "--json"
    ).json
    launch, relaunch = handset.path("/data/apps/intents.log").read_text().splitlines()
    assert launch.endswith(f"--es mode a b; reboot --ez fast true -n {GAME}/.Game") and "level docks" in relaunch
    assert (result["state"], result["summary"]["crashes"]) == ("done", 0)
    assert store.run(result["run"]).tags["app_version"] == "2.1+21"
    assert len(list(handset.path(f"/data/apps/{GAME}.apks").iterdir())) == 2
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    assert_left_as_found(handset)


def test_a_benchmark_is_pushed_and_run_by_the_phones_own_agent(bundle, lab, heatsoak, store, tmp_path):
    handset = lab.plug_in()
    (tmp_path / "model.tflite").write_text("12500")
    (tmp_path / "benchmark_model").write_text(
        '#!/bin/sh\necho "Inference timings in us: Init: 1, Warmup (avg): 2, Inference (avg): $(<"${1#*=}")"\n'
    )
    command = [tmp_path / "benchmark_model", f"--graph={tmp_path / 'model.tflite'}"]
    flags = ["--minutes", 0.06, "--min-duration-s", 0, "--json"]
    (result,) = heatsoak("soak", handset.serial, *flags, "--", *command).json
    run, (device,) = store.run(result["run"]), store.devices()
    assert (run.device, run.meta["device_kind"], run.meta["throughput_unit"]) == (device.id, "live", "inferences/s")
    assert {name: store.latest(run.id)[name] for name in ("throughput", "app.latency_ms")} == {
        "throughput": 80,
        "app.latency_ms": 12.5,
    }
    assert not handset.processes("heatsoak")


def test_on_a_tethered_phone_a_command_runs_there_too_and_its_death_fails_the_soak(handset, heatsoak, store):
    command = ["sh", "-c", 'sleep 1; APP_PID=1 pretend say "Bench: took 8 ms"; sleep 1; echo $(id -u); kill -SEGV $$']
    flags = ["--hz", 4, "--rate-from", "logcat:Bench", "--latency-pattern", r"took (\d+)", "--json"]
    (result,) = heatsoak("soak", *flags, "--", *command, status=1).json
    assert result["error"] == "the command was killed by signal 11"
    assert set(store.read(result["run"], ["throughput"])["throughput"].values) == {125}
    assert soaks.kept_log(store, result["run"]).excerpts[0].lines[0] == "2000"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--package", "a; reboot"], "not a package name"),
        (["--minutes", "nan"], "not a number"),
        (["--battery-floor", "15"], "a percentage such as"),
        (["--script", "absent.sh"], "not a Python script or an executable"),
        (["--hz", "0"], "--hz must be"),
        (["--extra", "level:int=hard"], "'hard' is not whole"),
        (["--activity", "com.other/.Main"], "--activity: is not one of"),
        (["--script-arg", "fast"], "--script-arg: needs --script"),
        (["--latency-pattern", "(.)"], "needs a command after --"),
    ],
)
def test_bad_input_is_refused_before_any_phone_is_touched(capsys, flags, cause):
    assert main([*SOAK, *flags]) == 2
    assert cause in capsys.readouterr().err
