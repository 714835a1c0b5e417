"""Small files that unpack to more than an importer takes, and the words of the limit that each is refused by."""

import gzip
import json
import zipfile

MIB = 1 << 20


def _gzip(path, head, piece, total):
    """Gzip members may follow each other, so one is compressed and then repeated."""
    block = gzip.compress(piece * (4 * MIB // len(piece)), 1)
    path.write_bytes(gzip.compress(head) + block * (total // (4 * MIB)))


def _archive(path, events=b"[]", run=None, clock_pairs=()):
    entry = {
        "run": {"id": "a", "device": "b", **(run or {})},
        "series": [],
        "clock_pairs": clock_pairs,
        "documents": {},
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("heatsoak.json", json.dumps({"v": 1, "device": None, "device_documents": {}, "runs": [entry]}))
        archive.writestr("0/events.json", events)


def _many_files(path):
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(300):
            archive.writestr(f"{number}{'n' * 30_000}", b"")


OVERSIZED = {
    "60 million cells": (lambda path: _gzip(path, b"t,temp\n", b"1,2\n", 120 * MIB), "50,000,000 cells"),
    "cells between spaces": (lambda path: _gzip(path, b"t temp\n", b"1 2 3 4 5 6\n", 120 * MIB), "50,000,000 cells"),
    "one long line": (lambda path: _gzip(path, b"t,temp\n", b"1,", 180 * MIB), "line longer than 1 MiB"),
    "blank lines": (lambda path: _gzip(path, b"t,temp\n1,2\n", b"\n", 200 * MIB), "25,000,000 lines"),
    "too many bytes": (lambda path: _gzip(path, b"t,temp\n", b"1," + b"2" * 999 + b"\n", 300 * MIB), "256 MiB"),
    "too many columns": (lambda path: _gzip(path, b"", b"1," * 100_000 + b"\n", 60 * MIB), "the limit is 2000"),
    "a JSON list": (lambda path: _gzip(path, b"[", b'{"t":1,"temp":40},', 252 * MIB), "10,000,000 values"),
    "JSON lines": (lambda path: _gzip(path, b"", b'{"t":1,"temp":40}\n', 252 * MIB), "10,000,000 values"),
    "an archive's events": (lambda path: _archive(path, b"[" + b"{}," * 10**7 + b"{}]"), "10,000,000 values"),
    "an archive's bad events": (lambda path: _archive(path, b"[" + b"{}," * 10**6 + b"{}]"), "damaged (0.t_s"),
    "an archive's bad clocks": (lambda path: _archive(path, clock_pairs=[{}] * 10**6), "damaged (runs.0.clock_pairs.0"),
    "an archive's tags": (lambda path: _archive(path, run={"tags": dict.fromkeys(range(200_000))}), "100,000 tags"),
    "a zip's list of files": (_many_files, "list of files is larger than 8 MiB"),
}
