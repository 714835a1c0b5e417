"""Phones over adb: `adb` finds them, `phone` talks to one, `deploy` installs the agent and `rack` keeps it running."""

#: An Android package's name.
PACKAGE_PATTERN = r"[A-Za-z]\w*(\.\w+)*"
