"""A newcomer's first minutes with an installed heatsoak. It uses the commands on PATH and the standard library only."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path


def heatsoak(*words, exits=0):
    result = subprocess.run(["heatsoak", *words], capture_output=True, text=True)
    assert result.returncode == exits, (words, result.stdout, result.stderr)
    return result.stdout


def use(url):
    def fetch(path):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + path) as reply:
            return reply.read()

    for path in ("/", "/static/dashboard.js", "/static/uplot.js", "/termux.sh", "/metrics"):
        assert fetch(path), path
    Path("agent.pyz").write_bytes(fetch("/agent.pyz"))
    sample = subprocess.run([sys.executable, "-S", "agent.pyz", "sample", "--json"], capture_output=True, check=True)
    assert json.loads(sample.stdout)["missing"]

    nights = {"demo-nightly-1043", "demo-nightly-1044"}
    deadline = time.monotonic() + 240
    while not nights <= {run["id"] for run in json.loads(fetch("/v1/runs?state=finished"))}:
        assert time.monotonic() < deadline, "the demo's runs did not appear"
        time.sleep(1)
    assert b"Throttled after" in fetch("/v1/runs/demo-nightly-1044/report?format=html")
    assert "worse" in heatsoak("compare", *sorted(nights))
    heatsoak("check", "demo-nightly-1044", "--min", "sustained_fps=55", exits=1)

    Path("log.csv").write_text("time_s,temp_c\n" + "".join(f"{t},{30 + t / 100}\n" for t in range(600)))
    assert "stored as run" in heatsoak("import", "log.csv")


def main():
    with tempfile.TemporaryDirectory() as folder, socket.socket() as unused:
        os.chdir(folder)
        unused.bind(("127.0.0.1", 0))  # stands in for the adb server's port, so that no real phone is touched
        os.environ.update(
            HEATSOAK_STORE=f"{folder}/store",
            XDG_STATE_HOME=folder,
            ADBUTILS_ADB_PATH=f"{folder}/no-adb",
            ANDROID_ADB_SERVER_PORT=str(unused.getsockname()[1]),
        )
        with subprocess.Popen(["heatsoak", "up", "--demo", "--port", "0"], stdout=subprocess.PIPE, text=True) as up:
            try:
                use(up.stdout.readline().split()[-1])
            finally:
                up.terminate()
                up.communicate()
        assert up.returncode == 0


if __name__ == "__main__":
    main()
