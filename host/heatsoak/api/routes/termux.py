"""The script behind the one-command install in Termux."""

from __future__ import annotations

import shlex
from importlib import resources

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

router = APIRouter()


@router.get("/termux.sh", response_class=PlainTextResponse)
def termux_installer(request: Request) -> str:
    """A script that installs the agent in Termux and points it at this host. It holds no token."""
    script = resources.files("heatsoak.phones").joinpath("termux.sh").read_text(encoding="utf-8")
    shebang, _, rest = script.partition("\n")
    url = shlex.quote(str(request.base_url).rstrip("/"))
    return f'{shebang}\n[ -n "${{HEATSOAK_HOST:-}}" ] || HEATSOAK_HOST={url}\n{rest}'
