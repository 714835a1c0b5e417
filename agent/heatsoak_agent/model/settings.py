"""What an app says of its levels besides their order: each one's frame rate target, and which of them use NX."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class Settings:
    """Both are empty if the app has not said. A level of None is the top one."""

    __slots__ = ("level_fps", "nx_levels")

    def __init__(self, level_fps: Iterable[float] | None = None, nx_levels: Iterable[int] | None = None) -> None:
        self.level_fps, self.nx_levels = tuple(level_fps or ()), tuple(nx_levels or ())

    def __bool__(self) -> bool:
        return bool(self.level_fps or self.nx_levels)

    def fps(self, level: int | None) -> float | None:
        top = len(self.level_fps) - 1
        return self.level_fps[top if level is None else min(level, top)] if self.level_fps else None

    def faster(self, new: int | None, old: int | None) -> float:
        """One level's frame rate target over another's."""
        return (self.fps(new) or 1.0) / (self.fps(old) or 1.0)
