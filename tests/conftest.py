import os
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Tests start `heatsoak` and `heatsoak-agent` as a user would, from the environment that runs them.
os.environ["PATH"] = str(Path(sys.executable).parent) + os.pathsep + os.environ.get("PATH", "")
# The workers already fill every core, and numpy's spare threads would spin while they wait for one.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def private_surroundings(tmp_path, monkeypatch):
    """No test touches the store, token or phones of the person who runs it."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(unused.getsockname()[1]))
    monkeypatch.setenv("ADBUTILS_ADB_PATH", str(tmp_path / "no-adb"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("HEATSOAK_STORE", str(tmp_path / "default-store"))
    monkeypatch.delenv("HEATSOAK_TOKEN", raising=False)
