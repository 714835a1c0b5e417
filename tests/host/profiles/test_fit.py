import pytest

from heatsoak.core.records import DeviceRecord, Event
from heatsoak.profiles import refit
from heatsoak.profiles.pools import Pool
from heatsoak.profiles.view import describe
from heatsoak.simulator.game import Game
from heatsoak.simulator.handset import Design
from heatsoak.store import NewerFormat
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model.profile import Profile
from support.profiles import add_played, add_run, calibrated

IN_A_CASE = Design(frame_to_air_k_per_w=19, battery_to_air_k_per_w=13)


def true_resistance(design):
    by_battery = design.frame_to_battery_k_per_w + design.battery_to_air_k_per_w
    return 1 / (1 / design.frame_to_air_k_per_w + 1 / by_battery)


def shown(store, device="a"):
    return describe(store, store.device(device)).model_dump()


def figure(store, name="resistance_k_per_w", device="a"):
    return next((one for one in shown(store, device)["figures"] if one["id"] == name), None)


def reasons(store, device="a"):
    return {run["id"]: run["reason"] for run in shown(store, device)["runs"]}


def document(store, device="a"):
    refit.ensure_fitted(store, store.device(device))
    return Pool.of(store, store.device(device)).knowledge(device).profile()


@pytest.mark.parametrize("design", [IN_A_CASE, Design(governor="cliff", limit_c=41), Design(governor="oscillation")])
def test_the_fit_finds_the_simulator_s_constants(store, design):
    add_run(store, design=design, stated=True)
    resistance = figure(store)
    assert resistance["low"] < true_resistance(design) < resistance["high"] < 1.25 * resistance["low"]
    assert figure(store, "limit_c")["value"] == pytest.approx(design.limit_c, abs=0.6)
    Profile(document(store))


def test_each_run_has_its_own_room_and_more_runs_narrow_the_interval(store):
    add_run(store, ambient_c=17)
    before = figure(store)
    add_run(store, ambient_c=29)
    assert [run["room_c"] for run in shown(store)["runs"]] == pytest.approx([29, 17], abs=1.5)
    assert figure(store)["high"] - figure(store)["low"] < before["high"] - before["low"]


def test_a_room_that_is_stated_afterwards_is_fitted(store):
    run = add_run(store, ambient_c=17, seconds=400)
    estimated_c = shown(store)["runs"][0]["room_c"]
    store.update_run(run.id, meta=run.meta | {"ambient_c": 12})
    assert shown(store)["runs"][0]["room_c"] < estimated_c - 2


def test_another_app_changes_its_own_load_and_not_the_device(store):
    add_run(store, stated=True)
    before = document(store)
    add_run(store, game=Game("com.example.puzzle", frame_mcycles=6, cpu_w=1.6), stated=True)
    after = document(store)
    for name in ("resistance_k_per_w", "slow_s"):
        assert after["constants"][name]["value"] == pytest.approx(before["constants"][name]["value"], rel=0.04)
    assert after["apps"]["com.example.game"]["load"] == before["apps"]["com.example.game"]["load"]
    assert after["apps"]["com.example.puzzle"]["load"]["megacycles"] == pytest.approx(6, rel=0.06)


def test_without_a_measured_draw_no_figure_is_in_watts(store):
    add_run(store, hidden=["power_w"])
    assert figure(store) is None
    assert figure(store, "slow_s")["value"] == pytest.approx(480, rel=0.3)
    assert all(row["power_w"] is None for row in shown(store)["apps"][0]["sustainable"])


@pytest.mark.parametrize("marked_by", ["a profiler", "the background"])
def test_a_disturbed_stretch_is_left_out(store, marked_by):
    def disturbed(row):
        inside = 500 < row["t_s"] < 800
        more = {"app.foreground": int(not inside)} if marked_by == "the background" else {}
        return row | more | ({"power_w": 9.0} if inside else {})

    run = add_run(store, alter=disturbed, stated=True)
    if marked_by == "a profiler":
        assert shown(store)["runs"][0]["error_c"] > 0.3
        store.add_events(run.id, [Event(499, "excluded", "A capture was running.", 801)])
    [part] = shown(store)["runs"]
    assert part["seconds"] < 900
    assert part["error_c"] < 0.1


def test_invalid_and_simulated_runs_are_left_out_with_the_reason(store):
    short, simulated = add_run(store, seconds=200), add_run(store, seconds=400, simulated=True)
    cold = add_run(store, seconds=400, hidden=["temp_c"])
    assert shown(store)["source"] is None
    why = reasons(store)
    assert ("too short" in why[short.id], why[simulated.id]) == (True, "it is simulated")
    assert "no temperature" in why[cold.id]
    refit.set_included(store, short, True)
    assert shown(store)["source"] == "own"
    with pytest.raises(HeatsoakError, match="never share"):
        refit.set_included(store, simulated, True)


def test_a_stuck_sensor_teaches_nothing(store):
    run = add_run(store, seconds=400, alter=lambda row: row | {"temp_c": 30.0, "skin_c": 30.0})
    assert "never moves" in reasons(store)[run.id]


def test_excluding_deleting_and_resetting_undo_what_a_run_taught(store):
    good = add_run(store, seconds=600, stated=True)
    clean = figure(store)
    odd = add_run(store, seconds=900, design=IN_A_CASE, stated=True)
    assert figure(store)["value"] > 1.1 * clean["value"]
    refit.set_included(store, odd, False)
    assert figure(store) == clean
    refit.set_included(store, odd, True)
    store.delete_run(odd.id)
    assert figure(store) == clean
    refit.reset(store, store.device("a"))
    assert (shown(store)["source"], list(reasons(store))) == (None, [good.id])
    refit.set_included(store, good, True)
    assert figure(store) == clean


def test_a_profile_outlives_its_runs_raw_values(store):
    run = add_run(store, seconds=600)
    before = figure(store)
    assert store.expire_raw_values(run.id, -1)
    refit.refit(store, store.device("a"))
    assert figure(store) == before


def test_a_new_unit_starts_from_its_model_and_then_goes_its_own_way(store):
    add_run(store, "a", IN_A_CASE, stated=True)
    known = figure(store)
    store.put_device(DeviceRecord("b", "b", "Phone"))
    pooled = figure(store, device="b")
    assert shown(store, "b")["source"] == "model"
    assert pooled["low"] < known["low"] < pooled["value"] < known["high"] < pooled["high"]
    add_played(store, "b", Design(), level_at=calibrated)  # a steady load cannot tell the resistance from the room
    assert figure(store, device="b")["value"] == pytest.approx(true_resistance(Design()), rel=0.1)


def test_simulated_devices_and_other_models_never_join_a_pool(store):
    add_run(store, "twin", seconds=600, simulated=True)
    add_run(store, "other", seconds=600, model="Another")
    store.put_device(DeviceRecord("a", "a", "Phone"))
    assert (shown(store, "twin")["provenance"], shown(store, "other")["source"]) == ("simulated", "own")
    assert shown(store)["source"] is None
    assert store.document("model:Phone", "profile") is None
    assert store.document("model:Phone", "simulated_profile")["document"]["apps"]


def test_a_newer_release_s_fit_is_left_as_it_is(store):
    store.put_device(device := DeviceRecord("a", "a"))
    store.put_document("device:a", "fit", {"v": 99})
    with pytest.raises(NewerFormat):
        refit.refit(store, device)
    assert store.document("device:a", "fit") == {"v": 99}
