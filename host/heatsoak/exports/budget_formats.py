"""The budget table's formats, apart from their writers so that the command line starts quickly."""

from __future__ import annotations

from heatsoak.exports import EXPORTS, REPORTS, Format

BUDGETS = {"json": REPORTS["json"], "csv": EXPORTS["csv"], "unreal": Format((".ini",), REPORTS["text"].media_type)}
#: The room that CSV and Unreal's profiles are for, unless another is asked for.
DESIGN_ROOM_C = 25.0
