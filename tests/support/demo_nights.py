"""The demo's six nightly runs. They take long to simulate, so the workers of one test run record them once."""

import os
import shutil

from filelock import FileLock

from heatsoak.simulator import demo
from heatsoak.store import open_store


def copy_nightly_runs(tmp_path_factory, folder):
    """Makes `folder` a store that holds them."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    with FileLock(shared / "nightly-runs.lock"):
        if not (recorded := shared / "nightly-runs").exists():
            with open_store(partial := tmp_path_factory.mktemp("recording")) as store:
                for night in demo.FINISHED:
                    if "nightly" in night.id:
                        demo.record_night(store, night)
            partial.rename(recorded)
    return shutil.copytree(recorded, folder, dirs_exist_ok=True)
