# SPDX-License-Identifier: Apache-2.0
"""Rows for the extremes: the smallest capture, the largest, and memory."""
from functools import partial

from . import captures, peers
from .formats import FORMATS, checked_command, command
from .measure import (best_of, best_time, best_times, expect, output, peak_megabytes,
                      time_to_first_line)
from .results import Result, duration, slowdown, speedup

LAST = 1000
MEGABYTES_FOR_EACH_JOB = 128


def smallest_snapshot():
    capture = captures.get("64k")
    ours = best_time(checked_command("listing", capture, jobs=None))
    return speedup(ours, *peers.time_beside(peers.LISTER, capture), 1)


def first_output(form):
    """The capture repeats x1, so it starts as that does."""
    words = command("listing", captures.get("1g"), None, form)
    _, right = time_to_first_line(command("listing", captures.get("x1"), None, form))

    def measure():
        seconds, line = time_to_first_line(words)
        expect("the first line", line, right or "some text")
        return seconds

    seconds, = best_of(measure)
    return Result(seconds * 1e3, " ms", ("≤", 100), duration(seconds))


def last_instructions():
    """The capture ends as x1 does. Half the time of a whole decode shows that it made none."""
    capture = captures.get("1g")
    tail = [*command("listing", capture), f"--last={LAST}"]
    found = output(tail, ["grep", "^  0x"]).splitlines()
    whole = output(command("listing", captures.get("x1")), ["tail", "-n", str(4 * LAST)])
    expect("the last instructions", found,
           [line for line in whole.splitlines() if line.startswith("  0x")][-LAST:])
    return speedup(best_time(tail), "info", best_time(checked_command("info", capture)), 2)


def ten_times(format_name):
    ours, theirs = best_times(*(checked_command(format_name, captures.get(name))
                                for name in ("x10", "x1")))
    return slowdown(ours, "a tenth of the trace", theirs, 11)


def megabytes(format_name, name, jobs=1, form="snapshot"):
    return peak_megabytes(checked_command(format_name, captures.get(name), jobs, form))


def memory(format_name, name, jobs=1):
    return Result(megabytes(format_name, name, jobs), " MB", ("≤", MEGABYTES_FOR_EACH_JOB * jobs))


def memory_beside_snapshot(name):
    ours, theirs = megabytes("info", name, form="perf.data"), megabytes("info", name)
    return Result(ours / theirs, "×", ("≤", 1.1), f"{ours:.1f} MB", "the snapshot",
                  f"{theirs:.1f} MB")


ROWS = {
    "latency/listing/64k": smallest_snapshot,
    **{f"latency/first-output/1g-{form}": partial(first_output, form)
       for form in ("snapshot", "perf.data", "raw")},
    f"latency/last-{LAST}/1g": last_instructions,
    **{f"scale/{kind}/x10": partial(ten_times, kind) for kind in ("info", "report", "autofdo")},
    **{f"memory/info/{name}": partial(memory, "info", name)
       for name in ("gzip", "lua", "cc1", "small", "eight", "fragments", "1g", "64k")},
    **{f"memory/info-two-jobs/{name}": partial(memory, "info", name, 2)
       for name in ("cc1", "eight", "fragments", "1g")},
    **{f"memory/{kind}/cc1": partial(memory, kind, "cc1") for kind in FORMATS if kind != "info"},
    **{f"memory/report/{name}": partial(memory, "report", name) for name in ("x10", "fragments")},
    **{f"memory/perf.data/{name}": partial(memory_beside_snapshot, name)
       for name in ("cc1", "fragments")},
}
