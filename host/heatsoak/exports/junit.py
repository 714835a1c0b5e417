"""A gate's results as JUnit XML: a suite for each run. A regression is a failure, and an invalid run an error."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree import ElementTree

from heatsoak.core.wording import printable
from heatsoak.results.checks import Check, CheckedRun

_ELEMENTS = {"fail": "failure", "invalid": "error"}


def junit(results: Sequence[CheckedRun]) -> bytes:
    """No name holds a run's id or its build, so that a CI server follows each test from night to night."""
    root = ElementTree.Element("testsuites", _counts([check for result in results for check in result.checks]))
    for result in results:
        # XML has no way to write most control characters.
        title = printable(result.test)
        suite = ElementTree.SubElement(root, "testsuite", _counts(result.checks), name=title)
        for check in result.checks:
            case = ElementTree.SubElement(suite, "testcase", classname=title, name=check.id, time="0")
            message = printable(check.message)
            if check.status in _ELEMENTS:
                details = printable(f"{message} {result.why}".strip())
                ElementTree.SubElement(case, _ELEMENTS[check.status], message=message).text = details
            else:
                ElementTree.SubElement(case, "system-out").text = message
        lines = [f"run {result.id}", result.name, result.verdict, *result.warnings]
        ElementTree.SubElement(suite, "system-out").text = "\n".join(map(printable, lines))
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _counts(checks: Sequence[Check]) -> dict[str, str]:
    statuses = [check.status for check in checks]
    return {
        "tests": str(len(checks)),
        "failures": str(statuses.count("fail")),
        "errors": str(statuses.count("invalid")),
    }
