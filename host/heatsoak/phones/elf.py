"""What a shared library or a program needs in order to load."""

from __future__ import annotations

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile


def needed_libraries(elf: ELFFile) -> set[str]:
    dynamic = (segment for segment in elf.iter_segments() if isinstance(segment, DynamicSegment))
    # pyelftools gives a DT_NEEDED tag its `needed` at run time.
    return {vars(tag)["needed"] for segment in dynamic for tag in segment.iter_tags("DT_NEEDED")}
