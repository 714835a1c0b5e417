"""Fetch the pinned packages, and unpack each only after its checksum agrees."""

from __future__ import annotations

import hashlib
import os
import re
import tarfile
import zipfile
from importlib.resources import files
from io import BytesIO
from pathlib import Path

import httpx
import pyarrow

from heatsoak.phones.bundle.packages import PINNED, Package
from heatsoak_agent.errors import HeatsoakError

MIRROR_VARIABLE = "HEATSOAK_CONDA_MIRROR"
_LARGEST_BYTES = 100_000_000
# The rest is headers, static libraries and locales, and is most of the size.
_USEFUL = re.compile(r"bin/python[\d.]+|info/licenses/.*|.*\.(py|pyc|so)|.*\.so\.[\d.]+")


def download(folder: Path) -> list[Package]:
    """Each package goes into the subfolder of its name."""
    channel = os.environ.get(MIRROR_VARIABLE) or (files("heatsoak_data") / "conda-forge.url").read_text("utf-8")
    with httpx.Client(follow_redirects=True, timeout=60) as client:
        for path, package in PINNED.items():
            try:
                content = _fetch(client, f"{channel.rstrip('/')}/{path}", package.sha256)
            except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
                raise HeatsoakError(
                    f"cannot fetch the phones' Python ({path}: {error}); set {MIRROR_VARIABLE} to a mirror of "
                    "conda-forge, or run 'heatsoak deploy --bundle FILE' on a machine that is online and bring FILE"
                ) from error
            _unpack(content, folder / package.name)
    return list(PINNED.values())


def _fetch(client: httpx.Client, url: str, sha256: str) -> bytes:
    """No message has the URL, since a mirror's may hold a password."""
    content = bytearray()
    with client.stream("GET", url) as reply:
        if not reply.is_success:
            raise ValueError(f"HTTP {reply.status_code}")
        for piece in reply.iter_bytes():
            content += piece
            if len(content) > _LARGEST_BYTES:
                break
    if hashlib.sha256(content).hexdigest() != sha256:
        raise ValueError("its SHA-256 is not the pinned one")
    return bytes(content)


def _unpack(content: bytes, folder: Path) -> None:
    """A .conda file is a zip of two Zstandard tar files: the package's files, and its licences."""
    with zipfile.ZipFile(BytesIO(content)) as outer:
        for name in outer.namelist():
            if name.endswith(".tar.zst"):
                stream = pyarrow.input_stream(pyarrow.py_buffer(outer.read(name)), compression="zstd")
                with tarfile.open(fileobj=stream, mode="r|") as inner:
                    for member in inner:
                        if member.isfile() and _USEFUL.fullmatch(member.name) and (file := inner.extractfile(member)):
                            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                            (folder / member.name).write_bytes(file.read())
