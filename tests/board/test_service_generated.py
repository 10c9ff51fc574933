# SPDX-License-Identifier: Apache-2.0
"""The service, and a program that crashes in code that it has only just made."""
import re

from tests.board import service

SCRIPT = """
    systemctl start cstraced
    changing crashing || true
    take crash capture
"""


def test_a_crash_in_generated_code_is_decoded_to_the_fault(board, cstrace):
    board.compile("changing.c")
    job = service.run(board, {"crash": SCRIPT})["crash"].check()
    view = cstrace("decode", "--crash", job.folder / "capture").stdout
    assert re.search(r"#    0  faulty\+0x8 .*\n#    1  run\+.*\n.*\n#    3  main\+", view)
    assert "[changed code]" not in view
