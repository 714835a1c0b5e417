import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatsoak.captures.alignment import NoAlignment
from heatsoak.captures.by_clock import by_clock
from heatsoak.core.records import ClockPair, StartClocks
from support.apc import CLOCKS
from support.captures import add_run, imported, pair_at
from support.needs import shared

S = 10**9


def phone_clocks(awake_s, slew, suspends):
    """The truth: the clocks after `awake_s` of the run, and the run's time then. Each suspend is (when, how long)."""
    asleep_s = sum(length for when, length in suspends if when <= awake_s)
    t_s = awake_s + asleep_s
    raw_ns, mono_ns = CLOCKS.raw_ns + round(awake_s * (1 + slew) * S), CLOCKS.mono_ns + round(awake_s * S)
    return ClockPair(t_s, "boot", raw_ns, mono_ns, CLOCKS.boot_ns + round(t_s * S), CLOCKS.wall_ns + round(t_s * S))


def as_recorded(pair, version):
    """gatord reads the boot and wall clocks late, and older versions lack some clocks."""
    late_ns = 1_600_000
    mono_ns, boot_ns = pair.mono_ns if version >= 910 else None, pair.boot_ns + late_ns if version >= 800 else None
    return StartClocks(pair.raw_ns, mono_ns, boot_ns, pair.wall_ns + late_ns)


@given(
    awake_s=st.floats(0, 299),
    slew=st.floats(-30e-6, 30e-6),
    suspends=st.lists(st.tuples(st.floats(1, 290), st.floats(0.5, 7200)), max_size=3),
    version=st.sampled_from([780, 860, 972]),
)
def test_within_a_millisecond_across_suspend_and_slew(awake_s, slew, suspends, version):
    # The store keeps a joint reading every 30 s, and the first after each suspend.
    read_at = sorted({*range(0, 301, 30), *(when + 0.001 for when, _ in suspends)})
    truth = phone_clocks(awake_s, slew, suspends)
    found = by_clock(as_recorded(truth, version), 0, [phone_clocks(when, slew, suspends) for when in read_at])
    between_two_suspends = sum(0 <= when - awake_s <= 0.001 or 0 <= awake_s - when <= 0.001 for when, _ in suspends) > 1
    assert abs(found.offset_s - truth.t_s) <= (found.uncertainty_s if between_two_suspends else 0.001)


def test_a_suspend_during_the_capture_shows_in_the_uncertainty():
    pairs = [phone_clocks(when, 0, [(35, 60)]) for when in (0, 30, 36, 60)]
    assert by_clock(as_recorded(pairs[1], 972), 10, pairs).uncertainty_s == pytest.approx(60, abs=0.01)
    assert by_clock(as_recorded(pairs[1], 972), 4, pairs).uncertainty_s < 0.001


def test_a_run_that_outlived_a_reboot_is_matched_in_the_right_boot():
    second_boot = StartClocks(CLOCKS.raw_ns, CLOCKS.raw_ns + 5, CLOCKS.raw_ns + 5, CLOCKS.wall_ns + 5000 * S)
    pairs = [pair_at(0), pair_at(30), *(pair_at(t_s, second_boot, 5000, "next") for t_s in (4990, 5020))]
    assert by_clock(second_boot, 1, pairs).offset_s == pytest.approx(5000)


@pytest.mark.parametrize(
    "other",
    [
        replace(CLOCKS, wall_ns=CLOCKS.wall_ns + 86_400 * S),
        replace(CLOCKS, wall_ns=CLOCKS.wall_ns + S // 2),
        replace(CLOCKS, mono_ns=CLOCKS.mono_ns + S // 20),
        StartClocks(CLOCKS.raw_ns, wall_ns=CLOCKS.wall_ns + 5 * S),
        StartClocks(CLOCKS.raw_ns),
    ],
    ids=["another boot", "booted half a second later", "slewed otherwise", "old gator", "nothing to check"],
)
def test_the_same_uptime_on_another_boot_or_phone_is_refused(other):
    with pytest.raises(NoAlignment, match="another boot or another phone"):
        by_clock(other, 1, [pair_at(-10), pair_at(20)])


def test_a_tethered_run_is_matched_by_uptime():
    through_adb = replace(pair := pair_at(50, zero_at_s=40), raw_ns=pair.mono_ns, wall_ns=pair.wall_ns + S)
    found = by_clock(CLOCKS, 1, [through_adb])
    assert (found.offset_s, found.uncertainty_s) == (40, 0.1)


@pytest.mark.parametrize("name", ["g780-mali-g78", "g972-mali-g710-agent", "g972-soak-2khz", "g972-killed"])
def test_real_captures_land_where_their_programs_clocks_say(store, name):
    folder = shared(f"corpus/captures/{name}")
    truth = json.loads((folder / "truth.json").read_text("utf-8"))
    zero_ns = truth["clocks"][0]["boottime_ns"] - 100 * S
    pairs = [
        ClockPair(
            (one["boottime_ns"] - zero_ns) / S,
            "boot",
            one["monotonic_raw_ns"],
            one["monotonic_ns"],
            one["boottime_ns"],
            one["realtime_ns"],
        )
        for one in truth["clocks"]
    ]
    add_run(store, pairs=pairs)
    run = imported(next(folder.glob("*.apc*")), store).run
    [marker] = [one for one in store.events(run.id, ["marker"]) if one.text == "soak begin"]
    [logged] = [one for one in truth["markers"] if one["text"] == "soak begin"]
    assert marker.t_s + run.offset_s == pytest.approx(100 + (logged["raw_before_ns"] - pairs[0].raw_ns) / S, abs=1e-5)
    assert (run.parent, run.meta["alignment"]["method"]) == ("soak", "clock")
    assert run.meta["alignment"]["uncertainty_s"] < 0.001
