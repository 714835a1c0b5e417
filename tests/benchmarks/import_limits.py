"""The CPU time and memory that `heatsoak import` takes to refuse files past its limits, under a cap of 1 GB.

    python tests/benchmarks/import_limits.py

The baseline is a log of two rows. A host under the same cap is then sent each file, and must still answer. Linux only.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.host import HEATSOAK, HostProcess
from support.oversized import OVERSIZED

CAPPED = ["prlimit", f"--as={10**9}"]
CASES = {"a log of two rows": (lambda path: path.write_text("t_s,temp_c\n0,40\n1,41\n"), ""), **OVERSIZED}


def main(folder):
    # Files are made by another process: a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, __file__, folder], check=True)
    print(f"{'file':26} {'kB':>7} {'CPU s':>6} {'MiB':>5}  names its limit")
    for case, (_, words) in CASES.items():
        command = [*CAPPED, *HEATSOAK, "import", folder / case, "--store", folder / "store"]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        message, usage = child.stderr.read(), os.wait4(child.pid, 0)[2]
        size_kb, cpu_s = (folder / case).stat().st_size / 1000, usage.ru_utime + usage.ru_stime
        print(f"{case:26} {size_kb:7.0f} {cpu_s:6.1f} {usage.ru_maxrss >> 10:5}  {words in message or message}")
    with HostProcess(folder / "store", prefix=CAPPED) as host:
        for case, (_, words) in CASES.items():
            body = (folder / case).read_bytes()
            reply = httpx.post(f"{host.url}/v1/imports", params={"filename": "file"}, content=body, timeout=120)
            health = httpx.get(f"{host.url}/healthz").status_code
            print(f"{case:26} upload {reply.status_code}, {words in reply.text or reply.text}; /healthz {health}")


if __name__ == "__main__":
    if sys.argv[1:]:
        for case, (make, _) in CASES.items():
            make(Path(sys.argv[1]) / case)
    else:
        with tempfile.TemporaryDirectory() as temporary:
            main(Path(temporary))
