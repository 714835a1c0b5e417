"""Runs on the phone, under the pushed interpreter: `selftest.py ZIPAPP FOLDER`.

It tries what an unusual kernel or security policy could deny, then unpacks the agent and compiles it. Run from the
zipapp, the agent would be compiled at every start and would keep the compiler's memory.
"""

import compileall
import hashlib
import mmap
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path

STAMP = "sha256"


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


def fingerprint(zipapp: Path, folder: Path) -> bytes:
    """Of the zipapp and of all that was made from it, so that a change to either is noticed."""
    digest = hashlib.sha256(zipapp.read_bytes())
    for path in sorted(folder.rglob("*")):
        if path.name != STAMP and path.is_file():
            digest.update(bytes(path) + hashlib.sha256(path.read_bytes()).digest())
    return digest.digest()


def unpack(zipapp: Path, folder: Path) -> None:
    stamp = folder / STAMP
    if stamp.exists() and stamp.read_bytes() == fingerprint(zipapp, folder):
        return
    if folder.exists():
        shutil.rmtree(folder)
    with zipfile.ZipFile(zipapp) as archive:
        archive.extractall(folder)
    if not compileall.compile_dir(folder, quiet=1):
        sys.exit("the agent does not compile")
    stamp.write_bytes(fingerprint(zipapp, folder))


if __name__ == "__main__":
    os.umask(0o077)
    try_the_system()
    unpack(Path(sys.argv[1]), Path(sys.argv[2]))
