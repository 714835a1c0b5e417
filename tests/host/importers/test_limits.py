"""A file past a limit is refused by that limit's name. tests/benchmarks/import_limits.py measures what that costs."""

import pytest

from support.oversized import OVERSIZED
from support.soaks import command

#: These take a second or more to count, and are refused by the same lines as others.
SLOWER = ("cells between spaces", "too many bytes", "JSON lines")


@pytest.mark.parametrize("case", [case for case in OVERSIZED if case not in SLOWER])
def test_a_file_past_a_limit_is_refused_by_its_name(case, tmp_path, capsys):
    make, words = OVERSIZED[case]
    make(tmp_path / "file")
    outcome = command(capsys, "import", tmp_path / "file")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert words in outcome.err
