# SPDX-License-Identifier: Apache-2.0
"""annotate, and report --callers and --callees, on programs whose counts are known."""
import json
import re
from collections import Counter

import pytest

from tests.cli.profiles import report

ROW = re.compile(r"(?m)^ *(\d+) .*?0x([0-9a-f]+)  (\S+)")


def loops(text):
    return sorted((int(entries), float(trips)) for entries, trips in
                  re.findall(r"loop entered (\d+) times?, ([\d.]+) trips", text))


def neighbours(cstrace, *arguments):
    rows = json.loads(cstrace("report", "--json", *arguments).stdout)["rows"]
    return {row["name"]: row for row in rows}


def test_counts_are_those_of_the_listing(cstrace, traced):
    capture = traced("hot.c").capture
    text = cstrace("annotate", "hot", capture).stdout
    listing = cstrace("decode", "--function=hot", capture).stdout
    listed = Counter(re.findall(r"(?m)^  0x([0-9a-f]+) ", listing))
    assert {address: int(count) for count, address, _ in ROW.findall(text)} == listed
    assert re.search(r"hot\.c:\d+ +sink \*= 3; /\* line: rare \*/\n *10000 ", text)
    assert re.search(r"100000 +(90|10)\.0% ", text)
    assert "\x1b" not in text
    assert "\x1b[" in cstrace("annotate", "--color=always", "hot", capture).stdout


@pytest.mark.parametrize("flags", ["-O1 -g -static", "-O2 -g -static"])
def test_trips_hold_however_a_loop_is_laid_out(cstrace, traced, flags):
    def trips(source, function):
        return loops(cstrace("annotate", function, traced(source, flags=flags).capture).stdout)

    assert trips("loops.c", "nest") == [(3, 7), (21, 11)]
    assert trips("loops.c", "interpret") == [(3, 60)]
    assert trips("loops.c", "first") == []
    if "-O1" in flags:
        assert trips("hot.c", "hot") == [(200, 500)]


def test_an_indirect_call_lists_its_targets(cstrace, traced):
    text = cstrace("annotate", "dispatch", traced("loops.c").capture).stdout
    assert re.findall(r"; (\d+) \((.*)%\) to (\w+)", text) == [("75", "75.0", "first"),
                                                               ("25", "25.0", "second")]


def test_cycles_add_up_to_the_functions_own(cstrace, traced):
    capture = traced("hot.c", cycles=4).capture
    heading = cstrace("annotate", "hot", capture).stdout.splitlines()[0]
    cycles = int(re.search(r"(\d+) cycles", heading)[1])
    assert cycles == pytest.approx(report(cstrace, capture)["rows"]["hot"]["self_cycles"], abs=1)


def test_a_function_that_never_ran_is_no_empty_page(cstrace, traced):
    result = cstrace("annotate", "cold", traced("hot.c").capture, status=3)
    assert "cold" in result.stderr and not result.stdout


def test_callers_and_callees_share_out_the_calls(cstrace, traced):
    capture = traced("known-calls.c").capture
    rows = report(cstrace, capture)["rows"]
    callers = neighbours(cstrace, "--callers=spin", capture)
    assert {name: (row["calls"], row["total"]) for name, row in callers.items()} == {
        "leaf": (1000, 22000), "main": (1, 10002)}
    callees = neighbours(cstrace, "--callees=main", capture)
    assert {name: row["calls"] for name, row in callees.items()} == {
        "choose": 1000, "fib": 1, "getppid": 3, "spin": 1}
    assert sum(row["total"] for row in callees.values()) == (rows["main"]["total"]
                                                             - rows["main"]["self"])
    recursive = neighbours(cstrace, "--callers=fib", capture)
    assert sum(row["calls"] for row in recursive.values()) == rows["fib"]["calls"]
