# SPDX-License-Identifier: Apache-2.0
"""Reads what `cstrace record` left on the board."""
import json
import re
import subprocess
from collections import Counter

from tests.board import flow

BACKENDS = ["sysfs", "perf"]


def record(backend, options="", buffer="1M"):
    """The start of a command line that writes the capture `cap`. A small buffer is quick to get."""
    return f"cstrace record --backend={backend} --buffer-size={buffer} -o cap {options}"


def manifest(job, section):
    """The entries of one list in the manifest, as dictionaries of text."""
    text = (job.folder / "cap" / "cstrace.yaml").read_text()
    lines = re.search(rf"^{section}:.*\n((?:- .*\n)*)", text, re.M)[1].splitlines()
    return [{key: value.strip('"') for key, value in re.findall(r'([\w-]+): ("[^"]*"|[^,}]*)', line)}
            for line in lines]


def properties(job):
    return {entry["name"]: entry["value"] for entry in manifest(job, "properties")}


def threads(job):
    return {int(event["tid"]) for event in manifest(job, "history") if "tid" in event}


def own_log(job):
    """What the board traced of the capture's threads."""
    return flow.of_threads(flow.read_log(job.log), threads(job))


def trace_size(job):
    return sum(path.stat().st_size for path in (job.folder / "cap").glob("*.bin"))


def decode_with_gaps(cstrace, job):
    """The ranges, and the reason of each gap."""
    ranges, gaps = flow.parse_ranges(cstrace("decode", "--format=ranges", job.folder / "cap").stdout)
    return ranges, [gap.split()[3] for gap in gaps]


def assert_whole(cstrace, job, thread_count=1):
    """Asserts that the capture shows all that its threads ran, and nothing else. Gives its ranges."""
    decoded = flow.decode(cstrace, job.check().folder / "cap")
    assert len({item.tid for item in decoded}) == thread_count
    flow.assert_same_flow(decoded, own_log(job))
    assert "lost" not in job.stderr
    return decoded


def calls(cstrace, job, strict=True, status=0):
    """How often each function was called, in a capture that as a rule must have no gap."""
    capture = job.check(status).folder / "cap"
    report = cstrace("report", *["--strict"] * strict, "--json", capture).stdout
    counts = Counter()
    for row in json.loads(report)["rows"]:
        counts[row["name"]] += row["calls"]
    return counts


def function(path, name):
    """The link addresses of a function."""
    symbols = subprocess.run(["aarch64-linux-gnu-nm", "-S", path], capture_output=True, text=True,
                             check=True).stdout
    start, size = (int(word, 16) for word in re.search(rf"^(\w+) (\w+) . {name}$", symbols, re.M).groups())
    return range(start, start + size)


def loaded_function(job, path, name):
    """Where a function of a file ran. The linker puts code at the start of a file's first page."""
    images = [image["path"] for image in manifest(job, "images")]
    mapping = next(event for event in manifest(job, "history")
                   if event["kind"] == "map" and images[int(event["image"])].endswith("/" + path.name))
    addresses, base = function(path, name), int(mapping["address"], 16)
    bias = 0 if addresses.start > base else base
    return range(addresses.start + bias, addresses.stop + bias)
