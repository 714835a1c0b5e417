"""Failures that a user can act on. Both commands print the message as one line and exit with the code."""


class HeatsoakError(Exception):
    """Bad input or an unusable setting. The message names the cause and, where there is one, the remedy."""

    exit_code = 2


class CheckFailed(HeatsoakError):
    exit_code = 1


class InvalidRun(HeatsoakError):
    exit_code = 3


def internal_error(error: Exception) -> str:
    """The clause for a failure that is heatsoak's own fault."""
    return f"internal error ({type(error).__name__}: {error})"
