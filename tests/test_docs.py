"""The manual stays in step with the product."""

import re
import shlex

import pytest

from heatsoak import cli
from heatsoak_agent import cli as agent_cli
from support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {"heatsoak": cli, "heatsoak-agent": agent_cli}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(page):
    for block in re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text(encoding="utf-8")):
        for line in re.findall(r"(?m)^heatsoak(?:-agent)? .*", block.replace("\\\n", " ")):
            yield shlex.split(re.split(r" [|>&<]", line)[0], comments=True)


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_commands_shown_are_accepted_and_every_command_is_shown():
    shown = set()
    for program, *words in (command for page in PAGES for command in commands(page)):
        PROGRAMS[program].build_parser(words[0]).parse_args(words)
        shown.add((program, words[0]))
    assert {("heatsoak", name) for name in cli.COMMANDS} <= shown


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_readme_quotes_the_bench_guides_answer():
    (answer,) = re.findall(r"(?m)^heatsoak bench +# (.*)", PAGES[0].read_text(encoding="utf-8"))
    assert answer in (ROOT / "docs/bench.md").read_text(encoding="utf-8")
