"""CPU a second of an agent that reads a whole phone, where each of Android's commands is a real process.

    python tests/benchmarks/phone_cost.py [--baseline PYTHON] [--window-s 180]

The phone is a Pixel's shell, steady at 60 fps with no client in the app. Its files are mounted over /sys in a private
namespace, and `dumpsys` is a script that prints a dump. The thermal service's dump and the properties are real ones.
SurfaceFlinger's are written from its format strings and kept moving, and the three other dumps are padded to 60 KB.
What Android would spend on answering is left out. `--baseline` is the Python of another install, run at the same time.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import psutil

from support.costs import confined_arguments, cpu_s, every, start
from support.host import HostProcess
from support.phone import GAME, GAME_LAYER, PIXEL_GPU, battery, real, write_snapshot

#: Until the model has had its first minute, the agent hurries.
WARM_UP_S = 75
FPS = 60
#: Entries in SurfaceFlinger's table, of the 200 that it can hold.
LAYERS = 24
DUMPSYS = """#!/bin/sh
echo "$*" >>"$CALLS"
case "$*" in
*-maxlayers*) name=busiest ;;
*--timestats*) name=timestats ;;
SurfaceFlinger*) name=${2#--} ;;
*) name=$1 ;;
esac
exec cat "$DUMPS/$name"
"""
PADDING = "    mSomeField=false mAnotherField=12345 token=android.os.BinderProxy@1f72345\n" * 760
BUCKETS_MS = [*range(35), *range(36, 51, 2), *range(54, 151, 4), *range(200, 1001, 50)]
HISTOGRAMS = ("present2present", "post2present", "acquire2present", "latch2present", "desired2present", "post2acquire")


def entry(layer, frames):
    buckets = " ".join(f"{ms}ms={frames if ms == 16 else 0}" for ms in BUCKETS_MS)
    histograms = "".join(f"{name} histogram is as below:\n{buckets}\n" for name in HISTOGRAMS)
    return f"\nlayerName = {layer}\ngameMode = Standard\ntotalFrames = {frames}\n{histograms}"


def drawing(dumps):
    others = [entry(f"org.app{number}/.Main#{number}", 100) for number in range(LAYERS - 1)]

    def step():
        frames, period_ns = int(time.monotonic() * FPS), 10**9 / FPS
        rows = (round(frame * period_ns) for frame in range(frames - 126, frames + 1))
        head = f"SurfaceFlinger TimeStats:\ntotalFrames = {frames}\n{entry(GAME_LAYER, frames)}"
        for name, text in {
            "latency": f"{period_ns:.0f}\n" + "".join(f"{at_ns}\t{at_ns}\t{at_ns}\n" for at_ns in rows),
            "timestats": head + "".join(others),
            "busiest": head + "".join(others[:11]),
        }.items():
            (dumps / "next").write_text(text, encoding="ascii")
            (dumps / "next").replace(dumps / name)

    step()
    return step


def write_phone(folder):
    files = battery(status="Discharging", capacity=80, voltage_now=3_912_000, current_now=-750_000, temp=300)
    files[f"{PIXEL_GPU}/cur_freq"] = 649_000
    for policy in (0, 4, 8):
        for name in ("scaling_cur_freq", "scaling_max_freq", "cpuinfo_max_freq"):
            files[f"/sys/devices/system/cpu/cpufreq/policy{policy}/{name}"] = 1_700_000 + policy * 100_000
    dumps = {
        "thermalservice": real("thermalservice_tensor_g1"),
        "getprop": real("getprop_pixel_8"),
        "list": GAME_LAYER,
        "gpu": "",
        "display": f"Display State=ON\nDisplay Brightness=0.5\n{PADDING}",
        "power": f"mSettingBatterySaverEnabled=false\n{PADDING}",
        "activity": f"Display #0\n{PADDING}topResumedActivity=ActivityRecord{{1a u0 {GAME}/.Main t1}}",
    }
    programs = {"bin/dumpsys": DUMPSYS, "bin/getprop": '#!/bin/sh\nexec cat "$DUMPS/getprop"'}
    write_snapshot(folder, files | programs | {f"dumps/{name}": text for name, text in dumps.items()})
    for name in programs:
        (folder / name).chmod(0o755)
    subprocess.run(["mount", "--bind", folder / "sys", "/sys"], check=True)
    os.environ |= {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "DUMPS": str(folder / "dumps")}


def measure(folder, pythons, window_s):
    with ExitStack() as stack:
        every(stack, 0.25, drawing(folder / "dumps"))
        host = stack.enter_context(HostProcess(folder / "store"))
        game = stack.enter_context(subprocess.Popen([GAME, "infinity"], executable="sleep"))
        stack.callback(game.terminate)
        agents = {}
        for name, python in pythons.items():
            os.environ["CALLS"] = str(folder / f"{name}.calls")
            flags = ["--state", folder / name, "--host", host.url, "--port", 0, "--package", GAME]
            agents[name] = start(stack, python, "-m", "heatsoak_agent", "run", *flags)

        def spent(name):
            return cpu_s(agents[name]), (folder / f"{name}.calls").read_bytes().count(b"\n")

        time.sleep(WARM_UP_S)
        before = {name: spent(name) for name in agents}
        time.sleep(window_s)
        print(f"{'':10}{'CPU ms a second':>17}{'processes a minute':>20}{'RSS MiB':>9}")
        for name, agent in agents.items():
            assert agent.poll() is None, f"{name} has stopped"
            seconds, calls = (now - then for now, then in zip(spent(name), before[name], strict=True))
            rss_mib = psutil.Process(agent.pid).memory_info().rss / 2**20
            print(f"{name:10}{1000 * seconds / window_s:17.2f}{60 * calls / window_s:20.1f}{rss_mib:9.1f}")


def main():
    args = confined_arguments(argparse.ArgumentParser(description=__doc__.splitlines()[0]), window_s=180)
    with tempfile.TemporaryDirectory() as name:
        write_phone(Path(name))
        pythons = {"agent": sys.executable} | ({"baseline": args.baseline} if args.baseline else {})
        measure(Path(name), pythons, args.window_s)


if __name__ == "__main__":
    main()
