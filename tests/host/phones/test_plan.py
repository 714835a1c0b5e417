import pytest

from heatsoak.cli import main
from heatsoak.phones.gatord.plan import CapturePlan
from heatsoak.phones.soak import plan_reading
from heatsoak_agent.errors import HeatsoakError
from support.rack import GAME, write_apk

TOP = f'package = "{GAME}"\n'


@pytest.fixture
def read(tmp_path):
    def read(text, **flags):
        (tmp_path / "plan.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return plan_reading.read(tmp_path / "plan.toml", flags, CapturePlan(None, ()))

    return read


def test_flags_stand_over_the_top_a_scene_over_both_and_a_variant_over_a_scene(read):
    text = 'minutes = 1\nhz = 2\nmin_battery = "40%"\ntags = {build = 1, team = "a"}\nextras.a = 1\n'
    text += "[scenes.city]\nhz = 3\nbrightness = 9\nextras.b = true\n[variants.low]\nbrightness = 10\nextras.a = 0.5\n"
    (recipe,) = read(TOP + text, minutes=5, hz=1, tags={"build": "2"}).recipes.values()
    assert (recipe.minutes, recipe.hz, recipe.brightness, recipe.min_battery) == (5, 3, 10, 0.4)
    assert recipe.extras == {"a": 0.5, "b": True}
    assert recipe.tags == {"build": "2", "team": "a", "scene": "city", "variant": "low"}


def test_a_plan_whose_runs_could_never_be_judged_is_refused(read):
    with pytest.raises(HeatsoakError, match=r"scenes\.city\.minutes: every run would be too short"):
        read(TOP + "[scenes.city]\nminutes = 2\n")
    assert read(TOP + "min_duration_s = 60\n[scenes.city]\nminutes = 2\n").recipes


def test_a_plan_saved_on_windows_reads_like_any_other(read):
    text = TOP + '[scenes."café"]\n'
    assert read(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()).recipes == read(text).recipes


def test_a_steady_drift_of_the_room_cancels_between_variants(read):
    plan = read(TOP + "repeats = 2\n[scenes.city]\n[scenes.boss]\n[variants.a]\n[variants.b]\n[variants.c]\n")
    one_phone = list(enumerate(plan.order(0)))
    two_phones_once = [(slot, run) for phone in (0, 1) for slot, run in enumerate(plan.order(phone)) if run[2] == 1]
    for runs in (one_phone, two_phones_once):
        for scene in ("city", "boss"):
            assert len({sum(slot for slot, run in runs if run[:2] == (scene, variant)) for variant in "abc"}) == 1


def test_paths_count_from_the_plan_and_a_new_build_is_a_new_night(read, tmp_path):
    apks = [write_apk(tmp_path / "splits" / name) for name in ("base.apk", "config.apk")]
    (tmp_path / "model.gguf").touch()
    text = f'{TOP}apk = "splits"\n[scenes.game]\n[scenes.llm]\ncommand = ["/bin/sh", "--model=model.gguf", "-n", 8]\n'
    game, llm = read(text).recipes.values()
    assert (game.apk, llm.files) == (apks, [tmp_path / "model.gguf"])
    digest = read(text).digest()
    assert read("# a remark\n" + text).digest() == digest
    write_apk(apks[1], code=22)
    assert read(text).digest() != digest


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TOP + "[scenes.city]\nminute = 3", "scenes.city.minute: there is no such key; did you mean minutes?"),
        (TOP + "[scene.city]", "scenes: a plan needs at least one"),
        (TOP + '[scenes.city]\nminutes = "3"', "scenes.city.minutes: must be a valid number"),
        (TOP + "[scenes.city]\nminutes = nan", "scenes.city.minutes: must be a finite number"),
        (TOP + "[scenes.city]\nrepeats = 2", "scenes.city.repeats: belongs at the top"),
        (TOP + "[scenes.city]\n[variants.low]\nhz = 0", "variants.low.hz: hz must be from"),
        (TOP + "[scenes.city]\nscript_plays = true", "scenes.city.script_plays: needs script"),
        (TOP + "[scenes.city]\nextras.a = [1]", "scenes.city.extras.a: must be text, a number"),
        (TOP + '[scenes."a,b"]', "scenes.a,b: a name must have"),
        (TOP + '[[scenes]]\nname = "city"', "scenes: give each a table of its own"),
        (TOP + 'apk = "absent.apk"\n[scenes.city]', "absent.apk: no such file"),
        (TOP + 'apk = "plan.toml"\n[scenes.city]', "plan.toml is not an APK"),
        (TOP + '[scenes.city]\n[variants.new]\napk = "a.apk"\n[variants.old]', "variants.old.apk: is needed"),
        (TOP + "[scenes.city]\n[captures]", "captures.gatord: name gatord's file"),
        (TOP + "[scenes.city]\n[captures]\nrate = 3", "captures.rate: must be 'low'"),
        (TOP + 'notify = ["nowhere://token"]\n[scenes.city]', "notify: receiver 1 (nowhere://…) is not a URL"),
        (TOP + 'baseline = "build=1"\n[scenes.city]', "baseline: no run"),
        (TOP + "repeats = 600\n[scenes.a]\n[scenes.b]", "repeats: each phone would have 1200 runs"),
        ("[scenes.city]", "scenes.city.package: name either an app"),
        ('[scenes.llm]\ncommand = ["./llama-bench"]', "scenes.llm.command: ./llama-bench: no such file"),
        ("version = 2\nnovel = 1", "version: this plan is for a newer heatsoak"),
        ("minutes = ", "not TOML"),
    ],
)
def test_a_mistake_is_named_by_its_key_before_adb_is_asked(capsys, tmp_path, text, cause):
    write_apk(tmp_path / "a.apk")
    (tmp_path / "plan.toml").write_text(text)
    assert main(["soak", "--plan", str(tmp_path / "plan.toml")]) == 2
    assert cause in capsys.readouterr().err
