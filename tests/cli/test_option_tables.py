"""The manual's tables of options are those of --help. After a change to the table of options,

    ODELOCK_RENEW=1 ctest --test-dir build -R cli_option_tables

writes them afresh. In a page, a line such as <!-- options of fit: Model, Training --> comes before
each table, and names the command and the groups of its help.
"""

import os
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
TABLE = re.compile(r"^(<!-- options of (\w+): (.*) -->\n)\n?(?:\|.*\n)*", re.M)


def groups_of(help_text):
    """{title: [(label, help)]}, with the help on one line."""
    groups = {}
    for title, body in re.findall(r"^(\w.*):\n((?:  .*\n)+)", help_text, re.M):
        entries = re.sub(r"\n {20,}", " ", body)
        label = r"(?:-o, )?--[a-z-]+(?: (?:yes\|no|[A-Z]\S*))?"
        groups[title] = re.findall(rf"^  ({label}) +(.*)", entries, re.M)
    return groups


def as_row(label, words):
    words = re.sub(r"--[a-z-]+", r"`\g<0>`", words)
    label = label.replace("|", r"\|")
    return f"| `{label}` | {words} |\n"


@pytest.mark.parametrize("name", ["commands.md", "study.md"])
def test_the_tables_are_current(odelock, name):
    def table(found):
        groups = groups_of(odelock(f"help {found[2]}").stdout)
        rows = [as_row(*entry) for title in found[3].split(", ") for entry in groups[title]]
        return "".join([found[1], "\n| option | |\n| --- | --- |\n", *rows])

    page = DOCS / name
    current, count = TABLE.subn(table, page.read_text())
    if os.environ.get("ODELOCK_RENEW"):
        page.write_text(current)
    assert count > 0
    assert page.read_text() == current, __doc__
