"""The agent's side of the built-in load. tests/host/phones/test_bench.py runs its page through adb."""

import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request

import pytest

from heatsoak import zipapp
from heatsoak_agent.app import bench as workload
from heatsoak_agent.app.bench.progress import Bench
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model import Goal
from heatsoak_agent.running.settings import Settings
from support import agents
from support.agents import agent_thread, direct, phone_folder
from support.browser import chromium
from support.waiting import eventually


def status(url, body=None, **headers):
    try:
        with direct.open(Request(url, body, {name.replace("_", "-"): text for name, text in headers.items()})) as reply:
            return reply.status
    except HTTPError as refusal:
        with refusal:
            return refusal.code


def test_only_the_page_with_the_key_is_let_in(tmp_path):
    with agent_thread(tmp_path, bench="mixed") as agent:
        own, key = agent.bench_url.split("/bench?key=")
        wrong, report = key[:-1] + "x", b'{"level": 1}'
        page = {"Origin": own, "Sec_Fetch_Site": "same-origin"}
        assert status(agent.bench_url, Sec_Fetch_Site="cross-site", Referer="android-app://com.termux") == 200
        assert status(f"{own}/bench/{key}/page.js", **page) == 200
        assert status(f"{own}/v1/app?key={key}", report, **page) == status(f"{own}/v1/app", report) == 200
        assert status(f"{own}/bench/{key}/gate.py") == status(f"{own}/bench/{key}/../routes.py") == 404
        assert status(agent.bench_url, b'{"failure": "critical"}') == status(agent.bench_url, b"[]") == 400
        refused = [
            status(f"{own}/bench"),
            status(f"{own}/bench?key={wrong}"),
            status(f"{own}/bench/{wrong}/page.js"),
            status(f"{own}/bench", b'{"failure": "hidden_tab"}'),
            status(f"{own}/v1/app", report, **page),
            status(f"{own}/v1/budget?key=", **page),
            status(f"{own}/v1/app?key={key}", report, Origin="http://localhost:1"),
            status(f"{own}/v1/budget?key={key}", Sec_Fetch_Site="same-site"),
            status(agent.bench_url, Host="example.com"),
        ]
        assert set(refused) == {403}, refused


def test_the_zipapp_serves_the_page_and_loads_none_of_it_unasked(tmp_path):
    (pyz := tmp_path / "agent.pyz").write_bytes(zipapp.build())
    run = [pyz, "run", "--root", phone_folder(tmp_path), "--state", tmp_path, "--port", "0"]
    plain = subprocess.run([sys.executable, "-IS", "-Ximporttime", *run, "--duration-s=0.01"], capture_output=True)
    assert b"app.routes" in plain.stderr and b"app.bench" not in plain.stderr
    with subprocess.Popen(
        [sys.executable, "-IS", *run, "--bench", "--minutes=3"], stdout=subprocess.DEVNULL
    ) as process:
        try:
            eventually((tmp_path / "ready.json").exists)
            url = json.loads((tmp_path / "ready.json").read_text())["bench_url"]
            with direct.open(url) as page:
                script = url.partition("/bench")[0] + re.search(r'src="(.*?)page\.js"', page.read().decode())[1]
            assert {status(script + file.name) for file in Path(workload.__file__).parent.glob("*.js")} == {200}
            status(url, b'{"failure": "hidden_tab"}')
            assert process.wait(120) == 3
        finally:
            process.kill()


def test_other_work_needs_another_version():
    """If the work in a unit has changed, raise VERSION. Then, or after any other edit, put the new digest here."""
    files = (Path(workload.__file__).with_name(name).read_text("utf-8") for name in ("loads.js", "cpu.js"))
    code = re.sub(r"(?s)/\*.*?\*/|//[^\n]*|\s", "", "".join(files))
    assert (workload.VERSION, hashlib.sha256(code.encode()).hexdigest()[:12]) == (1, "143df847d5eb")


class Followed:
    def __init__(self, **settings):
        self.device = agents.ScriptedDevice()
        self.recorder = self.device.recorder()
        self.bench = Bench(Settings(bench="arithmetic", **settings), self.recorder)

    def begin(self, **page):
        self.bench.hear({"renderer": "Mali-G715", **page})
        return self.bench.hear({"begin": True})

    def second(self, **values):
        self.device.advance(1)
        self.device.values |= values
        return self.bench.step(self.recorder.tick(), cooled=True)

    @property
    def record(self):
        return self.recorder.stated["bench"]


def test_it_steps_for_three_minutes_and_then_runs_flat_out():
    one, played = Followed(minutes=3.5), []
    orders = one.begin()
    while not (reason := one.second()):
        played.append((orders["phase"], one.recorder.budget(Goal(levels=orders["levels"]))["budget"]["level"]))
        orders = one.bench.hear({})
    assert [phase for phase, _ in played] == ["stepped"] * 180 + ["full"] * 29
    levels = [level for _, level in played[:180]]
    assert levels[:138] == [9] * 138 and levels[142:178] == [0] * 36
    assert (reason, one.bench.failed, one.bench.hear({})["phase"]) == ("its time was up", False, "done")


@pytest.mark.parametrize(
    ("values", "seconds", "failure"),
    [({"thermal_status": 4}, 1, "critical"), ({"battery_level": 0.14}, 1, "battery"), ({}, 16, "page_closed")],
)
def test_the_agent_stops_the_load(values, seconds, failure):
    one = Followed(minutes=3)
    one.begin()
    assert one.second(thermal_status=3, battery_level=0.15) is None
    one.bench.hear({})
    *before, reason = (one.second(**values) for _ in range(seconds))
    assert not any(before) and reason.startswith("the bench stopped")
    assert (one.record["failure"], one.bench.failed, one.bench.hear({})["phase"]) == (failure, True, "failed")


def test_without_minutes_the_run_outlasts_the_bench_and_a_second_page_spoils_it():
    one = Followed()
    one.begin()
    assert (one.begin()["phase"], one.record["failure"], one.second()) == ("failed", "page_closed", None)


def test_the_page_waits_until_the_device_has_cooled():
    one = Followed(cool_to_c=30)
    assert one.begin()["phase"] == "wait"
    one.second()
    assert one.begin()["phase"] == "stepped"


@pytest.mark.parametrize(
    ("page", "software"),
    [({}, False), ({"slow": True}, True), ({"renderer": "ANGLE (Mesa, llvmpipe (LLVM 15.0.6 128 bits))"}, True)],
)
def test_software_has_units_of_its_own(page, software):
    one = Followed()
    one.begin(**page)
    assert one.recorder.stated["throughput_unit"] == f"bench-1-arithmetic{'-software' * software} units/s"


def test_a_second_browser_cannot_pass_a_software_page_off_as_the_gpus():
    one = Followed()
    for message in ({"renderer": "llvmpipe"}, {"renderer": "Mali-G715"}, {"begin": True}):
        one.bench.hear(message)
    assert (one.record["renderer"], one.record["software"]) == ("llvmpipe", True)


@pytest.mark.parametrize(
    "given", [{"bench": "gpu"}, {"minutes": 3}, {"bench": "mixed", "command": ["true"]}, {"bench": "mixed", "hz": 0.1}]
)
def test_nonsense_is_refused(given):
    with pytest.raises(HeatsoakError, match="--bench"):
        Settings(**given)


KEEP_CONTEXT = """const real = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (...given) { return (window.gl = real.apply(this, given)); };"""
# A headless tab is never hidden.
HIDE = "Object.defineProperty(document, 'hidden', {value: true}); document.dispatchEvent(new Event('visibilitychange'))"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_the_page_names_what_went_wrong(browser, tmp_path):
    cases = {
        "lost_context": ("bandwidth", KEEP_CONTEXT, "gl.getExtension('WEBGL_lose_context').loseContext()"),
        "hidden_tab": ("mixed", "", HIDE),
        "no_webgl": ("arithmetic", "HTMLCanvasElement.prototype.getContext = () => null", None),
    }
    for failure, (load, before, during) in cases.items():
        with agent_thread(tmp_path, bench=load, hz=1) as agent, browser.new_page() as page:
            page.add_init_script(before or ";")
            page.goto(agent.bench_url)
            if during:
                page.wait_for_selector("text=to go", timeout=90_000)
                page.evaluate(during)
            page.wait_for_selector("#note:has-text('Stopped')")
            assert agent.recorder.stated["bench"]["failure"] == failure


# In virtual time, a GPU of that speed whose fences are seen 20 ms late.
ANY_GPU = """async ([script, speed]) => {
  const { Frames } = await import(script);
  let [now, freeAt, busy, longest] = [0, 0, 0, 0];
  performance.now = () => now;
  window.setTimeout = (wake, ms) => { now += ms; queueMicrotask(wake); };
  const draw = (units) => {
    const ms = (1000 * units) / speed;
    [freeAt, busy, longest] = [Math.max(freeAt, now) + ms, busy + ms, Math.max(longest, ms)];
  };
  const gl = { fenceSync: () => ({ at: freeAt + 20 }), getSyncParameter: ({ at }) => at <= now, SIGNALED: true };
  const frames = new Frames({ ...gl, flush() {}, deleteSync() {}, isContextLost: () => false }, { draw });
  await frames.size();
  const shares = [];
  for (const pace of [0.1 * frames.speed, 0.5 * frames.speed, Infinity]) {
    await frames.runAt(pace, 1);
    const { units, seconds } = await frames.runAt(pace, 10);
    shares.push(units / seconds / speed);
  }
  return { shares, longest };
}"""


def test_frames_fit_a_gpu_of_any_speed(browser, tmp_path):
    with agent_thread(tmp_path, bench="arithmetic", hz=1) as agent, browser.new_page() as page:
        script = agent.bench_url.replace("?key=", "/") + "/frames.js"
        page.goto(script)
        for speed in (100, 3000, 200_000):
            found = page.evaluate(ANY_GPU, [script, speed])
            assert found["shares"][:2] == pytest.approx([0.1, 0.5], rel=0.1), (speed, found)
            assert found["shares"][2] == pytest.approx(1, rel=0.01) and found["longest"] < 30, (speed, found)
