"""What the benchmarks of the agent's cost share: private namespaces, and processes with their CPU time."""

import argparse
import os
import subprocess
import sys
import threading
import time

import psutil


def confined_arguments(parser, window_s):
    """Starts the script again in its own mount and network namespaces, and returns only there."""
    parser.add_argument("--baseline", metavar="PYTHON")
    parser.add_argument("--window-s", type=float, default=window_s)
    parser.add_argument("--confined", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.confined:
        os.execvp(
            "unshare", ["unshare", "--map-root-user", "--mount", "--net", sys.executable, *sys.argv, "--confined"]
        )
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    return args


def cpu_s(process):
    children = psutil.Process(process.pid).cpu_times()
    own_clock = ~process.pid << 3 | 2  # what clock_getcpuclockid returns
    return time.clock_gettime(own_clock) + children.children_user + children.children_system


def every(stack, period_s, job):
    def repeat():
        due_s = time.monotonic()
        while not stop.wait(max(0, (due_s := due_s + period_s) - time.monotonic())):
            job()

    stop, thread = threading.Event(), threading.Thread(target=repeat)
    thread.start()
    stack.callback(thread.join)
    stack.callback(stop.set)


def start(stack, *command):
    process = stack.enter_context(subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL))
    stack.callback(process.terminate)
    return process
