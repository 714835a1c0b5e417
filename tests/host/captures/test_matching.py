from collections import Counter

import numpy as np
import pytest

from heatsoak.captures.alignment import NoAlignment
from heatsoak.captures.by_correlation import by_correlation
from heatsoak.captures.by_markers import by_markers
from heatsoak.core.records import Column, Event
from support.alignment_cases import case, drift, loop, steady


def markers(*pairs):
    return [Event(t_s, "marker", text) for t_s, text in pairs]


def test_correlation_places_at_least_95_of_100_noisy_cases_and_misplaces_none():
    outcomes = Counter(case(seed).outcome() for seed in range(100))
    assert outcomes["right"] >= 95
    assert outcomes["wrong"] == 0


@pytest.mark.parametrize("options", [{"content": loop}, {"content": steady}, {"content": drift}, {"foreign": True}])
def test_periodic_featureless_and_foreign_captures_are_refused(options):
    assert {case(seed, **options).outcome() for seed in range(20)} == {"refused"}


@pytest.mark.parametrize("shape", [np.zeros_like, np.ones_like, lambda t_s: 500 + 100 * np.sin(t_s * np.pi / 4)])
def test_clean_flat_or_periodic_signals_are_refused(shape):
    captured, run = np.arange(0, 40, 0.1), np.arange(600.0)
    with pytest.raises(NoAlignment):
        by_correlation({"gpu_mhz": Column(captured, shape(captured))}, {"gpu_mhz": Column(run, shape(run))}, 40)


def test_a_single_step_of_the_clock_places_a_capture():
    captured, run = np.arange(0, 30, 0.1), np.arange(600.0)
    found = by_correlation(
        {"gpu_mhz": Column(captured, np.where(captured < 12.3, 850.0, 600))},
        {"gpu_mhz": Column(run, np.where(run < 212.6, 850.0, 600))},
        30,
    )
    assert found.offset_s == pytest.approx(200.3, abs=found.uncertainty_s)


def test_markers_that_occur_once_outvote_periodic_ones():
    frames = [(index / 2, "frame") for index in range(400)]
    found = by_markers(
        markers(*frames[:10], (1.2, "boss"), (3.0, "win")), markers(*frames, (101.22, "boss"), (103.04, "win"))
    )
    assert found.offset_s == pytest.approx(100.03)
    assert found.uncertainty_s == pytest.approx(0.11)


def test_an_uneven_pattern_of_one_repeated_marker_is_enough():
    laps = [10, 31, 47, 90, 102, 160, 171.5]
    found = by_markers(markers(*((t_s - 45, "lap") for t_s in laps[2:6])), markers(*((t_s, "lap") for t_s in laps)))
    assert found.offset_s == 45


@pytest.mark.parametrize(
    ("captured", "in_run"),
    [
        ([(index / 60, "frame") for index in range(60)], [(index / 60, "frame") for index in range(600)]),
        ([(1, "level")], [(50, "level"), (150, "level")]),
        ([(1, "a"), (2, "b")], [(50, "a"), (150, "b")]),
    ],
    ids=["frames", "twice in the run", "in disagreement"],
)
def test_ambiguous_markers_are_refused(captured, in_run):
    with pytest.raises(NoAlignment, match="ambiguous"):
        by_markers(markers(*captured), markers(*in_run))


def test_the_agents_own_marker_needs_no_twin_in_the_run():
    assert by_markers(markers((0.75, "heatsoak t_s=120.5000")), []).offset_s == 119.75
