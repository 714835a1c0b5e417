"""`heatsoak bench` through a real adb and adbd. Chromium stands in for the phone's browser, inside its network."""

import json
import re
import statistics
import subprocess
import threading
import zipfile

import pytest
from playwright.sync_api import sync_playwright

from heatsoak.phones import bench, browser
from heatsoak.phones.adb import Adb, one_phone
from heatsoak.phones.soak.presence import Presence
from heatsoak.phones.soak.recipe import Recipe
from heatsoak.phones.soak.rig import Rig
from support.adbd import ARM32
from support.needs import program
from support.soaks import columns_of, command, put_run
from support.waiting import eventually

CHROME = "com.android.chrome/com.google.android.apps.chrome.IntentDispatcher"
# Turns alternate and each ends with an empty queue, so that other load on the machine falls on both alike.
DOUBLING = """async (scripts) => {
  const [{ Frames }, { prepare }] = await Promise.all(["frames.js", "loads.js"].map((name) => import(scripts + name)));
  const gl = document.createElement("canvas").getContext("webgl2");
  const frames = new Frames(gl, prepare(gl, "arithmetic"));
  const rate = async (units) => {
    const [busy, rest] = [await frames.run(units, Infinity, 0.05), await frames.finish()];
    return (busy.frames + rest.frames) / (busy.seconds + rest.seconds);
  };
  await rate(1);
  const rates = [];
  for (let turn = 0; turn < 13; turn++) rates.push(await rate(turn % 2 ? 4 : 2));
  return rates;
}"""


def with_browsers(handset, *activities):
    """As Android answers: with the one browser, or with its chooser and then a list."""
    resolved = activities[0] if len(activities) == 1 else "android/com.android.internal.app.ResolverActivity"
    listed = "".join(f"echo '    {activity}'; " for activity in activities)
    handset.add_command("cmd", f"case $2 in resolve-activity) echo {resolved} ;; *) {listed} ;; esac")
    for activity in activities:
        handset.write(f"/data/apps/{activity.partition('/')[0]}", "exit 0\n")
    return handset


def test_from_the_cable_to_a_page_that_counts_finished_work(bundle, lab, store, tmp_path):
    handset = with_browsers(lab.plug_in(), CHROME)
    shared, intents = tmp_path / "shared.zip", handset.path("/data/apps/intents.log")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = lab.start(["heatsoak", "bench", "--json", "--share", shared], **pipes)
    inside = tmp_path / "chromium"
    inside.write_text(f'#!/bin/sh\nexec nsenter --net --target {handset.pid} {program("chromium")} "$@"\n')
    inside.chmod(0o755)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=inside)
        page, other = chromium.new_page(), chromium.new_page()
        eventually(lambda: process.poll() is not None or (intents.exists() and intents.read_text()), timeout_s=240)
        assert process.poll() is None, process.communicate()
        url, key = re.search(rf"-d (http\S+key=(\w+)) .*-n {CHROME}", intents.read_text()).groups()
        assert handset.settings()["system.screen_brightness"] == "128"

        # A page of another origin is refused, even with the key.
        other.goto(url.replace("127.0.0.1", "localhost").partition("/bench")[0])
        forge = "(url) => fetch(url, {method: 'POST', body: '{\"markers\": [\"forged\"]}', mode: 'no-cors'})"
        with other.expect_response(re.compile("/v1/app")) as refused:
            other.evaluate(forge, url.replace("/bench", "/v1/app"))
        assert refused.value.status == 403
        assert other.evaluate("async () => (await fetch('/v1/budget')).status") == 403

        page.goto(url)
        out, err = process.communicate(timeout=240)
        page.wait_for_selector("text=The load is off", timeout=60_000)
        # On a busy machine it takes more turns for the noise to average out. None is thrown away.
        ratios, half = [], pytest.approx(0.5, rel=0.1)
        while not ratios or (statistics.geometric_mean(ratios) != half and len(ratios) < 60):
            rates = page.evaluate(DOUBLING, f"/bench/{key}/")
            ratios += [rates[n] / (rates[n - 1] * rates[n + 1]) ** 0.5 for n in range(1, len(rates), 2)]
        chromium.close()

    print(f"Doubled work finished {statistics.geometric_mean(ratios):.3f} of the frames, in {len(ratios)} turns.")
    assert statistics.geometric_mean(ratios) == half, ratios
    (result,) = json.loads(out)
    assert (process.returncode, result["failure"]["cause"]) == (3, "software_renderer"), err
    assert (result["peak_speed"], result["forecast"], result["figures"]) == (None, None, [])
    run = store.run(result["run"])
    assert (run.state, run.meta["throughput_unit"]) == ("finished", "bench-1-arithmetic-software units/s")
    series = store.read(run.id, ["throughput", "level"])
    assert series["throughput"].values.max() > 0 and set(series["level"].values) == {9}
    assert not store.events(run.id, ["marker"])
    assert (handset.settings(), handset.processes("heatsoak")) == ({}, [])
    with zipfile.ZipFile(shared) as file:
        assert "snapshot/sys/class/thermal/thermal_zone0/temp" in file.namelist()
        everything = b"".join(map(file.read, file.namelist()))
    assert not [
        text for text in ("STANDIN1", run.device, result["name"], handset.serial) if text.encode() in everything
    ]


def test_a_rack_names_each_phone_that_cannot_run_it(lab, capsys, store):
    lab.plug_in()
    handset = with_browsers(lab.plug_in(properties=ARM32), "org.mozilla.firefox/.Receiver", CHROME)
    assert browser.find(one_phone(handset.serial)) == CHROME
    done = command(capsys, "bench", "--json")
    bare, tethered = sorted((result["failure"] for result in done.json), key=lambda failure: failure["cause"])
    assert (done.code, bare["cause"], tethered["cause"]) == (2, "no_browser", "unusable")
    assert bare["sentence"] in done.err  # at once, and not only when the whole rack has ended
    assert "32-bit" in tethered["sentence"] and not store.runs()


@pytest.mark.parametrize(
    ("in_front", "cause"),
    [("org.chromium.chrome.browser.firstrun.FirstRunActivity", "welcome_screen"), (".Main", "not_opened")],
)
def test_a_page_that_never_starts(lab, store, monkeypatch, in_front, cause):
    handset = lab.plug_in()
    handset.write(
        "/data/dumps/activity", f"  topResumedActivity=ActivityRecord{{5b1 u0 com.android.chrome/{in_front} t9}}\n"
    )
    monkeypatch.setattr(bench, "OPEN_TIMEOUT_S", 0)
    phone, run = one_phone(), put_run(store, columns_of(temp_c=[30]), state="live")
    rig = Rig(Adb(), None, store, "", threading.Event())
    waiting, presence = bench.PhoneBench(rig, phone, bench.Order(Recipe(), "mixed"), print), Presence(phone)
    with pytest.raises(bench.Failed) as failed:
        waiting._wait_for_the_page(run.id, presence, "com.android.chrome")
    presence.close()
    assert failed.value.cause == cause
