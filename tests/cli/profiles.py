# SPDX-License-Identifier: Apache-2.0
"""Reads what report, decode --format=calls and the call exports write."""
import json
import re
from collections import Counter
from dataclasses import dataclass, field


def report(cstrace, *arguments):
    """The JSON report, with its rows by name."""
    result = json.loads(cstrace("report", "--json", *arguments).stdout)
    return result | {"rows": {row["name"]: row for row in result["rows"]}}


def folded(cstrace, *arguments):
    lines = cstrace("export", "--to=folded", *arguments).stdout.splitlines()
    stacks = {stack: int(cost) for stack, cost in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


@dataclass
class Call:
    name: str
    stack: tuple  # its callers' names, the outermost first
    thread: str
    costs: list = field(default_factory=list)
    notes: set = field(default_factory=set)


CALL_LINE = re.compile(r"((?: +\d[\d.]*(?: [num]?s)?(?= ))*) +(?:\[depth \d+\] )?(\} )?(.*?)( \{)?"
                       r"((?:  \(\w+ not seen\))*)")


def call_tree(text):
    """Every call, in order of entry. Each brace must close the one that is open on its thread."""
    calls, stacks, thread = [], {}, None
    for line in text.splitlines():
        if line.startswith("# thread "):
            thread = line.removeprefix("# thread ")
        if line.lstrip().startswith("#"):
            continue
        stack = stacks.setdefault(thread, [])
        costs, closes, name, opens, notes = CALL_LINE.fullmatch(line).groups()
        call = stack.pop() if closes else Call(name, tuple(c.name for c in stack), thread)
        assert call.name == name, line
        call.costs = re.findall(r"[\d.]+(?: [num]?s)?", costs)
        call.notes |= set(re.findall(r"\((\w+) not seen", notes))
        calls += [] if closes else [call]
        stack += [call] if opens else []
    assert not any(stacks.values())
    return calls


def calls_of(cstrace, *arguments):
    return call_tree(cstrace("decode", "--format=calls", *arguments).stdout)


def slices(timeline):
    """(thread ID, name, start, length) in thousandths, of events that must nest and never go back."""
    found, stacks, reached = [], {}, Counter()
    for event in timeline["traceEvents"]:
        if event["ph"] in "BE":
            tid, time = event["tid"], round(event["ts"] * 1000)
            assert time >= reached[tid]
            reached[tid] = time
            if event["ph"] == "B":
                stacks.setdefault(tid, []).append((event["name"], time))
            else:
                name, start = stacks[tid].pop()
                assert name == event["name"]
                found.append((tid, name, start, time - start))
    assert not any(stacks.values())
    return found


def callgrind_self(text):
    """The sum of the cost lines that belong to no call, and the file's own summary."""
    lines = text.splitlines()
    costs = [[*map(int, line.split()[1:])] for before, line in zip(lines, lines[1:])
             if line[:1].isdigit() and not before.startswith("calls=")]
    summary = re.search(r"^summary: (.*)", text, re.M)[1]
    return [*map(sum, zip(*costs))], [*map(int, summary.split())]


def assert_outputs_agree(cstrace, *arguments):
    """Each output accounts for every decoded instruction exactly once."""
    total = json.loads(cstrace("info", "--json", *arguments).stdout)["instructions"]
    for by in "function", "image", "thread", "line":
        rows = json.loads(cstrace("report", "--json", f"--by={by}", *arguments).stdout)["rows"]
        assert sum(row["self"] for row in rows) == total, by
        assert all(row["self"] <= row["total"] <= total for row in rows), by
    assert sum(folded(cstrace, *arguments).values()) == total
    assert sum(int(call.costs[0]) for call in calls_of(cstrace, *arguments) if not call.stack) == total
    costs, summary = callgrind_self(cstrace("export", "--to=callgrind", *arguments).stdout)
    assert costs == summary and costs[0] == total
    slices(json.loads(cstrace("export", "--to=trace-event", *arguments).stdout))


def marked_line(source, mark):
    """The number of the line that ends in the comment `line: MARK`."""
    lines = source.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line: {mark} " in line)
