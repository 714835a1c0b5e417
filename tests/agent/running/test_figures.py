"""The lines follow the format strings of llama-bench.cpp, benchmark_model.cc and benchmark_litert_model.h."""

import json
from pathlib import Path

import pytest

from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.running.figures import FigureReader
from heatsoak_agent.running.settings import Settings

PROMPT = "app.prompt_tokens_per_s"


def read(text, throughput=None, latency=None, unit=None):
    warnings = []
    reader = FigureReader(throughput, latency, unit, warnings.append)
    figures = [*map(reader.read, text.splitlines()), reader.at_exit()]
    return [(figure.series, figure.unit) for figure in figures if figure], warnings


def fields(prompt, generated, rate, threads=4):
    named = {"build_commit": "0018db2", "cpu_info": 'CPU, "big"', "n_threads": threads, "n_prompt": prompt}
    return named | {"n_gen": generated, "test_time": f"T{rate}", "avg_ns": int(rate), "avg_ts": rate, "stddev_ts": 0.1}


def markdown(tests):
    rows = ["| model | size | params | backend | threads | test | t/s |", "| --- | ---: | ---: | --- | ---: | ---: |"]
    for test in tests:
        name = "+".join(f"{kind}{test[key]}" for kind, key in (("pp", "n_prompt"), ("tg", "n_gen")) if test[key])
        rate = f"{test['avg_ts']:.2f} ± 0.10"
        rows.append(
            f"| {'llama 1B Q4_0':30} | 729.75 MiB | 1.24 B | CPU | {test['n_threads']} | {name:>15} | {rate:>20} |"
        )
    return "\n".join([*rows, "", "build: 0018db2 (7000)"])


def csv(tests):
    rows = [",".join('"' + str(value).replace('"', '""') + '"' for value in test.values()) for test in tests]
    return "\n".join([",".join(tests[0]), *rows])


FORMATS = [markdown, csv, lambda tests: json.dumps(tests, indent=2), lambda tests: "\n".join(map(json.dumps, tests))]


@pytest.mark.parametrize("printed", FORMATS)
def test_llama_bench_gives_generation_as_the_rate_and_prompts_beside_it(printed):
    turns = [[fields(512, 0, 80.5), fields(0, 128, 14.25)], [fields(512, 0, 70.5), fields(0, 128, 12.0)]]
    figures, warnings = read("\n".join(map(printed, turns)))
    rates = [({"throughput": rate}, "tokens/s") for rate in (14.25, 12.0)]
    assert (figures, warnings) == ([({PROMPT: 80.5}, None), rates[0], ({PROMPT: 70.5}, None), rates[1]], [])


@pytest.mark.parametrize("printed", FORMATS)
def test_llama_benchs_other_tests_do_not_mix_into_the_rate(printed):
    figures, warnings = read(printed([fields(0, 128, 14.25), fields(0, 128, 20.0, threads=8), fields(512, 128, 40.0)]))
    assert figures == [({"throughput": 14.25}, "tokens/s")]
    assert "only the first" in warnings[0]


@pytest.mark.parametrize(("name", "rate"), [("md", 14150), ("csv", 16489), ("json", 14362), ("jsonl", 10895)])
def test_the_real_llama_bench(name, rate):
    """Release 9222 printed these for `-p 16 -n 8 -o NAME`, on a tiny model of random weights."""
    (prompt, _), generation = read((Path(__file__).parent / f"llama_bench/{name}.txt").read_text("utf-8"))[0]
    assert (list(prompt), generation) == ([PROMPT], ({"throughput": pytest.approx(rate, abs=0.5)}, "tokens/s"))


def test_with_no_generation_prompts_are_the_rate():
    assert read(markdown([fields(512, 0, 80.5)]))[0][-1] == ({"throughput": 80.5}, "prompt tokens/s")


@pytest.mark.parametrize(
    ("line", "ms"),
    [
        (
            "INFO: Inference timings in us: Init: 568, First inference: 1853, Warmup (avg): 9, Inference (avg): 12500",
            12.5,
        ),
        ("Inference timings in us: Init: 1, First inference: 2, Warmup (avg): 3, Inference (avg): 1.25e+06", 1250),
        ("INFO: [benchmark_litert_model.h:83] Inference (avg):      2.50 ms (400 runs)", 2.5),
    ],
)
def test_benchmark_model_gives_its_latency_and_the_inverse(line, ms):
    others = (
        "Warmup (avg):         9.00 ms (1 runs)\nInference (min):      1.00 ms\nInference (avg):      0.00 ms (0 runs)"
    )
    assert read(f"{others}\n{line}")[0] == [({"throughput": 1000 / ms, "app.latency_ms": ms}, "inferences/s")]


def test_a_pattern_takes_its_unit_from_the_line_unless_it_is_stated():
    assert read("speed 12.5 tok/s", throughput=r"speed (\S+)")[0] == [({"throughput": 12.5}, "tok/s")]
    assert read("speed 12.5 and rising", throughput=r"speed (\S+)")[0] == [({"throughput": 12.5}, None)]
    assert read("took 250us", latency=r"took (\d+)")[0] == [({"throughput": 4000, "app.latency_ms": 0.25}, "runs/s")]
    assert read("avg=2", latency=r"avg=(\d+)", unit="s")[0][0][0]["app.latency_ms"] == 2000


def test_a_figure_that_may_be_the_wrong_way_up_is_warned_of():
    assert read("avg=2", latency=r"avg=(\d+)") == (
        [],
        ["The latency is not followed by its unit; state it with --unit."],
    )
    assert "use --latency-pattern" in read("took 25 ms", throughput=r"took (\d+)")[1][0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"throughput_pattern": "(a)", "latency_pattern": "(b)"}, "cannot be given with"),
        ({"latency_pattern": "(a)", "unit": "hours"}, "ns, us, ms or s"),
        ({"throughput_pattern": "(a)", "unit": "us"}, "give the pattern as --latency-pattern"),
        ({"latency_pattern": "("}, "not a regular expression"),
        ({"latency_pattern": "a"}, "needs a group"),
        ({"rate_from": "file"}, "output, logcat or logcat:TAG"),
    ],
)
def test_nonsense_is_refused(settings, cause):
    with pytest.raises(HeatsoakError, match=cause):
        Settings(command=["true"], **settings)
