# SPDX-License-Identifier: Apache-2.0
"""Compares decoded instruction flow with the board's log of what truly ran."""
import re
import struct
from collections import defaultdict, namedtuple
from pathlib import Path

# Instructions that ran in sequence. @end is exclusive; @tid is None where it is not known.
Range = namedtuple("Range", "cpu tid start end count")
KERNEL_START = 1 << 63


def read_log(path, only_tid=None):
    """The ranges that the board traced, in the order in which they ran."""
    records = struct.iter_unpack("<QIIII", Path(path).read_bytes())
    return [Range(cpu, tid, start, start + size, length)
            for start, size, length, cpu, tid in records if only_tid in (None, tid)]


def cpu_of_trace_id(trace_id):
    return (trace_id - 0x10) // 2


def parse_ranges(text):
    """The ranges and the gap lines in the output of `cstrace decode --format=ranges`."""
    ranges, gaps, threads, cpus = [], [], {}, {}
    for line in text.splitlines():
        words = line.split()
        if words[0] != "#":
            if words[0] not in cpus:
                cpus[words[0]] = cpu_of_trace_id(int(words[0], 16))
            ranges.append(Range(cpus[words[0]], threads.get(words[0]),
                                int(words[1], 16), int(words[2], 16), int(words[3])))
        elif words[1] == "source" and (cpu := re.search(r"\bcpu=(\d+)", line)):
            cpus[words[2]] = int(cpu[1])
        elif words[1] == "gap":
            gaps.append(line)
        elif words[1] == "context":
            tid = re.search(r"\btid=(\d+)", line)
            threads[words[2]] = int(tid[1]) if tid else None
    return ranges, gaps


def decode(cstrace, capture, *options):
    """The ranges of a capture that must have no gap. @cstrace is the fixture."""
    ranges, gaps = parse_ranges(cstrace("decode", "--format=ranges", *options, capture).stdout)
    assert not gaps, gaps[:5]
    return ranges


def count(ranges):
    return sum(item.count for item in ranges)


def of_threads(ranges, tids):
    return [item for item in ranges if item.tid in tids]


def addresses(ranges):
    """The address of each instruction, in code where all take four bytes."""
    return [address for item in ranges for address in range(item.start, item.end, 4)]


def join(ranges):
    """[start, end, count] of each longest run, which does not depend on where ranges were cut."""
    runs, end = [], None
    for item in ranges:
        if item.start == end:
            runs[-1][1] = item.end
            runs[-1][2] += item.count
        else:
            runs.append([item.start, item.end, item.count])
        end = item.end
    return runs


def _group(ranges, fields):
    groups = defaultdict(list)
    indices = [Range._fields.index(field) for field in fields]
    for item in ranges:
        groups[tuple(item[index] for index in indices)].append(item)
    return {key: join(items) for key, items in groups.items()}


def _difference(got, want):
    at = next((i for i, pair in enumerate(zip(got, want)) if pair[0] != pair[1]),
              min(len(got), len(want)))
    lines = [f"flows part at run {at}"]
    for title, runs in (("decoded", got), ("logged", want)):
        near = runs[max(at - 2, 0):at + 3]
        lines.append(f"{title} ({len(runs)} runs): "
                     + " ".join(f"{start:#x}-{end:#x}/{size}" for start, end, size in near))
    return "\n".join(lines)


def _logged_tail(got, want):
    """As much of the end of @want as @got covers. @got can begin in the middle of a run."""
    want = want[-len(got):]
    if want[0][0] <= got[0][0] and want[0][1] == got[0][1]:
        want[0] = got[0]
    return want


def assert_same_flow(decoded, logged, by=("cpu", "tid"), tail=False):
    """Asserts that both hold the same instructions in the same order, and that there are some.

    They are compared for each value of each field in @by, such as for each CPU and then for each
    thread; by=() compares them whole. With @tail, @decoded may lack the beginning.
    """
    assert decoded, "nothing was decoded"
    for fields in [(field,) for field in by] or [()]:
        got, want = _group(decoded, fields), _group(logged, fields)
        if got.keys() - want.keys() or (want.keys() - got.keys() and not tail):
            raise AssertionError(f"{fields}: decoded {list(got)}, logged {list(want)}")
        for key, runs in got.items():
            expected = _logged_tail(runs, want[key]) if tail else want[key]
            if runs != expected:
                raise AssertionError(f"{fields} {key}: {_difference(runs, expected)}")
