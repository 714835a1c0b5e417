"""Wrote the samples beside it. All of them are simulated or made up.

It runs against that release only: check it out, install it, and put its `tests` folder on PYTHONPATH.
"""

import json
import lzma
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from heatsoak.devices import assignments
from heatsoak.devices.bundle import INTERPRETER, LOADER, Bundle
from heatsoak.records import Event

from heatsoak import client
from heatsoak.simulator import demo
from heatsoak.simulator.game import Game
from heatsoak.simulator.handset import Design, Handset
from heatsoak.simulator.session import Scenario, Session
from heatsoak.store import open_store
from support import agents, apc, profiles
from support.host import api_client

HERE = Path(__file__).parent
LOG = "time,skin_c,fps\n" + "".join(f"{t},{30 + t / 40},{60 - t // 200 * 9}\n" for t in range(0, 400, 4))
GOAL = ["--target-fps", "60", "--levels", "10"]
ROUTES = [
    *("/healthz", "/v1/devices", "/v1/devices/demo-staircase", "/v1/devices/demo-nx/budget"),
    *("/v1/devices/demo-staircase/profile", "/v1/budgets?simulated=true", "/v1/runs", "/v1/runs/live", "/v1/trends"),
    *(f"/v1/runs/nightly{part}" for part in ("", "/summary", "/stats", "/names", "/events", "/captures", "/explain")),
    *(f"/v1/runs/{run}/summary" for run in ("expired", "live", "log")),
    *("/v1/runs/nightly/series?names=temp_c,fps&points=8", "/v1/runs/nightly/report?format=json"),
    *("/v1/runs/nightly/what-if?warmer_c=3", "/v1/compare?runs=run-0,nightly", "/v1/captures/compare?a=Cool&b=Hot"),
    *("/v1/runs/on/nx", "/v1/nx/payoff?on=on&off=off"),
]
CHANGES = [
    ("PATCH", "/v1/runs/log", {"json": {"tags": {"rig": "a,b"}}}),
    ("POST", "/v1/runs/log/events", {"json": {"text": "fan on", "t_s": 5, "end_s": 9}}),
    ("POST", "/v1/imports?filename=dropped.csv", {"content": LOG.replace("skin_c", "cpu_c")}),
    ("PUT", "/v1/runs/run-0/profile", {"json": {"included": False}}),
    ("DELETE", "/v1/devices/a/profile", {}),
]
COMMANDS = [
    *("runs", "runs pin off", "report nightly", "explain nightly", "compare run-0 nightly", "compare Cool Hot"),
    *("nx on", "nx --on on --off off", "check nightly --min sustained_fps=30 --baseline run-0"),
    *("profile show demo-staircase", "profile export --simulated", "what-if nightly --warmer-c 3", "store info"),
    *("export log -o out.csv", "import other.csv", "inspect log.csv", "inspect capture.apc"),
]


def run(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, **options).stdout


def trimmed(value):
    """A list keeps its first item of each shape."""
    if isinstance(value, dict):
        return {key: trimmed(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    return list({json.dumps(shape(item), sort_keys=True): item for item in map(trimmed, value)}.values())


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return list(map(shape, value)) if isinstance(value, list) else type(value).__name__


def fill(store):
    profiles.add_run(store, "a", seconds=600, stated=True)
    nightly = Scenario("demo-staircase", demo.STAIRCASE, "Nightly", Game(frame_mcycles=15.4), {"build": "1044"})
    demo._RUN_S = 480
    demo.FINISHED = (
        demo.Night("expired", Scenario("demo-staircase", demo.STAIRCASE, "Old", tags={"build": "1043"}), 9),
        demo.Night("nightly", nightly, 3, (120, 360)),
        demo.Night("off", Scenario("demo-nx", demo.NEURAL, "Native", demo._NATIVE), 2),
        demo.Night("on", Scenario("demo-nx", demo.NEURAL, "Upscaled", demo._UPSCALED), 1),
    )
    for night in demo.FINISHED:
        demo._RUN_S = 480 if night.id in ("expired", "nightly") else 120
        demo.record_night(store, night)
    Session(store, Scenario("demo-nx", demo.NEURAL, "Live"), "live", time.time()).play(30)
    store.add_events("nightly", [Event(200.0, "note", "the door was opened", 230.0)])
    store.update_run("nightly", pinned=True)
    run("heatsoak", "import", "log.csv", "--name", "log", "--device", "b", "--tag", "rig=2")
    run("heatsoak", "report", "expired")
    assert store.expire_raw_values("expired", 0)
    run("heatsoak", "profile", "refit", "demo-staircase")
    run("heatsoak", "profile", "reset", "b")
    run("heatsoak", "profile", "exclude", "off")
    run("heatsoak", "store", "retain", "3650")
    api = api_client(store)
    for route in ("/v1/runs", "/v1/runs/nightly/captures"):
        api.get(route)


def freeze_store(store):
    run("heatsoak", "store", "backup", "copy")
    with closing(sqlite3.connect("copy/heatsoak.db")) as db:
        db.execute("PRAGMA journal_mode = DELETE")
        db.execute("VACUUM")
    (HERE / "heatsoak.db.xz").write_bytes(lzma.compress(Path("copy/heatsoak.db").read_bytes()))
    contents = {}
    for one in store.runs(kinds=["agent", "log", "capture"]):
        columns = store.read(one.id, list(store.series_names(one.id)))
        contents[one.id] = {
            "name": one.name,
            "samples": one.samples,
            "tags": one.tags,
            "pinned": one.pinned,
            "events": len(store.events(one.id)),
            "documents": sorted(store.documents(f"run:{one.id}")),
            "series": {name: [len(column), float(column.values.sum())] for name, column in columns.items()},
        }
    save("contents", contents)


def freeze_replies(store):
    api = api_client(store)
    asked = [("GET", route, {}) for route in ROUTES] + CHANGES
    replies = [
        {"method": method, "route": route, "body": body, "reply": api.request(method, route, **body)}
        for method, route, body in asked
    ]
    assert all(one["reply"].status_code < 300 for one in replies), [(r["route"], r["reply"]) for r in replies]
    save("replies", [one | {"reply": trimmed(one["reply"].json())} for one in replies])
    printed = {words: json.loads(run("heatsoak", *words.split(), "--json") or words) for words in COMMANDS}
    save("printed", trimmed(printed))


def freeze_agent(folder):
    """The agent is killed with no host, so that its run is open and its spool full."""
    root = agents.phone_folder(folder)
    run("heatsoak-agent", "doctor", "--root", root, "--snapshot", "snapshot")
    shutil.make_archive(HERE / "snapshot", "zip", "snapshot")
    phone = Handset(Design(), Game(frame_mcycles=15.0), 24.0, 0)
    lines = "".join(json.dumps(phone.advance(1.0) or phone.reading()) + "\n" for _ in range(600))
    advice = run("heatsoak-agent", "advise", *GOAL, "--profile", HERE / "profile.json", input=lines).splitlines()
    (folder / "state").mkdir(exist_ok=True)
    shutil.copy(HERE / "profile.json", folder / "state")
    with agents.agent_process(folder, "--run-id", "spooled", "--hz", 5, "--device-id", "board") as process:
        time.sleep(3)
        budget = agents.direct.open(f"http://127.0.0.1:{process.ready['port']}/v1/budget?target_fps=60&levels=10")
        said = {"ready": process.ready, "budget": json.load(budget), "advise": [*map(json.loads, advice[60::60])]}
    shutil.make_archive(HERE / "state", "zip", folder / "state")
    for command in ("sample", "doctor"):
        said[command] = json.loads(run("heatsoak-agent", command, "--root", "snapshot", "--json"))
    save("agent", trimmed(said))


def freeze_files(folder):
    run("heatsoak", "export", "nightly", "-o", HERE / "nightly.heatsoak")
    run("heatsoak", "export", "log", "-o", HERE / "log.parquet")
    run("heatsoak", "export", "log", "-o", HERE / "log.csv")
    package = {"name": "python", "version": "3.13", "license": "PSF-2.0", "sha256": "0" * 64}
    Bundle({LOADER: b"loader", INTERPRETER: b"python"}, [package]).save(HERE / "bundle.zip")
    assignments.Assignment("phone", "Phone", "SERIAL", "localhost:8750", "run", {"hz": 2.0}, token="made-up").save()
    shutil.copy(folder / "xdg/heatsoak/phones/phone.json", HERE / "phone-note.json")
    with client.advertised(folder, "http://127.0.0.1:8750", 8750):
        shutil.copy(folder / "host-8750.json", HERE)


def save(name, document):
    (HERE / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(document).encode()))


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ |= {"HEATSOAK_STORE": "store", "XDG_STATE_HOME": f"{scratch}/xdg"}
    os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    Path("log.csv").write_text(LOG)
    Path("other.csv").write_text(LOG.replace("skin_c", "gpu_c"))
    with open_store(None) as store:
        fill(store)
        shutil.move(apc.soak_capture(Path(scratch), store.clock_pairs("on")[0], at_s=5, seconds=1), "capture.apc")
        freeze_store(store)
        freeze_files(Path(scratch))
        freeze_replies(store)
    shutil.make_archive(HERE / "inputs", "zip", ".", "capture.apc")
    freeze_agent(Path(scratch))
