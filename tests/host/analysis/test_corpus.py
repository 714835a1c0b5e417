"""Verdicts on real logs. docs/figures.md sums up the differences from the corpus's index."""

import json

import pytest

from benchmarks.corpus_verdicts import onsets_agree, summary_of, sustained_error
from support.needs import shared
from support.soaks import command


def test_onsets_and_sustained_values_agree_with_the_index():
    folder = shared("corpus/traces")
    index = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    results = [(entry, summary_of(folder, entry)) for entry in index]
    steady = [(entry, summary) for entry, summary in results if entry["load"] in ("steady", "step")]
    assert [entry["name"] for entry, summary in steady if not onsets_agree(entry, summary)] == []
    assert sum(onsets_agree(*result) for result in results) >= 52
    assert max(abs(sustained_error(entry, summary)) for entry, summary in results if entry["sustained"]) < 0.005


def test_a_raw_log_with_bursty_throughput_throttles_when_its_cleaned_trace_does(capsys):
    [run] = command(capsys, "import", shared("corpus/logs/rpi4b-llm.csv"), "--json").json
    assert run["summary"]["time_to_throttle_s"] == pytest.approx(115, abs=2)
