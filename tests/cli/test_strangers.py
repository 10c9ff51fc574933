# SPDX-License-Identifier: Apache-2.0
"""Captures whose trace holds other processes, or names no thread: whose is each run?"""
import re

import pytest

from tests.cli import perf_file as perf
from tests.cli.perf_file import ENTRY, PerfFile, etm4, framed, ranges, run
from tests.cli.perf_fixtures import decode, program  # noqa: F401

SECRET = 0x7000000
THREAD = """
- {at: 100, kind: fork, pid: 100, tid: 101, parent: 100}
- {at: 200, kind: exit, pid: 100, tid: 101}"""


@pytest.fixture
def capture(decode, program, tmp_path):  # noqa: F811
    """capture(TRACE, HISTORY, KEYS) is a capture of process 100, whose ticks are nanoseconds."""
    def make(trace, history, keys=""):
        file = PerfFile([etm4(0, perf.CONTEXT_ID | perf.TIMESTAMPS)])
        file.exec(program(3))
        file.trace(framed(trace))
        decode(file, "--image", program(3), "-o", tmp_path / "c",
               command=("export", "--to=snapshot"))
        path = tmp_path / "c" / "cstrace.yaml"
        text = re.sub(r"(?m)^(history:\n(?:- .*\n)*)", lambda found: found[1] + history[1:] + "\n",
                      path.read_text())
        text = re.sub(r"(?m)^(- {buffer: 0, offset: 0, size: \d+).*", r"\1}", text)
        path.write_text(text + "clock: {multiplier: 1}\n" + keys)
        return tmp_path / "c"

    return make


def shared(capture):
    """Thread 101 lives from 100 to 200. Strangers have its ID before and after, and ID 300."""
    trace = (run(tid=100, ticks=40) + run(SECRET, tid=101, ticks=50) + run(tid=101, ticks=150)
             + run(SECRET, tid=300, ticks=160) + run(SECRET, tid=101, ticks=250)
             + run(tid=100, ticks=260))
    return capture(trace, THREAD, "only-known-threads: true\n")


OWN = [(0x10, tid, ENTRY, 3) for tid in (100, 101, 100)]


def test_a_thread_is_shown_only_while_it_lives(cstrace, capture):
    assert ranges(cstrace("decode", "--format=ranges", shared(capture)).stdout) == OWN


def test_an_export_holds_nothing_of_the_hidden_threads(cstrace, capture, tmp_path):
    source = shared(capture)
    cstrace("export", "--to=snapshot", "-o", tmp_path / "out", source)
    before, after = (cstrace("decode", "--format=packets", each).stdout
                     for each in (source, tmp_path / "out"))
    assert before.count(f"{SECRET:#x}") == 3 and f"{SECRET:#x}" not in after
    assert ranges(cstrace("decode", "--format=ranges", tmp_path / "out").stdout) == OWN


def test_switches_name_the_threads_that_the_trace_does_not(cstrace, capture):
    history = """
- {at: 30, kind: switch, pid: 100, tid: 100}
- {at: 100, kind: fork, pid: 100, tid: 101, parent: 100}
- {at: 140, kind: switch, pid: 100, tid: 101}
- {at: 255, kind: switch, pid: 100, tid: 100}"""
    made = capture(run(ticks=40) + run(ticks=150) + run(ticks=260), history)
    assert ranges(cstrace("decode", "--format=ranges", made).stdout) == OWN
