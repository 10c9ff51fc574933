# SPDX-License-Identifier: Apache-2.0
"""A command behaves under `cstrace record` as it does without it."""
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.board import captures
from tests.board.board import HERE
from tests.board.captures import BACKENDS, record

ROUNDS = 12000
GDB = ("LD_LIBRARY_PATH=/opt/bin/lib gdb -q -nx -batch -ex 'break collatz' -ex run -ex bt "
       "-ex delete -ex continue /opt/bin/static")
# A small buffer gives many drains in a short run. Each kill comes at another point of their cycle.
KILLS = """
for delay in 0 300 1100 2300 3700 5300 7900 12700 21100; do
    rm -f /tmp/began /tmp/ended
    {record} -o /tmp/cap -- sh -c '>/tmp/began; static 400 & static 400; wait; >/tmp/ended' &
    until [ -e /tmp/began ]; do usleep 200; done
    usleep $delay; kill -9 $!; wait $! || echo $?
    timeout 20 sh -c 'until [ -e /tmp/ended ]; do usleep 10000; done'
done
"""
SLOW_DISK = "LD_PRELOAD=/opt/bin/slow-disk.so "
THROTTLED = """
grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup
group=/sys/fs/cgroup/login; mkdir -p $group
echo +cpu >$group/../cgroup.subtree_control; echo $$ >$group/cgroup.procs
"""
SCRIPTS = {
    "blocked": f"blocked {ROUNDS}",
    "pager": "job-shell pager",
    "pager-recorded": "job-shell cstrace record -o cap -- pager",
    "short-write": "cstrace record -o cap -- sh -c 'dd if=/dev/zero bs=1M count=1 2>/dev/null | "
                   "{ sleep 0.2; wc -c; }'",
    "gdb": f"cstrace record --no-images -o /tmp/cap -- env {GDB}; rm -r /tmp/cap",
    "leak-sanitizer": "cstrace record -o cap -- leaky",
    "real-time": record("auto", "-- blocked 500 real-time", "512K"),
    "slow-disk": SLOW_DISK + record("auto", "-- blocked 2000"),
    "throttled": THROTTLED + SLOW_DISK + record("auto") + """\
        -- sh -c 'blocked 3000; cat /proc/self/cgroup'
        cat /proc/self/cgroup $group/cgroup.type; ls -d $group/*/ || true""",
    "throttled-killed": THROTTLED + SLOW_DISK + record("auto") + """\
        -- sh -c 'static 5000; >ended' &
        until grep -qs ^1000 $group/*/cpu.max; do usleep 1000; done; kill -9 $!
        timeout 5 sh -c 'until [ -e ended ]; do usleep 10000; done'
        cat $group/cgroup.type; ls -d $group/*/ || true""",
    "pid-paused": "mkfifo /tmp/go; sh -c 'read line </tmp/go; exec /opt/bin/blocked 1000' &\n"
                  + record("auto", "--pause --pid $! -- sh -c 'echo >/tmp/go; exec sleep 99'"),
    "pid-asleep": "sh -c 'sleep 0.2; exec /opt/bin/static' & pid=$!\n"
                  'static 9999999 & trap "kill $!" EXIT\n'
                  + record("sysfs", "--pid $pid"),
    "tail-latency": record("auto", "-- tail-latency", "256K"),
    "no-right": "sysctl -q kernel.perf_event_paranoid=2; su user -c "
                "'cstrace record --buffer-size=128K -o /tmp/own -- /opt/bin/static 1000'\n"
                "cp -r /tmp/own cap",
}
for each in BACKENDS:
    SCRIPTS[f"blocked-{each}"] = record(each, f"-- blocked {ROUNDS}", "1M")
    SCRIPTS[f"killed-{each}"] = KILLS.format(record=record(each))
each_backend = pytest.mark.parametrize("backend", BACKENDS)


def arm64_packages(*names):
    """A folder in which these Debian packages are unpacked."""
    script = ["bash", "-c", '. "$0" && arm64_sysroot "$@"', HERE.parent / "packages.sh", *names]
    return Path(subprocess.check_output(script, text=True).strip())


def add_gdb(board, root):
    """Copies gdb to the board, with the libraries that it needs."""
    (board.bin / "lib").mkdir()
    pending = [shutil.copy(f"{root}/usr/bin/gdb", board.bin)]
    while pending:
        headers = subprocess.run(["readelf", "-d", pending.pop()], capture_output=True, text=True,
                                 check=True).stdout
        pending += [shutil.copy(f"{root}/usr/lib/aarch64-linux-gnu/{name}", board.bin / "lib")
                    for name in re.findall(r"NEEDED.*\[(lib.*)\]", headers)
                    if name != "libc.so.6" and not (board.bin / "lib" / name).exists()]


@pytest.fixture(scope="module")
def jobs(board):
    board.compile("work.c", "-static", name="static")
    board.compile("blocked.c", "-static", "-pthread")
    board.compile("job-shell.c")
    board.compile("pager.c")
    board.compile("tail-latency.c", "-static")
    root = arm64_packages("gdb-minimal", "libclang-rt-19-dev")
    # That of GCC 12 takes billions of instructions to look for leaks on arm64.
    sanitizer = next(root.rglob("libclang_rt.lsan-aarch64.a"))
    board.compile("leaky.c", "-Wl,--whole-archive", sanitizer, "-Wl,--no-whole-archive", "-lm")
    board.compile("slow-disk.c", "-shared", "-fPIC", name="slow-disk.so")
    add_gdb(board, root)
    return board.run(SCRIPTS)


def assert_all_rounds(cstrace, job, rounds):
    calls = captures.calls(cstrace, job)
    assert (calls["toss"], calls["heads"] + calls["tails"]) == (rounds, 1000 * rounds)


@each_backend
def test_sleeping_threads_notice_nothing_of_a_hundred_drains(cstrace, jobs, backend):
    untraced, job = jobs["blocked"].check(), jobs[f"blocked-{backend}"].check()
    assert untraced.stdout.count("woken 0 times") == 6
    assert "write = 1048576" in untraced.stdout and "read = 8" in untraced.stdout
    assert job.stdout == untraced.stdout
    assert len(captures.manifest(job, "pauses")) >= 100
    assert len(captures.manifest(job, "fragments")) >= 100
    assert_all_rounds(cstrace, job, ROUNDS)


def test_a_write_into_a_full_pipe_is_whole(jobs):
    assert jobs["short-write"].check().stdout == "1048576\n"


def test_the_shell_sees_the_same_job_control_and_the_command_the_same_signals(jobs):
    untraced = jobs["pager"].check().stdout
    assert re.findall(r"shell: (.*)", untraced) == [
        "stopped by 20", "stopped by 20", "stopped by 19", "status 0"]
    assert untraced.startswith("blocked 10\nignores children: 1\n")
    assert jobs["pager-recorded"].check().stdout == untraced


def test_a_debugger_runs(jobs):
    output = jobs["gdb"].check().stdout
    assert re.search(r"#1 .* in work ", output) and "exited normally" in output


def test_leak_sanitizer_runs(jobs):
    assert "Direct leak of 123 byte" in jobs["leak-sanitizer"].check(23).stderr


@each_backend
def test_the_command_runs_on_whenever_the_recorder_is_killed(jobs, backend):
    output = jobs[f"killed-{backend}"].check().stdout
    assert output.count("work: ") == 18 and output.count("137\n") == 9


def test_no_request_is_charged_for_a_pause(cstrace, jobs):
    """The one slow request takes less time than a pause does."""
    job = jobs["tail-latency"].check()
    pauses = [int(each["end"]) - int(each["begin"]) for each in captures.manifest(job, "pauses")]
    assert len(pauses) >= 3 and max(pauses) > 150_000
    report = cstrace("report", "--strict", "--function=handle_request", "--durations", "--json",
                     job.folder / "cap")
    durations = json.loads(report.stdout)
    assert (durations["calls"], durations["slowest"][0]["call"]) == (4000, 2345)
    tree = cstrace("decode", "--format=calls", "--depth=2", "--function=main", job.folder / "cap")
    assert "[paused by cstrace]" in tree.stdout


def test_a_real_time_program_is_paused_too(cstrace, jobs):
    assert_all_rounds(cstrace, jobs["real-time"], 500)


def test_a_running_process_can_be_paused_on_request(cstrace, jobs):
    assert_all_rounds(cstrace, jobs["pid-paused"], 1000)
    assert len(captures.manifest(jobs["pid-paused"], "pauses")) > 5


def test_drains_while_the_process_sleeps_are_no_loss(cstrace, jobs):
    cstrace("report", "--strict", jobs["pid-asleep"].check().folder / "cap")


def test_a_slow_disk_loses_nothing(cstrace, jobs):
    assert_all_rounds(cstrace, jobs["slow-disk"], 2000)


def test_a_control_group_holds_the_command_back_for_it_and_is_removed(cstrace, jobs):
    assert_all_rounds(cstrace, jobs["throttled"], 3000)
    assert re.search(r"\n0::/login/cstrace-\d+\n0::/login\ndomain\n$", jobs["throttled"].stdout)
    assert re.fullmatch(r"work: \d+\ndomain\n", jobs["throttled-killed"].check().stdout)


def test_without_the_right_to_pause_that_is_said_and_loss_is_a_gap(cstrace, jobs):
    job = jobs["no-right"].check()
    assert "nothing can be paused" in job.stderr and "trace was lost" in job.stderr
    assert "gap" in cstrace("info", job.folder / "cap").stdout
    cstrace("report", "--strict", job.folder / "cap", status=1)
