# SPDX-License-Identifier: Apache-2.0
"""Each command and format: how it is run, how its output is checked, and its nearest peer."""
import functools
import json
import platform
import re
from collections import Counter, namedtuple

from . import peers, tools
from .measure import expect, expect_between, output
from .peers import read_text

HAS_LUA_DWARF = platform.freedesktop_os_release().get("VERSION_ID") == "12"
DEBUG_PACKAGES = ("libc6-dbg", *["liblua5.4-0-dbg"] * HAS_LUA_DWARF)

# `check` takes the whole command and the capture. `more` gives arguments that depend on a capture.
Format = namedtuple("Format", "arguments check peer target more", defaults=[15, lambda _: []])


def command(name, capture, jobs=1, form="snapshot"):
    """With `jobs` None, it runs on as many as it does by default."""
    kind = FORMATS[name]
    return [tools.CSTRACE, *kind.arguments.split(), "--strict", *[f"--jobs={jobs}"] * bool(jobs),
            *kind.more(capture), *capture.arguments(form)]


@functools.cache
def check_once(name, capture, words):
    FORMATS[name].check(words, capture)


def checked_command(name, capture, jobs=1, form="snapshot"):
    """Runs it once for its result, which also brings the capture into the page cache."""
    words = command(name, capture, jobs, form)
    check_once(name, capture, tuple(words))
    return words


def expect_flows(text, capture):
    expect("the flow", sorted(text.splitlines()), sorted(capture.flows))


def expect_total(found, capture):
    expect("instructions", int(found), capture.instructions)


def counted_by(*arguments):
    return lambda words, capture: expect_total(output(words, read_text(*arguments)), capture)


def check_info(words, capture):
    expect_total(json.loads(output(words))["instructions"], capture)


def check_ranges(words, capture):
    expect_flows(output(words, read_text("ranges")), capture)


def check_branches(words, capture):
    # A trace that was cut short can end with a branch to code that never ran.
    expect_between("branches", int(output(words, read_text("jumps"))), capture.jumps,
                   capture.jumps + 1)


def check_calls(words, capture):
    """The last line closes the outermost call."""
    expect_total(output(words, ["tail", "-n", "1"]).split()[0], capture)


def check_packets(words, capture):
    expect("packets", int(output(words, read_text("starts", "0x"))), peers.packet_count(capture))


def report_rows(words):
    return json.loads(output([*words, "--json"]))["rows"]


def check_report(words, capture):
    expect_total(sum(row["self"] for row in report_rows(words)), capture)


def check_folded(words, capture):
    expect_total(sum(int(line.rsplit(" ", 1)[1]) for line in output(words).splitlines()), capture)


def check_trace_event(words, capture):
    events = json.loads(output(words))["traceEvents"]
    expect_total(round(max(event.get("ts", 0) for event in events) * 1000), capture)


def check_diff(words, _):
    expect("the differences of a run from itself", output(words), "")


@functools.cache
def busiest_image(capture):
    """Its name and its instructions. Those of all images must add up to the truth."""
    rows = report_rows([tools.CSTRACE, "report", "--by=image", capture.folder])
    expect_total(sum(row["self"] for row in rows), capture)
    return max(((row["name"], row["self"]) for row in rows), key=lambda pair: pair[1])


def for_busiest_image(capture):
    return ["--binary", capture.folder / busiest_image(capture)[0]]


def with_debug_information(capture):
    """Debian's archive has it for the C library, and up to Debian 12 for Lua."""
    image = "lua5.4" if HAS_LUA_DWARF and (capture.folder / "lua5.4").exists() else "libc.so.6"
    return ["--binary", capture.folder / image, "--symfs", tools.arm64_sysroot(DEBUG_PACKAGES)]


def counted_ranges(pattern):
    """For a profile whose ranges are a first and a last address, and a count."""

    def check(words, capture):
        found = sum(((int(last, 16) - int(first, 16)) // 4 + 1) * int(count)
                    for first, last, count in re.findall(pattern, output(words), re.MULTILINE))
        expect("instructions in the profile", found, busiest_image(capture)[1])

    return check


def check_lcov(words, capture):
    counts = [int(count) for count in re.findall(r"^DA:\d+,(\d+)", output(words), re.MULTILINE)]
    expect_between("lines that ran", sum(map(bool, counts)), 1, len(counts) - 1)
    expect_between("the busiest line's count", max(counts), 1, capture.instructions)


def check_perf(words, capture):
    output([*words, "-o", "exported.data"])
    peers.expect_samples("exported.data", capture.instructions)


@functools.cache
def busiest_function(capture):
    """The row of the report with the most calls, less those that a name cannot single out."""
    rows = report_rows([tools.CSTRACE, "report", capture.folder])
    names = Counter(row["name"] for row in rows)
    plain = (row for row in rows if names[row["name"]] == 1 and re.fullmatch(r"\w+", row["name"]))
    return max(plain, key=lambda row: row["calls"])


def of_busiest_function(option):
    return lambda capture: [option + "{name}@{image}".format(**busiest_function(capture))]


def check_durations(words, capture):
    expect("calls", json.loads(output([*words, "--json"]))["calls"],
           busiest_function(capture)["calls"])


def check_callers(words, capture):
    expect("calls", sum(row["calls"] for row in report_rows(words)),
           busiest_function(capture)["calls"])


def check_annotate(words, capture):
    expect("instructions", sum(map(int, re.findall(r"(?m)^# .*: (\d+) instructions", output(words)))),
           busiest_function(capture)["self"])


LISTED_RANGES = counted_ranges(r"^(\w+)-(\w+):(\d+)$")
FORMATS = {
    "info": Format("info --json", check_info, peers.OPENCSD, None),
    "listing": Format("decode --format=listing", counted_by("starts", "  0x"),
                      peers.PERF_INSTRUCTIONS),
    "ranges": Format("decode --format=ranges", check_ranges, peers.LISTER),
    "branches": Format("decode --format=branches", check_branches, peers.PERF_BRANCHES),
    "calls": Format("decode --format=calls", check_calls, peers.PERF_CALLS),
    "packets": Format("decode --format=packets", check_packets, peers.PERF_PACKETS),
    "jsonl": Format("decode --format=jsonl", counted_by("sum", '"instructions":'), peers.LISTER),
    "report": Format("report", check_report, peers.PERF_PROFILE, 200),
    "durations": Format("report --durations", check_durations, peers.OPENCSD, 45,
                        of_busiest_function("--function=")),
    "callers": Format("report", check_callers, peers.OPENCSD, None,
                      of_busiest_function("--callers=")),
    "annotate": Format("annotate", check_annotate, peers.OPENCSD, None, of_busiest_function("")),
    "diff": Format("diff", check_diff, peers.OPENCSD_TWICE, 25, lambda capture: [capture.folder]),
    "trace-event": Format("export --to=trace-event", check_trace_event, peers.PERF_CALLS),
    "folded": Format("export --to=folded", check_folded, peers.PERF_CALLS),
    "flamegraph": Format("export --to=flamegraph", counted_by("sum", "<title>all ("),
                         peers.PERF_CALLS),
    "callgrind": Format("export --to=callgrind", counted_by("sum", "summary: "), peers.PERF_CALLS),
    "lcov": Format("export --to=lcov", check_lcov, peers.OPENCSD, 45, with_debug_information),
    "autofdo": Format("export --to=autofdo", LISTED_RANGES, peers.OPENCSD, 45, for_busiest_image),
    "llvm": Format("export --to=llvm", LISTED_RANGES, peers.PERF_INJECT, more=for_busiest_image),
    "bolt": Format("export --to=bolt", counted_ranges(r"^[Ff] (\w+) (\w+) (\d+)$"),
                   peers.PERF_INJECT, more=for_busiest_image),
    "perf": Format("export --to=perf", check_perf, peers.PERF_INJECT),
}
