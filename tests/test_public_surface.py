"""What is public stays for good: a name that vanishes breaks users, and a new one is a promise."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import heatsoak
import heatsoak_agent
from heatsoak import cli
from heatsoak.api.app import create_app
from heatsoak.store import open_store
from heatsoak_agent import catalogue
from heatsoak_agent import cli as agent_cli

PINNED = Path(__file__).with_name("public_surface.json")
#: Modules of the standard library that Windows lacks.
POSIX_ONLY = ("fcntl", "grp", "pty", "pwd", "resource", "syslog", "termios", "tty")


def flags_of(program, module):
    for command in module.COMMANDS:
        [commands] = module.build_parser(command)._subparsers._group_actions
        yield from _flags(f"{program} {command}", commands.choices[command])


def _flags(words, parser):
    yield words, sorted(flag for flag in parser._option_string_actions if flag not in ("-h", "--help"))
    for group in parser._subparsers._group_actions if parser._subparsers else ():
        for name, inner in group.choices.items():
            yield from _flags(f"{words} {name}", inner)


def surface(folder):
    with open_store(folder) as store:
        paths = create_app(store).openapi()["paths"]
    return {
        "heatsoak": sorted(heatsoak.__all__),
        "heatsoak_agent": sorted(heatsoak_agent.__all__),
        "commands": {
            words: " ".join(flags)
            for words, flags in (*flags_of("heatsoak", cli), *flags_of("heatsoak-agent", agent_cli))
        },
        "routes": sorted(f"{method.upper()} {path}" for path, methods in paths.items() for method in methods),
        "series": {one.name: one.unit for rows in catalogue.sections().values() for one in rows},
    }


def test_the_public_names_are_those_pinned(tmp_path):
    assert surface(tmp_path) == json.loads(PINNED.read_text())


@pytest.mark.parametrize("released", sorted(PINNED.parent.glob("released/*/surface.json")), ids=lambda p: p.parent.name)
def test_every_released_name_is_still_there(released, tmp_path):
    then, now = json.loads(released.read_text()), surface(tmp_path)
    for part in ("heatsoak", "heatsoak_agent", "routes"):
        assert set(then[part]) <= set(now[part])
    assert then["series"].items() <= now["series"].items()
    for command, flags in then["commands"].items():
        assert set(flags.split()) <= set(now["commands"][command].split()), command


@pytest.mark.parametrize("words", [["--help"], ["--version"]])
def test_help_imports_nothing_heavy(words):
    listing = subprocess.run([sys.executable, "-Ximporttime", "-m", "heatsoak", *words], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in listing.stderr.splitlines()}
    assert listing.returncode == 0
    assert imported.isdisjoint({"numpy", "scipy", "pandas", "fastapi", "httpx"})


def test_no_host_module_imports_what_windows_lacks():
    script = f"""
import builtins, importlib, pkgutil, heatsoak
plain_import = builtins.__import__
def checked_import(name, globals=None, *rest, **named):
    if name in {POSIX_ONLY} and (globals or {{}}).get("__name__", "").startswith("heatsoak"):
        raise ImportError(f"{{globals['__name__']}} imports {{name}}")
    return plain_import(name, globals, *rest, **named)
builtins.__import__ = checked_import
for module in pkgutil.walk_packages(heatsoak.__path__, "heatsoak."):
    if module.name != "heatsoak.__main__":
        importlib.import_module(module.name)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


if __name__ == "__main__":
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        PINNED.write_text(json.dumps(surface(scratch), indent=2) + "\n")
