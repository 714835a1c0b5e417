"""`import`, `compare` and `export` from the command line, with Ctrl-C at every step."""

import contextlib
import itertools

import pytest

from heatsoak.commands import export, import_
from heatsoak.exports import EXPORTS
from support.apc import soak_capture
from support.captures import add_run, pair_at
from support.soaks import command

INTERRUPTED = 130


@pytest.fixture
def files(tmp_path, store):
    add_run(store, series={"temp_c": lambda t_s: 30 + t_s / 50, "gpu_mhz": lambda _: 850})
    (tmp_path / "log.csv").write_text("t_s,temp_c\n" + "".join(f"{t},{30 + t}\n" for t in range(4)))
    return {"log": tmp_path / "log.csv", "capture": soak_capture(tmp_path, pair_at(0), at_s=20, seconds=1)}


def watch(monkeypatch, module, progress):
    monkeypatch.setattr(module, "progress_bar", lambda _path: contextlib.nullcontext(progress))


def ctrl_c_at(step):
    steps = itertools.count()

    def progress(_done, _total):
        if next(steps) == step:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("kind", ["log", "capture"])
def test_ctrl_c_at_any_step_of_an_import_leaves_the_store_unchanged(files, store, capsys, monkeypatch, kind):
    before = store.runs(kinds=None), store.devices()
    for step in itertools.count():
        watch(monkeypatch, import_, ctrl_c_at(step))
        outcome = command(capsys, "import", files[kind])
        if outcome.code == 0:
            break
        assert (outcome.code, outcome.err) == (INTERRUPTED, "heatsoak: interrupted\n")
        assert (store.runs(kinds=None), store.devices()) == before
    assert step >= 4 and len(store.runs(kinds=None)) == 2


def test_ctrl_c_after_the_run_is_stored_says_so(files, store, capsys, monkeypatch):
    monkeypatch.setattr("heatsoak.analysis.listing.run_summary", ctrl_c_at(0))
    outcome = command(capsys, "import", files["log"])
    assert outcome.code == INTERRUPTED and f"already stored whole, as {store.run('log').id}" in outcome.err


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_shows_progress_and_leaves_no_file_after_ctrl_c(files, tmp_path, capsys, monkeypatch, kind):
    words, steps = ("export", "soak", "--format", kind, "-o", tmp_path / "out" / "run"), []
    watch(monkeypatch, export, ctrl_c_at(0))
    assert command(capsys, *words).code == INTERRUPTED
    assert not list((tmp_path / "out").iterdir())
    watch(monkeypatch, export, lambda done, total: steps.append(done / total))
    assert command(capsys, *words).code == 0
    assert steps == sorted(steps) and steps[-1] == 1


def test_two_captures_are_imported_and_compared_by_name(files, tmp_path, capsys):
    hot = soak_capture(tmp_path, pair_at(0), at_s=500, seconds=1, gpu_mhz=425, fps=30, name="hot")
    stored = command(capsys, "import", files["capture"], hot, "--json").json
    assert [(one["name"], one["parent"]) for one in stored] == [("game", "soak"), ("hot", "soak")]
    assert [one["id"] for one in command(capsys, "runs", "--captures", "--json").json] == [
        one["id"] for one in reversed(stored)
    ]
    outcome = command(capsys, "compare", "game", "hot")
    assert outcome.code == 0 and "The cause is the clock." in outcome.out
    assert "A  game: Taken" in outcome.out and "B  hot: Taken" in outcome.out and "e+0" not in outcome.out
    assert command(capsys, "compare", "game", "soak").code == 2


def test_with_json_a_reports_file_is_still_what_its_name_says(files, tmp_path, capsys):
    path = tmp_path / "report.html"
    assert command(capsys, "report", "soak", "-o", path, "--json").json == {
        "id": "soak",
        "format": "html",
        "path": str(path),
    }
    assert "<html" in path.read_text(encoding="utf-8")


def test_a_report_calls_the_models_sustainable_clock_an_estimate(store, capsys):
    add_run(store, series={"gpu_mhz": lambda _: 850, "advice.gpu_mhz": lambda _: 600})
    assert "Sustainable if fully busy (estimated)" in command(capsys, "report", "soak", "--format", "html").out
