import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from heatsoak.analysis.metrics import METRICS
from heatsoak.core.records import Run
from heatsoak.exports import REPORTS
from heatsoak.exports.report import render
from support.host import api_client
from support.soaks import columns_of, command, put_run


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def tags(self):
        return {tag for tag, _ in self.elements}


def test_html_is_one_file_in_which_markup_stays_text(run, hostile, capsys, tmp_path):
    command(capsys, "report", run.id, "-o", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    page = Page(html)
    assert not page.tags() & {"img", "script", "link", "a", "iframe"}
    assert not re.search(r"url\(|@import", html)
    assert all(text in page.text for text in (*hostile, "Throttled after", "simulated"))
    charts = [attributes["aria-label"] for _, attributes in page.elements if attributes.get("role") == "img"]
    assert {"Frame rate over the run", "Temperature over the run", "GPU clock over the run"} <= set(charts)


def test_markup_stays_text_in_markdown(run, hostile, capsys):
    markdown = command(capsys, "report", run.id, "--format", "md").out
    page = Page(MarkdownIt().enable("table").render(markdown))
    assert not page.tags() & {"img", "a"}
    assert f"{hostile[1]}={hostile[0]}" in page.text


def test_a_gap_is_drawn_as_a_gap(store):
    columns = columns_of(temp_c=range(200))
    columns["temp_c"].t_s[100:] += 500
    paths = [
        a["d"] for _, a in Page(render(store, put_run(store, columns), "html")).elements if a.get("class") == "line-0"
    ]
    assert paths[-1].count("M") == 2


@pytest.mark.parametrize("kind", REPORTS)
def test_the_host_serves_each_form_even_of_an_empty_run(store, kind):
    with store.new_run(Run("empty", "nowhere")):
        pass
    reply = api_client(store).get(f"/v1/runs/empty/report?format={kind}")
    assert (reply.status_code, reply.headers["content-type"]) == (200, REPORTS[kind].media_type)
    assert "Too short to judge" in reply.text
    assert reply.headers["content-security-policy"].startswith("default-src 'none'")


def test_every_metric_is_defined_in_the_docs():
    page = (Path(__file__).parents[3] / "docs/metrics.md").read_text(encoding="utf-8")
    assert [name for name in METRICS if f"`{name}`" not in page] == []
