"""Limits that several formats share. Each is checked by counting bytes, before anything is built from them."""

from __future__ import annotations

from pathlib import Path

from heatsoak.core.limits import MIB
from heatsoak_agent.errors import HeatsoakError

JSON_BYTES = 128 * MIB
#: A value takes a byte or two in a file, and up to a hundred in memory.
JSON_VALUES = 10_000_000
#: A zip's list of contents is read whole. This holds about 100,000 files.
ZIP_DIRECTORY_BYTES = 8 * MIB
#: Recorded counters deflate about tenfold; deflate's own ceiling is 1,032.
MAX_RATIO = 250
_ZIP_END = b"PK\x05\x06"
_ZIP64_END = b"PK\x06\x06"


def json_values(data: bytes) -> int:
    """No fewer than it holds: every value but the outermost follows a comma or an opening bracket."""
    return data.count(b",") + data.count(b"{") + data.count(b"[")


def check_json(what: str, size: int, values: int) -> None:
    if size > JSON_BYTES:
        raise HeatsoakError(f"{what} is larger than {JSON_BYTES // MIB} MiB, the limit for JSON")
    if values > JSON_VALUES:
        raise HeatsoakError(f"{what} holds more than {JSON_VALUES:,} values, the limit for JSON")


def check_zip_directory(path: Path) -> None:
    """Passes anything that does not end as a zip does."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - (66 << 10), 0))
        tail = file.read()
    if (end := tail.rfind(_ZIP_END)) < 0:
        return
    end64 = end - 76
    field = tail[end64 + 40 : end64 + 48] if tail[end64 : end64 + 4] == _ZIP64_END else tail[end + 12 : end + 16]
    if ZIP_DIRECTORY_BYTES < int.from_bytes(field, "little") < path.stat().st_size:
        raise HeatsoakError(
            f"the zip's list of files is larger than {ZIP_DIRECTORY_BYTES // MIB} MiB, the limit; unzip it, and "
            "import the folder"
        )
