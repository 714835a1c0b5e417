"""The app under test, and the screen that it needs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from heatsoak.phones import journal
from heatsoak.phones.phone import Phone, PhoneError, PhoneGone
from heatsoak.phones.soak.fields import Extra

_LAUNCHER = ("-a", "android.intent.action.MAIN", "-c", "android.intent.category.LAUNCHER")
#: LeakCanary gives every debug build a second icon.
_NOT_THE_APP = "leakcanary"
_NEVER_MS = str(2**31 - 1)


@contextmanager
def screen_held(phone: Phone, brightness: int) -> Iterator[None]:
    # "Stay awake" works only on a charger, so the time-out is put off instead.
    wanted = {"screen_brightness_mode": "0", "screen_brightness": str(brightness), "screen_off_timeout": _NEVER_MS}
    with ExitStack() as held:
        try:
            for key, value in wanted.items():
                held.enter_context(journal.setting(phone, "system", key, value))
            phone.shell("input", "keyevent", "KEYCODE_WAKEUP")
        except PhoneGone:
            raise
        except PhoneError as error:
            raise PhoneError(
                f"{error}. Some makers forbid this until Developer options has 'USB debugging (Security settings)' "
                "or 'Disable permission monitoring' turned on"
            ) from error
        phone.run(["wm", "dismiss-keyguard"])
        yield


def activities(phone: Phone, intent: Sequence[str], will_do: Callable[[str], bool]) -> list[str]:
    """The one that Android would start for the intent, or else all that could take it."""
    # With more than one, `resolve-activity` answers with Android's chooser.
    for question in ("resolve-activity", "query-activities"):
        answer = phone.run(["cmd", "package", question, "--brief", *intent]).stdout
        if found := [word for word in answer.split() if "/" in word and will_do(word)]:
            return found
    return []


def start_activity(phone: Phone, activity: str, intent: Sequence[str]) -> None:
    result = phone.run(["am", "start", *intent, "-n", activity])
    # An older `am` reports an error with exit status 0.
    if result.status or re.search(r"(?m)^Error|^[\w.]*Exception", result.stderr + "\n" + result.stdout):
        raise PhoneError(f"{phone.serial}: {activity} did not start ({result.complaint})")


def launchers(phone: Phone, package: str) -> list[str]:
    """The app's own launcher activities, in its manifest's order. Raises if it has none."""
    if found := activities(
        phone, [*_LAUNCHER, package], lambda one: one.startswith(package + "/") and _NOT_THE_APP not in one
    ):
        return found
    raise PhoneError(
        f"{phone.serial}: {package} is not installed, or has no activity to launch; give --apk or --activity"
    )


def require_installed(phone: Phone, package: str, activity: str | None) -> None:
    if not activity:
        launchers(phone, package)
    elif "package:" not in phone.run(["pm", "path", package]).stdout:
        raise PhoneError(f"{phone.serial}: {package} is not installed; give --apk")


class App:
    def __init__(self, phone: Phone, package: str, activity: str | None, extras: Mapping[str, Extra]) -> None:
        self._phone = phone
        self.package = package
        found = [_component(package, activity)] if activity else launchers(phone, package)
        #: The launcher activities that were passed over.
        self.activity, *self.others = found
        # `monkey` would launch it in one step, but it also turns auto-rotation on.
        self._intent = [*(() if activity else _LAUNCHER), *_extras(extras)]

    def launch(self) -> None:
        start_activity(self._phone, self.activity, self._intent)

    def pid(self) -> int | None:
        pids = [word for word in self._phone.run(["pidof", self.package]).stdout.split() if word.isdecimal()]
        return min(map(int, pids), default=None)

    def force_stop(self) -> None:
        self._phone.shell("am", "force-stop", self.package)

    def close(self) -> None:
        with suppress(PhoneError):
            self.force_stop()


def _component(package: str, activity: str) -> str:
    return activity if "/" in activity else f"{package}/{activity if '.' in activity else '.' + activity}"


def _extras(extras: Mapping[str, Extra]) -> Iterator[str]:
    for key, value in extras.items():
        if isinstance(value, bool):
            yield from ("--ez", key, str(value).lower())
        elif isinstance(value, int):
            yield from ("--ei" if -(2**31) <= value < 2**31 else "--el", key, str(value))
        else:
            yield from ("--ef" if isinstance(value, float) else "--es", key, str(value))
