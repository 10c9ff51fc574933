# SPDX-License-Identifier: Apache-2.0
"""gdb and other clients on captures made on the host: long ones, gaps, editors and the protocol."""
import re
import shutil
import subprocess

import pytest

from tests.board import flow
from tests.conftest import BUILD
from tests.gdb.model import Run
from tests.gdb.recordings import PROGRAMS
from tests.gdb.walk import check_walk

TWO_CALLS = """
#include <unistd.h>
int main(void)
{
    getpid();
    return getppid() < 0;
}
"""


@pytest.fixture(scope="module")
def churn(traced):
    return traced(PROGRAMS / "churn.c", timestamps=1000).capture


@pytest.fixture(scope="module")
def churn_run(cstrace, debug, churn):
    run = Run(item._replace(tid=0) for item in flow.decode(cstrace, churn))
    return run.follow_calls(debug.code(churn, run.pcs))


@pytest.fixture(scope="module")
def small(traced):
    return traced(TWO_CALLS, flags="-O0 -g")


def packet(body):
    return f"${body}#{sum(body.encode()) % 256:02x}"


def replies(cstrace, capture, text):
    """Without the spaces by which the server shows, once a second, that it is still searching."""
    return re.sub(r" +(?=\$)", "", cstrace("gdbserver", capture, input=text).stdout)


@pytest.mark.parametrize("seed",
                         [1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 9))])
def test_random_walk_across_checkpoints(debug, churn, churn_run, seed):
    check_walk(debug, churn, churn_run, seed, 300)


def test_many_steps_back(debug, churn, churn_run):
    """They pass the place from which the library had been replaying the stacks."""
    run = churn_run
    _, start, *stops = debug(churn, "cstrace call branch_out last", *["reverse-stepi 1500"] * 8)
    moment = run.last_at(start.pc)
    for count, stop in enumerate(stops, 1):
        run.check(stop, moment - 1500 * count)


def test_a_gap_stops_a_run_and_the_next_command_crosses_it(debug, small, tmp_path):
    capture = shutil.copytree(small.capture, tmp_path / "capture")
    (capture / "libc.so.6").unlink()
    _, _, gap, across, back, again, stepped, crossed = debug(
        capture, "cstrace call main 1", "continue", "stepi", "reverse-continue", "reverse-stepi",
        "stepi", "stepi")
    for stop in gap, back, stepped:
        assert "gap (no-image)" in stop.text and "crosses it" in stop.text
    assert gap.pc != across.pc == back.pc == crossed.pc and gap.pc == again.pc == stepped.pc
    assert "at a gap" not in across.text + again.text + crossed.text


def test_both_ends_say_so(debug, small):
    end, past, start, before = debug(small.capture, "stepi", "reverse-continue", "reverse-stepi")
    assert "end of the trace" in past.text and past.pc == end.pc
    assert "start of the trace" in start.text and "start of the trace" in before.text
    assert start.pc == before.pc != end.pc


def test_a_breakpoint_at_the_end_does_not_hang_gdb(debug, small):
    end, _, past, back = debug(small.capture, "break *$pc", "continue", "reverse-stepi")
    assert "end of the trace" in past.text and past.pc == end.pc == back.pc + 4


def test_it_can_start_at_a_call(debug, small):
    (start,) = debug(small.capture, options=["--function=getppid", "--call=1"])
    assert start.names[-2:] == ["getppid", "main"]


def test_the_machine_interface_steps_back_and_lists_frames(small, tmp_path):
    command = [BUILD / "cstrace", "gdb", small.capture, "--", "-nx", "-i=mi"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env={"PATH": "/usr/bin:/bin", "HOME": tmp_path}) as gdb:
        def ask(request, ending="^done"):
            print(f"7{request}", file=gdb.stdin, flush=True)
            lines = iter(gdb.stdout)
            result = next(line for line in lines if line.startswith("7^"))
            assert not result.startswith("7^error"), result
            return result if ending == "^done" else next(
                line for line in lines if line.startswith(ending))

        ask("-break-insert getppid")
        assert "breakpoint-hit" in ask("-exec-continue --reverse", "*stopped")
        assert re.findall(r'func="(\w+)"', ask("-stack-list-frames")) == ["getppid", "main"]
        lines = [re.search(r'func="main".*line="(\d+)"', ask(f"-exec-{each}", "*stopped"))[1]
                 for each in ("finish --reverse", "next --reverse", "next",
                              "next-instruction --reverse")]
        assert lines == ["6", "5", "6", "5"]
        gdb.stdin.close()


@pytest.mark.parametrize("names_program", [False, True])
def test_gdb_without_the_extension(small, tmp_path, names_program):
    commands = [f"target remote | {BUILD}/cstrace gdbserver {small.capture}", "break getppid",
                "reverse-continue", "monitor stack", "break main", "reverse-continue", "stepi",
                "print $x0"]
    text = subprocess.run(["gdb-multiarch", "-nx", "-batch", *[small.program] * names_program,
                           *(word for each in commands for word in ("-ex", each))], text=True,
                          env={"PATH": "/usr/bin:/bin", "HOME": tmp_path}, check=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
    assert re.search(r"(?s)Breakpoint 1, .*getppid.*#1 +0x\w+ in main\n.*Breakpoint 2, main .*"
                     r"\$1 = <unavailable>", text), text


def test_ctrl_c_ends_a_long_search(cstrace, churn):
    whole = replies(cstrace, churn, packet("bc"))
    cut = replies(cstrace, churn, packet("bc") + "\3" + packet("bc"))
    assert re.findall(r"\$(T\d\d)", cut) == ["T02", "T05"] and "replaylog:begin" in whole
    assert cut.endswith(whole[1:])


def test_damaged_packets_are_asked_for_again(cstrace, small):
    ok = packet("1")
    assert replies(cstrace, small.capture, "$qAttached#00" + packet("m" * 20000)
                   + packet("qAttached") + "-" + packet("mxyz") + packet("vUnknown")) == (
        f"--+{ok}{ok}+{packet('E01')}+{packet('')}")


def test_paths_need_no_quoting(debug, small, tmp_path):
    capture = shutil.copytree(small.capture, tmp_path / "it's a \"$cap\" <&> é")
    assert debug(capture, "cstrace call getpid 1")[1].names[-2:] == ["getpid", "main"]


def test_what_cannot_start_says_why(cstrace, small, tmp_path):
    assert "install gdb-multiarch" in cstrace("gdb", small.capture, status=1,
                                              env={"PATH": str(tmp_path)}).stderr
    assert "missing" in cstrace("gdb", tmp_path / "missing", status=1).stderr
    assert "standard input" in cstrace("gdb", "-", status=2).stderr
