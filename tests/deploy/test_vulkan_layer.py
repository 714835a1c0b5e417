"""The layer under the real Vulkan loader, over Khronos's validation and Mesa's software driver."""

import itertools
import json
import re
import signal
import subprocess
import time

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from heatsoak_agent.app.routes import MAX_BODY_BYTES, REPORT_BYTES_PER_S
from support.agents import agent_process
from support.gpu import ARM, EMULATION, LAYER, STAND_IN, VALIDATION, VulkanRig, build_layer, listening, succeed
from support.host import free_port, running_host
from support.needs import program
from support.waiting import eventually

SHAPE = (1, 256, 256, 8)
TENSOR = f"tensor<{'x'.join(map(str, SHAPE))}xf32>"
GRAPH = f"""
func.func @main(%x: {TENSOR}, %y: {TENSOR}) -> {TENSOR}
    attributes {{tf.entry_function = {{inputs = "x,y", outputs = "out"}}}} {{
  %sum = tosa.add %x, %y : ({TENSOR}, {TENSOR}) -> {TENSOR}
  %out = tosa.abs %sum : ({TENSOR}) -> {TENSOR}
  return %out : {TENSOR}
}}
"""
REPEATS = 12


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return VulkanRig(tmp_path_factory.mktemp("layer"))


def play(rig, scenario, count, layers=(LAYER, STAND_IN, VALIDATION), **variables):
    with listening() as agent:
        agent.began_ns = time.monotonic_ns()
        done = succeed(rig.app, scenario, count, env=rig.environment(agent.port, layers, **variables))
        agent.ended_ns = time.monotonic_ns()
    assert done.stdout + done.stderr == ""  # where validation would report
    return agent


def assert_ran_in_turn(agent, dispatches, slack_ns=1_000_000):
    """The slack is for calibration on a busy machine."""
    for one in dispatches:
        assert agent.began_ns < one["submit_ns"] <= one["start_ns"] + slack_ns
        assert one["start_ns"] < one["end_ns"] < agent.ended_ns
    for earlier, later in itertools.pairwise(dispatches):
        assert earlier["start_ns"] != later["start_ns"] and earlier["end_ns"] <= later["start_ns"] + slack_ns


@pytest.mark.parametrize(
    ("scenario", "variables"),
    [
        ("rerecorded", {}),
        ("reused", {}),
        ("reused", {"NO_SYNCHRONIZATION2": "1"}),
        ("reused", {"STAND_IN": "narrow-timestamps"}),
    ],
)
def test_each_execution_gets_its_own_times(rig, scenario, variables):
    agent = play(rig, scenario, 200, **variables)
    dispatches, submits = (
        sorted(agent.reported(name), key=lambda one: one["submit_ns"]) for name in ("dispatches", "submits")
    )
    assert len(dispatches) == len(submits) == 200
    assert_ran_in_turn(agent, dispatches)
    for dispatch, submit in zip(dispatches, submits, strict=True):
        assert submit["start_ns"] <= dispatch["start_ns"] and dispatch["end_ns"] <= submit["end_ns"]
        assert (dispatch["label"], submit["graphs"], dispatch.get("estimated")) == ("graph", 1, None)


def test_secondary_command_buffers(rig):
    agent = play(rig, "secondary", 30)
    dispatches = sorted(agent.reported("dispatches"), key=lambda one: one["start_ns"])
    assert [one["label"] for one in dispatches] == ["first", "second"] * 30
    assert_ran_in_turn(agent, dispatches)


def test_it_waits_for_nothing_and_gives_up_times_that_would_be_overwritten(rig):
    # Validation is left out: it has locks of its own, which it holds while this driver reads a query.
    agent = play(rig, "blocked", 3, (LAYER, STAND_IN))
    _, held, *again = sorted(agent.reported("dispatches"), key=lambda one: one["submit_ns"])
    assert held["label"] == "held" and held["start_ns"] - held["submit_ns"] > 290e6
    assert ["start_ns" in one for one in again] == [False, False, True]


def test_the_most_particular_name_labels_a_dispatch(rig):
    dispatches = sorted(play(rig, "named", 0).reported("dispatches"), key=lambda one: one["submit_ns"])
    assert [one["label"] for one in dispatches] == ["graph 1", "label", "pipeline", "session", "label"]


def test_several_threads(rig):
    dispatches = play(rig, "threads", 50, (LAYER, STAND_IN)).reported("dispatches")
    assert len({one["start_ns"] for one in dispatches}) == 200


def test_presents_and_graphics_submits(rig):
    agent = play(rig, "presents", 20)
    assert len(agent.reported("presents")) == 20
    assert [one["label"] for one in agent.reported("submits")].count("graphics") == 20


@pytest.mark.parametrize("queue", ["graph-only", "no-timestamps"])
def test_a_queue_without_timestamps_gives_submit_times(rig, queue):
    agent = play(rig, "reused", 20, STAND_IN=queue)
    dispatches = agent.reported("dispatches")
    assert len(dispatches) == 20
    assert all(agent.began_ns < one["submit_ns"] < agent.ended_ns and "start_ns" not in one for one in dispatches)


def test_without_calibration_the_times_are_called_estimated(rig):
    agent = play(rig, "rerecorded", 50, STAND_IN="no-calibration")
    dispatches = agent.reported("dispatches")
    assert len(dispatches) == 50
    assert all(one["estimated"] and one["submit_ns"] <= one["start_ns"] < one["end_ns"] for one in dispatches)


@pytest.mark.parametrize(
    ("label", "reported"),
    [
        ('"}\\\n超解像', '"}\\?超解像'),
        ("a\udcff\udced\udca0\udc80", "a????"),
        ("超" * 99, "超" * 31),
        ('"' * 200, '"' * 95),
    ],
)
def test_any_label_stays_text(rig, label, reported):
    agent = play(rig, "rerecorded", 150, (LAYER, STAND_IN), LABEL=label)
    assert [one["label"] for one in agent.reported("dispatches")] == [reported] * 150


def test_a_flood_is_counted_and_kept_within_the_agent_s_limits(rig):
    agent = play(rig, "flood", 20, (LAYER, STAND_IN), STAND_IN="no-timestamps")
    dispatches = agent.reported("dispatches")
    assert len(dispatches) < len(dispatches) + sum(one.get("lost", 0) for one in dispatches) == 20_001
    sizes = [len(request) for request, _ in agent.requests]
    assert max(sizes) < MAX_BODY_BYTES and sum(sizes) < 4 * REPORT_BYTES_PER_S


def test_the_app_goes_on_with_the_agent_absent_frozen_or_killed(rig, tmp_path):
    port = free_port()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([rig.app, "endless", "0"], env=rig.environment(port, (LAYER, STAND_IN)), **pipes) as app:

        def goes_on():
            app.stdout.read(1 << 16)
            return all(app.stdout.read(1) for _ in range(60))

        assert goes_on()
        with agent_process(tmp_path, "--port", port) as agent:
            assert goes_on()
            agent.send_signal(signal.SIGSTOP)
            assert goes_on()
        assert goes_on()
        app.communicate(timeout=60)
    assert app.returncode == 0


def test_it_builds_for_aarch64_with_what_android_looks_for(tmp_path):
    compiler = program("aarch64-linux-gnu-gcc")
    build_layer(tmp_path, "-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_C_COMPILER={compiler}")
    with (tmp_path / "libVkLayer_heatsoak.so").open("rb") as file:
        library = ELFFile(file)
        symbols = library.get_section_by_name(".dynsym").iter_symbols()
        exported = {symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF" and symbol.name}
        assert library.get_machine_arch() == "AArch64"
        assert {segment["p_align"] for segment in library.iter_segments("PT_LOAD")} == {16384}
    assert exported == {
        *(f"vkEnumerate{level}{what}Properties" for level in ("Instance", "Device") for what in ("Layer", "Extension")),
        *("vkGetInstanceProcAddr", "vkGetDeviceProcAddr", "vkNegotiateLoaderLayerInterfaceVersion"),
    }


@pytest.fixture
def scenario(tmp_path):
    """Runs Arm's scenario runner on |x + y|. Gives the output, the runner's own durations and validation's findings."""
    converter = program("model-converter", ARM / "model_converter/binaries/bin")
    runner = program("scenario-runner", ARM / "scenario_runner/binaries/bin")
    (tmp_path / "graph.mlir").write_text(GRAPH, encoding="utf-8")
    succeed(converter, "--input", "graph.mlir", "--output", "graph.vgf", cwd=tmp_path)
    x, y = np.random.default_rng(7).normal(size=(2, *SHAPE)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", y)
    files = {"x": ("src", "readonly"), "y": ("src", "readonly"), "out": ("dst", "writeonly")}
    tensors = [
        {"uid": name, key: f"{name}.npy", "shader_access": access, "dims": SHAPE, "format": "VK_FORMAT_R32_SFLOAT"}
        for name, (key, access) in files.items()
    ]
    bindings = [{"set": 0, "id": number, "resource_ref": name} for number, name in enumerate(files)]
    document = {
        "resources": [{"graph": {"uid": "upscaler", "src": "graph.vgf"}}, *({"tensor": one} for one in tensors)],
        "commands": [{"dispatch_vgf": {"graph_ref": "upscaler", "bindings": bindings}}],
    }
    (tmp_path / "scenario.json").write_text(json.dumps(document), encoding="utf-8")

    def run(environment):
        (tmp_path / "out.npy").unlink(missing_ok=True)
        flags = ["--repeat", REPEATS, "--profiling-dump-path", "times.json"]
        done = succeed(runner, "--scenario", tmp_path / "scenario.json", *flags, env=environment, cwd=tmp_path)
        output = np.load(tmp_path / "out.npy")
        assert np.array_equal(output, np.abs(x + y))
        times = json.loads((tmp_path / "times.json").read_bytes())["Timestamps"]
        durations_s = [one["Cycle count for command"] * one["Timestamp Period"] / 1e9 for one in times]
        return durations_s, set(re.findall(r"Validation \w+: \[ (\S+) \]", done.stdout + done.stderr))

    return run


def test_a_real_graph_reaches_the_host(rig, scenario, tmp_path):
    scenario(rig.environment(free_port(), EMULATION))  # compiles the shaders, so that the run below is short
    with running_host(tmp_path / "store") as host, agent_process(tmp_path, "--host", host.url) as agent:
        truth_s, _ = scenario(rig.environment(agent.ready["port"], (LAYER, *EMULATION)))

        def counted():
            runs = host.store.runs()
            rates = runs and host.store.read(runs[0].id, ["layer.dispatch_hz"]).get("layer.dispatch_hz")
            return rates and rates.values[-1] == 0 and rates.values.sum() and rates

        rates = eventually(counted)
        readings = host.store.read(agent.ready["run"], ["temp_c"])["temp_c"].t_s
        spans = [span for span in host.store.events(agent.ready["run"], ["span"]) if span.data["kind"] == "dispatch"]
    assert len(truth_s) == len(spans) == REPEATS
    seconds = np.diff(np.floor(readings), prepend=-1)[np.searchsorted(readings, rates.t_s)]  # 1, unless a tick was late
    assert rates.values @ seconds == pytest.approx(REPEATS)
    assert all(span.text == "graph 1" and span.data["source"] == "layer" for span in spans)
    # The layer's timestamps lie just inside the runner's.
    shares = np.array([span.end_s - span.t_s for span in spans]) / truth_s
    assert shares.max() <= 1.001 and np.median(shares) > 0.9


@pytest.mark.parametrize("below", [(VALIDATION, *EMULATION), (*EMULATION, VALIDATION)], ids=["above", "below"])
def test_validation_finds_nothing_new(rig, scenario, below):
    """Above Arm's emulation it sees graphs, and below it the compute shaders that they become."""
    with listening() as agent:
        _, without = scenario(rig.environment(agent.port, below, VK_LAYER_VALIDATE_SYNC="1"))
        _, with_layer = scenario(rig.environment(agent.port, (LAYER, *below), VK_LAYER_VALIDATE_SYNC="1"))
    assert with_layer <= without
    assert sum("start_ns" in one for one in agent.reported("dispatches")) == REPEATS
