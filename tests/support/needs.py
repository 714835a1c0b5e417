"""What a test needs from outside the project. Elsewhere a missing thing skips the test; in CI it fails it."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
#: Programs that `.ci/setup/` unpacks instead of installing.
TOOLS = Path(os.environ.get("HEATSOAK_TEST_TOOLS", Path.home() / ".cache" / "heatsoak-test-tools"))


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and tests may not skip in CI")
    pytest.skip(reason, allow_module_level=True)


def shared(relative):
    folder = ROOT.parent / "shared"
    if not folder.exists():
        missing("it reads other people's data from ../shared, which is not part of this repository")
    if not (path := folder / relative).exists():
        missing(f"../shared/{relative} is not here")
    return path


def program(name, *folders):
    """The program's path, looked for in `folders` and then on PATH."""
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")]))
    if not found:
        missing(f"{name} is not installed")
    return found
