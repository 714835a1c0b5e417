"""The reasons that a batch's `end` gives for a run's end, or how they begin.

The host tells them apart by these words, in stored runs too, so none of them may be reworded.
"""

TIME_UP = "its time was up"
STOPPED = "stopped"
STOPPED_BY_HOST = "the host stopped it"
TURNED_AWAY = "the host turned it away"
AGENT_KILLED = "the agent was killed"
BATTERY_LOW = "the battery fell"
BENCH_STOPPED = "the bench stopped"
COMMAND_FINISHED = "the command finished"
COMMAND_EXITED = "the command exited"
COMMAND_KILLED = "the command was killed"
CANNOT_RUN = "cannot run"
