"""Holds the decoder against public captures and their right answers."""
import json
import subprocess
import sys
from collections import Counter, defaultdict

import pytest

from tests.cli import opencsd_listing
from tests.conftest import BUILD, SHARED

CASES = sorted(path.parent.name for path in SHARED.glob("corpus/snapshots/*/opencsd.txt.xz"))

# What is compared of each kind of record.
FIELDS = {
    "timestamp": ["ticks"],
    "timestamp-marker": [],
    "context": ["el", "security", "state", "context_id", "vmid"],
    "exception": ["number", "return_address"],
    "exception-return": [],
    "transaction": ["state"],
    "instrumentation": ["value"],
    "software": ["type", "master", "channel", "value", "marked"],
}
# OpenCSD prints instructions that never ran, so places in its flow mean nothing.
FALSE_FLOW = {"juno_r1_1", "ete_ip"}


def decoded(cstrace, case):
    sources = defaultdict(list)
    for line in cstrace("decode", "--format=jsonl", case, status=None).stdout.splitlines():
        record = json.loads(line)
        sources[record["id"]].append(record)
    return sources


def plain(value):
    """Addresses are strings in JSON, and a zero, a false flag and an absent field are all one."""
    return (int(value, 16) if str(value).startswith("0x") else value) or None


def events(records, with_places):
    """By kind: each record's fields, after the number of instructions that ran before it."""
    found, cycles, context, place = defaultdict(list), Counter(), {}, 0
    for record in records:
        kind = record["kind"]
        if kind == "range":
            place += record["instructions"] * with_places
        elif kind in ("cycles", "timestamp") and record.get("cycles"):
            cycles[place] += record["cycles"]
        if kind == "context":
            # An ID holds until the next one, and a context that changes nothing may be left out.
            record = context | {name: value for name, value in record.items() if value is not None}
            if all(plain(record.get(name)) == plain(context.get(name)) for name in FIELDS[kind]):
                continue
            context = record
        if kind in FIELDS:
            found[kind].append((place, *(plain(record.get(name)) for name in FIELDS[kind])))
    found["cycles"] = list(cycles.items())
    return found


def test_every_flow_is_right(corpus):
    result = subprocess.run([sys.executable, corpus.parent / "tools" / "conform", BUILD / "cstrace"],
                            capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", CASES)
def test_events_are_those_of_opencsd(cstrace, corpus, name):
    case = corpus / "snapshots" / name
    ours, theirs = decoded(cstrace, case), opencsd_listing.records(case)
    assert ours and theirs
    for trace_id in sorted(ours.keys() | theirs.keys()):
        got = events(ours[trace_id], name not in FALSE_FLOW)
        expected = events(theirs[trace_id], name not in FALSE_FLOW)
        for kind in [*FIELDS, "cycles"]:
            assert got[kind] == expected[kind], f"{kind} of ID {trace_id:#x}"
