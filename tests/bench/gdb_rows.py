# SPDX-License-Identifier: Apache-2.0
"""Rows for gdb on a capture whose index is built. gdb times its own commands."""
import functools
import json
from functools import partial

from . import tools
from .formats import checked_command
from .measure import WrongResult, best_of, best_times, expect, output, time_to_first_line
from .results import Result, Skipped, slowdown
from .seeking_rows import is_large, on_capture

STEPS = 2000
FIRST_RANGE = '"$0" decode --format=ranges "$1" | grep -m1 ^0x'
# Runs each of a list of (command, count), and prints the seconds, the pc and the peak memory.
STOPWATCH = """
import json, os, re, time
def peak(pid):
    with open(f"/proc/{pid}/status") as status, open(f"/proc/{pid}/task/{pid}/children") as more:
        return (int(re.search(r"VmHWM:\\s*(\\d+)", status.read())[1]) / 1024
                + sum(map(peak, more.read().split())))
for command, count in %r:
    began = time.perf_counter()
    for _ in range(count):
        gdb.execute(command)
    seconds = (time.perf_counter() - began) / count
    print("\\ntimed", json.dumps([seconds, gdb.newest_frame().pc(), peak(os.getpid())]))
"""


def gdb_on(capture):
    return [tools.CSTRACE, "gdb", capture.folder, "--"]


def timed(start, *commands):
    script = tools.scratch() / "stopwatch.py"
    script.write_text(STOPWATCH % (commands,))
    lines = output([*start, "-nx", "-batch", "-x", script], ["grep", "^timed"]).splitlines()
    return [json.loads(line.split(None, 1)[1]) for line in lines]


@functools.cache
def last_addresses(capture):
    """This builds the index too."""
    text = output([tools.CSTRACE, "decode", "--crash", "--format=ranges", f"--last={STEPS + 1}",
                   capture.folder], ["grep", "^0x"])
    ranges = (line.split("\t")[1:3] for line in text.splitlines())
    return [pc for start, end in ranges for pc in range(int(start, 0), int(end, 0), 4)]


def info(capture):
    return checked_command("info", capture, jobs=None)


def prompt(capture):
    last = last_addresses(capture)[-1]
    words = [*gdb_on(capture), "-nx", "-batch", "-ex", "print/x $pc"]
    expect("the pc", output(words, ["grep", "^[$]1"]).strip(), f"$1 = {last:#x}")
    ours, theirs = best_times(words, info(capture), elapsed=True)
    return slowdown(ours, "info", theirs, is_large(capture) and 0.25)


def live_step():
    try:
        return timed(["gdb", "/bin/ls", "-ex", "starti"], ("stepi", STEPS))[0][0]
    except WrongResult as reason:
        raise Skipped("gdb cannot step a live process here") from reason


def step(is_forwards, capture):
    addresses = last_addresses(capture)

    def ours():
        back, forth = timed(gdb_on(capture), ("reverse-stepi", STEPS), ("stepi", STEPS))
        expect("the pcs", [back[1], forth[1]], [addresses[-STEPS - 1], addresses[-1]])
        return (forth if is_forwards else back)[0]

    seconds, theirs = best_of(ours, live_step)
    return slowdown(seconds, "a step of a live process", theirs, 10)


@functools.cache
def run_to_start(capture):
    """The breakpoint is looked for in every range, and is never reached."""
    last_addresses(capture)
    _, first = time_to_first_line(["sh", "-c", FIRST_RANGE, tools.CSTRACE, capture.folder])
    _, (seconds, pc, megabytes) = timed(gdb_on(capture), ("break *4", 1), ("reverse-continue", 1))
    expect("the pc", pc, int(first.split("\t")[1], 0))
    return seconds, megabytes


def reverse_continue(capture):
    (theirs,) = best_times(info(capture), elapsed=True)
    return slowdown(run_to_start(capture)[0], "info", theirs, is_large(capture) and 3)


def memory(capture):
    """Of gdb and the server together."""
    return Result(run_to_start(capture)[1], " MB", ("≤", 256))


KINDS = {"prompt": prompt, "stepi": partial(step, True), "reverse-stepi": partial(step, False),
         "reverse-continue": reverse_continue, "memory": memory}
ROWS = {f"gdb/{kind}/{name}": partial(on_capture, row, name)
        for name in ("1m-timed", "1g-timed") for kind, row in KINDS.items()}
