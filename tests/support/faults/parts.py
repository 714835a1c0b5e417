"""Small disks, and real agents whose readings are witnessed."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from support.needs import missing, program

#: Put before a command, this lets it mount small disks that vanish with it.
PRIVATE_MOUNTS = ["unshare", "--mount", *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]


def private_mounts():
    """For a test, which is skipped where they cannot be had."""
    program("unshare")
    if subprocess.run([*PRIVATE_MOUNTS, "true"], capture_output=True).returncode:
        missing("mount namespaces are not allowed here")
    return PRIVATE_MOUNTS


@contextmanager
def small_disk(folder, mib):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={mib}m,mode=1777", "small", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with open(disk / "ballast", "wb", buffering=0) as ballast:
        with suppress(OSError):
            os.posix_fallocate(ballast.fileno(), 0, max(os.statvfs(disk).f_bavail * 4096 - (1 << 20), 1))
        ballast.seek(0, os.SEEK_END)
        with suppress(OSError):
            while ballast.write(bytes(4096)):
                pass
    try:
        yield
    finally:
        (disk / "ballast").unlink()


class WitnessedAgent:
    """The real agent at 10 Hz, reading this machine."""

    def __init__(self, name, folder, state, host_url, run_id=None, device_id=None):
        self.run_id, self.journal, self.state = run_id or f"run-{name}", folder / f"{name}.journal", state
        self.device_id, self.host_url = device_id or name, host_url
        #: Held while it is being harmed.
        self.lock = threading.Lock()
        #: The times, in µs, of readings that a restored backup took out of the store.
        self.rolled_back = set()
        self._log = folder / f"{name}.log"
        self._command = [sys.executable, Path(__file__).with_name("witness.py"), self.journal, "run", "--hz", "10"]
        self._command += ["--host", host_url, "--state", state, "--port", "0", "--run-id", self.run_id]
        self._command += ["--device-id", self.device_id, "--device", "one name for all"]

    def __enter__(self):
        self.journal.touch()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self._journal_bytes = self.journal.stat().st_size
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)

    def is_sampling(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"an agent exited by itself: {self._log.read_text()[-2000:]}")
        with self.journal.open("rb") as journal:
            journal.seek(self._journal_bytes)
            return journal.read().count(b'["offered"') > 1

    def kill(self):
        self.process.kill()
        self.process.wait()
