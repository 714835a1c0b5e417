"""What a soak records beside its run: how it ended, what went wrong with the app, and the log lines that show it.

- A crash is an event of kind `crash`, and an ANR one of kind `anr`, with `FailureData` as its data. The time until the
  app is back is an `excluded` event of its own.
- A stretch in which the app says that it is loading has `app.loading` at 1. No hang is counted there.
- `throughput` is always a rate, so more is better. Its unit is the run's `meta["throughput_unit"]`, such as `tokens/s`.
  A benchmark that prints a latency gives its inverse, with the latency itself in the series `app.latency_ms`.
- An agent that was given a length has it in `meta["planned_s"]`. Under `soak`, `SoakRecord.planned_s` stands over it.
"""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from heatsoak.results.base import Document, Result

CRASH, ANR = "crash", "anr"

#: Tags that `soak` sets. Nothing sets `build` but the user or the plan.
BUILD_TAG, SCENE_TAG, VARIANT_TAG, NIGHT_TAG, VERSION_TAG = "build", "scene", "variant", "night", "app_version"

#: `failed` is the rig's or a script's fault, `crashes` the app's, and `killed` the end of `soak` or of the agent.
CutShort = Literal["crashes", "failed", "battery", "interrupted", "lost", "killed"]


class FailureData(Result):
    cause: Literal["exception", "signal", "anr", "low_memory", "exit", "unknown"]
    detail: str = Field(default="", description="The exception, signal or reason, in the phone's own words.")
    output: list[str] = Field(default_factory=list, description="The last lines that a failed command printed.")
    excerpt: int | None = Field(default=None, description="Its place in the excerpts of the run's log.")


class LogExcerpt(Result):
    t_s: float
    kind: Literal["crash", "anr", "hang"]
    lines: list[str] = Field(description="As logcat or the command printed them, oldest first.")


class KeptLog(Document):
    """The log around each crash, ANR and hang of a run."""

    excerpts: list[LogExcerpt] = Field(default_factory=list)


class Ending(Result):
    completed: bool = Field(description="False if the run stopped before its planned end.")
    cut_short: CutShort | None = None
    reason: str = Field(default="", description="A clause, such as 'the battery fell below 15%'.")
    planned_s: float | None = Field(default=None, description="How long it was to be measured, after the menus.")


class SoakRecord(Document):
    """Written when a soak's run begins, and again when it ends."""

    planned_s: float
    began_s: float | None = Field(default=None, description="When the menus were past.")
    ending: Ending | None = Field(default=None, description="Null while the soak runs, and if it was killed.")
