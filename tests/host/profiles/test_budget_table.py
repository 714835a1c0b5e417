"""The table that ships: its scenes, levels, headroom and files, held against what the simulated phone really does."""

import csv
import io
from dataclasses import replace

import pytest

from heatsoak.cli import main
from heatsoak.core.records import DeviceRecord, Event
from heatsoak.exports.budgets import render
from heatsoak.profiles.budgets import NO_LIMIT, NO_ROOM, chip_fallbacks
from heatsoak.results.budgets import NOTHING_LASTS
from heatsoak.services.profiles import budget_table
from heatsoak.simulator.game import MENU, Game, Scene
from heatsoak.simulator.handset import Design
from heatsoak.store import open_store
from heatsoak_agent.errors import HeatsoakError
from support.host import api_client
from support.profiles import add_played, add_run, calibrated, play

CITY = Game(frame_mcycles=14.0, scenes=(Scene("city"),))
GARDEN = Game(frame_mcycles=4.0, scenes=(Scene("garden"),))
TOUR = Game(
    frame_mcycles=10.0, scenes=(Scene("Docks", 200), MENU, Scene("Arena", 200, gpu=1.3), Scene("Park", 200, 0.6))
)
HOSTILE = '=Tab "10",\n[x]'
SEVERE_C = 49.0


def with_headroom(reading):
    return reading | {"thermal.headroom": (reading["skin_c"] - (SEVERE_C - 30)) / 30}


def row_of(scene, room_c=25, horizon_s=None):
    return next(row for row in scene.budgets if (row.ambient_c, row.horizon_s) == (room_c, horizon_s))


def lasts(game, level, room_c=25):
    return all(phone.fps > 57 for phone in play(Design(), game, room_c, 3600, level=level))


@pytest.fixture(scope="module")
def rack(tmp_path_factory):
    """Two models with one chip. The first ran its heavy scene before its light one; the second is the hotter."""
    with open_store(tmp_path_factory.mktemp("rack") / "store") as store:
        for device, model in (("a", "Phone"), ("b", HOSTILE)):
            store.put_device(DeviceRecord(device, device, model, facts={"soc": "X1"}))
        add_played(store, game=CITY, tags={"scene": "city"}, alter=with_headroom, level_at=calibrated)
        add_played(store, game=GARDEN, seconds=400, tags={"scene": "garden"})
        add_played(store, "b", Design(limit_c=42.0), CITY, level_at=calibrated)
        yield store, budget_table(store)


def test_the_heaviest_scene_ships_though_a_lighter_one_ran_last(rack):
    [app] = rack[1].models[1].apps
    city, garden = app.scenes
    assert [(scene.id, scene.run) for scene in app.scenes] == [("city", "run-0"), ("garden", "run-1")]
    assert app.budgets == city.budgets and not city.caveats
    assert lasts(CITY, row_of(city).level) and not lasts(CITY, row_of(city).level + 2)
    assert row_of(garden).level == 9


def test_the_headroom_is_where_the_phone_is_first_capped_or_has_a_reason(rack):
    hot, phone = rack[1].models
    capped_c = next(one.skin_c for one in play(Design(), CITY, 24, 3600) if one.steps_down)
    assert phone.headroom.value == pytest.approx(1 - (SEVERE_C - capped_c) / 30, abs=0.025)
    each = phone.apps[0].scenes[0].level_headroom
    assert len(each) == 10 and each == sorted(each, reverse=True)
    assert hot.headroom is None and "thermal.headroom" in hot.no_headroom


def test_csv_and_unreal_have_each_model_and_then_the_weakest_for_its_chip(rack):
    store, table = rack
    hot, phone = (row_of(model.apps[0]).level for model in table.models)
    assert hot < phone
    client = api_client(store)
    rows = list(csv.DictReader(io.StringIO(client.get("/v1/budgets?format=csv").text)))
    assert [(row["model"], row["chip"], row["scene"], int(row["level"])) for row in rows] == [
        ('\'=Tab "10", [x]', "X1", "unnamed", hot),
        ("Phone", "X1", "city", phone),
        ("Phone", "X1", "garden", 9),
        ("", "X1", "unnamed", hot),
    ]
    ini = render(table, "unreal", 25, None)
    assert [line for line in ini.splitlines() if line.startswith("+MatchProfile")] == [
        f'+MatchProfile=(Profile="Heatsoak_{name}",Match=((SourceType={source},CompareType=CMP_Equal,MatchString="{text}")))'
        for name, source, text in (
            ("Model_Tab_10_x", "SRC_DeviceModel", r"=Tab \"10\",\n[x]"),
            ("Model_Phone", "SRC_DeviceModel", "Phone"),
            ("Chip_X1", "SRC_ConfigRuleVar", "ro.soc.model|X1"),
        )
    ]
    assert f"[Heatsoak_Model_Phone DeviceProfile]\nDeviceType=Android\nBaseProfileName=Heatsoak_Level{phone}\n" in ini
    assert f"BaseProfileName=Android\n+CVars=heatsoak.Level={phone}\n" in ini
    assert "rooms of 15" in client.get("/v1/budgets?format=csv&ambient_c=27").json()["detail"]
    assert "com.example.game" in client.get("/v1/budgets?app=other").json()["detail"]


def rows_in(table):
    return list(csv.DictReader(io.StringIO(render(table, "csv", 25, None))))


def without_levels(model, why):
    [app] = model.apps
    for row in (*app.budgets, *app.scenes[0].budgets):
        row.level, row.no_level = None, why


def test_a_game_is_never_given_the_rows_of_the_bench_or_of_another_app(rack):
    table = rack[1].model_copy(deep=True)
    apps = table.models[1].apps
    apps.insert(0, apps[0].model_copy(update={"id": "bench-1-arithmetic"}))
    assert {(row["app"], row["version"]) for row in rows_in(table)} == {("com.example.game", "1")}
    only_benched = table.models[1].model_copy(update={"apps": apps[:1]})
    with pytest.raises(HeatsoakError, match="soak your own app"):
        rows_in(table.model_copy(update={"models": [only_benched], "chips": []}))
    apps[0].id = "another"
    with pytest.raises(HeatsoakError, match=r"10 levels; choose one of another, com\.example\.game"):
        rows_in(table)


def test_a_file_ships_the_scene_that_is_heaviest_in_its_room(rack):
    table = rack[1].model_copy(deep=True)
    city, garden = table.models[1].apps[0].scenes
    row_of(garden).level = row_of(city).level - 1
    assert [row["scene"] for row in rows_in(table) if row["model"] == "Phone"] == ["garden", "city"]


def test_a_phone_on_which_nothing_lasts_starts_at_the_lightest_level(rack):
    table = rack[1].model_copy(deep=True)
    without_levels(table.models[0], NOTHING_LASTS)
    assert (rows_in(table)[0]["level"], rows_in(table)[0]["start_level"]) == ("", "0")
    profile = "[Heatsoak_Model_Tab_10_x DeviceProfile]\nDeviceType=Android\nBaseProfileName=Heatsoak_Level0\n"
    assert profile in render(table, "unreal", 25, None)


def test_a_stronger_model_with_no_calibration_does_not_take_the_level_from_its_chip(rack):
    models = rack[1].model_copy(deep=True).models
    without_levels(models[1], "Run 'heatsoak calibrate'.")
    assert [chip.model for chip in chip_fallbacks(models)] == [HOSTILE]


def test_markers_give_scenes_and_a_level_that_was_played_needs_no_calibration(store, capsys, tmp_path):
    marks = [(0, "Docks"), (200, "(menu)"), (250, "Arena"), (450, "Park")]
    add_played(store, game=TOUR, seconds=650, events=[Event(t, "marker", f"scene: {n}") for t, n in marks])
    [model] = budget_table(store).models
    arena, docks, park = model.apps[0].scenes
    assert (arena.id, docks.id, park.id) == ("Arena", "Docks", "Park")
    assert row_of(park, 20).level == 9 and lasts(replace(TOUR, scenes=TOUR.scenes[-1:]), 9, 20)
    assert row_of(arena).level is None
    assert main(["profile", "export", "--store", str(tmp_path / "store"), "-o", str(tmp_path / "tiers.ini")]) == 0
    assert "heatsoak calibrate" in capsys.readouterr().out
    assert "+MatchProfile" not in (tmp_path / "tiers.ini").read_text(encoding="utf-8")


def test_what_is_not_sure_is_said(store, capsys, tmp_path):
    for device, facts in (("new", {"soc": "MT6893", "sdk": 33}), ("old", {"soc": "mt6893", "sdk": 30})):
        store.put_device(DeviceRecord(device, device, "Phone", facts=facts))
    for device, scene, build, mcycles in (("new", "gone", "1", 5.0), ("old", "garden", "2", 4.0)):
        run = add_run(store, device, game=replace(GARDEN, frame_mcycles=mcycles), seconds=400)
        store.update_run(run.id, tags={"scene": scene, "build": build})
    assert main(["profile", "export", "--store", str(tmp_path / "store"), "-o", str(tmp_path / "tiers.csv")]) == 0
    out, (gone, garden, *_) = capsys.readouterr().out, rows_in(budget_table(store))
    assert "gone or 1 other" in out and gone["chip"] == "MT6893"
    for caveat in (NO_LIMIT, NO_ROOM, "gone was last played in build 1, not 2."):
        assert caveat in out and caveat in gone["note"]
    assert "build" not in garden["note"]


def test_of_two_close_scenes_the_heavier_ships_though_only_the_lighter_was_played_cool(store):
    game = Game(frame_mcycles=14.0, scenes=(Scene("Docks", 420), Scene("Arena", 300, gpu=1.04)))
    events = [Event(t_s, "marker", f"scene: {name}") for t_s, name in ((0, "Docks"), (420, "Arena"))]
    add_played(store, design=Design.retail("power budget", 1), game=game, seconds=720, events=events)
    assert [scene.id for scene in budget_table(store).models[0].apps[0].scenes] == ["Arena", "Docks"]


def test_a_phone_that_hides_its_gpu_gets_the_heaviest_level_that_it_was_seen_to_hold(store):
    hidden = ("gpu_mhz", "gpu_util", "gpu_cap_mhz", "gpu_max_mhz", "power_w")
    add_played(store, game=CITY, hidden=hidden)
    assert "lighter level" in row_of(budget_table(store).models[0].apps[0]).no_level
    add_played(store, game=CITY, hidden=hidden, level_at=lambda _: 0)
    assert row_of(budget_table(store).models[0].apps[0], 20).level == 0
    add_played(store, game=replace(GARDEN, package="other"), seconds=400)
    with pytest.raises(HeatsoakError, match=r"one app; choose one of com\.example\.game, other"):
        render(budget_table(store), "unreal", 25, None)
