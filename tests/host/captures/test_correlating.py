"""What a placed capture says beside its run: thermal state, agreement with the agent, and cold against hot."""

import numpy as np
import pytest

from heatsoak.captures.agreement import agreement
from heatsoak.captures.compare import compare_captures
from heatsoak.captures.describing import describe_capture
from heatsoak.captures.thermal import thermal_state
from heatsoak.core.records import Event
from heatsoak.counters import derived
from heatsoak.services.placing import place_capture
from heatsoak_agent.errors import HeatsoakError
from support.apc import Apc, clocks_at, soak_capture
from support.captures import add_run, imported, pair_at
from support.host import api_client


def clock_mhz(t_s):
    return np.where(t_s < 300, 1300.0, 620.0)


THROTTLING = {
    "temp_c": lambda t_s: np.minimum(30 + t_s * 13 / 300, 43),
    "gpu_mhz": clock_mhz,
    "gpu_cap_mhz": clock_mhz,
    "gpu_max_mhz": lambda _: 1300,
    "fps": lambda t_s: np.where(t_s < 300, 60.0, 30.0),
    "mali.duration_ns": lambda _: 1e9,
    "mali.MaliGPUActiveCy": lambda t_s: 0.9e6 * clock_mhz(t_s),
}


@pytest.fixture
def take(tmp_path, store):
    def take(at_s, **options):
        return imported(
            soak_capture(tmp_path, pair_at(0), at_s, name=f"at {at_s}", **{"seconds": 1, **options}), store
        ).run

    return take


@pytest.fixture
def soak(store):
    excluded = [Event(895, "excluded", "a Streamline capture", 915)]
    return add_run(store, duration_s=1500, series=THROTTLING, events=excluded, meta={"limit_c": 43})


def test_a_cold_capture_is_told_how_far_it_is_from_sustainable(store, soak, take):
    assert thermal_state(store, take(20, gpu_mhz=1300)).sentence == (
        "Taken cold (30.9 °C) at 1,300 MHz; once throttled, the run sustained 620 MHz, "
        "so the capture ran 110% faster than the phone can hold."
    )


@pytest.mark.parametrize(("at_s", "state"), [(150, "warming"), (280, "hot"), (600, "throttled"), (900, "throttled")])
def test_states(store, soak, take, at_s, state):
    assert thermal_state(store, take(at_s)).state == state


def test_a_run_that_never_throttled_gives_only_the_models_estimate(store, take):
    add_run(store, series={"temp_c": lambda _: 33, "gpu_mhz": lambda _: 400, "advice.gpu_mhz": lambda _: 700})
    assert (
        thermal_state(store, take(20, gpu_mhz=400)).sentence
        == "Taken at 33.0 °C, at 400 MHz; the sustainable clock is an estimated 700 MHz."
    )


@pytest.mark.parametrize(("busy", "agrees"), [(0.9, True), (0.6, False)])
def test_agreement_on_a_shared_counter(store, soak, take, busy, agrees):
    capture = take(20.4, seconds=3, gpu_mhz=1300, busy=busy)
    found = agreement(store, capture)
    assert {row.name: row.ratio for row in found.counters} == pytest.approx(
        {"mali.MaliGPUActiveCy": busy / 0.9, "gpu_mhz": 1}, rel=1e-4
    )
    assert found.agrees is agrees
    assert agreement(store, capture) == found


def test_a_capture_that_is_moved_is_held_against_its_new_place(store, soak, take):
    capture = take(20.4, seconds=3, gpu_mhz=1300, busy=0.9)
    assert agreement(store, capture).agrees
    assert agreement(store, place_capture(store, capture, None, 600.4).run).agrees is False


def test_no_shared_counter_is_not_agreement(store, take):
    add_run(store)
    assert agreement(store, take(20)).agrees is None


@pytest.mark.parametrize(
    ("second", "work", "cause"),
    [
        ({"gpu_mhz": 650, "fps": 30}, 0, "The cause is the clock."),
        ({"gpu_mhz": 1300, "fps": 40}, 0.5, "The cause is the work."),
        ({"gpu_mhz": 650, "fps": 20}, 0.5, "The cause is the clock and the work."),
        ({"gpu_mhz": 1300, "fps": 30, "busy": 0.45}, 0, "The cause is not the GPU."),
    ],
)
def test_comparing_per_frame_tells_a_lower_clock_from_more_work(store, soak, take, second, work, cause):
    found = compare_captures(store, take(20, gpu_mhz=1300), take(600, **second))
    changes = {row.name: row.change for row in found.rows}
    assert changes["GPU cycles"] == pytest.approx(work, abs=0.01)
    assert changes["mali.MaliCoreActiveCy"] == pytest.approx(work, abs=0.01)
    assert found.sentence.endswith(cause)


def test_without_presents_the_runs_frame_rate_serves_and_without_either_counts_are_per_second(tmp_path, store, take):
    apc = Apc(clocks=clocks_at(pair_at(0), 600))
    [active] = apc.mali("G710", ["GPU_ACTIVE"])
    apc.block((tenth / 10, {active: 60_000_000}) for tenth in range(1, 100))
    unplaced = imported(apc.write(tmp_path / "plain.apc"), store).run
    found = compare_captures(store, unplaced, unplaced)
    assert (found.per, found.rows[0].unit) == ("second", "cycles/second")
    assert found.rows[0].a == pytest.approx(600e6) and "no frames" in found.warnings[0]
    add_run(store, duration_s=900, series=THROTTLING)
    found = compare_captures(store, take(20), imported(tmp_path / "plain.apc", store).run)
    assert next(row.b for row in found.rows if row.name == "GPU cycles") == pytest.approx(20e6)
    assert "counted differently" in found.warnings[0]


def test_the_pass_that_grew_is_named_although_the_clock_fell(store, soak, take):
    def with_passes(capture, fps, **lengths_ms):
        spans = [
            Event(frame / fps, "span", name, frame / fps + ms / 1000, {"track": "fragment"})
            for frame in range(fps)
            for name, ms in lengths_ms.items()
        ]
        store.add_events(capture.id, spans)
        return capture

    before = with_passes(take(20, gpu_mhz=1300), 60, Shadows=2, Lighting=5)
    after = with_passes(take(600, gpu_mhz=650, fps=30), 30, Shadows=4, Lighting=13)
    moved = compare_captures(store, before, after).moved_most("span")
    named = {row.name: row.change for row in moved if "(fragment)" in row.name}
    assert named == {"Lighting (fragment)": pytest.approx(0.3, abs=0.02)}


def test_arms_formulas_work_on_a_capture(store, soak, take):
    assert derived.totals(store, take(20), 0.2, 0.7).values["MaliCoreUtil"] == pytest.approx(90, abs=0.1)


def test_a_capture_dropped_on_the_page_shows_under_its_run(tmp_path, store, soak, take):
    later = take(600, gpu_mhz=620, fps=30)
    upload = Apc(clocks=clocks_at(pair_at(0), 20))
    upload.block([(0.5, {upload.counter("a", "Odd, name:<b>", units="B"): 7})])
    upload.annotate(upload.marker(-0.25, "before"))
    with api_client(store) as client:
        reply = client.post("/v1/imports?filename=a.apc.zip", content=upload.write(tmp_path / "a.apc.zip").read_bytes())
        assert reply.status_code == 201, reply.text
        first, second = client.get("/v1/runs/soak/captures").json()
        assert (first["id"], first["offset_s"], first["units"]) == (reply.json()["id"], 20, {first["series"][0]: "B"})
        assert second["series"][:3] == ["gpu.active_mhz", "gpu_mhz", "frame_ms"]
        for capture in (first, second):
            shown = client.get(f"/v1/runs/{capture['id']}/series", params={"names": ",".join(capture["series"])}).json()
            assert set(shown["series"]) == set(capture["series"])
        assert (
            client.get("/v1/captures/compare", params={"a": later.id, "b": later.id}).json()["rows"][0]["change"] == 0
        )
        assert client.get("/v1/captures/compare", params={"a": later.id, "b": "soak"}).status_code == 400
        assert client.get("/v1/runs/nothing/captures").status_code == 404


def test_a_capture_stored_by_a_newer_release_is_refused(store, soak, take):
    capture = take(20)
    store.put_document(f"run:{capture.id}", "capture", {"v": 2})
    with pytest.raises(HeatsoakError, match="newer heatsoak"):
        describe_capture(store, capture)
