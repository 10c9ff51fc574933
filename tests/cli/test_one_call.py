# SPDX-License-Identifier: Apache-2.0
"""--durations, --call and the diff of two calls. This tracer's clock counts instructions."""
import json
import re

import pytest

from tests.cli.profiles import calls_of, folded, report
from tests.conftest import ROOT


@pytest.fixture(name="served", scope="module")
def slow_request(traced):
    return traced(ROOT / "examples/slow-request.c", flags="-O1 -g", timestamps=300).capture


def durations(cstrace, *arguments):
    return json.loads(cstrace("report", "--durations", "--json", *arguments).stdout)


def tree(cstrace, *arguments):
    return json.loads(cstrace("decode", "--format=calls", "--json", *arguments).stdout)["calls"]


def test_durations_are_those_of_the_call_tree(cstrace, served):
    calls = [call for call in tree(cstrace, "--function=handle", "--depth=1", served)]
    times = sorted(call["duration"] for call in calls)
    found = durations(cstrace, "--function=handle", served)
    assert found["calls"] == len(calls) == 4000
    assert found["percentiles"] == {"min": times[0], "p50": times[1999], "p90": times[3599],
                                    "p99": times[3959], "p99.9": times[3995], "max": times[-1]}
    for row in found["histogram"]:
        assert row["calls"] == sum(row["from"] <= time < row["below"] for time in times)
    assert found["slowest"][0]["call"] == 1500
    for worst in found["slowest"]:
        call = calls[worst["call"] - 1]
        assert (worst["start"], worst["duration"]) == (call["start"], call["duration"])
    text = cstrace("report", "--durations", "--function=handle", served).stdout
    assert re.search(rf"(?m)^ +1500 +{times[-1]} ", text) and "####" in text


def test_without_timestamps_durations_are_instructions(cstrace, traced):
    found = durations(cstrace, "--function=spin", traced("known-calls.c").capture)
    assert (found["unit"], found["percentiles"]["p50"]) == ("instructions", 22)
    assert (found["slowest"][0]["call"], found["slowest"][0]["instructions"]) == (1001, 10002)


@pytest.mark.parametrize("which, number", [("1", 1), ("2345", 2345), ("last", 4000),
                                           ("slowest", 1500)])
def test_every_command_sees_the_same_one_call(cstrace, served, which, number):
    call = tree(cstrace, "--function=handle", "--depth=1", served)[number - 1]
    one = "--function=handle", f"--call={which}", served
    size = call["instructions"]
    assert report(cstrace, *one)["instructions"] == size
    assert json.loads(cstrace("info", "--json", *one).stdout)["instructions"] == size
    assert len(re.findall(r"(?m)^  0x", cstrace("decode", *one).stdout)) == size
    stacks = folded(cstrace, *one)
    assert sum(stacks.values()) == size
    assert all(re.search(r";_start;.*;main;handle\b", stack) for stack in stacks)
    (shown,) = (each for each in tree(cstrace, *one) if each["name"] == "handle")
    assert (shown["start"], shown["duration"]) == (call["start"], call["duration"])


def test_a_recursive_call_is_numbered_by_its_start(cstrace, traced):
    capture = traced("known-calls.c").capture
    stacks = folded(cstrace, "--function=fib", "--call=15", capture)
    assert [stack.partition(";main;")[2] for stack in stacks] == [";".join(["fib"] * 15)]


def test_diff_names_the_callee_that_took_the_time(cstrace, served):
    text = cstrace("diff", "--own-code", "--function=handle", "--call=7", "--call=slowest", served,
                   status=1).stdout
    assert re.search(r"#0 +remember\+\w+ .*slow-request\.c:\d+", text)
    assert re.findall(r"(?m)^ +\+\d+ .* (\w+)$", text) == ["handle", "remember", "age_entries"]
    cstrace("diff", "--function=handle", "--call=1200", "--call=1201", served)


def test_the_call_tree_can_be_pruned(cstrace, served):
    def names(*options):
        return {call.name for call in calls_of(cstrace, "--function=handle", *options, served)}

    assert names("--depth=2") == {"handle", "parse", "remember", "ask_backend", "reply"}
    assert names("--min-time=5000") == {"handle", "remember", "age_entries"}
    assert names("--hide=pars?", "--hide=ask_*") == {"handle", "remember", "reply", "age_entries"}


def test_names_take_globs_and_images(cstrace, served):
    assert durations(cstrace, "--function=re[mp]*@slow-request", served)["calls"] == 8000
    several = cstrace("report", "--durations", "--function=*main", served)
    assert "2 calls" in several.stdout and "several images" in several.stderr
    one = cstrace("report", "--durations", "--function=*main@libc.so.6", served)
    assert "1 call" in one.stdout and not one.stderr


@pytest.mark.parametrize("arguments, status, message", [
    ("decode --function=handel", 3, "did you mean 'handle'"),
    ("report --function=handle@libc.so.6 --durations", 3, "libc.so.6"),
    ("decode --function=handle --call=4001", 3, "from 1 to 4000"),
    ("decode --function=handle --call=0", 2, "--call"),
    ("decode --call=3", 2, "--function"),
    ("report --durations", 2, "--function"),
    ("decode --crash", 3, "records no crash"),
])
def test_a_request_with_no_answer_says_why(cstrace, served, arguments, status, message):
    result = cstrace(*arguments.split(), served, status=status)
    assert message in result.stderr and not result.stdout
