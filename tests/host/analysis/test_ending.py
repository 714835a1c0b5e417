import pytest

from heatsoak.analysis.ending import ending_of
from heatsoak.core.records import Run
from heatsoak.results.soak import SoakRecord


@pytest.mark.parametrize(
    ("state", "meta", "soak", "cause"),
    [
        ("finished", {}, None, None),
        ("finished", {"end": "stopped"}, None, None),
        ("finished", {"end": "the command finished", "planned_s": 60}, None, None),
        ("finished", {"end": "stopped", "planned_s": 60}, None, "interrupted"),
        ("finished", {"end": "the agent was killed"}, None, "killed"),
        ("finished", {"end": "the battery fell below 15%"}, None, "battery"),
        ("finished", {"end": "the command was killed by signal 6"}, None, "crashes"),
        ("finished", {"end": "its time was up"}, SoakRecord(planned_s=60), "killed"),
        ("lost", {}, None, "lost"),
    ],
)
def test_only_a_run_that_reached_its_planned_end_is_complete(state, meta, soak, cause):
    ending = ending_of(Run("run", "phone", state=state, meta=meta), soak)
    assert (ending.completed, ending.cut_short) == (cause is None, cause)
