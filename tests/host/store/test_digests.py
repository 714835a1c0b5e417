"""Statistics from digests, held to those of the raw values."""

import numpy as np
import pytest

from heatsoak.core.distribution import RELATIVE_ERROR, Distribution
from heatsoak.core.frames import FrameSummary
from heatsoak.core.records import Column, Run
from heatsoak.core.trace import time_mean
from heatsoak.store import codec
from support.batches import batch

LENGTH_S = 4 * 3600


@pytest.fixture(scope="module")
def columns():
    random = np.random.default_rng(1)
    ms = random.lognormal(np.log(45), 0.45, 270_000).round(3)
    ms[[5000, 200_000]] = 6000
    frames = Column((ms.cumsum() / 1000).round(6), ms).between(0, LENGTH_S - 1)
    t_s = np.arange(float(LENGTH_S))
    return {"frame_ms": frames, "temp_c": Column(t_s, (t_s / 500 - 5 + random.normal(0, 1, LENGTH_S)).round(3))}


def send(store, columns, from_s=0, to_s=LENGTH_S):
    for start in range(from_s, to_s, 100):
        heat, frames = (columns[name].between(start, start + 100 - 1e-7) for name in ("temp_c", "frame_ms"))
        rows = np.column_stack([heat.t_s, heat.values]).tolist()
        store.ingest(
            [batch(start // 100, rows=rows, frames={"t_s": frames.t_s.tolist(), "ms": frames.values.tolist()})]
        )


def assert_alike(found, raw):
    assert (found.janks, found.big_janks, found.counted, found.slow) == (
        raw.janks,
        raw.big_janks,
        raw.counted,
        raw.slow,
    )
    assert (found.times.count, found.times.high) == (raw.times.count, raw.times.high)
    assert (found.jank_ms, found.times.total) == pytest.approx((raw.jank_ms, raw.times.total))
    assert found.pauses.t_s.tolist() == raw.pauses.t_s.tolist()
    np.testing.assert_allclose(found.rate().values, raw.rate().values, rtol=1e-6)
    for share in (0.5, 0.9, 0.99):
        assert found.times.quantile(share) == pytest.approx(raw.times.quantile(share), rel=RELATIVE_ERROR)
    assert found.times.top_mean(100) == pytest.approx(raw.times.top_mean(100), rel=RELATIVE_ERROR)


def test_a_distribution_agrees_with_numpy():
    values = np.random.default_rng(2).normal(3, 5, 5001)
    exact = Distribution.merged([Distribution.of(part) for part in np.array_split(values, 7)])
    for share in (0, 0.05, 0.5, 0.777, 1):
        assert exact.quantile(share) == pytest.approx(np.quantile(values, share))
        assert exact.binned().quantile(share) == pytest.approx(np.quantile(values, share), rel=RELATIVE_ERROR)
    assert exact.top_mean(50) == pytest.approx(np.sort(values)[-50:].mean())


def test_a_jank_is_counted_once_wherever_the_frames_are_cut():
    ms = np.array([16.0, 16, 16, 90, 16, 16, 16, 130, 16, 100, 100, 100, 100])
    t_s = ms.cumsum() / 1000
    for size in range(1, len(ms) + 1):
        parts = [FrameSummary.of(Column(t_s[n : n + size], ms[n : n + size])) for n in range(0, len(ms), size)]
        whole = FrameSummary.merged(parts[::-1])
        assert (whole.janks, whole.big_janks, whole.jank_ms) == (2, 1, 220)


@pytest.mark.parametrize("how", ["streamed", "imported"])
def test_any_window_matches_its_raw_values_and_reads_few_of_them(store, columns, how, monkeypatch):
    if how == "streamed":
        send(store, columns)
    else:
        with store.new_run(Run("run-1", "phone", "log")) as writer:
            writer.append(columns)
    for window, excluded in [((None, None), []), ((777.7, 13000), [(5000, 5100)]), ((100, 130), [])]:
        raw = FrameSummary.of(columns["frame_ms"].between(*window), excluded)
        assert_alike(store.frames("run-1", *window, excluded), raw)
        heat, spread = columns["temp_c"].between(*window), store.spreads("run-1", ["temp_c", "no"], *window)["temp_c"]
        assert (spread.values.count, spread.values.low, spread.mean) == pytest.approx(
            (len(heat), heat.values.min(), time_mean(heat))
        )
        assert spread.values.quantile(0.95) == pytest.approx(np.quantile(heat.values, 0.95), rel=RELATIVE_ERROR)
    assert spread.values.exact and store.frames("run-1", 1e6) is None
    decoded, decode = [], codec.decode
    monkeypatch.setattr(codec, "decode", lambda data: decoded.append(len(found := decode(data))) or found)
    store.frames("run-1")
    assert sum(decoded) < len(columns["frame_ms"]) * 0.6  # Reading them all decodes a time and a value for each.


def test_frames_outlive_expiry_and_a_later_backlog_joins_them(store, columns):
    send(store, columns, to_s=400)
    store.close_lost_runs(0)
    assert store.expire_raw_values("run-1", 0)
    send(store, columns, from_s=300, to_s=3600)
    run = store.run("run-1")
    assert (run.samples, round(run.meta["raw_expired_to_s"])) == (3600, 400)
    assert_alike(store.frames("run-1"), FrameSummary.of(columns["frame_ms"].between(0, 3600 - 1e-7)))
