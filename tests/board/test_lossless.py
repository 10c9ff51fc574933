# SPDX-License-Identifier: Apache-2.0
"""Ten times the buffer's worth of trace, which must decode to exactly what the board ran."""
import re
import shutil

import pytest

from tests.board import captures, digests

MACHINES = ["default", "juno", "hikey620", "dragonboard410c", "server", "server-n1"]
PROGRAMS = ["busy", "bursts", "threads"]
BUFFERFULS = 10

# An empty run tells the buffer's size. Threads that share a sink share the work of filling it.
SCRIPT = """
    cstrace record {options} -o /tmp/empty -- true 2>size
    amount=$(({bufferfuls} * $(sed -n 's/.*through [^(]*(\\([0-9]*\\) MiB.*/\\1/p' size)))
    [ {program} != threads ] || grep -q trbe size || amount=$((amount / $(nproc) + 1))
    take-log earlier.log
    cstrace record {options} -o cap -- flood {program} $amount
"""


@pytest.fixture(scope="module")
def tool(board):
    digests.compile_apart(board, "flood.c", "-pthread", "-O2")
    return digests.build(board.folder)


def assert_lossless(board, tool, machine, program, options="", setup=""):
    name = re.sub(r"\W+", "-", f"{machine} {program} {options}")
    script = setup + SCRIPT.format(options=options, program=program, bufferfuls=BUFFERFULS)
    job = board.run({name: script}, f"--machine={machine}", log=True, timeout=3000)[name].check()
    size = int(re.search(r"\((\d+) MiB", captures.properties(job)["buffer"])[1]) << 20
    traced = captures.trace_size(job)
    decoded, gaps = digests.digest(tool, "capture", job.folder / "cap")
    logged, _ = digests.digest(tool, "log", job.log)
    # The log takes gigabytes.
    job.log.unlink()
    assert gaps == 0 and "lost" not in job.stderr, job.stderr
    assert decoded == logged
    assert traced >= BUFFERFULS * size
    assert (len(decoded) > 2) == (program == "threads")
    shutil.rmtree(job.folder / "cap")


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("machine", MACHINES)
def test_default_options_lose_nothing(board, tool, machine, program):
    assert_lossless(board, tool, machine, program)


@pytest.mark.parametrize("machine, program, options", [
    ("default", "bursts", "--buffer-size=4M"),
    pytest.param("default", "threads", "--buffer-size=4M --backend=sysfs", marks=pytest.mark.slow),
    ("juno", "threads", "--buffer-size=8M"),
    pytest.param("server", "threads", "--buffer-size=4M", marks=pytest.mark.slow),
])
def test_a_small_buffer_loses_nothing(board, tool, machine, program, options):
    """The margins are an eighth of the defaults' or less, and the runs that much shorter."""
    assert_lossless(board, tool, machine, program, options)


def test_a_kernel_thread_that_works_on_the_recorders_memory_costs_no_trace(board, tool):
    """khugepaged usually wakes every ten seconds, and so meets a pause only now and then."""
    assert_lossless(board, tool, "default", "threads", "--buffer-size=8M",
                    "echo 1 >/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs")
