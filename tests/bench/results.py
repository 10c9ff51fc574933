# SPDX-License-Identifier: Apache-2.0
"""What a row finds, and how that is printed."""
import itertools
import operator
from dataclasses import dataclass

TITLES = {
    "decode": "Decoding: `info --jobs=1`",
    "input": "Other inputs against a snapshot",
    "library": "The library",
    "corpus": "Trace from real boards, in process",
    "format": "Commands and formats, on one job",
    "profile": "Profiles against OpenCSD's count, on one job",
    "recorded": "Captures from the virtual board",
    "arm64": "Host instructions for each one decoded, on arm64",
    "jobs": "Two jobs against one",
    "latency": "Latency",
    "scale": "Scaling",
    "memory": "Peak resident memory",
    "seek": "Going to one place",
    "gdb": "In gdb",
    "board": "Recording, on the virtual board",
}
RELATIONS = {"≥": operator.ge, "≤": operator.le, "<": operator.lt, ">": operator.gt}
COLUMNS = "Row", "cstrace", "Against", "Takes", "Figure", "Target", "Verdict"


class Skipped(Exception):
    verdict = "skipped"


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{number(seconds * scale)} {unit}"


@dataclass(frozen=True)
class Result:
    figure: float
    unit: str
    target: tuple = None  # one of RELATIONS, and a bound
    ours: str = ""
    peer: str = ""
    theirs: str = ""

    @property
    def verdict(self):
        if not self.target:
            return ""
        relation, bound = self.target
        return "met" if RELATIONS[relation](self.figure, bound) else "missed"

    def cells(self):
        target = "{} {:g}".format(*self.target) + self.unit if self.target else ""
        figure = number(self.figure) + self.unit
        return self.ours, self.peer, self.theirs, figure, target, self.verdict


def speedup(ours, peer, theirs, at_least=None):
    return Result(theirs / ours, "×", at_least and ("≥", at_least), duration(ours), peer,
                  duration(theirs))


def slowdown(ours, peer, theirs, at_most=None):
    return Result(ours / theirs, "×", at_most and ("≤", at_most), duration(ours), peer,
                  duration(theirs))


def as_line(name, outcome):
    if not isinstance(outcome, Result):
        return f"{name:34} {outcome.verdict}: {outcome}"
    return "{:34} {:>9}  {:42} {:>9} {:>9}  {:9} {}".format(name, *outcome.cells()).rstrip()


def markdown_row(cells):
    return "| " + " | ".join(cells) + " |"


def as_markdown(outcomes):
    lines = []
    for group, names in itertools.groupby(outcomes, lambda name: name.split("/")[0]):
        lines += f"### {TITLES[group]}", "", markdown_row(COLUMNS), "|---|--:|---|--:|--:|---|---|"
        for name in names:
            outcome = outcomes[name]
            cells = outcome.cells() if isinstance(outcome, Result) else [""] * 5 + [outcome.verdict]
            lines.append(markdown_row([name.split("/", 1)[1], *cells]))
        lines.append("")
    return "\n".join(lines[:-1])
