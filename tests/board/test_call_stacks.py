# SPDX-License-Identifier: Apache-2.0
"""Call stacks, profiles and diff on captures that a real kernel's scheduling has cut up."""
import json
import re
from collections import Counter

import pytest

from tests.cli.profiles import calls_of, folded, report, slices
from tests.cli.texts import rows as rows_of

RECORDINGS = {
    "user": "cstrace record --cycles -o cap -- wander",
    "kernel": "cstrace record --user --kernel -o cap -- wander",
    "aarch32": "cstrace record -o cap -- wander32",
    "filter": "cstrace record --filter 'filter move' -o cap -- wander",
    "sampled": "work 9999999 & cstrace record -o cap --pid $! --window 200us --every 100ms --duration 500ms; kill $!",
    "twice": "cstrace record -o a -- work 1; cstrace record -o b -- work 1; cstrace record -o c -- work 2",
}


@pytest.fixture(name="jobs", scope="module")
def recorded(board):
    board.compile("wander.c", "-static", "-pthread")
    board.compile("wander.c", "-static", "-pthread", name="wander32", target="arm-linux-gnueabihf")
    board.compile("work.c", "-static-pie")
    return board.run(RECORDINGS)


def capture(jobs, name):
    return jobs[name].check().folder / "cap"


@pytest.mark.parametrize("name", ["user", "kernel", "aarch32"])
def test_stacks_survive_migration_and_signals(cstrace, jobs, name):
    rows = report(cstrace, capture(jobs, name))["rows"]
    assert [rows[each]["calls"] for each in ("main", "wander", "move", "arrived", "on_alarm")] == [1, 2, 20, 20, 5]
    stacks = folded(cstrace, capture(jobs, name))
    arrivals = {stack.split(";")[-4]: cost for stack, cost in stacks.items() if stack.endswith(";wander;move;arrived")}
    assert arrivals == dict.fromkeys(["main", "start_thread"], rows["arrived"]["self"] // 2)
    for stack in stacks:
        if stack.endswith(";on_alarm"):
            assert re.search(r";main;await_signals;(.*;)?\[signal];on_alarm$", stack)
        assert not stack.endswith(";busy") or stack.endswith(";main;await_signals;busy")


def test_kernel_code_nests_in_its_system_call(cstrace, jobs):
    stacks = [stack for stack in folded(cstrace, capture(jobs, "kernel")) if ";__arm64_sys_clock_nanosleep" in stack]
    assert stacks and all(re.search(r";main;nap;usleep;.*;\[syscall:clock_nanosleep];", stack) for stack in stacks)


def test_a_sleep_is_in_the_timeline_and_not_in_the_profile(cstrace, jobs):
    timeline = json.loads(cstrace("export", "--to=trace-event", capture(jobs, "user")).stdout)
    (nap,) = (length for _, name, _, length in slices(timeline) if name == "nap")
    row = report(cstrace, capture(jobs, "user"))["rows"]["nap"]
    asleep = 50_000_000 // {"ns": 1, "ticks": 16}[timeline["otherData"]["clock"]]
    assert 0 < row["total_time"] <= nap - asleep
    assert row["total_cycles"] == pytest.approx(row["total"], rel=0.1), "this board takes a cycle an instruction"


def test_a_filter_gives_lower_bounds(cstrace, jobs):
    filtered = capture(jobs, "filter")
    starts = Counter(row[1] for row in rows_of(cstrace("decode", "--format=ranges", filtered).stdout))
    result = report(cstrace, filtered)
    assert "filtered" in result["note"] and result["rows"]["move"]["calls"] == starts[min(starts)] > 10
    paths = {(*call.stack, call.name) for call in calls_of(cstrace, filtered)}
    # The recorder pauses to look at each new thread, which can fall within a call.
    assert {path for path in paths if path[-1] != "[paused by cstrace]"} == {
        ("move",), ("move", "[untraced]")}


def test_no_stack_joins_two_samples(cstrace, jobs):
    assert "sampled" in report(cstrace, capture(jobs, "sampled"))["note"]
    outermost = [call for call in calls_of(cstrace, capture(jobs, "sampled")) if not call.stack]
    assert len(outermost) > 1 and all("return" in call.notes for call in outermost)


def test_diff_sees_through_aslr(cstrace, jobs):
    folder = jobs["twice"].check().folder
    first, second = (cstrace("decode", "--format=ranges", folder / name).stdout for name in "ab")
    assert re.search(r"^0x\w+\t(\w+)", first, re.M)[1] != re.search(r"^0x\w+\t(\w+)", second, re.M)[1]
    cstrace("diff", folder / "a", folder / "b")
    assert re.search(r"#0 +work\+0x\w+ .*work\.c:\d+", cstrace("diff", "--own-code", folder / "a", folder / "c", status=1).stdout)
