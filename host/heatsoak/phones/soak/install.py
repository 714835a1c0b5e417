"""Puts a build on a phone: one APK, or a base with its splits."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from heatsoak.core import wording
from heatsoak.phones.phone import HOME, Phone, PhoneError, Result
from heatsoak.phones.soak import checksums

_STAGED = f"{HOME}/install.apk"
#: Android compiles the app before it answers.
_TIMEOUT_S = 600
_NEEDS_UNINSTALL = ("INSTALL_FAILED_UPDATE_INCOMPATIBLE", "INSTALL_FAILED_VERSION_DOWNGRADE")


def install(phone: Phone, package: str, apks: Sequence[Path], reinstall: bool, say: Callable[[str], object]) -> None:
    """Does nothing if the phone has this very build. `reinstall` removes another first, and the app's data with it."""
    wanted = sorted(map(checksums.checksum, apks))
    before = _installed(phone, package)
    if before == wanted:
        return
    say(f"installing {wording.listed([path.name for path in apks])}")
    if before and reinstall:
        _succeed(phone, phone.run(["pm", "uninstall", package], _TIMEOUT_S))
    size = sum(path.stat().st_size for path in apks)
    phone.require_space(2 * size)
    created = _succeed(phone, phone.run(["pm", "install-create", "-r", "-d", "-t", "-S", str(size)]))
    session = re.findall(r"\d+", created)[-1]
    try:
        for number, path in enumerate(apks):
            phone.push(path, _STAGED, 0o600)
            # Through a pipe, since not every Android lets its package manager open the shell's files.
            write = ["sh", "-c", 'cat "$1" | pm install-write -S "$2" "$3" "$4" -', "sh", _STAGED]
            _succeed(phone, phone.run([*write, str(path.stat().st_size), session, f"{number}.apk"], _TIMEOUT_S))
        _succeed(phone, phone.run(["pm", "install-commit", session], _TIMEOUT_S))
    except PhoneError:
        with suppress(PhoneError):
            phone.run(["pm", "install-abandon", session])
        raise
    finally:
        phone.run(["rm", "-f", _STAGED])
    if _installed(phone, package) != wanted:
        raise PhoneError(
            f"{phone.serial}: {apks[0].name} was installed, but not as {package}; check the package's name"
        )


def version(phone: Phone, package: str) -> str | None:
    """Such as `1.4.2+1432`: the name, then the code."""
    dump = phone.run(["dumpsys", "package", package]).stdout
    found = (re.search(rf"\b{field}", dump) for field in (r"versionName=(?!null\b)(.{1,100})", r"versionCode=(\d+)"))
    return "+".join(match[1].strip() for match in found if match) or None


def _installed(phone: Phone, package: str) -> list[str]:
    paths = re.findall(r"(?m)^package:(.*\S)", phone.run(["pm", "path", package]).stdout)
    return sorted(checksums.on_phone(phone, paths).values())


def _succeed(phone: Phone, result: Result) -> str:
    """An older `pm` fails with exit status 0, so only its word counts."""
    if success := re.search(r"(?m)^Success.*", result.stdout):
        return success[0]
    complaint = result.complaint
    remedy = "; --reinstall removes the installed app first, with its data"
    raise PhoneError(
        f"{phone.serial}: the install failed: {complaint}{remedy * any(code in complaint for code in _NEEDS_UNINSTALL)}"
    )
