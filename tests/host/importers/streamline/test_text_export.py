import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatsoak.importers.streamline.export_cells import parse
from heatsoak_agent.errors import HeatsoakError
from support.captures import inspected, opened, samples_of, warned

ACTIVE = "Mali GPU Cycles:GPU active"
#: Grouping and decimal mark: English, Spanish, French, Swiss and Arabic.
LOCALES = [(",", "."), (".", ","), ("\u202f", ","), ("’", "."), ("\u066c", "\u066b")]


def localised(number, group, mark, digits=3):
    return f"{number:,.{digits}f}".translate({ord(","): group, ord("."): mark})


def export(tmp_path, text, encoding="utf-8"):
    (tmp_path / "timeline.csv").write_bytes(text.encode(encoding))
    return tmp_path / "timeline.csv"


@given(st.integers(-(10**14), 10**14), st.sampled_from(LOCALES))
def test_a_number_reads_back_from_any_locale(thousandths, locale):
    text = localised(thousandths / 1000, *locale) + " "
    assert parse(text, "," if locale[1] == "," else ".") == thousandths / 1000


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
@pytest.mark.parametrize(("group", "mark"), LOCALES)
def test_every_locale_and_delimiter(tmp_path, delimiter, group, mark):
    rows = [["Index (s)", ACTIVE, "Power:Draw"]] + [
        [localised(ms / 1000, group, mark), localised(1234 + ms, group, mark, 0), localised(0.5, group, mark, 1)]
        for ms in range(3)
    ]
    text = "".join(delimiter.join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    with opened(export(tmp_path, text)) as capture:
        assert samples_of(capture, ACTIVE) == [(0.001, 1234), (0.002, 1235), (0.003, 1236)]
        assert [value for _, value in samples_of(capture, "Power:Draw")] == [0.5] * 3
        assert capture.warnings == []


def test_full_width_figures():
    assert parse("０．００１", ".") == 0.001


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    "preamble", ["", "\r\n" * 3, 'Report, "é\r\nRange: 0 to 2 seconds\r\n(For all processes):\r\n']
)
def test_any_preamble_and_encoding(tmp_path, encoding, preamble):
    found = inspected(
        export(tmp_path, f"{preamble}Index (s),Température:SoC\r\n0.0,41.5\r\n1.0,42.5\r\n\r\n", encoding)
    )
    assert (found["series"]["Température:SoC"]["sum"], found["duration_s"], found["warnings"]) == (84, 2, [])


def test_old_line_ends_and_a_header_in_capitals(tmp_path):
    found = inspected(export(tmp_path, "Report\rINDEX (S),A:a\r0,1\r1,2\r"))
    assert (found["kind"], found["series"]["A:a"]["sum"]) == ("streamline-export", 3)


def test_padded_columns(tmp_path):
    found = inspected(export(tmp_path, f"Index (s)   {ACTIVE}   A:b\n    0.000   1,000   1\n    0.001   2,000   2\n"))
    assert {name: one["sum"] for name, one in found["series"].items()} == {ACTIVE: 3000, "A:b": 3}


def test_empty_cells_are_absent_and_unreadable_ones_are_counted(tmp_path):
    found = inspected(export(tmp_path, "Index (s),A:a,B:b\n0,,1\n1,-,2\n2,7,NaN\n"))
    assert {name: one["count"] for name, one in found["series"].items()} == {"A:a": 1, "B:b": 2}
    assert found["skipped"] == {"cells that are not numbers": 1}


def test_a_folder_joins_the_timeline_and_the_log(tmp_path):
    export(tmp_path, "Index (s),A:a\n0,1\n1,2\n")
    (tmp_path / "log.csv").write_text(
        "Log\nWhen (s),Duration,Message,Group,Channel\n"
        '"0,500","0,250","two\nlines",Render,Frames\n"1,250",,go,,\nException\n'
    )
    with opened(tmp_path) as capture:
        assert list(capture.series) == ["A:a"]
        assert [(one.t_s, one.end_s, one.text, one.data["track"]) for one in capture.spans] == [
            (0.5, 0.75, "two\nlines", "Frames")
        ]
        assert [(one.t_s, one.text) for one in capture.markers] == [(1.25, "go")]
        warned(capture, "may be incomplete")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Index (s),A:a\n", "no whole row"),
        ("Index (s) Mali GPU Cycles:GPU active\n0 1\n", "-format csv"),
        ("Index (s),A:a\n0," + "1" * (2 << 20), "longer than"),
        ("Index (s),A:a\n0," + "1" * (1 << 19), "cannot be read as a table"),
    ],
    ids=["empty", "unpadded", "long line", "long cell"],
)
def test_refusals(tmp_path, text, cause):
    with pytest.raises(HeatsoakError, match=cause):
        inspected(export(tmp_path, text))
