"""The shipped mode, compiled from C and from C#, and the Unity package that carries it."""

import csv
import io
import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from heatsoak.exports.budgets import COLUMNS
from heatsoak_agent import __version__
from support.clients import CLIENTS, STRICT, build
from support.needs import program

HERE = Path(__file__).with_name("shipped")
TABLE = (HERE / "tiers.csv").read_text(encoding="utf-8")
LINES = (HERE / "vectors.txt").read_text(encoding="utf-8").splitlines()
VECTORS = [line for line in LINES if line and not line.startswith("#")]


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    out = tmp_path_factory.mktemp("shipped")
    build("gcc", "-std=c99", "-fsanitize=address,undefined", *STRICT, HERE / "replay.c", "-o", out / "c")
    build("g++", "-std=c++11", "-fsyntax-only", *STRICT, "-x", "c++", HERE / "replay.c")
    build("mcs", "-warnaserror", f"-out:{out / 'Replay.exe'}", HERE / "Replay.cs", CLIENTS / "unity/ShippedMode.cs")

    def levels(commands, table=TABLE):
        options = {"input": "\n".join(commands) + "\n", "encoding": "utf-8", "env": os.environ | {"LC_ALL": "C.UTF-8"}}
        programs = ([out / "c"], [program("mono"), out / "Replay.exe"])
        return [subprocess.check_output([*one, table], **options).split() for one in programs]

    return levels


def saved_again():
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(csv.reader(TABLE.splitlines()))
    return "\ufeff" + text.getvalue().strip()


@pytest.mark.parametrize("table", [TABLE, saved_again()], ids=["as exported", "saved by a spreadsheet"])
def test_both_follow_the_vectors(replay, table):
    assert TABLE.startswith(",".join(COLUMNS))
    commands = [vector.partition(" -> ")[0] for vector in VECTORS]
    for levels in replay(commands, table):
        assert [f"{command} -> {level}" for command, level in zip(commands, levels, strict=True)] == VECTORS


def test_both_agree_on_random_play(replay):
    rng, commands = random.Random(0), []
    for step in range(1500):
        if step % 60 == 0:
            commands.append(f"start|{rng.choice(['Phone 1', 'Phone 10'])}|X1")
            gpu_share, has_headroom = rng.choice([0, 1]), rng.random() < 0.7
        seconds, frame_ms = rng.choice([(90, 16.667)] * 4 + [(1.3, 18.1), (2.2, 24.7)])
        gpu_ms, headroom = gpu_share * frame_ms * rng.choice([0.5, 0.99]), has_headroom * rng.uniform(0.7, 0.9)
        commands.append(f"play|{seconds}|60|{frame_ms}|{gpu_ms:.3f}|{headroom:.3f}")
    in_c, in_c_sharp = replay(commands)
    assert in_c == in_c_sharp
    assert set(in_c) == set("012345")


FOREIGN = {
    "empty": "",
    "cut in a text": TABLE[: TABLE.index("at night")],
    "cut in a number": TABLE[: TABLE.index("0.83") + 2],
    "a later version": TABLE.replace(",1\n", ",2\n"),
    "other columns": TABLE.replace("level,start_level", "start_level,level"),
    "no number": TABLE.replace(",6,2,4,", ",6,2,4x,"),
}


@pytest.mark.parametrize("table", FOREIGN.values(), ids=FOREIGN)
def test_a_damaged_or_foreign_table_gives_the_fallback(replay, table):
    assert replay(["start|Phone 1|X1"], table) == [["1"], ["1"]]


def test_unity_would_import_every_file_of_the_package():
    """Unity passes over a file without a .meta in a package from git."""
    package = CLIENTS / "unity"
    metas = {path.stem: path.read_text(encoding="utf-8") for path in package.glob("*.meta")}
    assert metas.keys() == {path.name for path in package.iterdir() if path.suffix != ".meta"}
    assert len({re.search(r"^guid: ([0-9a-f]{32})$", meta, re.MULTILINE)[1] for meta in metas.values()}) == len(metas)
    assert json.loads((package / "package.json").read_text(encoding="utf-8"))["version"] == __version__
