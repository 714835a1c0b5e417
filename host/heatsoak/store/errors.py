"""What can go wrong in the store. The type decides whether a caller tries again."""

from heatsoak_agent.errors import HeatsoakError


class NotFound(HeatsoakError):
    """No run or device has that name."""


class Unavailable(HeatsoakError):
    """The database cannot serve just now. The request was sound, and may be repeated."""


class OutOfSpace(Unavailable):
    """The store's disk is full."""


class Conflict(HeatsoakError):
    """The request was sound, but the run or device is not in a state that allows it."""


class Forbidden(HeatsoakError):
    """The sender's token does not allow this."""


class Revoked(Forbidden):
    """The sender's token is no longer one."""


class TooLarge(HeatsoakError):
    """The input is past one of `heatsoak.core.limits`."""


class NewerFormat(HeatsoakError):
    """A later release wrote this. It is left as it is."""
