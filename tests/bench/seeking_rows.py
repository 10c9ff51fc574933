# SPDX-License-Identifier: Apache-2.0
"""Rows for going to a time, a call or the crash, and for the index behind the last two."""
import functools
import json
import shutil
from functools import partial

from . import captures, tools
from .formats import checked_command
from .measure import best_of, best_time, expect, expect_between, output, time_once
from .results import Result, slowdown, speedup

FUNCTION = "--function=sqlite3VdbeMemSetStr"
SPAN = 100_000  # this tracer's clock counts instructions, so this is 100 µs of a 1 GHz core
TIMESTAMP_PERIOD = 10_000


def cstrace(capture, *arguments):
    return [tools.CSTRACE, *arguments, capture.folder]


def index_folder():
    return tools.scratch() / ".cache/cstrace/index"


@functools.cache
def time_of_info(capture):
    return best_time(checked_command("info", capture))


def against_info(words, capture):
    return speedup(best_time(words), "info", time_of_info(capture), is_large(capture) and 50)


def is_large(capture):
    return capture.name.startswith("1g") or None


def span_of_time(capture):
    begin = capture.instructions * 2 // 3
    span = f"--time={begin},{begin + SPAN}"
    shutil.rmtree(index_folder(), ignore_errors=True)
    found = json.loads(output(cstrace(capture, "info", "--json", span)))["instructions"]
    expect_between("instructions", found, SPAN - 3 * TIMESTAMP_PERIOD, SPAN + 3 * TIMESTAMP_PERIOD)
    return against_info(cstrace(capture, "decode", "--format=ranges", span), capture)


def build_index(capture):
    shutil.rmtree(index_folder(), ignore_errors=True)
    return time_once(cstrace(capture, "info", FUNCTION, "--call=1"))


def index_time(capture):
    report = checked_command("report", capture)
    ours, theirs = best_of(lambda: build_index(capture), lambda: time_once(report))
    return slowdown(ours, "report", theirs, is_large(capture) and 1.3)


def index_size(capture):
    build_index(capture)
    (size,) = (path.stat().st_size for path in index_folder().iterdir())
    trace = capture.trace.stat().st_size
    return Result(100 * size / trace, "%", ("≤", 3), f"{size >> 10:,} KB", "the trace",
                  f"{trace >> 10:,} KB")


@functools.cache
def slowest_call(capture):
    found = json.loads(output(cstrace(capture, "report", "--durations", "--json", FUNCTION)))
    return found["slowest"][0]


def one_call(which, capture):
    call = slowest_call(capture)
    words = cstrace(capture, "report", "--json", FUNCTION, f"--call={which or call['call']}")
    expect("instructions", json.loads(output(words))["instructions"], call["instructions"])
    return against_info(words, capture)


def crash(capture):
    words = cstrace(capture, "decode", "--crash", "--format=ranges", "--last=100")
    whole = cstrace(capture, "decode", "--format=ranges", "--last=100")
    expect("the last ranges", *(output(each, ["grep", "^0x"]) for each in (words, whole)))
    return against_info(cstrace(capture, "decode", "--crash"), capture)


def on_capture(row, name):
    return row(captures.get(name))


KINDS = {"time": span_of_time, "index-time": index_time, "index-size": index_size,
         "call-number": partial(one_call, None), "call-slowest": partial(one_call, "slowest"),
         "crash": crash}
ROWS = {f"seek/{kind}/{name}": partial(on_capture, row, name)
        for name in ("1m-timed", "1g-timed") for kind, row in KINDS.items()}
