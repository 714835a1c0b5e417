import json
import zipfile

import pytest

from heatsoak.analysis.summary import run_summary
from heatsoak.core.records import ClockPair, Run
from heatsoak.store import open_store
from support.soaks import columns_of, command


@pytest.fixture
def archive(store, run, capsys, tmp_path):
    capture = Run("capture-1", run.device, "capture", parent=run.id, offset_s=12.5, meta={"series": {"a": 1}})
    with store.new_run(capture) as writer:
        writer.append(columns_of(1e-4, cycles=[2**53, 0.1]), samples=2)
        writer.add_clock_pairs([ClockPair(0, "boot", 1, 2, 3, 1_700_000_000_123_456_789)])
    store.put_document(f"run:{run.id}", "missing", {"npu_util": "no NPU"})
    store.put_document(f"device:{run.device}", "doctor", {"gpu": "working"})
    assert command(capsys, "export", run.id, "-o", tmp_path / "run.heatsoak").code == 0
    return tmp_path / "run.heatsoak"


def everything(store, run_id):
    run = store.run(run_id)
    columns = store.read(run_id, store.series_names(run_id))
    return (
        run,
        {name: (column.t_s.tobytes(), column.values.tobytes()) for name, column in columns.items()},
        store.events(run_id),
        store.clock_pairs(run_id),
        run_summary(store, run),
        store.documents(f"run:{run_id}"),
        store.device(run.device),
        store.documents(f"device:{run.device}"),
    )


def rewritten(archive, change, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(archive) as source:
        entries = {name: source.read(name) for name in source.namelist()}
    manifest = json.loads(entries["heatsoak.json"])
    change(manifest, entries)
    with zipfile.ZipFile(archive, "w", method) as target:
        for name, data in (entries | {"heatsoak.json": json.dumps(manifest)}).items():
            target.writestr(name, data)


def test_another_host_imports_it_without_loss(store, run, archive, capsys, tmp_path):
    assert command(capsys, "import", archive, "--store", tmp_path / "other").code == 0
    with open_store(tmp_path / "other") as other:
        for run_id in (run.id, "capture-1"):
            assert everything(other, run_id) == everything(store, run_id)
    assert "already has" in command(capsys, "import", archive, "--store", tmp_path / "other").err
    assert command(capsys, "inspect", archive, "--json").json["series"]["fps"]["count"] == 601


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest, _: manifest.update(v=2), "version 2 archive"),
        (lambda manifest, _: manifest["runs"][0]["run"].update(kind="other"), "damaged (runs.0.run.kind"),
        (lambda manifest, _: manifest["runs"][1]["run"].update(id="../x"), "is not a run's id"),
        (lambda _, entries: entries.pop("1/0.values"), "damaged or cut short"),
        (lambda _, entries: entries.update({"1/0.values": bytes(8)}), "do not fit"),
        (None, "damaged or cut short"),
    ],
)
def test_a_damaged_or_newer_archive_stores_nothing(archive, capsys, tmp_path, change, cause):
    if change:
        rewritten(archive, change)
    else:
        archive.write_bytes(archive.read_bytes()[:5000])
    outcome = command(capsys, "import", archive, "--store", tmp_path / "other")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert cause in outcome.err
    with open_store(tmp_path / "other") as other:
        assert (other.runs(kinds=None), other.devices()) == ([], [])


def test_an_archive_that_could_unpack_without_a_bound_is_refused(archive, capsys):
    rewritten(archive, lambda *_: None, zipfile.ZIP_BZIP2)
    outcome = command(capsys, "inspect", archive)
    assert outcome.code == 2
    assert "run.heatsoak: the zip is not compressed with deflate" in outcome.err
