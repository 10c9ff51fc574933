# SPDX-License-Identifier: Apache-2.0
"""Verified state, sharing, topology and doctor, against the real drivers."""
import json
import re
import shutil

import pytest

from tests.board import flow
from tests.board.board import HERE

BACKENDS = ["sysfs", "perf"]
PERF = "perf record -q -N -B -e cs_etm/@tmc_etr0/u --per-thread -m 4,64"
LEFTOVERS = {
    "reset": "put reset 1",
    "mode": "put mode 0",
    "event": "put event_vinst 0",
    "perf": f"taskset 1 {PERF} -o /tmp/perf.data --filter 'filter fib @/opt/bin/bare' bare",
    "unusual": "make_unusual",
}
SIGNALS = [("INT", "sysfs"), ("TERM", "sysfs"), ("INT", "perf"), ("TERM", "perf"),
           ("KILL", "sysfs"), ("KILL", "perf")]


def record(backend, options=""):
    return f"cstrace record --backend={backend} --buffer-size=1M {options}"


def after_leftover(leftover):
    """The log is of the sysfs capture, which is the one that leftovers could spoil."""
    return f"""
        put reset 1
        {LEFTOVERS[leftover]}
        take-log earlier.log
        attributes >before
        {record("sysfs")} -- bare
        attributes >after"""


def after_signal(signal, backend):
    # After a kill, the next run does the restoring.
    recover = f"try next {record(backend, '-o next')} -- bare" if signal == "KILL" else ""
    return f"""
        make_unusual
        attributes >before
        {record(backend)} -- sh -c 'echo $$ >/tmp/started; exec sleep 60' &
        wait_until test -s /tmp/started
        kill -{signal} $!
        try signalled wait $!
        kill -KILL "$(cat /tmp/started)" || true
        rm /tmp/started
        {recover}
        attributes >after"""


JOBS = {
    "topology": "cstrace topology --format=json",
    "doctor": """
        attributes >before
        cstrace doctor
        attributes >after
        try user su user -c 'cstrace doctor'
        ls /tmp >left""",
    **{f"after-{name}": after_leftover(name) for name in LEFTOVERS},
    **{f"{signal}-{backend}": after_signal(signal, backend) for signal, backend in SIGNALS},
    "perf-afterwards": f"{PERF} bare",
    "busy": f"""
        put reset 1
        echo 0 >$devices/tmc_etf0/enable_sink
        echo 1 >$devices/tmc_etr0/enable_sink
        echo 1 >$devices/etm0/enable_source
        attributes >before
        for backend in auto sysfs perf; do
            try $backend {record("$backend")} -- touch ran
        done
        try doctor cstrace doctor
        attributes >after
        echo 0 >$devices/etm0/enable_source
        echo 0 >$devices/tmc_etr0/enable_sink""",
    "busy-with-perf": f"""
        perf record -q -N -B -e cs_etm/@tmc_etr0/u -C 1 -m 4,64 -o /tmp/perf.data &
        wait_until etr_is_running
        for backend in auto sysfs perf; do
            try $backend {record("$backend")} -- touch ran
        done
        etr_is_running
        kill -INT $!
        wait""",
    "two": f"""
        {record("sysfs", "--all")} &
        wait_until etr_is_running
        try second {record("perf", "-o second")} -- touch ran
        try doctor cstrace doctor
        echo $! >first
        kill $!
        wait $!""",
    **{f"offline-{backend}": f"""
        echo 0 >/sys/devices/system/cpu/cpu1/online
        try named {record(backend, "--cpu=1")} -- bare
        try rest {record(backend)} -- bare
        echo 1 >/sys/devices/system/cpu/cpu1/online""" for backend in BACKENDS},
    # The driver leaves the ETR on until reboot, so this comes last.
    "stuck": f"""
        echo 1 >$devices/tmc_etr0/enable_sink
        echo 1 >$devices/etm0/enable_source
        {{ echo 0 >$devices/etm0/enable_source; }} </dev/tmc_etr0
        etr_is_running
        take-log earlier.log
        {record("auto")} -- bare""",
    "warnings": "dmesg",
}


@pytest.fixture(scope="module")
def jobs(board):
    board.compile("work.c", "-ffreestanding", "-nostdlib", "-static", name="bare")
    shutil.copy(HERE / "programs" / "hardware.sh", board.bin)
    return board.run({name: f". /opt/bin/hardware.sh\n{script}" for name, script in JOBS.items()},
                     log=True)


def text(job, name):
    return (job.check().folder / name).read_text()


def assert_as_before(job):
    assert "etm1/syncfreq=0x" in text(job, "before")
    assert text(job, "after").splitlines() == text(job, "before").splitlines()


def assert_whole_run(cstrace, job, capture="cstrace.out"):
    decoded = flow.decode(cstrace, job.check().folder / capture)
    logged = flow.of_threads(flow.read_log(job.log), {item.tid for item in decoded})
    # The log also holds what the process ran before its exec.
    program = [item for item in logged if item.start < 0x500000]
    assert flow.count(decoded) > 10_000
    flow.assert_same_flow(decoded, program, by=())


def test_topology(jobs):
    devices = json.loads(jobs["topology"].check().stdout)["devices"]
    assert [tuple(device.values()) for device in devices] == [
        ("etm0", "etm", 0x7f050000, 0, ["funnel0"]),
        ("etm1", "etm", 0x7f060000, 1, ["funnel0"]),
        ("funnel0", "funnel", 0x7f000000, None, ["tmc_etf0"]),
        ("tmc_etf0", "etf", 0x7f010000, None, ["replicator0"]),
        ("replicator0", "replicator", 0x7f020000, None, ["tmc_etr0", "tpiu0"]),
        ("tmc_etr0", "etr", 0x7f030000, None, []),
        ("tpiu0", "tpiu", 0x7f040000, None, [])]


def test_doctor_traces_through_both_back_ends(jobs):
    job = jobs["doctor"].check()
    assert job.stdout.count("CPU 0-1 into tmc_etr0 and decoded, with thread IDs") == 2
    assert job.stdout.endswith("This machine can trace.\nNext: cstrace record -- COMMAND\n")
    assert "cstrace" not in text(job, "left")
    assert_as_before(job)


def test_doctor_tells_a_user_what_to_change(jobs):
    assert re.search(r"cannot trace.\nNext: .*root.*\nstatus 1", text(jobs["doctor"], "user.txt"))


@pytest.mark.parametrize("leftover", LEFTOVERS)
def test_capture_is_whole_whatever_was_left(cstrace, jobs, leftover):
    assert_whole_run(cstrace, jobs[f"after-{leftover}"])
    assert_as_before(jobs[f"after-{leftover}"])


def test_the_filtered_perf_run_did_leave_its_filter(jobs):
    assert re.search(r"etm0/addr_cmp_view=.* include", text(jobs["after-perf"], "before"))


@pytest.mark.parametrize("signal, backend", SIGNALS)
def test_attributes_are_as_before_after_a_signal(jobs, signal, backend):
    job = jobs[f"{signal}-{backend}"]
    assert_as_before(job)
    if signal == "KILL":
        assert re.search(r"earlier cstrace was killed.*status 0", text(job, "next.txt"), re.S)
    else:
        assert (job.folder / "cstrace.out" / "snapshot.ini").exists()


def test_perf_still_records_afterwards(cstrace, jobs, board):
    job = jobs["perf-afterwards"].check()
    ranges, _ = flow.parse_ranges(cstrace("decode", "--format=ranges", "--image-dir", board.bin,
                                          job.folder / "perf.data").stdout)
    assert flow.count(ranges) > 10_000


@pytest.mark.parametrize("backend", ["auto", *BACKENDS])
def test_a_sink_in_use_is_not_taken(jobs, backend):
    assert re.search(r"busy with trace from etm0.*etm0/enable_source\nstatus 125",
                     text(jobs["busy"], f"{backend}.txt"), re.S)
    assert_as_before(jobs["busy"])
    assert re.search(r"perf.*status 125", text(jobs["busy-with-perf"], f"{backend}.txt"), re.S)
    assert not (jobs["busy"].folder / "ran").exists()
    assert not (jobs["busy-with-perf"].folder / "ran").exists()


def test_doctor_names_the_source_in_the_way(jobs):
    assert re.search(r"etm0 is enabled.*cannot trace.*status 1", text(jobs["busy"], "doctor.txt"), re.S)


def test_two_runs_exclude_each_other(jobs):
    holder = f"another cstrace (pid {text(jobs['two'], 'first').strip()})"
    assert holder in text(jobs["two"], "second.txt") and holder in text(jobs["two"], "doctor.txt")
    assert not (jobs["two"].folder / "ran").exists()


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_offline_cpu_is_listed_and_the_rest_traced(cstrace, jobs, backend):
    job = jobs[f"offline-{backend}"]
    assert re.search(r"CPU 1 cannot be traced: it is offline.*status 125", text(job, "named.txt"), re.S)
    assert "CPU 1 is not traced: it is offline" in text(job, "rest.txt")
    assert_whole_run(cstrace, job)


def test_a_sink_that_a_crashed_tool_left_on(cstrace, jobs):
    assert_whole_run(cstrace, jobs["stuck"])


def test_the_kernel_never_complained(jobs):
    assert "etm v4.0 initialized" in jobs["warnings"].check().stdout
    assert not re.search(r"WARNING|BUG|Call trace", jobs["warnings"].stdout)
