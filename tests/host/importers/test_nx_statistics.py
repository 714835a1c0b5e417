"""Arm's neural statistics captures: against Arm's reader, as a killed app leaves them, and damaged."""

import json
import random
import shutil
import struct
import zipfile

import numpy as np
import pytest

from heatsoak.cli import main
from heatsoak.core.import_request import ImportOptions
from heatsoak.core.records import Run
from heatsoak.importers import importer_for
from heatsoak.importers.nx import IMPORTER, files, reader
from heatsoak.importers.nx.labels import split_labels
from heatsoak.nx.statistics import statistics_of
from heatsoak.store import open_store
from heatsoak_agent.errors import HeatsoakError
from support.host import api_client
from support.needs import shared

UPSCALER = "pipeline_000000"
LAST = f"{UPSCALER}/session_000000/dispatch_000002"
ALL_CYCLES = {0: 70975, 1: 12005, 2: 68058}


def inspect(path):
    return importer_for(path).inspect(path, ImportOptions()).plain()


def cycles(found):
    return {one["id"]: one["cycles"] for one in found["dispatches"]}


def edit(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document), encoding="utf-8")


def replace_artifact(root, path, content):
    """With its listed size kept true."""
    (root / path).write_bytes(content)
    for document in (root / path).parent.glob("*.json"):
        edit(
            document, lambda one: [each.update(size=len(content)) for each in one["artifacts"] if each["path"] == path]
        )


@pytest.fixture
def capture(tmp_path):
    root = shutil.copytree(shared("corpus/nx/synthetic-g2-mode1/capture"), tmp_path / "cold")
    for path in (root, *root.rglob("*")):
        path.chmod(0o755)
    return root


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "default-store") as store:
        with store.new_run(Run("soak", "phone")):
            pass
        yield store


@pytest.mark.parametrize("mode", [0, 1])
def test_it_gives_the_numbers_of_arm_s_reader(mode, store):
    folder = shared(f"corpus/nx/synthetic-g2-mode{mode}")
    expected = {one["dispatch_id"]: one for one in json.loads((folder / "expected.json").read_bytes())["dispatches"]}
    found = inspect(folder / "capture")
    assert cycles(found) == {number: one["total_cycles"] for number, one in expected.items()}
    for dispatch in found["dispatches"]:
        theirs = expected[dispatch["id"]]["chains"].values()
        assert sorted((chain["cycles"], chain["operators"]) for chain in dispatch["chains"]) == sorted(
            (chain["total_cycles"], [name for one in chain["operators"] for name in one["types"]]) for chain in theirs
        )

    importer_for(folder).load(folder, store, ImportOptions(run="soak"))
    (statistics,) = statistics_of(store, store.run("soak"))
    for dispatch in (one for graph in statistics.graphs for one in graph.dispatches):
        chains = [chain["counters"] for chain in expected[dispatch.id]["chains"].values()]
        assert set().union(*chains) <= set(dispatch.counters)
        assert dispatch.counters == {name: sum(one.get(name, 0) for one in chains) for name in dispatch.counters}


def test_a_zip_a_parent_folder_and_the_manifest_read_alike(capture, tmp_path):
    zipped = tmp_path / shutil.make_archive(tmp_path / "pulled", "zip", tmp_path, "cold")
    assert inspect(zipped) == inspect(tmp_path) == inspect(capture / "capture.json") == inspect(capture)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_documents_that_an_editor_saved(capture, encoding):
    for path in capture.rglob("*.json"):
        path.write_text(path.read_text("utf-8"), encoding=encoding, newline="\r\n")
    assert cycles(inspect(capture)) == ALL_CYCLES


def test_a_killed_app_s_capture_is_salvaged(capture):
    edit(capture / "capture.json", lambda one: one.update(status="incomplete", pipelines=one["pipelines"][:1]))
    edit(capture / LAST / "dispatch.json", lambda one: one.update(artifacts=[]))
    (capture / LAST / "statistics_mode1.bin").rename(capture / LAST / ".capture-internal-7.tmp")
    found = inspect(capture)
    assert cycles(found) == {0: 70975, 1: 12005}
    assert "incomplete" in found["warnings"][0] and LAST in found["warnings"][-1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda blob: blob[:-3], "not a whole number of tasks"),
        (lambda blob: blob[: 3 << 16], "lacks stripe 5"),
        (lambda blob: b"\1" * 8 + blob[8:], "block 0 has cycles but is not listed"),
    ],
)
def test_a_bad_dispatch_costs_only_itself(capture, change, cause):
    path = f"{LAST}/statistics_mode1.bin"
    replace_artifact(capture, path, change((capture / path).read_bytes()))
    found = inspect(capture)
    assert cycles(found) == {0: 70975, 1: 12005} and cause in found["warnings"][-1]


def test_cycles_outlive_the_driver_s_blobs(capture):
    (capture / UPSCALER / "neural_statistics_info.bin").unlink()
    replace_artifact(capture, f"{UPSCALER}/debug_database.bin", b"id\n----\nid\n")
    found = inspect(capture)
    assert cycles(found) == ALL_CYCLES
    assert [chain["operators"] for chain in found["dispatches"][0]["chains"]] == [["NeuralOp"]] * 4
    assert "2 tables" in found["warnings"][-1]


@pytest.mark.parametrize("way", ["link", "path"])
def test_nothing_outside_the_capture_is_read(capture, tmp_path, way):
    inside = capture / LAST / "statistics_mode1.bin"
    outside = inside.rename(tmp_path / "outside.bin")
    if way == "link":
        inside.symlink_to(outside)
    else:
        edit(capture / LAST / "dispatch.json", lambda one: one["artifacts"][0].update(path="../outside.bin"))
    assert 2 not in cycles(inspect(capture))


@pytest.mark.parametrize(("mode", "words", "tasks", "expected"), [(0, 16, 512, 63), (1, 32, 256, 30)])
def test_a_g1_has_smaller_blocks(capture, mode, words, tasks, expected):
    blocks = np.zeros((2, tasks, words), "<u4")
    blocks[1, [0, 7, -1], :2] = [(1, 10), (4, 27), (1, 20)]  # in mode 1, a core's id and its active cycles
    edit(capture / "capture.json", lambda one: one["devices"][0].update(name="Mali-G1-Ultra MC12"))
    edit(capture / "capture.json", lambda one: one["capture"].update(statistics_mode=mode))
    replace_artifact(capture, f"{UPSCALER}/neural_statistics_info.bin", struct.pack("<I", 1))
    replace_artifact(capture, f"{LAST}/statistics_mode1.bin", blocks.tobytes())
    assert cycles(inspect(capture))[2] == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda one: one.update(schema_version=3), "schema version 3"),
        (lambda one: one["devices"][0].update(name="Mali-G720"), "only the statistics of Arm's Mali-G1 and G2"),
        (lambda one: one["capture"].update(statistics_mode=2), "bad capture.statistics_mode"),
        (lambda one: one.update(pipelines=[], warnings=["no extension"]), "no dispatch.*no extension"),
    ],
)
def test_what_cannot_be_read_is_refused_and_stores_nothing(capture, store, change, cause):
    edit(capture / "capture.json", change)
    with pytest.raises(HeatsoakError, match=cause):
        importer_for(capture).load(capture, store, ImportOptions())
    assert len(store.runs(kinds=None)) == 1


def test_limits_are_checked_before_anything_is_read(capture, monkeypatch):
    monkeypatch.setattr(reader, "MOST_DISPATCHES", 2)
    with pytest.raises(HeatsoakError, match="more than 2 dispatches"):
        inspect(capture)
    with (capture / "sparse.bin").open("wb") as file:
        file.truncate(files.MOST_BYTES)
    with pytest.raises(HeatsoakError, match="4 GiB"):
        inspect(capture)


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("a;b;c;", ["a;b", "c"]),
        ('{"aten_info": {"node_name": "x;y"}};z', ["x;y", "z"]),
        ("{unclosed;[1;", ["{unclosed", "[1"]),
        ("[" * 4000, ["[" * 200]),
    ],
)
def test_labels_may_hold_their_separator(cell, labels):
    assert list(split_labels(cell, {"a", "a;b"})) == labels


def test_import_attaches_it_once_or_keeps_it_alone(capture, store, capsys):
    for _ in range(2):
        assert main(["import", str(capture), "--run", "soak"]) == 0
    assert "attached to run soak" in capsys.readouterr().out
    assert [one.name for one in statistics_of(store, store.run("soak"))] == ["cold"]
    assert main(["import", str(capture), "--json"]) == 0
    (alone,) = json.loads(capsys.readouterr().out)
    assert api_client(store).get(f"/v1/runs/{alone['id']}/nx").json()["operations"][0]["cycles"] == 151038


def test_a_newer_stored_format_is_refused(store):
    store.put_document("run:soak", "nx_statistics.0", {"v": 2})
    with pytest.raises(HeatsoakError, match="newer heatsoak"):
        statistics_of(store, store.run("soak"))


def mutated(content, rng, is_json):
    if is_json and rng.random() < 0.7:
        document = node = json.loads(content)
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.7):
                break
            node = node[key]
        node[key] = rng.choice([None, -1, 10**30, 1e999, "", "\ud800", "capture.json", [], {}, [[]], True])
        return json.dumps(document).encode()
    changed = bytearray(content)
    for _ in range(rng.randint(1, 6)):
        at = rng.randrange(min(len(changed), rng.choice([40, 1 << 30])) + 1)
        changed[at : at + rng.choice([0, 1, 1, 4, 4, 999])] = rng.choice([b"", b";", b"\t", b"\n", b"\xff" * 4, b"\0"])
    return bytes(changed)


def test_no_damage_gives_more_than_a_one_line_error(capture, tmp_path):
    rng, outcomes = random.Random(7), set()
    paths = sorted(path for path in capture.rglob("*") if path.is_file())
    zipped = tmp_path / shutil.make_archive(tmp_path / "pulled", "zip", capture)

    def write(target, content):
        if target.suffix in (".json", ".zip"):
            target.write_bytes(content)
        else:
            replace_artifact(capture, target.relative_to(capture).as_posix(), content)

    for target in (rng.choice([*paths, zipped, zipped]) for _ in range(300)):
        original = target.read_bytes()
        write(target, mutated(original, rng, target.suffix == ".json"))
        path = target if target is zipped else capture
        try:
            if IMPORTER.claims(path):
                json.dumps(IMPORTER.inspect(path, ImportOptions()).plain(), ensure_ascii=False).encode()
                outcomes.add("read")
        except HeatsoakError:
            outcomes.add("refused")
        write(target, original)
    assert outcomes == {"read", "refused"}


def test_a_zip_of_another_method_is_refused(capture, tmp_path):
    with zipfile.ZipFile(tmp_path / "capture.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.write(capture / "capture.json", "capture.json")
    with pytest.raises(HeatsoakError, match="unzip it"):
        inspect(tmp_path / "capture.zip")
