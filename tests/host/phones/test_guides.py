"""The commands of the four guides, run as they are printed, with each run on a phone shortened to seconds."""

import csv
import re
import shlex

import pytest

from heatsoak import cli
from heatsoak.simulator import demo
from heatsoak.simulator.handset import Design
from support.adbd import ARM32
from support.bench import run_bench, with_limit
from support.needs import ROOT
from support.rack import GAME, with_game, write_apk
from support.soaks import command

BRIEFLY = ["--minutes", "0.02", "--min-duration-s", "0", "--hz", "4"]
LLAMA_BENCH = '#!/bin/sh\necho "| llama 1B | 1 GiB | 1 B | CPU | 4 | tg128 | $(<"$2") ± 0.10 |"\n'
BENCHMARK_MODEL = '#!/bin/sh\necho "Inference timings in us: Init: 1, Warmup (avg): 2, Inference (avg): 12500"\n'


def blocks(guide, language):
    return "".join(re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / guide).read_text(encoding="utf-8")))


def commands(guide):
    return [shlex.split(line, comments=True)[1:] for line in blocks(guide, "sh").splitlines()]


def wording(text):
    """Without the figures and ids, which move whenever the model or the simulator does."""
    text = re.sub(r"\d+ min( \d+ s)?|\d+ s\b|[+-]?\b[0-9a-f]*\d[0-9a-f.]*", "#", text)
    return [line.split() for line in text.splitlines() if line]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_nightly_plan_runs(lab, heatsoak, tmp_path):
    handset = with_game(lab.plug_in(properties=ARM32))
    plan = blocks("nightly.md", "toml").replace('"SERIAL1", "SERIAL2"', f'"{handset.serial}"')
    (tmp_path / "nightly.toml").write_text(plan)
    write_apk(tmp_path / "game.apk")
    dry_run, night = commands("nightly.md")[:2]
    assert "2 runs to go, on 1 phone" in heatsoak(*dry_run).stderr
    heatsoak(*night, *BRIEFLY)
    assert handset.path("/data/apps/intents.log").read_text().splitlines() == [
        f"start --es scene {scene} -n {GAME}/.Benchmark" for scene in ("tour", "arena")
    ]
    assert "ran with no failure" in (tmp_path / "report.html").read_text()


def test_the_nightly_reports_fail_the_demos_bad_build(store, capsys, tmp_path):
    for night in demo.FINISHED:
        if re.fullmatch(r"demo-cliff-(tour-1043|.*-1044)", night.id):
            demo.record_night(store, night)
    outcomes = [command(capsys, *words) for words in commands("nightly.md")[2:]]
    assert [outcome.code for outcome in outcomes] == [1, 1, 1]
    assert "Why: demo-cliff: The app crashed once, at 5 min 50 s." in outcomes[0].out
    assert "more GPU cycles a frame" in (tmp_path / "report.md").read_text()
    assert "<failure" in (tmp_path / "results.xml").read_text()


@pytest.mark.parametrize("language", ["yaml", "groovy"])
def test_the_commands_of_the_ci_examples_are_accepted(language):
    first, second = re.findall(r"(?:run: |script: ')heatsoak ([^'>\n]*)", blocks("nightly.md", language))
    for words in map(shlex.split, (first, second)):
        cli.build_parser(words[0]).parse_args(words)


def test_the_ml_guide_tells_two_models_apart(lab, heatsoak, capsys, tmp_path):
    lab.plug_in(properties=ARM32)
    files = {"llama-bench": LLAMA_BENCH, "q4.gguf": "12", "q8.gguf": "8", "benchmark_model": BENCHMARK_MODEL}
    files |= {"int8.tflite": "", "models.toml": blocks("ml-models.md", "toml").replace("repeats = 2", "")}
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    night, compare, check, other = commands("ml-models.md")
    heatsoak(*night, *BRIEFLY)
    assert re.search(r"throughput +12 tokens/s +8 tokens/s", command(capsys, *compare).out)
    assert command(capsys, *check, "--min-duration-s", 0).out.endswith("2 runs: 1 failed, 0 invalid, 1 passed.\n")
    dashes = other.index("--")
    (result,) = heatsoak(*other[:dashes], *BRIEFLY, "--json", *other[dashes:]).json
    assert result["summary"]["throughput_unit"] == "inferences/s"


def test_the_bench_guide_shows_what_a_stored_bench_prints(store, capsys):
    run_bench(store, Design(), alter=with_limit(Design()), device="phone-a")
    (words,) = [words for words in commands("bench.md") if "--run" in words]
    printed = wording(command(capsys, *words).out)
    assert printed[:7] == wording(blocks("bench.md", "text"))[:7]


def test_the_shipping_guide_exports_a_level_from_the_demo(store, capsys, tmp_path):
    for night in demo.FINISHED:
        if re.fullmatch(r"demo-(cliff-tour-1044|top-quality|advised)", night.id):
            demo.record_night(store, night)
    typed, _, *shown = blocks("shipping.md", "console").splitlines()
    _, *printed = command(capsys, *shlex.split(typed)[2:]).out.splitlines()
    assert wording("\n".join(printed))[:2] == wording("\n".join(shown))[:2]
    with (tmp_path / "tiers.csv").open(encoding="utf-8") as table:
        heaviest = next(csv.DictReader(table))
    assert heaviest["model"] == "Demo Cliff" and 0 < int(heaviest["level"]) < int(heaviest["levels"]) - 1
