"""Tokens that each let one device send its own runs. Only their hashes are stored."""

from __future__ import annotations

import hashlib
import re
import secrets
import time
from dataclasses import dataclass

from heatsoak.store.database import Connection
from heatsoak.store.errors import NotFound
from heatsoak.store.text import storable
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.link import wire

_PREFIX = "device-"
_SELECT = "SELECT id, device, created_at FROM device_tokens"


@dataclass(frozen=True)
class DeviceToken:
    id: str
    device: str
    created_at: float


def is_secret(text: str) -> bool:
    """Whether the text has the form of one."""
    return re.fullmatch(_PREFIX + "[0-9a-f]{40}", text) is not None


def issue(db: Connection, device_id: str) -> tuple[DeviceToken, str]:
    if not wire.is_id(device_id):
        raise HeatsoakError("a device's id must be up to 64 letters, digits, dots, dashes and underscores")
    token, secret = DeviceToken(secrets.token_hex(6), device_id, time.time()), _PREFIX + secrets.token_hex(20)
    db.execute("INSERT INTO device_tokens VALUES (?, ?, ?, ?)", token.id, device_id, token.created_at, _hashed(secret))
    return token, secret


def find(db: Connection, secret: str) -> DeviceToken | None:
    return next((DeviceToken(*row) for row in db.rows(_SELECT + " WHERE hash = ?", _hashed(secret))), None)


def exists(db: Connection, token_id: str) -> bool:
    return bool(db.rows("SELECT 1 FROM device_tokens WHERE id = ?", storable(token_id)))


def select(db: Connection) -> list[DeviceToken]:
    return [DeviceToken(*row) for row in db.rows(_SELECT + " ORDER BY device, created_at")]


def revoke(db: Connection, token_id: str) -> None:
    if not exists(db, token_id):
        raise NotFound("there is no such token; 'heatsoak tokens' lists them")
    db.execute("DELETE FROM device_tokens WHERE id = ?", token_id)


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
