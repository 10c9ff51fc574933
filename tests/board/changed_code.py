# SPDX-License-Identifier: Apache-2.0
"""What the tests of changing code share."""
import json
import struct
import subprocess
from collections import Counter

from tests.board import flow
from tests.board.board import HERE


def cached(command):
    """The folder that a function of tests/packages.sh prints."""
    return subprocess.run(["bash", "-c", f'. "{HERE.parent}/packages.sh" && {command}'], text=True,
                          stdout=subprocess.PIPE, check=True).stdout.strip()


def calls(cstrace, capture):
    """How often each function was called."""
    found = Counter()
    for row in json.loads(cstrace("report", "--json", capture).stdout)["rows"]:
        found[row["name"]] += row["calls"]
    return found


def stacks(cstrace, capture):
    """The instructions under each stack."""
    lines = cstrace("export", "--to=folded", capture).stdout.splitlines()
    return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}


def _packed(runs):
    return b"".join(struct.pack("<QQ", start, end) for start, end, _ in runs)


def share_decoded(cstrace, capture, log):
    """Asserts that all flow between the gaps of one CPU's trace is what ran, and in that order.

    Gives the share of the logged instructions that were decoded.
    """
    text = cstrace("decode", "--format=ranges", capture).stdout
    decoded, _ = flow.parse_ranges(text)
    logged = flow.of_threads(flow.read_log(log), {item.tid for item in decoded})
    truth, at = _packed(flow.join(logged)), 0
    for piece in text.split("\n# gap "):
        runs = flow.join(flow.parse_ranges(piece.partition("\n")[2])[0])
        if not runs:
            continue
        # A gap can cut the first run's start and the last one's end.
        wanted = _packed(runs)[8:-8]
        at = truth.find(wanted, at)
        assert at >= 0, f"false flow in the {len(runs)} runs from {runs[0][0]:#x}"
        at += len(wanted)
    return flow.count(decoded) / flow.count(logged)
