# SPDX-License-Identifier: Apache-2.0
"""Rows for recording, from tests/board/timing."""
import functools
import subprocess

from . import tools
from .measure import expect
from .results import Result, number, slowdown


@functools.cache
def run_script():
    # It builds for the board and downloads a kernel, so it keeps the user's cache and proxy.
    return subprocess.run([tools.ROOT / "tests/board/timing"], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, text=True, check=False)


def timings():
    result = run_script()
    expect("the status of tests/board/timing", result.returncode, 0)
    return {name: float(seconds) for name, seconds in map(str.split, result.stdout.splitlines())}


def kept():
    ours, theirs = (100 * timings()[name] for name in ("kept-cstrace", "kept-perf"))
    return Result(ours, "%", ("≥", 100), number(ours) + "%", "perf record", number(theirs) + "%")


ROWS = {
    "board/record-true": lambda: slowdown(timings()["cstrace-record"], "perf record",
                                          timings()["perf-record"], 0.5),
    "board/drain": lambda: slowdown(timings()["cstrace-drain"], "dd",
                                    timings()["dd-whole"] - timings()["dd-start"], 1.2),
    "board/busy": lambda: slowdown(timings()["busy-cstrace"], "not recording",
                                   timings()["busy-alone"]),
    "board/busy-perf": lambda: slowdown(timings()["busy-cstrace"], "perf record",
                                        timings()["busy-perf"]),
    "board/kept": kept,
}
