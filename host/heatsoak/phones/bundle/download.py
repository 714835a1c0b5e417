"""`python -m …download FOLDER` unpacks the bundle's packages there and prints them as JSON.

This is a process of its own because py-rattler's threads can crash an interpreter that is shutting down.
"""

from __future__ import annotations

import asyncio
import json
import os
import sys
from pathlib import Path

from rattler import BuildString, Client, GenericVirtualPackage, PackageName, Version, solve
from rattler.package_streaming import download_and_extract

from heatsoak.phones.bundle import PYTHON

_GLIBC = "2.34"
_SPECS = (
    f"python {PYTHON}.* *_cp{PYTHON.replace('.', '')}",
    "msgpack-python",
    "psutil",
    f"sysroot_linux-aarch64 {_GLIBC}.*",
)
# Of the solution, the rest serves TLS, SQLite, Tk and the like, which the agent does without.
_WANTED = {"python", "msgpack-python", "psutil", "sysroot_linux-aarch64", "libffi", "libgcc", "libzlib"}


async def download(folder: Path) -> list[dict[str, str]]:
    target = [
        GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
        for name, version in (("__glibc", _GLIBC), ("__linux", "4.4"), ("__unix", "0"))
    ]
    solution = await solve(["conda-forge"], _SPECS, platforms=["linux-aarch64", "noarch"], virtual_packages=target)
    records = {record.name.normalized: record for record in solution if record.name.normalized in _WANTED}
    client = Client()
    await asyncio.gather(*(download_and_extract(client, r.url, folder / name, r.sha256) for name, r in records.items()))
    return [
        {"name": name, "version": str(r.version), "license": r.license or "", "sha256": (r.sha256 or b"").hex()}
        for name, r in sorted(records.items())
    ]


if __name__ == "__main__":
    try:
        print(json.dumps(asyncio.run(download(Path(sys.argv[1])))), flush=True)
    except Exception as error:
        print(" ".join(str(error).split()), file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
