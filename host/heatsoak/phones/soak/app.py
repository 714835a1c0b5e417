"""The app under test, the script that takes it past its menus, and the screen that it needs."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from heatsoak.phones.phone import Phone, PhoneError, PhoneGone
from heatsoak.phones.shell import ShellDevice

_LAUNCHER = ("-a", "android.intent.action.MAIN", "-c", "android.intent.category.LAUNCHER")
_LAUNCH_TIMEOUT_S = 20
_NEVER_MS = str(2**31 - 1)


@contextmanager
def screen_held(phone: Phone, brightness: int) -> Iterator[None]:
    # "Stay awake" works only on a charger, so the time-out is put off instead.
    wanted = {"screen_brightness_mode": "0", "screen_brightness": str(brightness), "screen_off_timeout": _NEVER_MS}
    with ExitStack() as held:
        try:
            for key, value in wanted.items():
                held.enter_context(phone.setting("system", key, value))
            phone.shell("input", "keyevent", "KEYCODE_WAKEUP")
        except PhoneGone:
            raise
        except PhoneError as error:
            raise PhoneError(
                f"{error}. Some makers forbid this until Developer options has 'USB debugging (Security settings)' "
                "or 'Disable permission monitoring' turned on"
            ) from error
        phone.run(["wm", "dismiss-keyguard"])
        yield


class App:
    def __init__(self, phone: Phone, package: str) -> None:
        self._phone = phone
        self._package = package
        self._shell: ShellDevice | None = None
        self._pid = ""
        # `monkey` would launch it in one step, but it also turns auto-rotation on.
        found = phone.run(["cmd", "package", "resolve-activity", "--brief", *_LAUNCHER, package]).stdout.split()
        if not found or not found[-1].startswith(package + "/"):
            raise PhoneError(f"{phone.serial}: {package} is not installed, or has no activity to launch; install it")
        self._activity = found[-1]

    def launch(self) -> None:
        result = self._phone.run(["am", "start", *_LAUNCHER, "-n", self._activity])
        deadline = time.monotonic() + _LAUNCH_TIMEOUT_S
        # An older `am` reports an error with exit status 0.
        while not result.status and "Error" not in result.stderr and time.monotonic() < deadline:
            if pids := self._phone.run(["pidof", self._package]).stdout.split():
                self._pid = pids[0]
                return
            time.sleep(0.25)
        raise PhoneError(f"{self._phone.serial}: {self._package} did not start ({result.complaint})")

    def is_alive(self) -> bool | None:
        """None while the phone cannot be reached. Asking starts no process on the phone."""
        try:
            if self._shell is None or self._shell.lost.is_set():
                self._shell = ShellDevice(self._phone)
            self._shell.read(f"/proc/{self._pid}/stat")
        except FileNotFoundError:
            return False
        except (OSError, PhoneError):
            return None
        return True

    def force_stop(self) -> None:
        self._phone.shell("am", "force-stop", self._package)

    def close(self) -> None:
        if self._shell:
            self._shell.close()
        with suppress(PhoneError):
            self.force_stop()


class Script:
    """The user's program, on this machine. `adb` in it reaches the right phone through ANDROID_SERIAL."""

    def __init__(self, path: Path, phone: Phone, package: str, run_id: str) -> None:
        given = {"ANDROID_SERIAL": phone.serial, "HEATSOAK_PACKAGE": package, "HEATSOAK_RUN": run_id}
        command = [sys.executable, str(path)] if path.suffix == ".py" else [str(path)]
        # Its output goes with the progress, and stays out of --json.
        self._process = subprocess.Popen(command, env={**os.environ, **given}, stdin=subprocess.DEVNULL, stdout=2)

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def close(self) -> None:
        if self.status is None:
            with suppress(psutil.Error):
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    child.kill()
            self._process.kill()
            self._process.wait()
