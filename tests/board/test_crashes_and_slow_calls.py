# SPDX-License-Identifier: Apache-2.0
"""The manual's two walk-throughs, on captures with a real kernel's scheduling and faults."""
import json
import re
import shutil

import pytest

from tests.cli.seeks import check_paths, check_seeks
from tests.conftest import ROOT

RUNS, MORE_RUNS = 20, 15
PAGES = "README.md", "docs/crashes-and-slow-calls.md"
CAUSES = {1500: "age_entries", 2500: "usleep", 3500: "[data-fault]"}
RECORDINGS = {
    "crashes": f"""
        for n in $(seq {RUNS}); do cstrace record -o /tmp/$n -- stale-session || true; done
        tar -C /tmp -cf /tmp/all.tar $(seq {RUNS})
        dd if=/tmp/all.tar of=all.tar bs=500k
    """,
    "kernel-crash": "cstrace record --user --kernel -o cap -- stale-session || true",
    "slow": f"""
        cstrace record -o cap -- slow-request
        for n in $(seq {MORE_RUNS}); do cstrace record -o $n -- slow-request; done
    """,
    "kernel-slow": "cstrace record --user --kernel -o cap -- slow-request",
    "paused": "cstrace record --buffer-size=128K -o cap -- slow-request",
}


@pytest.fixture(name="jobs", scope="module")
def recorded(board):
    board.compile(ROOT / "examples/stale-session.c", "-pthread")
    board.compile(ROOT / "examples/slow-request.c")
    return board.run(RECORDINGS)


@pytest.fixture(name="crashes", scope="module")
def unpacked(jobs):
    folder = jobs["crashes"].check().folder
    shutil.unpack_archive(folder / "all.tar", folder)
    return [folder / str(number) for number in range(1, RUNS + 1)]


def capture(jobs, name):
    return jobs[name].check().folder / "cap"


def assert_shows_the_crash(text):
    assert re.match(r'# crash \w+ SIGSEGV pid=\d+ tid=\d+ thread="receiver" ', text)
    assert re.search(r"(?m)^\w+\tcall\t\w+\tdeliver\+.*stale-session\.c:\d+\t0x(40)+\t\?$", text)
    victim, *others = text.split("# stack ")[1:]
    assert re.findall(r"(?m)^# +\d+ +(\w+)", victim)[:2] == ["deliver", "receive"]
    names = [re.search('thread="(.*?)"', stack)[1] for stack in others]
    assert sorted(names) == ["expirer", "stale-session"]


def test_every_run_shows_the_signal_the_thread_and_the_bad_call(cstrace, crashes):
    for each in crashes:
        assert_shows_the_crash(cstrace("decode", "--crash", each).stdout)


def test_the_kernels_handling_of_the_fault_is_passed_over(cstrace, jobs):
    assert_shows_the_crash(cstrace("decode", "--crash", capture(jobs, "kernel-crash")).stdout)


def test_only_the_last_fault_is_fatal(cstrace, crashes):
    text = cstrace("decode", "--crash", "--last=100000", crashes[0]).stdout
    exceptions = re.findall(r"(?m)^# exception .*", text)
    assert ["fatal" in line for line in exceptions] == [False] * (len(exceptions) - 1) + [True]
    assert len(exceptions) > 1


def test_the_timeline_marks_the_crash(cstrace, crashes):
    events = json.loads(cstrace("export", "--to=trace-event", crashes[0]).stdout)["traceEvents"]
    (mark,) = (event for event in events if "SIGSEGV" in event["name"])
    assert any(event["tid"] == mark["tid"] and event["name"] == "deliver" for event in events)


@pytest.mark.parametrize("name", ["slow", "paused"])
def test_the_planted_requests_are_the_worst_and_diff_names_each_cause(cstrace, jobs, name):
    one = "--function=handle", capture(jobs, name)
    found = json.loads(cstrace("report", "--durations", "--json", *one).stdout)
    assert found["calls"] == 4000
    assert {call["call"] for call in found["slowest"][:3]} == CAUSES.keys()
    for number, cause in CAUSES.items():
        text = cstrace("diff", "--call=1200", f"--call={number}", *one, status=None).stdout
        assert cause in re.findall(r"(?m)^ +\+[\d.]+ .* (\S+)$", text)


def test_the_writing_of_the_capture_never_makes_a_request_slow(cstrace, jobs):
    for number in range(1, MORE_RUNS + 1):
        found = cstrace("report", "--durations", "--json", "--function=handle",
                        jobs["slow"].check().folder / str(number)).stdout
        assert {call["call"] for call in json.loads(found)["slowest"][:3]} == CAUSES.keys()


def test_a_pause_is_shown_and_is_no_part_of_a_duration(cstrace, jobs):
    assert "pause" in cstrace("decode", "--format=calls", "--depth=1", "--function=handle",
                              capture(jobs, "paused")).stdout


def test_seeks_among_threads_and_interrupts(jobs, crashes, tmp_path):
    for each in crashes[0], capture(jobs, "kernel-crash"), capture(jobs, "paused"):
        assert all(check_seeks(each, tmp_path))


def test_paths_among_dense_timestamps(jobs):
    assert check_paths(capture(jobs, "kernel-slow")) and check_paths(capture(jobs, "paused"))


def shape(line):
    """A line of output without what differs from run to run."""
    line = re.sub(r"\S*/(?=[\w-]+\.c:)|(?<=etm)\d", "", line)
    return re.sub(r"[-+]?\b(0x[0-9a-f]+|\d[\d.]*)( [num]?s\b)?|#+$", "", line).split()


@pytest.mark.parametrize("page", PAGES)
def test_the_output_in_the_manual_is_what_the_commands_print(cstrace, jobs, crashes, page):
    shown = re.findall(r"(?ms)^\$ cstrace ((?:decode|report|diff) [^\n]*)\n(.*?)^(?=```|\$ )",
                       (ROOT / page).read_text())
    assert len(shown) >= 2
    for command, lines in shown:
        source = capture(jobs, "slow") if "handle" in command else crashes[0]
        printed = cstrace(*command.split(), source, status=None).stdout.splitlines()
        assert [line for line in lines.splitlines() if line.strip() != "..."
                and shape(line) not in map(shape, printed)] == []
