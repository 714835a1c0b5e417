import numpy as np
import pytest

from heatsoak.store import open_store
from heatsoak_agent.model import Adviser, Goal
from heatsoak_agent.model.series import advice_series
from support.needs import shared
from support.soaks import command

READINGS = [{"t_s": float(t), "temp_c": round(45 - 15 * np.exp(-t / 200), 2), "fps": 60.0} for t in range(0, 300, 2)]
LOG = "t_s,temp_c,fps\n" + "".join(",".join(map(str, reading.values())) + "\n" for reading in READINGS)


def test_a_real_trace_shows_its_throttling_and_what_it_sustained(capsys):
    imported = command(capsys, "import", shared("corpus/traces/pixel7-3d-stock-amb30.csv"))
    assert "Throttled from the start; holds 22 fps at 241 MHz" in imported.out.splitlines()[1]
    fps = command(capsys, "report", "pixel7-3d-stock-amb30", "--json").json["sustained"]["fps"]
    assert fps["low"] < 21.69 < fps["high"]


def test_a_log_gets_the_advice_that_a_live_phone_would(capsys, tmp_path):
    (tmp_path / "night.csv").write_text(LOG, encoding="utf-8")
    flags = ["--limit-c", "43", "--device", "Pixel", "--tag", "build=7"]
    [run] = command(capsys, "import", tmp_path / "night.csv", *flags, "--json").json
    assert (run["device_name"], run["tags"], run["samples"]) == ("Pixel", {"build": "7"}, len(READINGS))
    adviser = Adviser(Goal(limit_c=43))
    for reading in READINGS:
        adviser.observe(reading)
        live = advice_series(adviser.advise())
    with open_store() as store:
        assert "advice.forecast_60_c" in live
        assert {name: column.values[-1] for name, column in store.read(run["id"], live).items()} == live


def test_one_bad_file_does_not_stop_the_others(capsys, tmp_path):
    for name, text in (("a.csv", LOG), ("b.csv", ""), ("c.csv", LOG)):
        (tmp_path / name).write_text(text, encoding="utf-8")
    outcome = command(capsys, "import", *sorted(tmp_path.glob("*.csv")), "--device", "Pixel")
    assert (outcome.code, outcome.err) == (2, f"heatsoak: {tmp_path / 'b.csv'}: the file is empty\n")
    with open_store() as store:
        assert (sorted(run.name for run in store.runs()), len(store.devices())) == (["a", "c"], 1)


def test_inspect_stores_nothing_and_says_what_it_assumed(capsys, tmp_path):
    (tmp_path / "log.csv").write_text("stamp,temperature,event\n0,352,\x07go\n1000,353,\n2000,354,\n", encoding="utf-8")
    outcome = command(capsys, "inspect", tmp_path / "log.csv")
    assert "read as milliseconds" in outcome.out
    assert "in tenths of a degree" in outcome.out
    assert "\x07" not in outcome.out
    assert not (tmp_path / "default-store").exists()


@pytest.mark.parametrize(
    ("name", "flags", "unit"),
    [
        ("tok/s", [], "tokens/s"),
        ("imagesPerSecond", [], "images/s"),
        ("tps", ["--column", "throughput=tps:GB/s"], "GB/s"),
        ("tps", [], None),
    ],
)
def test_a_rate_keeps_the_unit_that_its_name_or_the_user_gives(capsys, tmp_path, name, flags, unit):
    (tmp_path / "log.csv").write_text(LOG.replace("fps", name), encoding="utf-8")
    imported = command(capsys, "import", tmp_path / "log.csv", *flags).out
    assert command(capsys, "report", "latest", "--json").json["throughput_unit"] == unit
    assert (f"60 {unit}" if unit else "--column throughput=COLUMN:tokens/s") in imported


def test_a_time_is_no_unit_of_throughput(capsys, tmp_path):
    (tmp_path / "log.csv").write_text(LOG, encoding="utf-8")
    outcome = command(capsys, "import", tmp_path / "log.csv", "--column", "throughput=fps:ms")
    assert outcome.code == 2 and "'ms' is not a unit of throughput" in outcome.err


def test_two_real_runs_are_compared_without_the_rows_whose_noise_is_unknown(capsys):
    names = [f"pixel7-3d-stock-amb{room}" for room in (10, 30)]
    command(capsys, "import", *(shared(f"corpus/traces/{name}.csv") for name in names))
    assert "noise unknown" not in command(capsys, "compare", *names).out
    assert "noise unknown" in command(capsys, "compare", *names, "--all").out
