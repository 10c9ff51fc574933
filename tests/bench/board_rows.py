# SPDX-License-Identifier: Apache-2.0
"""Rows for recording, from tests/board/timing."""
import functools
import subprocess

from . import overhead_rows, tools, trigger_rows
from .measure import expect
from .results import slowdown


@functools.cache
def run_script():
    # It builds for the board and downloads a kernel, so it keeps the user's cache and proxy.
    return subprocess.run([tools.ROOT / "tests/board/timing"], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, text=True, check=False)


def timings():
    result = run_script()
    expect("the status of tests/board/timing", result.returncode, 0)
    return {name: float(seconds) for name, seconds in map(str.split, result.stdout.splitlines())}


ROWS = {
    "board/record-true": lambda: slowdown(timings()["cstrace-record"], "perf record",
                                          timings()["perf-record"], 0.5),
    "board/drain": lambda: slowdown(timings()["cstrace-drain"], "dd",
                                    timings()["dd-whole"] - timings()["dd-start"], 1.2),
    **overhead_rows.ROWS,
    **trigger_rows.ROWS,
}
