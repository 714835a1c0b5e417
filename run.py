#!/usr/bin/env python3
"""Run heatsoak from a checkout with nothing but Python: `python run.py up --demo`, or `python run.py test`.

The first call installs into `.venv`. Any other arguments go to the `heatsoak` command, or after `test` to pytest.
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
#: The tested version of every package. It names no index, so it works with any.
LOCK = ROOT / "requirements.lock"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(target: str) -> None:
    """Install the checkout, unless it already was with these very requirements."""
    wanted = b"".join(path.read_bytes() for path in (ROOT / "pyproject.toml", ROOT / "hatch_build.py", LOCK))
    wanted += target.encode()
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing heatsoak into {ENVIRONMENT} (first time only)", file=sys.stderr, flush=True)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    # uv installs the same packages as pip in a fraction of the time.
    locked = ["install", "--constraint", LOCK.name]
    with_pip = [PYTHON, "-m", "pip", *locked, "--disable-pip-version-check"]
    with TemporaryDirectory(dir=ENVIRONMENT) as scratch:  # so that uv's 40 MB do not stay
        subprocess.run([*with_pip, "--quiet", "--target", scratch, "uv"], cwd=ROOT, check=True)
        with_uv = [Path(scratch, "bin", "uv"), "pip", *locked, "--quiet", "--compile-bytecode", "--python", PYTHON]
        if subprocess.run([*with_uv, "-e", target], cwd=ROOT, check=False).returncode:
            # uv does not read pip's settings, which a company network may need.
            subprocess.run([*with_pip, "-e", target], cwd=ROOT, check=True)
    stamp.touch()


def become(*words: str) -> int:
    """Hand this process to the environment's Python, so that signals reach it directly."""
    if os.name != "nt":
        os.execv(PYTHON, [str(PYTHON), *words])
    return subprocess.run([PYTHON, *words], check=False).returncode


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this is the file that meets an old Python
        sys.exit("heatsoak needs Python 3.11 or newer")
    testing = words[:1] == ["test"]
    try:
        install(".[dev]" if testing else ".")
    except subprocess.CalledProcessError:
        sys.exit("heatsoak could not be installed; the cause is above")
    if testing:
        os.chdir(ROOT)
        # The tests start hundreds of processes, each of which would compile heatsoak anew.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        workers = min(4, (os.cpu_count() or 1) + 1)  # one spare, since many tests wait for real processes
        return become("-m", "pytest", f"--numprocesses={workers}", "--dist=loadfile", *words[1:])
    return become("-m", "heatsoak", *words)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
