"""The options with which `run` and `advise` say what the advice is for."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def add_goal_options(add: Callable[..., object]) -> None:
    """`add` is the `add_argument` of a parser, or of one of its groups."""
    add("--limit-c", type=float, metavar="C", help="where the device starts to throttle (default: read or learned)")
    add("--target-fps", type=float, metavar="FPS", help="the frame rate to hold")
    add("--levels", type=int, metavar="N", help="how many quality levels the app has; 0 is the lightest")
    add("--level-fps", metavar="A,B,…", help="each level's own frame rate target, lightest first")
    add("--nx-levels", metavar="A,B,…", help="the levels that use NX")
    add("--horizon-s", type=float, metavar="S", help="how long the load must be held (default: without end)")
