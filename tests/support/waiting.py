"""Waiting for another thread or process, without timing it."""

import time


def eventually(condition, what="it is true", timeout_s=180):
    """The first true value of `condition()`. It is asked ever less often, since asking may start a process."""
    deadline_s, pause_s = time.monotonic() + timeout_s, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"gave up after {timeout_s} s of waiting until {what}"
        time.sleep(pause_s)
        pause_s = min(0.1, pause_s * 1.1)
    return value
