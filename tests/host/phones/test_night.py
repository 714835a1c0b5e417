"""Plans, through a real adb and adbd. The phones are tethered, which spares qemu's slow start."""

import json
import subprocess

from prometheus_client.parser import text_string_to_metric_families

from heatsoak.exports.prometheus import exposition
from heatsoak.store import soaks
from support.adbd import ARM32, ip
from support.gatord import make_profilable, write_gatord
from support.rack import GAME, assert_left_as_found, receiver, with_game, write_apk
from support.waiting import eventually

BAD_NIGHT = f"""
package = "{GAME}"
apk = "game.apk"
minutes = 0.05
min_duration_s = 0
return_minutes = 0.03
hz = 4
frames = "full"
tags.build = 7

[scenes.city]
extras.scene = "city"
[scenes.boss]
extras.scene = "boss"
minutes = 0.16  # long enough for a hang
[variants.low]
extras.quality = 0
[variants.high]
minutes = 0.05
extras.quality = 2
"""


def plug_in(lab, model, when="never", then=""):
    """A phone whose game draws. In the scene and variant `when`, it does `then`, once."""
    handset = lab.plug_in(properties=ARM32 | {"ro.product.model": model})
    handset.write("/data/apps/compositor", "")
    once = f'[[ "$*" = *"{when}"* && ! -e /data/apps/done ]] && true >/data/apps/done && {{ {then or ":"}; }}'
    return with_game(handset, f"pretend draw\n{once}")


def test_a_night_with_a_crash_a_freeze_and_a_lost_phone_names_exactly_those(lab, heatsoak, store, tmp_path):
    crashing = plug_in(lab, "A", "city --ei quality 2", "sleep 1; pretend crash 'no texture'; exit")
    freezing = plug_in(lab, "B", "boss --ei quality 0", "sleep 2; pretend freeze")
    leaving = plug_in(lab, "C")
    write_apk(tmp_path / "game.apk", "2.1", 7)
    (tmp_path / "nightly.toml").write_text(BAD_NIGHT)
    with receiver() as (url, messages):
        flags = ["--plan", tmp_path / "nightly.toml", "--notify", url, "--dashboard", "http://lab.example"]
        flags += ["--baseline", "previous", "--report", tmp_path / "report.json"]
        soak = lab.start(["heatsoak", "soak", *flags], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert "12 runs to go, on 3 phones. It should take about" in soak.stderr.readline()
        eventually(lambda: store.documents("nights"))
        eventually(lambda: soaks.night(store, "latest").cells[-1].state == "running", timeout_s=200)
        ip("link", "delete", "usb0-3")
        leaving.disconnect()
        output, progress = soak.communicate()

    night = soaks.night(store, "latest")
    wrong = {(cell.model, cell.scene, cell.variant): cell for cell in night.cells if cell.state != "done"}
    crashed, frozen, lost = ("A", "city", "high"), ("B", "boss", "low"), ("C", "boss", "high")
    states = {key: (cell.state, cell.crashes) for key, cell in wrong.items()}
    assert states == {crashed: ("failed", 1), frozen: ("failed", 0), lost: ("invalid", 0)}, output + progress
    # The crash may come before any frame is read, and then hangs are unknown.
    assert (wrong[crashed].hangs or 0, wrong[frozen].hangs) == (0, 1)
    assert (soak.returncode, night.state) == (1, "ended")
    assert "of 12 runs, 9 done, 2 failed and 1 invalid." in output
    assert "IllegalStateException: no texture" in wrong[crashed].why
    assert "cut short: the phone went away" in wrong[lost].why
    (excerpt,) = soaks.kept_log(store, wrong[crashed].run).excerpts
    assert "FATAL EXCEPTION" in excerpt.lines[0]
    run = store.run(f"boss-low-7-{wrong[frozen].phone.replace(' ', '-')}")
    assert (run.tags["app_version"], run.tags["night"]) == ("2.1+7", night.id)
    assert [cell.variant for cell in night.cells[:8:4]] == ["low", "high"]

    report = json.loads((tmp_path / "report.json").read_text())
    outcomes = {(cell["model"], cell["scene"], cell["variant"]): cell["outcome"] for cell in report["cells"]}
    named = {key: outcome for key, outcome in outcomes.items() if outcome != "no_baseline"}
    assert (named, len(outcomes)) == ({crashed: "failed", frozen: "failed", lost: "invalid"}, 12)
    assert report["exit_code"] == 1 and report["sentence"] in output
    assert f"http://lab.example/v1/builds/report?runs=night%3D{night.id}" in messages[-1]["message"]

    told = [message["title"] for message in messages]
    assert [("a crash" in title, "is lost" in title) for title in told] == [
        (True, False),
        (False, True),
        (False, False),
    ]
    assert f"http://lab.example/#/runs/{wrong[crashed].run}" in messages[0]["message"]

    families = {family.name: family.samples for family in text_string_to_metric_families(exposition(store).decode())}
    assert {one.labels["state"]: one.value for one in families["heatsoak_night_runs"] if one.value} == {
        "done": 9,
        "failed": 2,
        "invalid": 1,
    }
    assert [one.labels["model"] for one in families["heatsoak_result_crashes"] if one.value] == ["A"]
    for handset in (crashing, freezing):
        assert_left_as_found(handset)


def test_a_killed_night_carries_on_and_a_bad_scene_or_phone_stops_nothing(lab, heatsoak, store, tmp_path):
    handset = plug_in(lab, "A")
    make_profilable(handset)
    write_gatord(tmp_path / "gatord", GAME)
    plan = tmp_path / "nightly.toml"
    plan.write_text(
        f'package = "{GAME}"\nphones = ["{handset.serial}", "ABSENT"]\nminutes = 0.02\nmin_duration_s = 0\nhz = 4\n'
        '[captures]\ngatord = "gatord"\nkeep = "kept"\n'
        '[scenes.first]\n[scenes.other]\npackage = "com.example.absent"\n[scenes.last]\n'
    )
    checked = heatsoak("soak", "--plan", plan, "--dry-run", status=2)
    assert "3 runs cannot take place: ABSENT: it is not attached" in checked.stderr
    assert "com.example.absent is not installed" in checked.stderr
    assert not store.documents("nights") and not handset.path("/data/local/tmp/heatsoak").exists()

    soak = lab.start(["heatsoak", "soak", "--plan", plan], stderr=subprocess.PIPE)
    assert any("last: soaking for" in line for line in soak.stderr)
    soak.kill()
    soak.wait()
    before = soaks.night(store, "latest")

    done = heatsoak("soak", "--plan", plan, "--json", status=3)
    night = json.loads(done.stdout)
    assert f"Carrying on night {before.id}: 1 run to go" in done.stderr
    assert [cell["state"] for cell in night["cells"]] == ["done", "missing", "done", *["missing"] * 3]
    assert night["cells"][0]["run"] == before.cells[0].run and night["cells"][2]["run"] != before.cells[2].run
    assert [one.tags["trigger"] for one in store.runs(parent=night["cells"][2]["run"], kinds=None)] == ["hot"]
    assert_left_as_found(handset)
