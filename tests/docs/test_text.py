# SPDX-License-Identifier: Apache-2.0
"""What the manual quotes and links to must exist."""
import re

import pytest

from tests.conftest import ROOT
from tests.docs.pages import PAGES, lines_of, script_under

SOURCES = ("cli/*.c", "common/**/*.c", "daemon/**/*.c", "decoder/**/*.[ch]", "tests/packages.sh",
           "tests/archive.sh", "tests/board/run", "tests/board/lib/*.sh", "tests/board/plugin/*.c")


def test_troubleshooting_quotes_real_messages():
    source = "".join(path.read_text() for pattern in SOURCES for path in ROOT.glob(pattern))
    source = re.sub(r'"\s+"', "", source)
    cells = re.findall(r"(?m)^\| (`.*?`) \|", (ROOT / "docs/troubleshooting.md").read_text())
    messages = [message for cell in cells for message in re.findall("`(.*?)`", cell)]
    phrases = [phrase.strip() for message in messages
               for phrase in re.split(r"\b[A-Z]+\b", message)]
    assert len(messages) > 50
    assert [phrase for phrase in phrases if phrase not in source] == []


def anchors_of(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = "\n".join(line for _, language, line in lines_of(page) if language is None)
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / file if file else ROOT / page
        if not target.exists() or anchor and anchor not in anchors_of(target):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_dependencies_are_those_that_run_installs():
    lists = re.findall(r"CSTRACE_(?:BUILD|LIBRARY)_PACKAGES=\(([^)]*)\)",
                       (ROOT / "tests/packages.sh").read_text())
    shown = script_under("docs/building.md", "Dependencies").split()[3:]
    assert sorted(shown) == sorted(" ".join(lists).split())
