"""The reply to an import. It stands apart from `imports`, which `heatsoak inspect` loads without a run's types."""

from __future__ import annotations

from pydantic import Field

from heatsoak.results.runs import RunView


class ImportedRun(RunView):
    warnings: list[str] = Field(description="What was assumed, skipped or lost, a sentence each.")
    attached: bool = Field(description="The file was added to this run, which was already there.")
    repeats: str | None = Field(
        description="The run that came from an identical file. It is this run's own id if no second copy was stored."
    )
