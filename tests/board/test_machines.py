# SPDX-License-Identifier: Apache-2.0
"""doctor, each way to record, and the service, on each machine and kernel."""
import json
import re
import shutil
import tarfile

import pytest

from tests.board import captures, digests, flow, service
from tests.board.digests import own_code
from tests.conftest import ROOT

RECORD = "cstrace record -o cap"
SCRIPTS = {
    "doctor": """
        (while :; do work 1; usleep 2000; done >/dev/null) & trap "kill $!" EXIT
        cstrace doctor --report report.tar.gz""",
    "command": f"{RECORD} -- work",
    "pid": f"""
        mkfifo /tmp/go
        sh -c 'read line </tmp/go; exec /opt/bin/work' &
        exec 3>/tmp/go
        {RECORD} --pid $! -- sh -c 'echo >&3; exec sleep 60'""",
    "all": f"{RECORD} --all -- work",
    "ring": f"{RECORD} --ring --buffer-size=128K --cpu=1 -- work 300",
    "kernel": f"{RECORD} --user --kernel -- work",
    "filter": f"{RECORD} --filter=collatz -- work",
    "warnings": "dmesg",
}
# A board that has an example configuration runs it.
SERVICE = """
    [ ! -e /opt/bin/example.yaml ] || cp /opt/bin/example.yaml $CONFIG
    systemctl start cstraced
    await is_recording
    crash >pid || true
    take crash capture
    systemctl stop cstraced
    journal
"""


@pytest.fixture(scope="module")
def jobs(each_board):
    digests.compile_apart(each_board, "work.c")
    return each_board.run(SCRIPTS, log=True)


def assert_work_is_whole(cstrace, job):
    """`work` has one thread, so this holds on a kernel without thread IDs too."""
    decoded = flow.decode(cstrace, job.check().folder / "cap")
    flow.assert_same_flow(own_code(decoded), own_code(flow.read_log(job.log)), by=())
    assert "lost" not in job.stderr
    return decoded


def test_command(cstrace, jobs):
    assert flow.count(own_code(assert_work_is_whole(cstrace, jobs["command"]))) > 10_000
    assert not re.search(r"WARNING|BUG|Call trace", jobs["warnings"].check().stdout)


def test_pid(cstrace, jobs):
    assert_work_is_whole(cstrace, jobs["pid"])


def test_all(cstrace, jobs):
    job = jobs["all"].check()
    if "no thread IDs" in job.stderr:
        pytest.skip("without thread IDs, user code cannot be told apart")
    assert_work_is_whole(cstrace, job)


def test_ring(cstrace, jobs):
    job = jobs["ring"].check()
    listing = cstrace("decode", "--format=ranges", job.folder / "cap").stdout
    # A TRBE loses a little up to four times in a buffer, so only the last part is whole.
    decoded, gaps = flow.parse_ranges(listing)
    tail = flow.parse_ranges(listing[listing.rindex("# gap"):])[0]
    logged = own_code(flow.read_log(job.log))
    assert sum("truncated" in gap for gap in gaps) <= 4
    assert 64 << 10 <= captures.trace_size(job) <= 128 << 10
    assert 10_000 < flow.count(decoded) < flow.count(logged)
    flow.assert_same_flow(own_code(tail), logged, by=(), tail=True)


def test_kernel(cstrace, jobs):
    """The three boards enter and leave the kernel through the trampoline of KPTI."""
    job = jobs["kernel"]
    decoded = assert_work_is_whole(cstrace, job)
    assert any(item.start >= flow.KERNEL_START for item in decoded)
    if "no thread IDs" not in job.stderr:
        flow.assert_same_flow(decoded, captures.own_log(job), by=["tid"])


def test_filter(cstrace, each_board, jobs):
    inside = captures.function(each_board.bin / "work", "collatz")
    assert all(item.start in inside for item in assert_work_is_whole(cstrace, jobs["filter"]))


def test_doctor(cstrace, jobs, tmp_path):
    """Its report describes the machine, and holds nothing of the `work` that ran beside it."""
    job = jobs["doctor"].check()
    with tarfile.open(job.folder / "report.tar.gz") as archive:
        archive.extractall(tmp_path)
    report = tmp_path / "cstrace-report"
    assert (report / "doctor.txt").read_text() == job.stdout
    units = [device for device in json.loads((report / "machine.json").read_text())["devices"]
             if device["kind"] in ("etm", "ete")]
    assert units and all({"trcidr0", "midr_el1"} <= unit["registers"].keys() for unit in units)
    assert (report / "perf").is_dir()
    for manifest in report.glob("*/cstrace.yaml"):
        assert flow.decode(cstrace, manifest.parent)
        assert "/opt/bin/work" not in manifest.read_text()
        packets = cstrace("decode", "--format=packets", manifest.parent).stdout
        addresses = [int(word, 16) for word in re.findall(r"address=(0x\w+)", packets)]
        assert addresses and not any(address in digests.OWN_CODE for address in addresses)


def test_service(cstrace, each_board):
    example = ROOT / "etc" / "examples" / f"{each_board.machine}.yaml"
    if example.exists():
        shutil.copy(example, each_board.bin / "example.yaml")
    job = service.run(each_board, {"service": SERVICE})["service"].check()
    assert re.search(r"into \S+ \(\d+ MiB\)", service.text(job, "capture.status"))
    if "no thread IDs" in service.text(job, "journal.json"):
        pytest.skip("without thread IDs, user code cannot be told apart")
    pid = service.text(job, "pid").split()[0]
    assert "(crash" in cstrace("decode", "--last=50", f"--pid={pid}", job.folder / "capture").stdout
