"""Where a host's token comes from, and what is derived from it. No function here puts one in a message."""

from __future__ import annotations

import codecs
import hashlib
import hmac
import os
import re
import secrets
import tempfile
from pathlib import Path

from heatsoak_agent.defaults import TOKEN_VARIABLE
from heatsoak_agent.errors import HeatsoakError

TOKEN_FILE = "token"
AGENT_TOKEN_FILE = "agent.token"
_LONGEST = 1024


def given_token(token_file: str | os.PathLike[str] | None) -> str | None:
    """From `--token-file`, or else HEATSOAK_TOKEN."""
    if token_file is not None:
        return read_token(Path(token_file))
    text = os.environ.get(TOKEN_VARIABLE)
    return _checked(text, TOKEN_VARIABLE) if text else None


def read_token(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(4 * _LONGEST)
    except OSError as error:
        raise HeatsoakError(f"cannot read the token file: {error.strerror}") from None
    # PowerShell's `>` writes UTF-16, and Notepad adds a byte order mark.
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return _checked(data.decode(encoding, errors="replace"), str(path))


def generated_token(folder: Path) -> str:
    """Made once and kept, so that phones and browsers still get in after a restart."""
    path = folder / TOKEN_FILE
    if not path.exists():
        write_private(path, secrets.token_urlsafe(32) + "\n")
    return read_token(path)


def derived(token: str, purpose: str) -> str:
    """A secret that every host with this token agrees on, and that does not lead back to the token."""
    return hmac.new(token.encode(), purpose.encode(), hashlib.sha256).hexdigest()


def write_private(path: Path, text: str) -> None:
    """Only its owner can read the file, and nobody sees it half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    except OSError:
        os.unlink(draft)
        raise


def _checked(text: str, source: str) -> str:
    token = text.strip()
    if not re.fullmatch(f"[!-~]{{1,{_LONGEST}}}", token):
        raise HeatsoakError(f"{source} must hold one token: up to {_LONGEST} ASCII letters, digits or signs, no spaces")
    return token
