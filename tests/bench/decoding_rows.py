# SPDX-License-Identifier: Apache-2.0
"""Rows for decoding alone: each kind of trace, each kind of input, each entry point."""
import functools
import statistics
import sys
from functools import partial

from . import captures, peers, tools
from .formats import checked_command, command, expect_flows, expect_total, report_rows
from .measure import best_time, best_times, expect, in_process, output
from .results import Result, duration, slowdown, speedup

LARGE_ETM4 = (*captures.PROGRAMS, "timed", "return-stack", "eight", "fragments")
TARGETS = {**dict.fromkeys(LARGE_ETM4, 65), "eight": 45, "fragments": 45, "1g": 65, "ete": 20,
           "small": 25}
INPUTS = {"perf.data": ("gzip", "cc1", "sqlite", "ete", "eight", "fragments"),
          "raw": ("sqlite", "ete", "eight")}
RESETS = 2000


def drive(*arguments):
    return [tools.program("drive-library"), *arguments]


@functools.cache
def beside_opencsd(name):
    capture = captures.get(name)
    expect_flows(output(drive("digest", capture.folder, capture.period)), capture)
    ours = best_time(checked_command("info", capture))
    peer = peers.OPENCSD_ON_ONE_REPEAT if capture.period else peers.OPENCSD
    return speedup(ours, *peers.time_beside(peer, capture), TARGETS.get(name))


def geometric_mean():
    mean = statistics.geometric_mean(beside_opencsd(name).figure for name in captures.PROGRAMS)
    return Result(mean, "×", ("≥", 100), peer="opencsd-count, over the programs")


def beside_snapshot(form, name):
    capture = captures.get(name)
    ours, theirs = best_times(checked_command("info", capture, form=form),
                              checked_command("info", capture))
    has_target = form == "perf.data" and name != "64k"
    return slowdown(ours, "the snapshot", theirs, 1.1 if has_target else None)


def entry_point(entry, name):
    capture = captures.get(name)
    count, _ = in_process("drive-library", entry, capture.folder, 1)
    if entry == "packets":
        expect("packets", count, peers.packet_count(capture))
    else:
        expect_total(count, capture)
    peer = peers.OPENCSD_PACKETS if entry == "packets" else peers.OPENCSD
    return speedup(best_time(drive(entry, capture.folder, 1)), *peers.time_beside(peer, capture))


def reset_stream():
    capture = captures.get("4k")
    count, ours = in_process("drive-library", "stream", capture.folder, RESETS)
    peer_count, theirs = in_process("opencsd-count", "instructions", capture.folder, RESETS // 20)
    expect_total(count, capture)
    expect_total(peer_count, capture)
    return Result(ours * 1e6, " µs", ("<", 50), duration(ours), "OpenCSD", duration(theirs))


def python_calls(name):
    """perf's own Python scripts get a call for each branch, and are slower than its text."""
    capture = captures.get(name)
    words = ["env", f"PYTHONPATH={tools.ROOT}/python", f"LD_LIBRARY_PATH={tools.BUILD}/.libs",
             sys.executable, "-B", tools.ROOT / "examples/count-calls.py", capture.folder]
    expect("calls", sum(int(line.split()[0]) for line in output(words).splitlines()),
           sum(row["calls"] for row in report_rows(command("report", capture))))
    return speedup(best_time(words), *peers.time_beside(peers.PERF_CALLS, capture))


ROWS = {
    **{f"decode/{name}": partial(beside_opencsd, name) for name in LARGE_ETM4},
    "decode/geometric-mean": geometric_mean,
    **{f"decode/{name}": partial(beside_opencsd, name)
       for name in ("1g", "ete", "small", "64k", *captures.TINY)},
    **{f"input/{form}/{name}": partial(beside_snapshot, form, name)
       for form, names in INPUTS.items() for name in (*names, "64k")},
    **{f"library/{entry}/{name}": partial(entry_point, entry, name)
       for entry in ("decoder", "stream", "packets") for name in ("sqlite", "64k")},
    **{f"library/python/{name}": partial(python_calls, name) for name in ("small", "64k")},
    "library/reset/4k": reset_stream,
}
