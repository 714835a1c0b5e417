"""The stored document of a night, kept up to date by the threads of all its phones."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from heatsoak.results.night import Night, NightCell
from heatsoak.store import Store, soaks
from heatsoak_agent.errors import HeatsoakError

_HEARTBEAT_S = 30.0


class NightProgress:
    def __init__(self, store: Store, night: Night, say: Callable[[str], object]) -> None:
        self.night = night
        self._store = store
        self._say = say
        self._lock = threading.Lock()

    @contextmanager
    def changing(self, cell: NightCell) -> Iterator[NightCell]:
        with self._lock:
            yield cell
        self._save()

    @contextmanager
    def running(self, stop: threading.Event) -> Iterator[None]:
        """The night is written now and then, so that a reader can tell it from one whose process was killed."""
        over = threading.Event()

        def beat() -> None:
            while not over.wait(_HEARTBEAT_S):
                self._save()

        self.night.state = "running"
        self._save()
        heart = threading.Thread(target=beat, name="night", daemon=True)
        heart.start()
        ended = False
        try:
            yield
            ended = not stop.is_set()
        finally:
            over.set()
            heart.join()
            self.night.state = "ended" if ended else "interrupted"
            self._save()

    def _save(self) -> None:
        with self._lock:
            self.night.updated_at = time.time()
            try:
                soaks.save_night(self._store, self.night)
            except HeatsoakError as error:  # the next change writes all of it again
                self._say(f"cannot store the night's progress: {error}")
