# SPDX-License-Identifier: Apache-2.0
"""Holds the decoder against public captures and their right answers."""
import json
import subprocess
import sys
from collections import defaultdict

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
DIFFERENCES = {
    "texit-poe2": {"exception-return"},  # OpenCSD takes TEXIT for one
    "tme_tcancel": {"context"},  # OpenCSD drops one that came inside the failed transaction
}


def decoded(cstrace, case):
    """By trace ID. Sources that share one come one after the other, as OpenCSD lists them."""
    sources, by_id = defaultdict(list), defaultdict(list)
    for line in cstrace("decode", "--format=jsonl", case, status=None).stdout.splitlines():
        record = json.loads(line)
        sources[record["source"]].append(record)
    for records in sources.values():
        by_id[records[0]["id"]] += records
    return by_id


def plain(value):
    """Addresses are strings in JSON, and a zero, a false flag and an absent field are all one."""
    return (int(value, 16) if str(value).startswith("0x") else value) or None


def changed_contexts(records):
    """An ID holds until the next one, and a context that changes nothing need not be given."""
    context = {}
    for record in records:
        if record["kind"] == "context":
            record = context | {name: value for name, value in record.items() if value is not None}
            if all(plain(record.get(name)) == plain(context.get(name)) for name in FIELDS["context"]):
                continue
            context = record
        yield record


def events(records, with_places):
    """By kind: each record's fields, after the number of instructions that ran before it."""
    found, place = defaultdict(list), 0
    for record in changed_contexts(records):
        kind = record["kind"]
        place += record.get("instructions", 0) * with_places
        if kind in FIELDS:
            found[kind].append((place, *(plain(record.get(name)) for name in FIELDS[kind])))
    return found


def cycle_totals(records):
    """At each cycle count: the instructions so far and the cycles so far."""
    totals, place, total = [(0, 0)], 0, 0
    for record in records:
        place += record.get("instructions", 0)
        if "cycles" in record:
            total += record["cycles"]
            totals.append((place, total))
    return totals


def without_cycles_in_gaps(records):
    """OpenCSD drops the counts of PTM waypoints that it has no code for."""
    is_in_gap, last = False, None
    for record in records:
        kind = record["kind"]
        is_in_gap = kind == "gap" or (is_in_gap and kind != "range")
        if kind != "cycles" or not is_in_gap or last in ("trace-on", "timestamp"):
            yield record
        last = kind


def with_exception_returns(records):
    """ETE has no packet for one, and OpenCSD makes it up from the instruction."""
    for record in records:
        yield record
        if record.get("branch") == "exception-return" and record["taken"]:
            yield {"kind": "exception-return"}


def test_every_flow_is_right(corpus):
    result = subprocess.run([sys.executable, corpus.parent / "tools" / "conform", BUILD / "cstrace"],
                            capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", CASES)
def test_events_are_those_of_opencsd(cstrace, corpus, name):
    case = corpus / "snapshots" / name
    ours, theirs = decoded(cstrace, case), opencsd_listing.records(case)
    assert ours and theirs
    units = {source["id"]: source["protocol"]
             for source in json.loads(cstrace("info", "--json", case, status=None).stdout)["sources"]}
    for trace_id in sorted(ours.keys() | theirs.keys()):
        adapt = {"ete": with_exception_returns, "ptm": without_cycles_in_gaps}
        records = list(adapt.get(units[trace_id], iter)(ours[trace_id]))
        got = events(records, name not in FALSE_FLOW)
        expected = events(theirs[trace_id], name not in FALSE_FLOW)
        for kind in FIELDS.keys() - DIFFERENCES.get(name, set()):
            assert got[kind] == expected[kind], f"{kind} of ID {trace_id:#x}"
        # OpenCSD gives ETMv3's cycles in smaller parts.
        got, expected = cycle_totals(records), cycle_totals(theirs[trace_id])
        assert not set(got) - set(expected), f"cycles of ID {trace_id:#x}"
        assert got[-1][1] == expected[-1][1], f"all cycles of ID {trace_id:#x}"
