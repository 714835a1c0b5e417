"""Typed documents in the store. One that a later release wrote is refused, and left as it is."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from heatsoak.store.errors import NewerFormat

if TYPE_CHECKING:
    from heatsoak.results.base import Document
    from heatsoak.store.store import Store

Kind = TypeVar("Kind", bound="Document")


def read(store: Store, owner: str, name: str, kind: type[Kind]) -> Kind | None:
    """An older version is validated as it stands, so `kind` gives later fields defaults or upgrades in a validator."""
    stored = _unless_newer(store.document(owner, name), owner, name, kind.VERSION)
    return None if stored is None else kind.model_validate(stored)


def read_all(store: Store, owner: str, prefix: str, kind: type[Kind]) -> list[Kind]:
    """Those whose names begin with `prefix`."""
    found = {name: stored for name, stored in store.documents(owner).items() if name.startswith(prefix)}
    return [kind.model_validate(_unless_newer(stored, owner, name, kind.VERSION)) for name, stored in found.items()]


def write(store: Store, owner: str, name: str, document: Document) -> None:
    plain = document.model_dump(mode="json")
    if _unless_newer(store.document(owner, name), owner, name, document.VERSION) != plain:
        store.put_document(owner, name, plain)


def _unless_newer(stored: object, owner: str, name: str, version: int) -> object:
    if isinstance(stored, dict) and isinstance(stored.get("v"), int) and stored["v"] > version:
        whose = owner.replace(":", " ", 1)
        raise NewerFormat(f"the {name} of {whose} was written by a newer heatsoak; upgrade this one")
    return stored
