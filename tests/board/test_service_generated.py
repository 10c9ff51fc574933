# SPDX-License-Identifier: Apache-2.0
"""The service, and programs that make or patch their code."""
import re

import pytest

from tests.board import service
from tests.board.changed_code import calls

SCRIPTS = {
    "crash": """
        systemctl start cstraced
        changing crashing || true
        take crash capture
    """,
    "procfs": """
        systemctl start cstraced
        changing procfs abort || true
        take crash capture
    """,
}


@pytest.fixture(name="jobs", scope="module")
def recorded(board):
    board.compile("changing.c")
    return service.run(board, SCRIPTS)


def test_a_write_that_bypasses_protection_is_seen(jobs, cstrace):
    assert calls(cstrace, jobs["procfs"].check().folder / "capture")["first"] == 1


def test_a_crash_in_generated_code_is_decoded_to_the_fault(jobs, cstrace):
    job = jobs["crash"].check()
    view = cstrace("decode", "--crash", job.folder / "capture").stdout
    assert re.search(r"#    0  faulty\+0x8 .*\n#    1  run\+.*\n.*\n#    3  main\+", view)
    assert "[changed code]" not in view
