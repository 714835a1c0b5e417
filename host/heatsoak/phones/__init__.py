"""Phones over adb: `adb` finds them, `phone` talks to one, `deploy` installs the agent and `rack` keeps it running."""
