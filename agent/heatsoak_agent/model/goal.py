"""What the app wants from the advice."""

from __future__ import annotations

from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MOST_LEVELS = 1000
LONGEST_APP_NAME = 200


class Goal:
    """Every field is optional. A value that makes no sense is refused with a `HeatsoakError`.

    `level` is the level that the app plays now, for a query that knows better than the last reading.
    `app` names the content, so that a profile keeps each app's load apart.
    `level_fps` is each level's own frame rate target, lightest first, and `nx_levels` are the levels that use NX.
    """

    __slots__ = ("app", "horizon_s", "level", "level_fps", "levels", "limit_c", "nx_levels", "target_fps")

    def __init__(
        self,
        limit_c: float | None = None,
        target_fps: float | None = None,
        levels: int | None = None,
        horizon_s: float | None = None,
        level: int | None = None,
        app: str | None = None,
        level_fps: Sequence[float] | None = None,
        nx_levels: Sequence[float] | None = None,
    ) -> None:
        if level_fps and levels not in (None, len(level_fps)):
            raise HeatsoakError(f"level_fps must be one frame rate for each of the {levels:g} levels")
        levels = len(level_fps) if level_fps else levels
        check_range("limit_c", limit_c, 0, 150)
        check_range("target_fps", target_fps, 0.01, 10_000)
        check_range("levels", levels, 1, MOST_LEVELS, whole=True)
        check_range("horizon_s", horizon_s, 1, float("inf"))
        check_range("level", level, 0, (levels or MOST_LEVELS) - 1, whole=True)
        for fps in level_fps or ():
            check_range("each of level_fps", fps, 1, 10_000)
        for nx_level in nx_levels or ():
            check_range("each of nx_levels", nx_level, 0, (levels or MOST_LEVELS) - 1, whole=True)
        self.level_fps = tuple(level_fps or ()) or None
        self.nx_levels = tuple(sorted({int(one) for one in nx_levels or ()})) or None
        self.limit_c = limit_c
        self.target_fps = target_fps
        self.levels = None if levels is None else int(levels)
        self.horizon_s = None if horizon_s == float("inf") else horizon_s
        self.level = None if level is None else int(level)
        self.app = (app or "")[:LONGEST_APP_NAME] or None

    @property
    def settings(self) -> Settings:
        """Frame rates that were given for another number of levels do not apply."""
        return Settings(self.level_fps if len(self.level_fps or ()) == self.levels else (), self.nx_levels)

    def over(self, base: Goal) -> Goal:
        """This goal, with what it leaves open taken from `base`."""
        merged = Goal()
        for name in self.__slots__:
            value = getattr(self, name)
            setattr(merged, name, getattr(base, name) if value is None else value)
        return merged

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Goal) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(self._fields())

    def __repr__(self) -> str:
        given = (f"{name}={getattr(self, name)!r}" for name in self.__slots__ if getattr(self, name) is not None)
        return f"Goal({', '.join(given)})"

    def _fields(self) -> tuple[object, ...]:
        return tuple([getattr(self, name) for name in self.__slots__])


def numbers(name: str, text: str | None) -> list[float] | None:
    """A flag's or a query's list, as in `30,60,60`."""
    try:
        return [float(part) for part in text.split(",")] if text else None
    except ValueError:
        raise HeatsoakError(f"{name} must be numbers with commas between them, such as 30,60,60") from None


def check_range(name: str, value: float | None, low: float, high: float, whole: bool = False) -> None:
    if value is None:
        return
    if not isinstance(value, int | float) or not low <= value <= high or (whole and value != int(value)):
        span = f"of at least {low:g}" if high == float("inf") else f"from {low:g} to {high:g}"
        raise HeatsoakError(f"{name} must be a {'whole ' if whole else ''}number {span}, not {value!r}")
