"""Phones whose tools behave as those of Android 8 to 13 do; see support/adbd/older.py."""

import re
from contextlib import closing

import pytest

from heatsoak.cli import main
from heatsoak.phones import deploy, pushed
from heatsoak.phones.adb import Adb, one_phone
from heatsoak.phones.phone import HOME
from heatsoak.phones.shell import ShellDevice
from support.adbd import older
from support.adbd.agents import STATE, install_as_the_first_release_did, scripted_bundle
from support.needs import ROOT

GAME = "com.example.game"


def test_android_8_soaks_with_the_real_agent_over_an_open_install(bundle, lab, heatsoak, store):
    handset = lab.plug_in(android=8)
    handset.write(f"/data/apps/{GAME}", "sleep 600\n")
    install_as_the_first_release_did(one_phone())
    done = heatsoak("soak", "--package", GAME, "--hz", 4, "--minutes", 0.03, status=3)  # too short for a verdict
    (run,) = store.runs()
    assert "tethered" not in done.stderr
    assert (run.state, store.latest(run.id)["temp_c"]) == ("finished", 28)
    assert not handset.processes("heatsoak") and handset.settings() == {}
    assert handset.open_to_others() == [] and not list(handset.path(HOME).rglob("planted*"))


@pytest.mark.parametrize("android", [8, 11])
def test_an_agent_is_started_found_and_stopped(lab, android):
    handset = lab.plug_in(android=android)
    phone, adb = one_phone(), Adb()
    prepared = deploy.Deployer(adb, print, scripted_bundle()).prepare(phone)
    assignment = deploy.launch(prepared, "host", {})
    assert (prepared.mode, pushed.status(phone)) == ("on the phone", "running")
    pushed.kill(phone)
    assert pushed.status(phone) == "killed"
    pushed.restart(phone, assignment)
    assert deploy.stop(adb, phone)[0] == "stopped the agent"
    assert not handset.processes("unpacked run")
    assert deploy.stop(adb, phone) == ["no agent was running"]


@pytest.mark.parametrize("pid_file", ["kept", "lost"])
def test_android_11_is_rid_of_the_first_releases_agent(lab, capsys, pid_file):
    handset = lab.plug_in(android=11)
    install_as_the_first_release_did(one_phone(), running=True)
    if pid_file == "lost":  # as that release's --stop left it
        handset.path(f"{STATE}/agent.pid").unlink()
    assert main(["deploy", "--stop"]) == 0
    assert "stopped the agent" in capsys.readouterr().out
    assert not handset.processes("unpacked run")
    assert not list(handset.path(HOME).rglob("planted*"))


@pytest.mark.parametrize(
    ("android", "failure", "cause"),
    [
        (8, {"selftest": "kill -s SYS $$"}, "failed its test: killed by SIGSYS"),
        (10, {"selftest": "kill -s SEGV $$"}, "failed its test: killed by SIGSEGV"),
        (11, {"run": "sleep 0.5; echo port 8751 is in use; exit 2"}, "did not start: port 8751 is in use"),
    ],
)
def test_a_failure_is_tethered_with_its_true_cause(lab, android, failure, cause):
    lab.plug_in(android=android)
    prepared = deploy.Deployer(Adb(), print, scripted_bundle(**failure)).prepare(one_phone())
    assert deploy.launch(prepared, "host", {}).tethered
    assert cause in prepared.tethered_because
    assert prepared.doctor["kind"] == "tethered"


def test_android_8_reports_a_tethered_commands_time_out(lab):
    lab.plug_in(android=8)
    with closing(ShellDevice(one_phone())) as device, pytest.raises(TimeoutError):
        device.run(["sleep", "9"], 0.1)


def test_the_manual_lists_the_tools_that_an_older_phone_is_left_with():
    manual = (ROOT / "docs/phones.md").read_text(encoding="utf-8")
    (row,) = re.findall(r"^\| toybox \|(.*)\|$", manual, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)[^`]*`", row)) == sorted(older.TOOLS)
