# SPDX-License-Identifier: Apache-2.0
"""Finds the commands that the README and the manual show."""
import re
from dataclasses import dataclass

from tests.conftest import ROOT

PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]
WHOLE_COMMAND_IN_A_CELL = re.compile(r"\| `((?:cstrace|trc_pkt_lister|perf record -e) [^`]*)` (?=\|)")


@dataclass(frozen=True)
class Command:
    heading: str
    text: str


def lines_of(page):
    """Yields each line with its heading, and the language of its code block or else None."""
    heading, language = "", None
    for line in (ROOT / page).read_text().replace("\\\n", "").splitlines():
        if line.lstrip().startswith("```"):
            language = line.strip()[3:] if language is None else None
        elif language is None and line.startswith("#"):
            heading = line.lstrip("# ")
        else:
            yield heading, language, line


def commands_of(page):
    """The lines of sh blocks, those after a prompt, and the commands that migrating.md pairs."""
    for heading, language, line in lines_of(page):
        if language is not None and line.startswith("$ "):
            texts = [line[2:]]
        elif language in ("sh", "bash"):
            texts = [line]
        elif page == "docs/migrating.md":
            texts = WHOLE_COMMAND_IN_A_CELL.findall(line)
        else:
            texts = []
        for text in texts:
            if text := re.sub(r"(^|\s+)# .*", "", text).strip():
                yield Command(heading, text)


def script_under(page, heading):
    texts = [command.text for command in commands_of(page) if command.heading == heading]
    assert texts, f"{page} has no commands under '{heading}'"
    return "\n".join(texts)
