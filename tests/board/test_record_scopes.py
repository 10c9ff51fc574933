# SPDX-License-Identifier: Apache-2.0
"""`--pid`, `--all` and kernel trace."""
import re

import pytest

from tests.board import captures, flow
from tests.board.captures import BACKENDS, assert_whole, record

PLUGINS = "/opt/bin/one.so /opt/bin/two.so"
# It waits for the recorder, and then replaces its code twice over with nothing to pause it.
TARGET = f"taskset 2 sh -c 'read line </tmp/go; /opt/bin/static; exec /opt/bin/reload {PLUGINS}'"
FOR_EACH_BACKEND = {
    "pid": f"mkfifo /tmp/go; {TARGET} & echo $! >pid; exec 3>/tmp/go; rm /tmp/go\n"
           "{record} --pid $! -- sh -c 'echo >&3; exec sleep 60'",
    "all": f"{{record}} --all -- sh -c 'echo $$ >pid; /opt/bin/static; exec /opt/bin/reload {PLUGINS}'",
    "all-long": 'static 1000000000 & trap "kill $!" EXIT\n'
                "{record} --buffer-size=256K --max-size=600K --all",
}
SCRIPTS = {f"{name}-{backend}": script.replace("{record}", record(backend, buffer="4M"))
           for name, script in FOR_EACH_BACKEND.items() for backend in BACKENDS} | {
    "no-such-pid": record("auto", "--pid 999999"),
    # In the shared folder, its pages come through the 9p modules.
    "kernel-perf": "cp /opt/bin/bare .\n" + record("perf", "--user --kernel -- ./bare", "4M"),
    "kernel-sysfs": record("sysfs", "--kernel --filter='filter __arm64_sys_getpid' -- bare"),
    "kernel-start": record("sysfs", "--kernel --cpu=0 --exclude=el0_svc "
                           "--filter='start __arm64_sys_getpid, stop __arm64_sys_exit' -- bare"),
    "hidden": "sysctl kernel.kptr_restrict=2\n" + record("auto", "--kernel -- touch ran"),
}
each_backend = pytest.mark.parametrize("backend", BACKENDS)


@pytest.fixture(scope="module")
def jobs(board):
    board.compile("work.c", "-static", name="static")
    board.compile("work.c", "-ffreestanding", "-nostdlib", "-static", name="bare")
    board.compile("reload.c")
    board.compile("plugin.c", "-shared", "-fPIC", name="one.so")
    board.compile("plugin.c", "-shared", "-fPIC", "-DSTEP=3", name="two.so")
    return board.run(SCRIPTS, log=True)


def family(job):
    """The process in the file `pid`, and the child that ran `static`."""
    pid = (job.folder / "pid").read_text().strip()
    return {int(pid)} | {int(event["tid"]) for event in captures.manifest(job, "history")
                         if event["kind"] == "exec" and event["name"] == "static"}


@each_backend
def test_pid_follows_a_process_through_fork_exec_and_dlopen(cstrace, jobs, backend):
    job = jobs[f"pid-{backend}"]
    assert_whole(cstrace, job, thread_count=2)
    assert captures.threads(job) == family(job)


@each_backend
def test_all_shows_every_process_with_its_own_code(cstrace, jobs, backend):
    job = jobs[f"all-{backend}"].check()
    decoded = flow.decode(cstrace, job.folder / "cap")
    tids = family(job)
    assert len(tids) == 2
    flow.assert_same_flow(flow.of_threads(decoded, tids), flow.of_threads(flow.read_log(job.log), tids))
    assert "/opt/bin/static" in [image["path"] for image in captures.manifest(job, "images")]


@each_backend
def test_all_drains_as_it_goes_and_owns_up_to_the_gaps(jobs, backend):
    job = jobs[f"all-long-{backend}"].check()
    assert captures.trace_size(job) == 600 << 10
    assert [fragment.get("truncated") for fragment in captures.manifest(job, "fragments")[:2]] == ["true"] * 2
    assert "trace was lost" in job.stderr


def test_a_process_that_is_not_there(jobs):
    assert "there is no process 999999" in jobs["no-such-pid"].check(125).stderr


def headings(cstrace, job):
    return cstrace("decode", job.folder / "cap").stdout


def test_kernel_and_modules_decode_from_their_live_text(cstrace, jobs):
    job = jobs["kernel-perf"]
    decoded = assert_whole(cstrace, job)
    assert {item.start >= flow.KERNEL_START for item in decoded} == {True, False}
    listing = headings(cstrace, job)
    assert "__arm64_sys_getpid" in listing and "collatz" in listing and "[9p" in listing


def test_range_filter_in_the_kernel(cstrace, jobs):
    job = jobs["kernel-sysfs"]
    assert flow.count(assert_whole(cstrace, job)) < 40
    assert "__arm64_sys_getpid" in headings(cstrace, job)


def test_start_stop_and_exclusion_in_the_kernel(cstrace, jobs):
    job = jobs["kernel-start"]
    assert_whole(cstrace, job)
    functions = set(re.findall(r"^(\w+)\S* \(", headings(cstrace, job), re.M))
    assert "do_el0_svc" in functions and not functions & {"el0_svc", "do_exit"}


def test_the_setting_that_hides_the_kernel_is_named(jobs):
    assert "kptr_restrict" in jobs["hidden"].check(125).stderr
    assert not (jobs["hidden"].folder / "ran").exists()
