# SPDX-License-Identifier: Apache-2.0
"""Rows for what an armed trigger costs, and how long a save is blind, by the board's clock."""
import functools
import tempfile
from pathlib import Path

from tests.board import service
from tests.board.board import HERE, Board

from .measure import expect
from .results import Result, duration

SCRIPTS = {
    "calls": """
        incidents serve 2000 2000 >plain
        cstrace record --trigger 'handle>5ms' -o /tmp/trace -- incidents serve 2000 2000 >armed
    """,
    "save": """
        systemctl start cstraced
        incidents quiet 1 || take_manifest crash capture
    """,
}


@functools.cache
def measured():
    """Seconds for each call with and without a trigger, and for the save of a full ring."""
    with tempfile.TemporaryDirectory() as folder:
        board = Board(Path(folder))
        board.compile("incidents.c", "-I", HERE.parents[1] / "decoder" / "include")
        jobs = service.run(board, SCRIPTS)
        said = service.properties(jobs["save"], "capture")
        expect("the fault", said["fault"], "in the trace")
        armed, plain = (int(service.text(jobs["calls"], name)) / 1e9 for name in ("armed", "plain"))
        return armed, plain, service.milliseconds(said["blind-time"]) / 1e3


def armed_call():
    armed, plain, _ = measured()
    return Result((armed - plain) * 1e6, "µs", None, duration(armed), "the call untraced",
                  duration(plain))


def blind_time():
    blind = measured()[2]
    return Result(blind * 1e3, "ms", ("<", 50), duration(blind))


ROWS = {"board/armed-trigger-call": armed_call, "board/blind-time-of-full-ring": blind_time}
