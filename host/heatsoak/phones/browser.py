"""A phone's web browser. Its settings and its welcome screen are its owner's, so neither is touched."""

from __future__ import annotations

import re

from heatsoak.phones.phone import Phone
from heatsoak.phones.soak.app import activities, start_activity

_VIEW = ("-a", "android.intent.action.VIEW", "-c", "android.intent.category.BROWSABLE", "-d")
#: With the same value, a browser opens the page in the same tab as last time.
_SAME_TAB = ("--es", "com.android.browser.application_id", "heatsoak")
_CHROME = "com.android.chrome/"
_WELCOME_IN_FRONT = re.compile(r"(?i)ResumedActivity[:=] ?ActivityRecord\{\w+ u\d+ \S*(first_?run|onboarding|welcome)")


def find(phone: Phone, package: str | None = None) -> str | None:
    """The activity of that browser, or of the default one. Where there is no default, Chrome's comes first."""
    intent = [*_VIEW, "http://127.0.0.1/", *filter(None, [package])]
    found = activities(phone, intent, lambda one: "ResolverActivity" not in one)
    return min(found, key=lambda one: not one.startswith(_CHROME), default=None)


def open_page(phone: Phone, activity: str, url: str) -> None:
    start_activity(phone, activity, [*_VIEW, url, *_SAME_TAB])


def shows_welcome(phone: Phone) -> bool:
    return _WELCOME_IN_FRONT.search(phone.run(["dumpsys", "activity", "activities"]).stdout) is not None
