"""Fills the templates of reports, so that users' text stays text in each format."""

from __future__ import annotations

import re

import jinja2

from heatsoak.core.wording import printable, value_text
from heatsoak_agent import __version__

#: An HTML report loads nothing and runs nothing.
CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class Link(str):
    """An address that heatsoak has made and quoted, which Markdown must be given as it is."""


def rendered(template: str, **values: object) -> str:
    """The template's name ends in its format: html, md or text."""
    kind = template.rpartition(".")[2]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=kind == "html",
        finalize={"html": None, "md": _markdown_text, "text": printable}[kind],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["duration"] = lambda seconds: value_text(seconds, "s")
    return environment.get_template(template).render(values, version=__version__, policy=CONTENT_SECURITY_POLICY)


def _markdown_text(value: object) -> str:
    """Users' text makes no link, image, table cell, mention or HTML."""
    if isinstance(value, Link):
        return value
    return re.sub(r"[\\`*_\[\]<>|#!~&$@]|:(?=//)|(?<=www)\.", lambda found: "\\" + found[0], printable(value))
