"""requirements.lock stays in step with pyproject.toml. `.ci/lock` rewrites it."""

import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.needs import ROOT

LINES = [line for line in (ROOT / "requirements.lock").read_text().splitlines() if not line.startswith("#")]


def test_every_dependency_is_locked_to_a_version_that_it_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    locked = [(canonicalize_name(one.name), next(iter(one.specifier)).version) for one in map(Requirement, LINES)]
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        versions = [version for name, version in locked if name == canonicalize_name(wanted.name)]
        assert versions and all(version in wanted.specifier for version in versions), wanted


def test_the_lock_names_no_index():
    assert [line for line in LINES if "://" in line or line.startswith("-")] == []
