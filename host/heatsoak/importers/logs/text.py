"""A log's text. Its bytes are counted as they are read, so that a file past a limit is refused before it is parsed."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from heatsoak.core.limits import MIB
from heatsoak.importers import sizes
from heatsoak.importers.logs.documents import is_json
from heatsoak.importers.logs.table import MOST_CELLS, check_size
from heatsoak.importers.text import as_text
from heatsoak_agent.errors import HeatsoakError

MOST_BYTES = 256 * MIB
#: A row has a time and a reading at least.
MOST_LINES = MOST_CELLS // 2
LONGEST_LINE = MIB
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip file or spreadsheet; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a spreadsheet; save the sheet as CSV",
}
_GZIP = b"\x1f\x8b"
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_SEPARATORS = (b",", b";", b"\t", b"|")
# Terminal colours, the NULs of a power cut, DOS's end-of-file mark, marks left by joining files, code fences,
# and the letter that a unit's sign gains when UTF-8 is taken for Windows-1252, as spreadsheets do.
_NOISE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00\x1a\ufeff]+|^```.*$|Â(?=[°ºµ])", re.MULTILINE)


def read_text(path: Path, notes: list[str]) -> str:
    text = str(as_text(_counted_bytes(path, notes)))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if any(mark in text for mark in "\x1b\x00\x1a\ufeff`Â"):
        text = _NOISE.sub("", text)
    if not text or text.isspace():
        raise HeatsoakError("the file is empty")
    return text


def _counted_bytes(path: Path, notes: list[str]) -> bytes:
    data, tally = io.BytesIO(), None
    try:
        for block in _blocks(path):
            tally = tally or _Tally(block)
            tally.add(block)
            data.write(block)
    except EOFError:
        # A logger that was killed leaves a stream with no end, whose whole lines are still good.
        notes.append("The gzip file was cut short; it was read as far as it goes.")
        return data.getvalue().rpartition(b"\n")[0]
    except (gzip.BadGzipFile, zlib.error) as error:
        raise HeatsoakError(f"it is a damaged gzip file ({error})") from error
    return data.getvalue()


def _blocks(path: Path) -> Iterator[bytes]:
    """Each but the last is as long as a line may be. What came before a stream's sudden end is given first."""
    with path.open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
        block = bytearray()
        try:
            while piece := source.read1(LONGEST_LINE - len(block)):
                block += piece
                if len(block) == LONGEST_LINE:
                    yield bytes(block)
                    block.clear()
        except EOFError:
            yield bytes(block)
            raise
        yield bytes(block)


class _Tally:
    """What is counted is ASCII, which every encoding that is read spells with the same bytes, zeros aside."""

    def __init__(self, head: bytes) -> None:
        for signature, advice in _OTHER_FORMATS.items():
            if head.startswith(signature):
                raise HeatsoakError(f"it is {advice}")
        if len(_CONTROL.findall(head[:4096])) > 2 + len(head[:4096]) / 50:
            raise HeatsoakError("it is a binary file, not a log, capture, trace or run archive")
        self._is_json = is_json(head[:32_768].replace(b"\0", b"").decode("ascii", "ignore"))
        self._size = self._values = self._line = 0
        self._counts: Counter[bytes] = Counter()

    def add(self, block: bytes) -> None:
        self._size += len(block)
        if self._size > MOST_BYTES:
            raise HeatsoakError(f"it is larger than {MOST_BYTES // MIB} MiB, the limit for a log; split it")
        block = block.replace(b"\0", b"")
        self._counts.update({mark: block.count(mark) for mark in (b"\n", b"\r", *_SEPARATORS)})
        lines = max(self._counts[b"\n"], self._counts[b"\r"])
        if self._is_json:
            self._values += sizes.json_values(block)
            sizes.check_json("it", self._size, self._values)
        else:
            self._follow_line(block)
            separators = max(self._counts[mark] for mark in _SEPARATORS)
            # With no separator on most lines, the columns are aligned with spaces.
            self._values += len(block.split()) if separators <= lines / 2 else 0
            check_size(max(self._values, separators and lines + separators), 1)
        if lines > MOST_LINES:
            raise HeatsoakError(f"it has more than {MOST_LINES:,} lines, the limit for a log; split it")

    def _follow_line(self, block: bytes) -> None:
        ends = [at for mark in (b"\n", b"\r") for at in (block.find(mark), block.rfind(mark)) if at >= 0]
        if self._line + min(ends, default=len(block)) > LONGEST_LINE:
            raise HeatsoakError(f"it has a line longer than {LONGEST_LINE // MIB} MiB, the limit for a log")
        self._line = len(block) - max(ends) - 1 if ends else self._line + len(block)
