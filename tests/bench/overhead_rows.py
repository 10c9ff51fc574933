# SPDX-License-Identifier: Apache-2.0
"""Rows for how much recording slows a busy program by the board's clock, and how much it keeps."""
import functools
import json
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

from tests.board.board import Board

from . import tools
from .measure import expect
from .results import Result, duration, number

# About three times the default buffer's worth of trace.
ROUNDS = 2500
# Each has its default settings, and writes to the board's memory.
RECORDERS = {
    "untraced": "",
    "cstrace": "cstrace record -o /tmp/trace --",
    "perf": "perf record -q -e cs_etm//u -o /tmp/trace --",
}
Run = namedtuple("Run", "seconds kept")


def count_sorts(board, capture):
    report = subprocess.run([tools.BUILD / "cstrace", "report", "--json", "--image-dir", board.bin,
                             capture], capture_output=True, text=True, check=False).stdout
    functions = json.loads(report)["rows"] if report else []
    return sum(function["calls"] for function in functions if function["name"] == "sort")


@functools.cache
def runs(machine):
    scripts = {name: f"{recorder} timed-sort {ROUNDS}\n[ ! -e /tmp/trace ] || mv /tmp/trace ."
               for name, recorder in RECORDERS.items()}
    with tempfile.TemporaryDirectory() as folder:
        board = Board(Path(folder), machine)
        board.compile("timed-sort.c", "-static")
        jobs = board.run(scripts, timeout=3000)
        for name, job in jobs.items():
            expect(f"the status of the {name} run", job.status, 0)
        return {name: Run(float(job.stdout), count_sorts(board, job.folder / "trace") / ROUNDS)
                for name, job in jobs.items()}


def slowed(machine, name):
    run, untraced = runs(machine)[name], runs(machine)["untraced"]
    return Result(run.seconds / untraced.seconds, "×", None, duration(run.seconds),
                  "the program untraced", duration(untraced.seconds))


def kept(machine):
    ours, theirs = (100 * runs(machine)[name].kept for name in ("cstrace", "perf"))
    return Result(ours, "%", ("≥", 100), f"{number(ours)}%", "perf record", f"{number(theirs)}%")


def machine_rows(machine, sink):
    return {
        f"board/{sink}-slowdown": lambda: slowed(machine, "cstrace"),
        f"board/{sink}-slowdown-of-perf": lambda: slowed(machine, "perf"),
        f"board/{sink}-calls-kept": lambda: kept(machine),
    }


ROWS = machine_rows("default", "etr") | machine_rows("server", "trbe")
