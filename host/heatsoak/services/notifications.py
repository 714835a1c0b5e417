"""Messages to Slack, Teams, mail or a webhook, through Apprise. A dead receiver costs a warning, never the night."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import TYPE_CHECKING, Literal

from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from apprise import Apprise

Tone = Literal["success", "warning", "failure"]
#: How long the end of a night waits for its messages to leave.
LAST_CALL_S = 20.0


class Notifier:
    """Each receiver has a thread, so that a slow one holds up neither the soak nor another receiver."""

    def __init__(self, urls: Sequence[str], warn: Callable[[str], object]) -> None:
        """Refuses a URL that Apprise cannot use. A URL holds secrets, so it is only ever named by its place."""
        self._receivers = [_Receiver(number, url, warn) for number, url in enumerate(urls, 1)]

    def __enter__(self) -> Notifier:
        for receiver in self._receivers:
            receiver.start()
        return self

    def __exit__(self, *_: object) -> None:
        deadline = time.monotonic() + LAST_CALL_S
        for receiver in self._receivers:
            receiver.messages.put(None)
        for receiver in self._receivers:
            receiver.join(max(0.0, deadline - time.monotonic()))
            if receiver.is_alive():
                receiver.complain("does not answer")

    def send(self, tone: Tone, title: str, body: str) -> None:
        for receiver in self._receivers:
            receiver.messages.put((tone, title, body))


class _Receiver(threading.Thread):
    def __init__(self, number: int, url: str, warn: Callable[[str], object]) -> None:
        from apprise import Apprise, AppriseAsset

        super().__init__(name=f"receiver {number}", daemon=True)
        self.messages: SimpleQueue[tuple[Tone, str, str] | None] = SimpleQueue()
        scheme, separator, _ = url.partition("://")
        self._label = f"receiver {number}" + (f" ({scheme[:20]}://…)" if separator else "")
        self._warn = warn
        self._apprise: Apprise = Apprise(asset=AppriseAsset(app_id="heatsoak", app_desc="heatsoak"))
        if not self._apprise.add(url):
            raise HeatsoakError(
                f"notify: {self._label} is not a URL that Apprise knows, such as slack://… or mailto://…"
            )

    def run(self) -> None:
        while message := self.messages.get():
            tone, title, body = message
            # Said to be text, it is escaped for a service that reads HTML or Markdown.
            if not self._apprise.notify(body, title, notify_type=tone, body_format="text"):
                self.complain(f"did not take the message {title!r}")

    def complain(self, trouble: str) -> None:
        self._warn(f"warning: notification {self._label} {trouble}")
