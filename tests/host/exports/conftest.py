import pytest

from heatsoak.core.records import Event
from support.soaks import columns_of, put_run, soak

MARKUP = '<img src=x onerror="alert(1)">|[a](http://x)'
FORMULA = "=cmd|' /C calc'!A0"


@pytest.fixture
def hostile():
    return MARKUP, FORMULA


@pytest.fixture
def run(store):
    """Throttles, and has markup or a formula wherever a user can put text."""
    events = [
        Event(10.5, "marker", FORMULA),
        Event(20, "marker", MARKUP),
        Event(30, "excluded", MARKUP, 40),
        *(Event(start, "span", "draw", start + 3, {"track": "queue"}) for start in (50, 51)),
    ]
    columns = soak(seconds=600, frames=True).columns | columns_of(7, **{FORMULA: [1 / 3, -2, 2**53]})
    return put_run(store, columns, events, model=MARKUP, name=MARKUP, tags={FORMULA: MARKUP}, simulated=True)
