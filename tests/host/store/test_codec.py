import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatsoak.core.records import Column
from heatsoak.store import codec
from heatsoak.store.buckets import ROLLUP_S, Buckets, decode_rollup, encode_rollup, thinned

DOUBLES = st.floats(allow_nan=False, allow_infinity=False)
COUNTERS = st.integers(-(2**53), 2**53).map(float)
DECIMALS = st.builds(round, st.floats(-1e6, 1e6), st.integers(0, 9))


@pytest.mark.parametrize("values", [DOUBLES, COUNTERS, DECIMALS, DOUBLES | COUNTERS | DECIMALS])
@given(data=st.data())
def test_every_finite_double_comes_back_exactly(values, data):
    column = np.array(data.draw(st.lists(values, min_size=1, max_size=200)))
    assert codec.decode(codec.encode(column)).tolist() == column.tolist()


@pytest.mark.parametrize(
    ("values", "most_bytes"),
    [
        (np.full(600, 848.0), 10),
        (np.arange(600) * 1e6, 40),
        (np.repeat([151_000.0, 848_000.0, 572_000.0], 200), 90),
        (np.random.default_rng(0).normal(38, 0.1, 600).round(1), 220),
    ],
    ids=["constant", "ramp", "stepped clock", "noisy temperature"],
)
def test_typical_columns_are_small(values, most_bytes):
    assert len(codec.encode(values)) <= most_bytes


@given(st.lists(st.tuples(st.floats(-1e5, 1e5), DECIMALS), min_size=1, max_size=200))
def test_a_rollup_keeps_extremes_counts_and_buckets(readings):
    t_s, values = np.array(sorted(readings)).T
    rollup = Buckets.of(Column(t_s.round(6), values)).merged(ROLLUP_S)
    back = decode_rollup(rollup.t_s[0], *encode_rollup(rollup))
    for field in ("low", "high", "size"):
        assert getattr(back, field).tolist() == getattr(rollup, field).tolist()
    assert (back.t_s // ROLLUP_S).tolist() == (rollup.t_s // ROLLUP_S).tolist()
    assert (np.abs(back.mean - rollup.mean) <= (rollup.high - rollup.low) / 65535 + 1e-9).all()


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e3), st.integers(2, 50))
def test_thinning_keeps_to_its_points_and_keeps_the_spike(start_s, step_s, points):
    values = np.zeros(500)
    values[123] = 99.9
    envelope = thinned(Column(start_s + np.arange(500) * step_s, values), points)
    assert 1 <= len(envelope.t_s) <= points
    assert envelope.high.max() == 99.9
