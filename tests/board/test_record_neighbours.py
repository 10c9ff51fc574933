# SPDX-License-Identifier: Apache-2.0
"""A capture holds nothing of other processes, and all of its own, in a container or not."""
import re

import pytest

from tests.board import captures, flow, lister
from tests.board.captures import BACKENDS, assert_whole, calls

STRANGER_TEXT = 0x7000000
BUSY_STRANGERS = """
for cpu in 0 1; do su user -c "exec taskset -c $cpu /opt/bin/stranger spin" & echo $! >>strangers
done
trap 'kill $(cat strangers)' EXIT; usleep 20000
"""
GROUP = """
grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup
group=/sys/fs/cgroup/box; mkdir -p $group/inner
"""
# It is traced from the read on, and runs two more processes.
WAITER = "sh -c 'read line </tmp/go; /opt/bin/static; /opt/bin/static'"
GO = "-- sh -c 'echo >/tmp/go; exec sleep 0.2'"
FOR_EACH_BACKEND = {
    "busy": BUSY_STRANGERS + "{record} -- migrate",
    "kernel": "su user -c 'exec /opt/bin/stranger fork' & trap \"kill $!\" EXIT\n"
              "{record} --user --kernel -- sh -c 'static; usleep 5000'",
    "idle": "{record} -- sh -c 'sleep 1; true'",
    "reuse": "limit=/proc/sys/kernel/pid_max; old=$(cat $limit); echo 340 >$limit\n"
             "su user -c 'exec /opt/bin/stranger fork' & trap \"kill $!; echo $old >$limit\" EXIT\n"
             "{record} -- forks 30",
    "contained": "{record} -- unshare -pfm --mount-proc sh -c '/opt/bin/static; /opt/bin/static'",
    "attached": f"unshare -pfm --mount-proc {WAITER} & usleep 50000\n"
                "{record} --pid $(cat /proc/$!/task/$!/children) " + GO,
    "cgroup": GROUP + f"sh -c \"echo 0 >$group/inner/cgroup.procs; exec unshare -pf {WAITER}\" &\n"
              "usleep 50000; {record} --cgroup /box -- sh -c \"stranger 1; echo >/tmp/go\n"
              "sh -c 'echo 0 >$group/cgroup.procs; exec /opt/bin/joiner'; sleep 0.2\"",
}
SCRIPTS = {"fifo": "mkfifo /tmp/go"} | {
    f"{name}-{backend}": script.replace("{record}", f"cstrace record --backend={backend} -o cap")
    for name, script in FOR_EACH_BACKEND.items() for backend in BACKENDS} | {
    "inside": "unshare -pfm --mount-proc cstrace record -o cap -- forks 30",
    "inside-one-cpu": "unshare -pfm --mount-proc cstrace record --cpu=1 -o cap -- forks 30",
    "inside-sysfs": "unshare -pfm --mount-proc cstrace record --backend=sysfs -o cap -- touch ran",
    "inside-foreign-proc": "unshare -pf cstrace record -o cap -- touch ran",
    "no-such-cgroup": GROUP + "cstrace record --cgroup /nowhere",
    "no-such-unit": GROUP + "cstrace record --unit nowhere",
}
each_backend = pytest.mark.parametrize("backend", BACKENDS)


@pytest.fixture(scope="module")
def jobs(board):
    board.compile("work.c", "-static", name="static")
    board.compile("work.c", "-static", name="joiner")
    board.compile("migrate.c", "-static", "-pthread")
    board.compile("stranger.c", "-static", f"-Wl,-Ttext-segment={STRANGER_TEXT:#x}")
    board.compile("stranger.c", "-static", name="forks")
    kernel = {name: script for name, script in SCRIPTS.items() if name.startswith("kernel")}
    others = {name: script for name, script in SCRIPTS.items() if name not in kernel}
    return board.run(others, log=True) | board.run(kernel)


def is_strangers(address):
    return STRANGER_TEXT <= address < STRANGER_TEXT + (1 << 20)


def assert_no_stranger(cstrace, job, capture):
    """Lists every packet in the trace file, whatever the manifest says of its threads."""
    packets = cstrace("decode", "--format=packets", capture).stdout
    addresses = [int(word, 16) for word in re.findall(r"address=(0x\w+)", packets)]
    ids = {int(word, 0) for word in re.findall(r"context-id=(\w+)", packets)}
    assert addresses and not any(map(is_strangers, addresses))
    assert ids and ids <= captures.threads(job)


@each_backend
def test_strangers_on_every_cpu_are_not_in_the_trace_file(cstrace, jobs, backend, tmp_path):
    job = jobs[f"busy-{backend}"]
    assert_whole(cstrace, job, thread_count=4)
    assert {item.cpu for item in flow.read_log(job.log) if is_strangers(item.start)} == {0, 1}
    cstrace("export", "--to=snapshot", "-o", tmp_path / "export", job.folder / "cap")
    for capture in (job.folder / "cap", tmp_path / "export"):
        assert_no_stranger(cstrace, job, capture)


@each_backend
def test_nor_is_what_they_do_in_the_kernel(cstrace, jobs, backend):
    job = jobs[f"kernel-{backend}"].check()
    assert_no_stranger(cstrace, job, job.folder / "cap")
    assert calls(cstrace, job)["collatz"] == 6


@each_backend
def test_opencsd_reads_a_scrubbed_capture(cstrace, jobs, backend):
    capture = jobs[f"busy-{backend}"].check().folder / "cap"
    flow.assert_same_flow(lister.ranges(lister.run(capture)), flow.decode(cstrace, capture),
                          by=["cpu"])


@each_backend
def test_an_idle_command_makes_no_trace_of_the_recorder(cstrace, jobs, backend):
    job = jobs[f"idle-{backend}"]
    decoded = assert_whole(cstrace, job, thread_count=2)
    assert_no_stranger(cstrace, job, job.folder / "cap")
    assert captures.trace_size(job) < (16 << 10) + flow.count(decoded) // 4


@each_backend
def test_an_id_is_the_commands_only_while_its_thread_lives(cstrace, jobs, backend):
    job = jobs[f"reuse-{backend}"]
    assert calls(cstrace, job)["own_child"] == 30
    assert any(is_strangers(item.start) for item in captures.own_log(job)), "no ID was reused"
    assert_no_stranger(cstrace, job, job.folder / "cap")


@each_backend
@pytest.mark.parametrize("name", ["contained", "attached"])
def test_a_program_in_other_namespaces_records_like_any_other(cstrace, jobs, backend, name):
    job = jobs[f"{name}-{backend}"]
    assert calls(cstrace, job)["collatz"] == 12
    assert "lost" not in job.stderr


@each_backend
def test_a_control_group_with_a_container_and_a_process_that_joins(cstrace, jobs, backend):
    job = jobs[f"cgroup-{backend}"]
    assert_no_stranger(cstrace, job.check(), job.folder / "cap")
    assert calls(cstrace, job)["collatz"] == 18
    assert captures.properties(job)["cgroup"] == "/box"


def test_a_recorder_inside_a_container_finds_threads_without_their_ids(cstrace, jobs):
    job = jobs["inside"]
    assert "PID namespace" in job.stderr
    # Only events that follow threads keep strangers out here, and the driver drops a run of theirs
    # when a child ends just as its parent wakes. Each such loss must be told, with its remedy.
    told = re.search(r"lost in (\d+) places?, .* two CPUs at once; use one --cpu", job.stderr)
    lost = int(told[1]) if told else 0
    found = calls(cstrace, job, strict=not lost, status=125 if lost else 0)
    assert ("record from outside the container" in job.stderr) == bool(lost)
    assert lost < 10 and 30 - lost <= found["own_child"] <= 30
    assert calls(cstrace, jobs["inside-one-cpu"])["own_child"] == 30


@pytest.mark.parametrize("name, message", [("inside-sysfs", "PID namespace"),
                                           ("inside-foreign-proc", "PID namespace"),
                                           ("no-such-cgroup", "no version 2 control group"),
                                           ("no-such-unit", "no unit called nowhere")])
def test_what_cannot_be_done_is_refused_by_its_cause(jobs, name, message):
    assert message in jobs[name].check(125).stderr
    assert not (jobs[name].folder / "ran").exists()
