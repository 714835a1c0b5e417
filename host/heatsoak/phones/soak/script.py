"""The user's program, which runs on this machine and takes the app past its menus or plays it."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from heatsoak.phones.soak import Stopped
from heatsoak_agent.running.process_group import ProcessGroup


def start(path: Path, arguments: Sequence[str], serial: str, package: str, run_id: str) -> ProcessGroup:
    """`adb` in it reaches the right phone through ANDROID_SERIAL."""
    given = {"ANDROID_SERIAL": serial, "HEATSOAK_PACKAGE": package, "HEATSOAK_RUN": run_id}
    program = [sys.executable, str(path)] if path.suffix == ".py" else [str(path)]
    try:
        # Its output goes with the progress, and stays out of --json.
        return ProcessGroup([*program, *arguments], {**os.environ, **given}, subprocess.DEVNULL, stdout=2)
    except OSError as error:
        raise Stopped("failed", f"the script {path.name} cannot be run ({error.strerror})") from None
