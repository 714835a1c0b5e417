"""`heatsoak deploy` through a real adb to a real adbd. The agent on the phone is the aarch64 bundle, under qemu."""

import signal
import subprocess

import httpx
import numpy as np
import pytest

from heatsoak.phones import assignments, deploy, pushed
from heatsoak.phones.adb import one_phone
from heatsoak.phones.bundle import INTERPRETER, LOADER, Bundle
from heatsoak.phones.phone import HOME
from heatsoak.phones.rack import supervise
from support.adbd import ARM32
from support.host import running_host
from support.waiting import eventually

HOSTILE = "-x '$(touch /data/apps/injected)' \"; touch /data/apps/injected"


def agent_on(handset):
    return eventually(lambda: handset.processes("unpacked run"))[0]


def gaps(store, run_id):
    return [event.data["cause"] for event in store.events(run_id, ["gap"]) if event.data["cause"] != "stall"]


def test_one_run_outlasts_a_dropped_connection_and_a_killed_agent(bundle, lab, serve, heatsoak, store, more_readings):
    handset = lab.plug_in()
    host = serve()
    (first,) = heatsoak("deploy", "--json", "--hz", "2", "--tag", f"note={HOSTILE}", f"--name={HOSTILE}").json
    run_id, agent = first["run"], agent_on(handset)
    assert first["mode"] == "on the phone"
    assert any(part.path.endswith("_cmsgpack.cpython-313-aarch64-linux-gnu.so") for part in agent.memory_maps())
    more_readings(run_id)
    assert store.latest(run_id)["temp_c"] == 28
    assert (store.run(run_id).name, store.run(run_id).tags) == (HOSTILE, {"note": HOSTILE})
    assert not handset.path("/data/apps/injected").exists()

    # This host asks nobody on its loopback for a token, and the forwarded port is open on the phone's Wi-Fi.
    from_wifi = httpx.Client(base_url=f"http://{handset.wifi_address}:{pushed.UPLINK_PORT}", trust_env=False)
    assert from_wifi.get("/v1/runs", headers={"Host": "localhost"}).status_code == 401
    assert from_wifi.post("/v1/ingest").status_code == 401
    token = assignments.load(first["id"]).token
    assert not handset.processes(token)
    assert handset.path(f"{HOME}/private").stat().st_mode & 0o777 == 0o700
    assert handset.open_to_others() == []

    handset.processes("adbd")[0].kill()  # as a pulled cable does on some phones
    handset.disconnect()
    handset.set_temperature(33)
    eventually(lambda: store.latest(run_id).get("temp_c") == 33)
    assert agent_on(handset) == agent
    assert gaps(store, run_id) == []

    agent.kill()
    eventually(lambda: gaps(store, run_id) == ["restart"])
    more_readings(run_id)
    assert agent_on(handset) != agent
    assert [run.id for run in store.runs()] == [run_id]
    assert np.all(np.diff(store.read(run_id, ["temp_c"])["temp_c"].t_s) > 0)

    (second,) = heatsoak("deploy", "--json").json
    assert first["sent_bytes"] > 10_000_000 and second["sent_bytes"] == 0
    assert store.run(run_id).state == "finished"

    host.kill()
    assert "unsent reading" in heatsoak("deploy", "--remove").stdout
    assert store.run(second["run"]).state == "finished"
    assert not list(handset.path("/data/local/tmp").iterdir())
    assert not handset.processes("heatsoak")
    assert lab.adb("reverse", "--list").strip() == ""


def test_each_phone_of_a_rack_gets_what_it_can_take(lab, serve, heatsoak, store, more_readings, tmp_path):
    Bundle({LOADER: b"\x7fELF", INTERPRETER: bytes(900_000)}, []).save(tmp_path / "bundle.zip")
    forbidding = lab.plug_in(storage="noexec")
    lab.plug_in(properties=ARM32)
    lab.plug_in(storage="size=1m")
    host = serve()
    done = heatsoak("deploy", "--json", "--bundle", tmp_path / "bundle.zip", "--hz", "4")
    denied, old, full = done.json
    assert "Permission denied" in denied["tethered_because"] and "32-bit" in old["tethered_because"]
    assert "storage is full" in full["tethered_because"]
    for phone in (denied, old, full):
        assert phone["mode"] == store.run(phone["run"]).tags["mode"] == "tethered, no counters"
        assert store.latest(phone["run"])["temp_c"] == 28

    forbidding.disconnect()
    eventually(lambda: gaps(store, denied["run"]))
    host.terminate()
    assert host.wait() == 0
    serve()
    more_readings(denied["run"])
    more_readings(old["run"])
    heatsoak("deploy", "--stop")
    assert [run.state for run in store.runs()] == ["finished"] * 3


@pytest.mark.parametrize("already_on", [False, True])
def test_frame_statistics_are_left_as_found_even_by_a_killed_agent(lab, already_on):
    handset = lab.plug_in()
    switch = "/data/apps/statistics"
    handset.add_command("dumpsys", f'case "$*" in *-disable*) rm {switch} ;; *) cat {switch} 2>/dev/null ;; esac; true')
    if already_on:
        handset.write(switch, "totalFrames = 9")
    phone = one_phone()
    deploy.launch(deploy.Prepared(phone, 0, {}, tethered_because="this is quicker"), "host", {})
    handset.write(switch, "totalFrames = 99")
    deploy.retire(phone)
    assert handset.path(switch).exists() == already_on


def test_a_phone_is_the_same_phone_over_wifi(lab, heatsoak, store):
    handset = lab.plug_in(properties={**ARM32, "service.adb.tcp.port": "5555"})
    cabled_id = one_phone().id
    assert "No host is running" in (done := heatsoak("deploy", "--wireless", "--hz", "4")).stderr
    assert f"({handset.wifi_address}:5555)" in done.stdout
    handset.disconnect()
    with running_host(store.folder, "--port", 8750) as host, supervise(host):
        assert eventually(store.runs)[0].device == cabled_id


def test_deploy_relays_for_a_host_that_cannot_reach_the_phones(lab, heatsoak, store, tmp_path, more_readings):
    lab.plug_in(properties=ARM32)
    (tmp_path / "token").write_text("a-token-of-a-good-length")
    with running_host(store.folder, "--bind", "10.1.0.1", "--token-file", tmp_path / "token") as host:
        command = ["deploy", "--host", f"http://10.1.0.1:{host.port}", "--hz", "4"]
        assert "wants a token" in heatsoak(*command, status=2).stderr
        (tmp_path / "agent-token").write_text(host.agent_token)
        relay = lab.start(["heatsoak", *command, "--token-file", tmp_path / "agent-token"], stderr=subprocess.PIPE)
        assert any("relays for it" in line for line in relay.stderr)
        (run,) = eventually(store.runs)
        more_readings(run.id)
        relay.send_signal(signal.SIGINT)
        assert relay.wait() == 0


def test_a_phone_sends_with_its_own_token_until_that_is_revoked(lab, store, more_readings):
    lab.plug_in(properties=ARM32)
    phone, lines = one_phone(), []
    prepared = deploy.Prepared(phone, 0, {}, tethered_because="this is quicker")
    with running_host(store.folder) as host:
        key = assignments.host_key(host.url)
        with supervise(host):
            first = deploy.launch(prepared, key, {"hz": 10, "drain_s": 0.5})
            more_readings(first.run_id, 1)
        (token,) = store.tokens()
        assert token.device == phone.id
        store.revoke_token(token.id)
        with supervise(host, say=lines.append):
            assert "refuses its token" in eventually(lambda: lines)[0]
            assert store.tokens() == []
        assignments.forget(phone.id)
        with supervise(host):
            more_readings(deploy.launch(prepared, key, {"hz": 10}).run_id, 1)
            assert len(store.tokens()) == 1
            deploy.retire(phone)
            assert store.tokens() == []


def test_up_deploys_to_a_phone_when_it_is_plugged_in(lab, store, more_readings):
    lines = []
    with running_host(store.folder) as host, supervise(host, adopt=True, say=lines.append) as rack:
        assert (rack.phones, lines) == (0, [])
        lab.plug_in(properties=ARM32)
        (run,) = eventually(store.runs)
        assert rack.phones == 1
    assert store.run(run.id).state == "finished"
    assert any("recording, tethered" in line for line in lines)


def test_without_adb_the_supervisor_is_silent(store, capfd):
    with running_host(store.folder) as host, supervise(host, adopt=True) as rack:
        assert rack.phones == 0
    assert capfd.readouterr() == ("", "")
