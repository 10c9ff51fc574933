# SPDX-License-Identifier: Apache-2.0
"""A run that the kernel saved twice from a sink that CPUs share."""
import struct

from tests.cli.perf_file import ENTRY, PerfFile, etm4, framed, ranges, run
from tests.cli.perf_fixtures import decode, program  # noqa: F401

ITRACE_START = 12
ONCE = [(0x10, 100, ENTRY, 3)]


def recording(path, second_saver, started):
    """The same bytes twice. The CPUs in @started switch their units on between the two."""
    file = PerfFile([etm4(0), etm4(1)], per_cpu=True)
    file.exec(path)
    file.kernel(ITRACE_START, struct.pack("<ii", 100, 100))
    file.trace(framed(run()))
    for cpu in started:
        file.kernel(ITRACE_START, struct.pack("<ii", 100, 100), cpu=cpu)
    file.trace(framed(run()), cpu=second_saver)
    return file


def assert_is_gap(result):
    """Each of the two sources has the gap."""
    assert ranges(result.stdout) == ONCE + ["truncated"] * 2
    assert "saved old trace again" in result.stderr


def test_a_run_that_another_cpu_saved_again_is_a_gap(decode, program):  # noqa: F811
    assert_is_gap(decode(recording(program(3), second_saver=1, started=[1])))


def test_so_is_one_that_the_same_cpu_saved_again_beside_another(decode, program):  # noqa: F811
    assert_is_gap(decode(recording(program(3), second_saver=0, started=[1, 0])))


def test_a_loop_on_one_cpu_may_make_the_same_bytes_twice(decode, program):  # noqa: F811
    result = decode(recording(program(3), second_saver=0, started=[0]))
    assert ranges(result.stdout) == ONCE * 2 and "gap" not in result.stdout
