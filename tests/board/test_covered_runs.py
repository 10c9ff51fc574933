# SPDX-License-Identifier: Apache-2.0
"""Coverage and compiler profiles of what `cstrace record` and perf capture."""
import subprocess

import pytest

from tests.cli.test_coverage import CALLS, SOURCE, assert_stated_runs, coverage
from tests.cli.tracefiles import line_with

RECORDINGS = {
    "exec": "cstrace record -o cap -- sh -c 'cat /dev/null; exec covered'",
    "child": "cstrace record -o cap -- sh -c 'covered; covered; true'",
    "kernel": "cstrace record --user --kernel -o cap -- covered",
    "a32": "cstrace record -o cap -- a32",
    "t32": "cstrace record -o cap -- t32",
    "t32-optimised": "cstrace record -o cap -- t32-optimised",
    "ranges": "cstrace record --filter 'filter third, filter refuse' -o cap -- covered",
    "triggers": "cstrace record --cpu=0 --filter 'start third, stop drain' -o cap -- covered",
    "perf": "sysctl kernel.kptr_restrict=2; perf record -e cs_etm//u -o /tmp/cap "
            "--filter 'filter third @/opt/bin/covered' -- /opt/bin/covered; cp /tmp/cap .",
}


@pytest.fixture(name="captures", scope="module")
def recorded(board):
    board.compile(SOURCE, "-O0")
    for name, *flags in ("a32", "-O0", "-marm"), ("t32", "-O0", "-mthumb"), ("t32-optimised", "-O2", "-mthumb"):
        board.compile(SOURCE, "-static", *flags, name=name, target="arm-linux-gnueabihf")
    return {name: job.check().folder / "cap" for name, job in board.run(RECORDINGS).items()}


@pytest.mark.parametrize("name", ["exec", "kernel", "a32", "t32"])
def test_counts_are_exact(cstrace, captures, name):
    covered = coverage(cstrace, captures[name])
    assert_stated_runs(covered)
    assert covered.branches[line_with(SOURCE, "i % 3")] == [34, 66]
    assert len(sum(covered.branches.values(), [])) == 14


def test_optimised_thumb(cstrace, captures):
    assert coverage(cstrace, captures["t32-optimised"]).calls == CALLS


def test_the_children_of_a_shell(cstrace, board, captures):
    assert "--binary" in cstrace("export", "--to=lcov", captures["child"], status=3).stderr
    assert_stated_runs(coverage(cstrace, "--binary", board.bin / "covered", captures["child"]), times=2)


def test_code_outside_a_filter_is_left_out(cstrace, captures):
    covered = coverage(cstrace, captures["ranges"])
    assert covered.calls == {"third": 34, "refuse": 0}
    assert covered.lines[line_with(SOURCE, "sink = code")] == 0
    assert max(covered.lines) < line_with(SOURCE, "void drain")
    assert coverage(cstrace, captures["ranges"], captures["exec"]).calls == CALLS | {"third": 68}


@pytest.mark.parametrize("name", ["triggers", "perf"])
def test_a_filter_without_bounds_shows_nothing_falsely_as_never_run(cstrace, board, captures, name):
    covered = coverage(cstrace, "--binary", board.bin / "covered", captures[name])
    assert covered.calls["third"] == 34 and all(covered.lines.values())


def test_perf_reads_samples_of_the_kernel(cstrace, captures, tmp_path):
    cstrace("export", "--to=perf", "-o", tmp_path / "samples", captures["kernel"])
    lines = subprocess.run(["perf", "script", "-F", "comm,ip,sym,dso", "-i", tmp_path / "samples"],
                           check=True, capture_output=True, text=True).stdout.splitlines()
    assert {"([kernel.kallsyms])", f"({captures['kernel']}/images/covered)"} <= \
        {line.split()[-1] for line in lines if line.split()[0] == "covered"}
