# SPDX-License-Identifier: Apache-2.0
"""Reads lcov tracefiles, and checks their own totals on the way."""
import re
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Covered:
    lines: dict = field(default_factory=dict)
    calls: dict = field(default_factory=dict)
    branches: dict = field(default_factory=lambda: defaultdict(list))  # None where never reached


def read_tracefile(text):
    """A Covered for each source file's path."""
    files = {}
    for record in text.split("end_of_record\n")[:-1]:
        fields = defaultdict(list)
        for key, value in re.findall(r"^([A-Z]+):(.*)", record, re.M):
            fields[key].append(value.split(","))
        covered = files[",".join(*fields["SF"])] = Covered(
            {int(line): int(runs) for line, runs in fields["DA"]},
            {name: int(calls) for calls, name in fields["FNDA"]})
        for line, _, _, count in fields["BRDA"]:
            covered.branches[int(line)].append(None if count == "-" else int(count))
        assert [name for _, name in fields["FN"]] == list(covered.calls)
        assert {int(line) for line, _ in fields["FN"]} | set(covered.branches) <= set(covered.lines)
        for key, counts in (("L", covered.lines.values()), ("FN", covered.calls.values()),
                            ("BR", sum(covered.branches.values(), []))):
            assert fields[key + "F"] == [[str(len(counts))]]
            assert fields[key + "H"] == [[str(sum(map(bool, counts)))]]
    return files


def line_with(source, text):
    return next(n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line)


def stated_runs(source):
    """The counts in the comments `runs: N`, by line."""
    lines = enumerate(source.read_text().splitlines(), 1)
    return {n: int(found[1]) for n, line in lines if (found := re.search(r"runs: (\d+)", line))}
