"""Runs on the phone, under the pushed interpreter: `selftest.py ZIPAPP FOLDER`.

It tries what an unusual kernel or security policy could deny, then unpacks the agent and compiles it. Run from the
zipapp, the agent would be compiled at every start and would keep the compiler's memory.
"""

import compileall
import hashlib
import mmap
import shutil
import socket
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path


def try_the_system() -> None:
    time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    mmap.mmap(-1, mmap.PAGESIZE).close()
    thread = threading.Thread(target=time.sleep, args=(0,))
    thread.start()
    thread.join()
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname(), timeout=5).close()
    subprocess.run(["sh", "-c", "true"], check=True, timeout=10)
    import ctypes  # noqa: F401

    import msgpack  # noqa: F401


def unpack(zipapp: Path, folder: Path) -> None:
    stamp, digest = folder / "sha256", hashlib.sha256(zipapp.read_bytes()).digest()
    if stamp.exists() and stamp.read_bytes() == digest:
        return
    shutil.rmtree(folder, ignore_errors=True)
    with zipfile.ZipFile(zipapp) as archive:
        archive.extractall(folder)
    if not compileall.compile_dir(folder / "heatsoak_agent", quiet=1):
        sys.exit("the agent does not compile")
    stamp.write_bytes(digest)


if __name__ == "__main__":
    try_the_system()
    unpack(Path(sys.argv[1]), Path(sys.argv[2]))
