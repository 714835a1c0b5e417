"""Changes to a phone. Each is written to a journal on the phone first, so it can be undone after the host crashes."""

from __future__ import annotations

import os
import re
import shlex
import socket
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

import psutil

from heatsoak.phones.phone import HOME, Phone, PhoneError

_JOURNAL = f"{HOME}/undo"
_JOURNAL_HEADER = "# heatsoak undo 1 "
# Some phones let `settings put` fail without a word. Android may round the value, so any other than ours will do.
_UNDO_SETTING = """
held=$1; shift
settings "$@" && [ "$(settings get "$2" "$3")" != "$held" ] || { echo "Android did not take it back" >&2; exit 1; }
"""


class NotRestored(PhoneError):
    """Some of the journal's changes could not be undone. They stay in it, for another try."""


def setting(phone: Phone, table: str, key: str, value: str, *, lasting: bool = False) -> AbstractContextManager[None]:
    """Hold one of Android's `system`, `secure` or `global` settings at `value`."""
    back = setting_as_now(phone, table, key)
    if back[1:] != ["put", table, key, value]:
        back = ["sh", "-c", _UNDO_SETTING, "sh", value, *back[1:]]
    return change(phone, f"{table}.{key}", ["settings", "put", table, key, value], back, lasting=lasting)


def setting_as_now(phone: Phone, table: str, key: str) -> list[str]:
    """The command that gives a setting the value that it has now."""
    now = phone.shell("settings", "get", table, key).rstrip("\r\n")
    return ["settings", "delete", table, key] if now == "null" else ["settings", "put", table, key, now]


def prop(phone: Phone, name: str, value: str, *, lasting: bool = False) -> AbstractContextManager[None]:
    """Hold a system property at `value`."""
    before = phone.shell("getprop", name).rstrip("\r\n")
    return change(phone, f"prop.{name}", ["setprop", name, value], ["setprop", name, before], lasting=lasting)


@contextmanager
def change(phone: Phone, name: str, do: Sequence[str], back: Sequence[str], *, lasting: bool = False) -> Iterator[None]:
    """Run `do` now and `back` when the block ends, or with `lasting` only at `heatsoak deploy --stop`.

    If an earlier change of that `name` was never undone, its `back` is kept, since it alone knows the original.
    """
    entry = _entry(name)
    owner = "lasting" if lasting else f"{socket.gethostname()} {os.getpid()}"
    phone.make_private_folder(_JOURNAL)
    phone.script(
        '{ printf "%s\\n" "$2"; if [ -s "$1" ]; then tail -n +2 "$1"; else printf "%s\\n" "$3"; fi; } >"$1~" && '
        'mv "$1~" "$1"',
        entry,
        _JOURNAL_HEADER + owner,
        shlex.join(back),
    )
    try:
        phone.shell(*do)
    except BaseException:
        with suppress(PhoneError):  # A phone that refused the change may refuse its undoing too.
            phone.script('sh "$1"; rm -f "$1"', entry)
        raise
    try:
        yield
    finally:
        if not lasting:
            undo(phone, name)


def restore(phone: Phone, *, only_abandoned: bool = False) -> list[str]:
    """Undo the journal's changes, or only those of a dead process of this machine. Returns their names."""
    phone.secure_home()
    listing = phone.script(
        'for f in "$1"/*[!~]; do [ -f "$f" ] && read -r header <"$f" && echo "${f##*/} $header"; done; true',
        _JOURNAL,
    )
    undone, failures = [], []
    for name, _, header in (line.partition(" ") for line in listing.splitlines()):
        if not header.startswith(_JOURNAL_HEADER):
            raise PhoneError(f"{phone.serial}: a newer heatsoak changed {name}; use that release to restore it")
        machine, _, pid = header.removeprefix(_JOURNAL_HEADER).rpartition(" ")
        if not only_abandoned or (machine == socket.gethostname() and not psutil.pid_exists(int(pid))):
            try:
                undo(phone, name)
                undone.append(name)
            except NotRestored as error:
                failures.append(str(error))
    if failures:
        raise NotRestored("; ".join(failures))
    return undone


def undo(phone: Phone, name: str) -> None:
    """Undo one change, if the journal has it."""
    phone.secure_home()
    result = phone.run(["sh", "-c", '[ ! -f "$1" ] || { sh "$1" && rm "$1"; }', "sh", _entry(name)])
    if result.status:
        raise NotRestored(f"{phone.serial}: cannot restore {name} ({result.complaint})")


def _entry(name: str) -> str:
    return _JOURNAL + "/" + re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
