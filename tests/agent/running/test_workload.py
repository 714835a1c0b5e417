import os
import sys

import psutil
import pytest

from heatsoak_agent.running.settings import Settings
from heatsoak_agent.running.state import State
from heatsoak_agent.running.workload import Workload
from support.agents import ScriptedDevice, ScriptedHost, agent_process, events_of, rows_of, run_agent
from support.waiting import eventually


@pytest.fixture
def attach(tmp_path):
    state, workloads = State(tmp_path / "state", print), []

    def attach(script, *words, **settings):
        workloads.append(Workload(Settings(command=["sh", "-c", script, "sh", *map(str, words)], **settings)))
        recorder = ScriptedDevice().recorder()
        workloads[-1].attach(recorder, state, port=1234)
        return workloads[-1], recorder

    yield attach
    for workload in workloads:
        workload.close()
    state.release()


def test_a_benchmarks_output_is_shown_and_gives_the_throughput(tmp_path):
    # With no flush: the figure has to arrive while the program runs.
    script = "import os, time; print('speed', os.getenv('HEATSOAK_TOKEN'), 12.5, 'tok/s'); time.sleep(0.5)"
    with ScriptedHost() as host:
        flags = ["--host", host.url, "--hz", 20, "--throughput-pattern", r"([\d.]+) tok/s"]
        environment = {**os.environ, "HEATSOAK_TOKEN": "secret", "PYTHONUNBUFFERED": ""}
        result = run_agent(tmp_path, *flags, "--", sys.executable, "-c", script, env=environment)
    assert (result.returncode, host.batches[-1]["end"]) == (0, "the command finished")
    assert "speed None 12.5 tok/s\n" in result.stdout
    assert [row.get("throughput") for row in rows_of(host.batches)].count(12.5) > 1


def test_a_command_that_fails_makes_the_run_invalid(tmp_path):
    with ScriptedHost() as host:
        result = run_agent(tmp_path, "--host", host.url, "--hz", 20, "--", "sh", "-c", "exit 7")
    assert (result.returncode, host.batches[-1]["end"]) == (3, "the command exited with status 7")
    assert events_of(host.batches, "crash")[0]["text"] == "The command exited with status 7."


def test_a_crash_keeps_the_last_words_of_the_command(attach):
    workload, recorder = attach("echo loading; echo out of memory; kill -ABRT $$", rate_from="output")
    assert eventually(lambda: workload.step({})) == "the command was killed by signal 6"
    (crash,) = events_of([recorder.take_batch()], "crash")
    assert crash["data"] == {"cause": "signal", "detail": "out of memory", "output": ["loading", "out of memory"]}


def test_a_known_benchmark_needs_no_pattern_and_its_figure_outlasts_a_minute(tmp_path):
    program = tmp_path / "benchmark_model"
    program.write_text("#!/bin/sh\necho 'INFO: Inference (avg):      8.00 ms (125 runs)'\n")
    program.chmod(0o755)
    device, state = ScriptedDevice(), State(tmp_path / "state", print)
    workload, recorder = Workload(Settings(command=[str(program)])), device.recorder()
    workload.attach(recorder, state, None)
    eventually(lambda: workload.step({}))
    device.advance(70)
    reading = recorder.tick()
    assert (reading["throughput"], reading["app.latency_ms"]) == (125, 8)
    assert recorder.take_batch()["meta"]["throughput_unit"] == "inferences/s"
    device.advance(30)
    assert "throughput" not in recorder.tick()
    state.release()


def test_what_a_command_left_in_the_background_ends_with_it(attach, tmp_path):
    workload, _ = attach('sleep 60 & echo $! >"$1"', tmp_path / "pid")
    eventually(lambda: workload.step({}))
    pid = int((tmp_path / "pid").read_text())
    eventually(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(
    ("output", "figure"),
    [(r"1,234.5 ops\n", 1234.5), (r"12,5 ops\n", 12.5), (r"1 ops\r\033[1m2\033[0m ops", 2), (r"3 ops\n... ops\n", 3)],
)
def test_figures_as_programs_print_them(attach, output, figure):
    workload, recorder = attach('printf "$1" >&2', output, throughput_pattern=r"([\d.,]+) ops")
    readings = []
    eventually(lambda: readings.append(recorder.tick()) or workload.step(readings[-1]))
    assert readings[-1]["throughput"] == figure


def test_a_pattern_that_never_matched_is_reported(attach):
    workload, recorder = attach("echo hello", throughput_pattern=r"(\d+) ops")
    eventually(lambda: workload.step({}))
    workload.close()
    assert "found no figure" in events_of([recorder.take_batch()], "warning")[0]["text"]


def test_a_level_in_the_command_restarts_it_with_all_that_it_started(attach, tmp_path):
    log = tmp_path / "log"
    log.touch()
    script = '(trap "echo stopped >>\\"$2\\"; exit" TERM; echo "$1" >>"$2"; sleep 60 & wait) & wait'
    workload, recorder = attach(script, "load={level}", log, levels=4)
    workload.step({})
    eventually(lambda: log.read_bytes() == b"load=3\n")
    assert workload.step({"advice.level": 1}) is None
    eventually(lambda: sorted(log.read_bytes().split()) == [b"load=1", b"load=3", b"stopped"])
    assert recorder.tick()["level"] == 1


def test_a_command_that_reads_the_level_file_keeps_running(attach):
    script = 'until [ "$(cat "$HEATSOAK_LEVEL_FILE")$HEATSOAK_AGENT_PORT" = 21234 ]; do sleep 0.02; done'
    workload, _ = attach(script, levels=4, calibrate=True)
    assert workload.step({"advice.level": 0}) is None
    assert eventually(lambda: workload.step({"advice.level": 2})) == "the command finished"


def test_a_killed_agent_leaves_no_load_running(tmp_path):
    script = 'trap "echo stopped; exit" TERM; sleep 0.2; echo started; sleep 60 & wait'
    with agent_process(tmp_path, "--", "sh", "-c", script) as agent:
        assert "started\n" in agent.stdout
        agent.kill()
        assert agent.stdout.read() == "stopped\n"


def test_repeat_starts_it_again(attach, tmp_path):
    log = tmp_path / "log"
    log.touch()
    workload, _ = attach('echo >>"$1"', log, repeat=True)
    assert workload.step({}) is None
    eventually(lambda: log.stat().st_size >= 3)  # without waiting for the next reading
