"""Short ways to read and import captures in tests, and a run to place them in."""

import numpy as np

from heatsoak.core.import_request import ImportOptions
from heatsoak.core.records import ClockPair, Column, Run
from heatsoak.importers import importer_for
from support.apc import CLOCKS


def inspected(path, **flags):
    return importer_for(path).inspect(path, ImportOptions(**flags)).plain()


def opened(path):
    return importer_for(path).opened(path, ImportOptions())


def imported(path, store, **options):
    return importer_for(path).load(path, store, ImportOptions(**options))


def samples_of(capture, name):
    """As a list of (t_s, value)."""
    columns = capture.series[name].columns()
    return [pair for column in columns for pair in zip(column.t_s.tolist(), column.values.tolist(), strict=True)]


def warned(found, words):
    """The one warning that has these words."""
    warnings = found["warnings"] if isinstance(found, dict) else found.warnings
    matching = [warning for warning in warnings if words in warning]
    assert len(matching) == 1, warnings
    return matching[0]


def pair_at(t_s, clocks=CLOCKS, zero_at_s=0.0, boot_id="boot"):
    """The clocks at `t_s` of a run in which they read `clocks` at `zero_at_s`."""
    step = round((t_s - zero_at_s) * 1e9)
    return ClockPair(
        t_s, boot_id, *(ns + step for ns in (clocks.raw_ns, clocks.mono_ns, clocks.boot_ns, clocks.wall_ns))
    )


def add_run(store, run_id="soak", duration_s=600, pairs=None, events=(), device="phone", series=None, **fields):
    """A run read once a second. Each of `series` is a function of the time. By default it starts at CLOCKS."""
    pairs = [pair_at(t_s) for t_s in range(0, duration_s, 30)] if pairs is None else pairs
    started_at = pairs[0].wall_ns / 1e9 - pairs[0].t_s if pairs else 0.0
    t_s = np.arange(duration_s + 1.0)
    series = series or {"temp_c": lambda t_s: 30 + t_s / 50}
    with store.new_run(Run(run_id, device, "agent" if pairs else "log", started_at=started_at, **fields)) as writer:
        writer.append({name: Column(t_s, np.zeros_like(t_s) + value(t_s)) for name, value in series.items()}, len(t_s))
        writer.add_clock_pairs(pairs)
        writer.add_events(events)
    return store.run(run_id)
