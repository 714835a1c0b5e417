"""Stand-in phones: a real adbd with Android's shell (mksh) and tools (toybox), reached through a real adb server.

Android's services are not real here. The scripts in bin/ keep settings and properties in files and replay dumps.

    with Lab(tmp_path) as lab:
        handset = lab.plug_in()
        one_phone(handset.serial).shell("id")

Inside the block, the calling thread and all that it starts have a private network that holds only these phones.
"""

import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import psutil
import pytest

from support.adbd import older
from support.needs import TOOLS, missing, program
from support.waiting import eventually

ANDROID = TOOLS / "android"
HERE = Path(__file__).parent
CLONE_NEWNET = 0x40000000
APP_UID = 10123
PROPERTIES = {
    "ro.product.model": "Stand-in",
    "ro.product.manufacturer": "heatsoak",
    "ro.product.cpu.abilist": "arm64-v8a,armeabi-v7a",
    "ro.build.version.release": "14",
    "ro.build.version.sdk": "34",
}
#: The quickest way to a tethered phone.
ARM32 = {"ro.product.cpu.abilist": "armeabi-v7a,armeabi"}


def ip(*arguments, inside=None):
    prefix = ["nsenter", "--net", "--target", str(inside)] if inside else []
    subprocess.run([*prefix, program("ip", "/usr/sbin", "/sbin"), *arguments], check=True)


class Lab(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._phones = 0

    def __enter__(self):
        if not (ANDROID / ".complete").exists():
            missing("adb and adbd are not unpacked; run .ci/setup/deploy.sh")
        if os.geteuid() != 0:
            missing("confining adbd needs root")
        with contextlib.ExitStack() as undo:
            undo.push(super().__enter__())
            self._leave_the_network()
            self._start_adb_server()
            undo.pop_all()
        return self

    def _leave_the_network(self):
        libc = ctypes.CDLL(None, use_errno=True)
        outside = self.enter_context(open("/proc/thread-self/ns/net"))  # noqa: SIM115
        if libc.unshare(CLONE_NEWNET):
            missing(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        self.callback(libc.setns, outside.fileno(), CLONE_NEWNET)
        ip("link", "set", "lo", "up")

    def _start_adb_server(self):
        libraries = ANDROID / "usr/lib" / sysconfig.get_config_var("MULTIARCH")
        self._adb = self._folder / "adb"
        self._adb.write_text(
            f'#!/bin/sh\nHOME="{self._folder}" LD_LIBRARY_PATH="{libraries}/android:{libraries}" '
            f'exec "{ANDROID}/usr/lib/android-sdk/platform-tools/adb" "$@"\n'
        )
        self._adb.chmod(0o755)
        patch = self.enter_context(pytest.MonkeyPatch.context())
        for name, value in {
            "ANDROID_ADB_SERVER_PORT": "15037",
            "ADBUTILS_ADB_PATH": str(self._adb),
            "ADB_MDNS": "0",
            "ADB_USB": "0",
            "ADB_LOCAL_TRANSPORT_MAX_PORT": "0",
            "XDG_STATE_HOME": str(self._folder / "state"),
        }.items():
            patch.setenv(name, value)
        self.start([self._adb, "nodaemon", "server"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(lambda: f":{15037:04X} " in Path("/proc/thread-self/net/tcp").read_text())

    def start(self, argv, **options):
        """A process that ends with the lab."""
        process = self.enter_context(subprocess.Popen(argv, text=True, **options))
        self.callback(process.kill)
        return process

    def adb(self, *arguments):
        return subprocess.run([self._adb, *arguments], capture_output=True, text=True, timeout=30).stdout

    def plug_in(self, *, properties=None, storage="size=200m", android=None):
        """`storage` has the mount options of /data/local/tmp: with "noexec", the pushed interpreter cannot run.

        With `android` (8 to 13), it has only the tools that heatsoak may use, and they behave as that release's do.
        """
        self._phones += 1
        handset = Handset(self, self._phones, self._folder / f"phone{self._phones}")
        handset.boot({**PROPERTIES, "ro.serialno": f"STANDIN{self._phones}", **(properties or {})}, storage)
        if android:
            older.age(handset, android)
        handset.connect()
        return handset


class Handset:
    """One phone as the test sees it, past adb. It has two networks: one stands for the cable, and one is its Wi-Fi."""

    def __init__(self, lab, number, root):
        self._lab = lab
        self._number = number
        self._root = root
        self.serial = f"10.{number}.0.2:5555"
        self.wifi_address = f"10.{number}.1.2"

    def boot(self, properties, storage):
        self._install_system()
        for name, value in properties.items():
            self.write(f"/data/props/{name}", value + "\n")
        confined = ["unshare", "--user", "--keep-caps", "--net", "--pid", "--mount", "--ipc", "--kill-child"]
        with (self._root.parent / f"{self._root.name}.log").open("w") as log:
            process = self._lab.start(
                [*confined, sys.executable, HERE / "confine.py", self._root, ANDROID, storage],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        assert process.stdout.readline() == "waiting\n"
        (self._init,) = psutil.Process(process.pid).children()
        for ids in ("uid_map", "gid_map"):
            Path(f"/proc/{process.pid}/{ids}").write_text(f"0 0 1\n2000 2000 1\n{APP_UID} {APP_UID} 1\n")
        ip("link", "set", "lo", "up", inside=process.pid)
        for subnet, link in enumerate(("usb0", "wlan0")):
            near, network = f"{link}-{self._number}", f"10.{self._number}.{subnet}"
            ip("link", "add", near, "up", "type", "veth", "peer", "name", link, "netns", str(process.pid))
            ip("address", "add", f"{network}.1/24", "dev", near)
            ip("address", "add", f"{network}.2/24", "dev", link, inside=process.pid)
            ip("link", "set", link, "up", inside=process.pid)
        print(file=process.stdin, flush=True)

    def _install_system(self):
        commands = self._root / "system/bin"
        shutil.copytree(HERE / "bin", commands)
        (self._root / "bin").symlink_to("system/bin")
        (commands / "sh").symlink_to("/tools/bin/mksh")
        for name in subprocess.check_output([ANDROID / "bin/toybox"], text=True).split():
            if not (commands / name).exists():
                (commands / name).symlink_to("/tools/bin/toybox")
        self.write("/etc/passwd", "shell:x:2000:2000::/:/bin/sh\n")
        self.write("/etc/group", "shell:x:2000:\n")
        self.set_temperature(28)
        self.set_battery(80)
        for folder in ("props", "settings", "dumps", "apps"):
            (self._root / "data" / folder).mkdir(parents=True)
            os.chown(self._root / "data" / folder, 2000, 2000)

    @property
    def pid(self):
        """Of its first process, for `nsenter`."""
        return self._init.pid

    def connect(self):
        eventually(lambda: "connected to" in self._lab.adb("connect", self.serial))
        self._lab.adb("-s", self.serial, "wait-for-device")

    def disconnect(self):
        self._lab.adb("disconnect", self.serial)

    def path(self, path):
        """Where the test finds one of the phone's files."""
        root = Path(f"/proc/{self._init.pid}/root") if path.startswith("/data/local/tmp") else self._root
        return root / path.lstrip("/")

    def write(self, path, text):
        target = self.path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name("." + target.name)
        partial.write_text(text)
        os.chown(partial, 2000, 2000)
        partial.replace(target)

    def add_command(self, name, script):
        self.path(f"/system/bin/{name}").unlink(missing_ok=True)
        self.write(f"/system/bin/{name}", f"#!/bin/sh\n{script}\n")
        self.path(f"/system/bin/{name}").chmod(0o755)

    def set_temperature(self, celsius):
        self.write("/sys/class/thermal/thermal_zone0/type", "skin-therm\n")
        self._overwrite("/sys/class/thermal/thermal_zone0/temp", f"{celsius * 1000:.0f}\n")

    def set_battery(self, percent, status="Discharging"):
        nodes = {"type": "Battery", "capacity": percent, "status": status, "voltage_now": 3_900_000}
        for name, value in {**nodes, "current_now": -900_000, "temp": 300}.items():
            self._overwrite(f"/sys/class/power_supply/battery/{name}", f"{value}\n")

    def _overwrite(self, path, text):
        """In place, since the agent keeps such files open."""
        if self.path(path).exists():
            self.path(path).write_text(text)
        else:
            self.write(path, text)

    def settings(self):
        return {file.name: file.read_text().removesuffix("\n") for file in self.path("/data/settings").iterdir()}

    def open_to_others(self):
        """What somebody other than its owner could write to, under /data/local/tmp."""
        top = self.path("/data/local/tmp")
        return sorted(str(path.relative_to(top)) for path in top.rglob("*") if path.lstat().st_mode & 0o022)

    def start_as_root(self, *argv):
        """A process of the phone's that the shell may not signal."""
        return self._lab.start(["nsenter", "--pid", "--target", str(self._init.pid), *argv])

    def processes(self, word):
        """The phone's processes that have `word` in their command line."""
        found = []
        for process in self._init.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if word in " ".join(process.cmdline()):
                    found.append(process)
        return found
