"""What the importers of zip files share."""

from __future__ import annotations

import zipfile

from heatsoak_agent.errors import HeatsoakError

_ENCRYPTED = 1


def member_name(member: zipfile.ZipInfo) -> str:
    """Some Windows programs write backslashes."""
    return member.filename.replace("\\", "/")


def check_readable(member: zipfile.ZipInfo, remedy: str = "unzip it, and import the folder") -> None:
    if member.flag_bits & _ENCRYPTED:
        raise HeatsoakError(f"the zip is encrypted; {remedy}")
    # Python inflates the other methods without a bound, whatever size the member declares.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise HeatsoakError(f"the zip is not compressed with deflate; {remedy}")
