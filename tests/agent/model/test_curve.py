"""One curve takes the shape of each kind of governor."""

import math

import pytest

from heatsoak_agent.model.curve import Curve, Marks
from heatsoak_agent.model.priors import DIE, SKIN

TOP = 1000.0


def shown(allows_c, speeds):
    """The marks of a device that was watched as it lost each of these speeds."""
    marks = Marks()
    for speed in speeds:
        marks = marks.allowing(speed, allows_c(speed) - 0.1, 1.0).denying(0.95 * speed, allows_c(speed) + 0.1, 1.0)
    return marks


@pytest.mark.parametrize(
    ("allows_c", "within_c"),
    [
        (lambda speed: 44.0, 0.5),
        (lambda speed: 38 + 2 * math.floor(math.log(TOP / speed) / 0.25), 1.5),
        (lambda speed: 62 - 28 * (speed / TOP) ** 1.5, 3.0),
    ],
    ids=["set point", "staircase", "trip on the chip"],
)
def test_it_foretells_a_speed_that_it_has_not_seen(allows_c, within_c):
    curve = Curve(SKIN, TOP, shown(allows_c, (990, 850, 740, 590)))
    assert curve.source == "learned"
    assert curve.temp_c(450) == pytest.approx(allows_c(450), abs=within_c)
    assert curve.sd_c(450) > curve.sd_c(740) > 0


def test_a_first_cap_is_not_taken_for_where_the_device_settles():
    curve = Curve(SKIN, TOP, shown(lambda speed: 37.0, [990]))
    assert curve.temp_c(990) == pytest.approx(37, abs=0.5)
    assert curve.temp_c(450) > 41


def test_a_device_that_runs_hot_and_free_keeps_its_doubt():
    curve = Curve(SKIN, TOP, Marks([(600, 50.0)]))
    assert (curve.source, curve.temp_c(600) > 50.5, curve.sd_c(600) > 1) == ("assumed", True, True)


def test_a_published_first_cap_is_a_floor_until_the_device_caps_below_it():
    assert Curve(SKIN, TOP, Marks(), first_cap_c=46).temp_c(TOP) >= 46
    assert Curve(SKIN, TOP, shown(lambda speed: 39.0, [990]), first_cap_c=46).temp_c(TOP) < 40
    assert Curve(DIE, TOP, Marks(), limit_c=70).temp_c(TOP) == 70


def test_a_stated_limit_holds_unless_the_device_caps_well_below_it():
    assert Curve(SKIN, TOP, shown(lambda speed: 46.0, [990, 500]), stated_c=41).temp_c(500) == 41
    lower = Curve(SKIN, TOP, shown(lambda speed: 37.0, [990]), stated_c=43)
    assert (lower.source, lower.temp_c(990) < 38, lower.temp_c(100)) == ("learned", True, 43)


def test_the_newer_of_two_marks_that_contradict_each_other_wins():
    eased = shown(lambda speed: 38.0, [800]).allowing(900, 44.0, 1.0)
    assert eased.denied_c(900) == math.inf
    assert eased.denying(500, 39.0, 1.0).allowed_c(900) == -math.inf
