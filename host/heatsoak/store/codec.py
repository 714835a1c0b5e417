"""Lossless compression of a column of doubles.

Sensor values are nearly always decimals of a few places, so they are scaled to integers, reduced by their common
step, and stored as offsets from their minimum or as differences, whichever is smaller. Anything else is XORed with
its predecessor. The bytes are then grouped by significance and deflated, one Huffman table per group.

    mode u8 | width u8 | places u8 | count varint | base zigzag varint | step varint | deflated planes
"""

from __future__ import annotations

import zlib

import numpy as np
from numpy.typing import NDArray

from heatsoak.core.records import Floats

Integers = NDArray[np.int64]
_Words = NDArray[np.uint64]

_OFFSETS, _DIFFERENCES, _BITS = range(3)
_MOST_PLACES = 9
_SCALES = 10.0 ** np.arange(_MOST_PLACES + 1)
_EXACT = 2.0**53
_RAW_DEFLATE = -15
#: Below this many values, a Huffman table for each plane costs more than it saves.
_OWN_TABLE = 128


def encode(values: Floats) -> bytes:
    """`values` must be finite, and not empty."""
    if decimal := _as_decimals(values):
        return encode_integers(*decimal)
    bits = np.ascontiguousarray(values).view(np.uint64)
    return _pack(_BITS, np.concatenate([bits[:1], bits[1:] ^ bits[:-1]]), 0, 0, 1)


def encode_integers(integers: Integers, places: int = 0) -> bytes:
    """Decodes to `integers / 10**places`."""
    lowest = int(integers.min())
    offsets = integers - lowest
    step = _common_step(offsets)
    if step > 1:
        offsets //= step
    differences = np.empty_like(offsets)
    differences[0] = 0
    np.subtract(offsets[1:], offsets[:-1], out=differences[1:])
    # Differences widen white noise, and shrink anything that drifts or holds still.
    if np.abs(differences).mean() < offsets.std():
        zigzag = (differences << 1) ^ (differences >> 63)
        return _pack(_DIFFERENCES, zigzag.view(np.uint64), places, int(integers[0]), step)
    return _pack(_OFFSETS, offsets.view(np.uint64), places, lowest, step)


def decode(data: bytes) -> Floats:
    mode, width, places = data[:3]
    count, at = _read_varint(data, 3)
    base, at = _read_varint(data, at)
    step, at = _read_varint(data, at)
    cells = np.zeros((count, 8), np.uint8)
    if width:
        cells[:, :width] = np.frombuffer(zlib.decompress(data[at:], _RAW_DEFLATE), np.uint8).reshape(width, count).T
    integers: Integers = cells.view("<i8")[:, 0]
    if mode == _BITS:
        return np.bitwise_xor.accumulate(integers).view(np.float64)
    if mode == _DIFFERENCES:
        integers = ((integers >> 1) ^ -(integers & 1)).cumsum()
    values: Floats = (integers * step + ((base >> 1) ^ -(base & 1))) / _SCALES[places]
    return values


def _as_decimals(values: Floats) -> tuple[Integers, int] | None:
    """The fewest decimal places that give every value back exactly."""
    largest = np.abs(values).max()
    for places, scale in enumerate(_SCALES):
        if largest * scale > _EXACT:
            break
        scaled = np.rint(values * scale)
        if (scaled / scale == values).all():
            return scaled.astype(np.int64), places
    return None


def _common_step(offsets: Integers) -> int:
    # The first few settle it for noisy data, where the whole reduction is slowest.
    if np.gcd.reduce(offsets[:16]) == 1:
        return 1
    return int(np.gcd.reduce(offsets)) or 1


def _pack(mode: int, words: _Words, places: int, base: int, step: int) -> bytes:
    width = (int(words.max()).bit_length() + 7) // 8
    parts = [bytes((mode, width, places)), _varint(len(words)), _varint((base << 1) ^ (base >> 63)), _varint(step)]
    if width:
        planes = words.astype("<u8", copy=False).view(np.uint8).reshape(-1, 8).T[:width]
        deflate = zlib.compressobj(1, zlib.DEFLATED, _RAW_DEFLATE, 7, zlib.Z_RLE)
        for plane in planes:
            parts.append(deflate.compress(plane.tobytes()))
            if len(words) >= _OWN_TABLE:
                parts.append(deflate.flush(zlib.Z_BLOCK))
        parts.append(deflate.flush())
    return b"".join(parts)


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while data[at] & 0x80:
        number |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
    return number | data[at] << shift, at + 1
