# SPDX-License-Identifier: Apache-2.0
"""Two programs at one address within one fragment, and no clock to tell them apart."""
import pytest

from tests.cli import perf_file as perf
from tests.cli.perf_file import ENTRY, SYNC, TAKEN, PerfFile, etm4, framed, lengths, start
from tests.cli.perf_fixtures import decode, program  # noqa: F401

CALLER = ENTRY + 0x100
BARRIER = b"\xff\xff\xff\x7f" * 4


def calls(length, **context):
    """Runs to the system call of program(length), which has not returned."""
    return start(CALLER, **context) + perf.system_call(CALLER + 4 * length)


def after_execs(program, *later, units=None):
    """Program 3 runs in a first fragment, and each of the others starts within the next."""
    file = PerfFile(units, per_cpu=bool(units))
    file.exec(program(3))
    file.trace(framed(SYNC))
    for length in later:
        file.exec(program(length))
    return file


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_program_begins_at_its_entry_point(decode, program, jobs):
    file = after_execs(program, 5, 7)
    enters = start(ENTRY) + TAKEN
    file.trace(framed(SYNC + enters + calls(3) + enters + calls(5) + enters))
    assert lengths(decode(file, f"--jobs={jobs}").stdout) == [3, 3, 5, 5, 7]


def test_the_vdso_may_lie_in_a_hole_of_the_loader(decode, program):
    file = PerfFile()
    file.exec(program(3))
    file.map("[vdso]", perf.BASE + 0x8000, 0x2000)
    file.trace(framed(perf.run() + perf.run(perf.BASE + 0x8800)))
    listing = decode(file).stdout
    assert lengths(listing) == [3, "no-image"] and 'image="[vdso]"' in listing


def test_the_call_can_be_in_the_fragment_before(decode, program):
    file = after_execs(program, 5)
    file.trace(framed(SYNC + start(ENTRY) + TAKEN + calls(5)))
    assert lengths(decode(file).stdout) == [5, 5]


def test_the_entry_can_be_in_the_fragment_after(decode, program):
    file = after_execs(program, 5)
    file.trace(framed(SYNC + start(ENTRY) + TAKEN + calls(3)))
    assert lengths(decode(file, status=3).stdout) == ["no-image"], "either program may have run"
    file = after_execs(program, 5)
    file.trace(framed(SYNC + calls(3)))
    file.trace(framed(perf.run()))
    assert lengths(decode(file).stdout) == [3, 5]


def test_trace_that_starts_at_an_exec_starts_with_that_program(decode, program):
    """The second has the same entry point, and is switched out while it is being loaded."""
    file = PerfFile()
    file.starts_at_exec = True
    file.exec(program(3))
    file.exec(program(5))
    file.trace(framed(SYNC + start(ENTRY) + TAKEN + calls(3)))
    file.trace(framed(perf.run()))
    assert lengths(decode(file).stdout) == [3, 3, 5]


def test_the_entry_can_be_overwritten(decode, program):
    file = after_execs(program, 5)
    file.trace(BARRIER + framed(SYNC + calls(5)))
    assert lengths(decode(file).stdout) == ["wrapped", 5]


def test_an_overflow_can_hide_the_entry(decode, program):
    file = after_execs(program, 5)
    file.trace(framed(SYNC + calls(3) + b"\x00\x05" + SYNC + calls(3)))
    assert set(lengths(decode(file, status=3).stdout)) == {"no-image", "overflow"}


@pytest.mark.parametrize("ticks, expected", [
    ((1, 2, 3), [3, 5, 5]), ([None] * 3, ["no-image"] * 2)])
def test_timestamps_follow_a_thread_across_cpus(decode, program, ticks, expected):
    units = [etm4(cpu, perf.CONTEXT_ID | perf.TIMESTAMPS) for cpu in (0, 1)]
    file = after_execs(program, 5, units=units)
    file.trace(framed(SYNC + calls(3, tid=100, ticks=ticks[0]) + calls(5, tid=100, ticks=ticks[2]))
               + framed(perf.run(tid=100, ticks=ticks[1]), 0x12))
    assert lengths(decode(file, status=None).stdout) == expected
