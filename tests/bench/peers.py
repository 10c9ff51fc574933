# SPDX-License-Identifier: Apache-2.0
"""The programs that cstrace is timed against. Each must give the right answer too."""
import functools
from collections import namedtuple

from tests.tracer.perf_data import write_perf_data
from tests.tracer.snapshot import Core

from . import captures, tools
from .measure import best_time, expect, expect_between, options, output, time_once

SAMPLE_PERIOD = 1000

# `seconds` and `work` take a capture. A slow peer reads only a prefix, and `work` scales its time.
Peer = namedtuple("Peer", "name seconds work", defaults=[None])


def read_text(*arguments):
    return [tools.program("read-text"), *arguments]


def time_beside(peer, capture):
    """The peer's name and its seconds for the capture."""
    prefix = captures.PREFIXES.get(capture.name)
    if not peer.work or not prefix or options.whole:
        return peer.name, peer.seconds(capture)
    sample = captures.get(prefix)
    return f"{peer.name} †", peer.seconds(sample) * peer.work(capture) / peer.work(sample)


@functools.cache
def opencsd(capture, what):
    """The count, and the seconds of the whole process. It is slow, so it runs three times."""
    command, printed = [tools.program("opencsd-count"), what, capture.folder,
                        1], tools.scratch() / "count"
    with open(printed, "w") as file:
        seconds = time_once(command, stdout=file)
    if seconds < options.seconds:
        seconds = min(seconds, best_time(command))
    elif options.seconds:
        seconds = min(seconds, time_once(command), time_once(command))
    return int(printed.read_text().split()[0]), seconds


def packet_count(capture):
    return opencsd(capture, "packets")[0]


def opencsd_count(capture):
    instructions, seconds = opencsd(capture, "instructions")
    expect("opencsd-count's instructions", instructions, capture.instructions)
    return seconds


def perf(capture, verb, *arguments):
    return ["perf", verb, "-i", capture.folder / "perf.data", "--symfs", capture.folder, *arguments]


@functools.cache
def perf_instructions(capture):
    command = perf(capture, "script", "--itrace=i1i")
    expect("perf's instructions", int(output(command, ["wc", "-l"])), capture.instructions)
    return best_time(command)


@functools.cache
def perf_branches(capture, *arguments):
    command = perf(capture, "script", "--itrace=b", *arguments)
    # It also lists system calls, and branches to the next instruction.
    expect_between("perf's branches", int(output(command, ["wc", "-l"])), capture.jumps,
                   capture.jumps * 1.05)
    return best_time(command)


@functools.cache
def perf_packets(capture):
    command = perf(capture, "report", "-D")
    expect("perf's packets", int(output(command, read_text("has", "Idx:"))), packet_count(capture))
    return best_time(command)


@functools.cache
def perf_profile(capture):
    command = perf(capture, "report", "--itrace=i1i", "--stdio")
    expect("perf's total", int(output(command, read_text("sum", "Event count (approx.): "))),
           capture.instructions)
    return best_time(command)


def expect_samples(path, instructions):
    """About one in each period; perf adds one at each system call."""
    samples = int(output(["perf", "script", "-i", path, "-F", "ip"], ["wc", "-l"]))
    expect_between(f"samples in {path}", samples, instructions / SAMPLE_PERIOD * 0.9,
                   instructions / SAMPLE_PERIOD * 1.2)


@functools.cache
def perf_inject(capture):
    """It takes no --symfs, so it reads a perf.data that names the images by their true paths."""
    images = [image._replace(file=(capture.folder / image.file).relative_to("/"))
              for image in capture.images]
    write_perf_data(tools.scratch(), [Core(capture.trace, capture.registers, images)], capture.name)
    command = ["perf", "inject", "-i", "perf.data", f"--itrace=i{SAMPLE_PERIOD}il64", "--strip",
               "-o"]
    output([*command, "injected.data"])
    expect_samples("injected.data", capture.instructions)
    return best_time([*command, "-"])


@functools.cache
def lister(capture):
    command = ["trc_pkt_lister", "-ss_dir", capture.folder, "-decode_only", "-logstdout"]
    expect("trc_pkt_lister's instructions", int(output(command, read_text("sum", "num_i("))),
           capture.instructions)
    return best_time(command)


def instructions(capture):
    return capture.instructions


def jumps(capture):
    return capture.jumps


OPENCSD = Peer("opencsd-count", opencsd_count)
OPENCSD_TWICE = Peer("opencsd-count, twice", lambda capture: 2 * opencsd_count(capture))
OPENCSD_ON_ONE_REPEAT = Peer("opencsd-count", opencsd_count, instructions)
OPENCSD_PACKETS = Peer("opencsd-count, packets only",
                       lambda capture: opencsd(capture, "packets")[1])
LISTER = Peer("trc_pkt_lister", lister, jumps)
PERF_INSTRUCTIONS = Peer("perf script --itrace=i1i", perf_instructions, instructions)
PERF_BRANCHES = Peer("perf script --itrace=b", perf_branches, jumps)
PERF_CALLS = Peer("perf script --itrace=b -F +callindent",
                  lambda capture: perf_branches(capture, "-F", "+callindent"), jumps)
PERF_PACKETS = Peer("perf report -D", perf_packets, packet_count)
PERF_PROFILE = Peer("perf report --itrace=i1i", perf_profile, instructions)
PERF_INJECT = Peer("perf inject --itrace=i1000il64", perf_inject, jumps)
