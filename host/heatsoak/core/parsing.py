"""Values that a user types, which a flag, a plan and a route all take alike."""

from __future__ import annotations

from heatsoak_agent.errors import HeatsoakError


def key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key.strip() or not equals:
        raise HeatsoakError(f"{text!r} is not KEY=VALUE")
    return key.strip(), value


def dashboard_address(text: str) -> str:
    if not text.startswith(("http://", "https://")):
        raise HeatsoakError(f"the dashboard {text!r} is not an address that starts with http:// or https://")
    return text
