# SPDX-License-Identifier: Apache-2.0
"""What `cstrace record` and its capture say of a fatal signal."""
import re
import signal

import pytest
import yaml

from tests.board import captures

RECORD = "cstrace record --no-images -o cap"
SCRIPTS = {
    "thread": f"{RECORD} -- crash thread",
    "abort": f"{RECORD} -- crash abort",
    "handled": f"{RECORD} -- crash handled",
    "sent": f"{RECORD} -- sh -c 'kill -SEGV $$'",
    "terminated": f"{RECORD} -- sh -c 'kill -TERM $$'",
    "child": f"{RECORD} -- sh -c '/opt/bin/crash; true'",
    "stranger": f"(usleep 300000; crash) >/dev/null 2>&1 & {RECORD} -- sleep 1",
    "pid": "mkfifo /tmp/go; sh -c 'read line </tmp/go; exec /opt/bin/crash' &\n"
           f"{RECORD} --pid $! -- sh -c 'echo >/tmp/go; exec sleep 9'",
    "unprivileged": "sysctl -q kernel.perf_event_paranoid=2\n"
                    "su user -c 'cstrace record -o /tmp/own -- /opt/bin/crash' || "
                    "cp -r /tmp/own cap",
    "mounts": "cat /proc/mounts",
}


@pytest.fixture(scope="module")
def jobs(board):
    board.compile("crash.c", "-static", "-pthread")
    return board.run(SCRIPTS)


def manifest(job):
    return yaml.safe_load((job.folder / "cap" / "cstrace.yaml").read_text())


def test_the_capture_has_the_signal_its_thread_its_address_and_its_time(cstrace, board, jobs):
    job = jobs["thread"].check(128 + signal.SIGSEGV)
    crash, pid = manifest(job)["crash"], int(job.stdout)
    birth, death = (event["at"] for event in manifest(job)["history"]
                    if event["tid"] == crash["tid"] and event["kind"] in ("fork", "exit"))
    assert (crash["signal"], crash["pid"], crash["address"]) == (signal.SIGSEGV, pid, 0)
    assert crash["tid"] != pid and birth < crash["at"] < death
    assert crash["pc"] in captures.function(board.bin / "crash", "fall")
    assert (f"crash (pid {pid}, thread {crash['tid']}) died of SIGSEGV at {crash['pc']:#x}, "
            "accessing 0x0") in job.stderr
    info = cstrace("info", "--image-dir", board.bin, job.folder / "cap").stdout
    assert re.search(r"(?m)^end +killed by SIGSEGV$", info)


@pytest.mark.parametrize("name, number", [("abort", signal.SIGABRT), ("sent", signal.SIGSEGV)])
def test_a_signal_that_was_sent_has_no_address(jobs, name, number):
    crash = manifest(jobs[name].check(128 + number))["crash"]
    assert crash["signal"] == number and "pc" in crash and "address" not in crash


@pytest.mark.parametrize("name, end", [("handled", "exited"), ("stranger", "exited"),
                                       ("terminated", "killed by SIGTERM")])
def test_what_is_no_crash_of_the_command(jobs, name, end):
    assert "crash" not in manifest(jobs[name]) and "died" not in jobs[name].stderr
    assert captures.properties(jobs[name])["end"] == end


@pytest.mark.parametrize("name, end", [("child", "exited"), ("pid", "killed by SIGSEGV")])
def test_a_crash_of_a_child_or_of_an_attached_process(jobs, name, end):
    job = jobs[name].check()
    crash = manifest(job)["crash"]
    assert (crash["tid"], crash["address"]) == (int(job.stdout), 0)
    assert captures.properties(job)["end"] == end


def test_without_root_there_is_the_signal(jobs):
    job = jobs["unprivileged"].check()
    crash = manifest(job)["crash"]
    assert (crash["signal"], crash["tid"]) == (signal.SIGSEGV, int(job.stdout))


def test_nothing_was_left_mounted_for_it(jobs):
    assert "tracefs" not in jobs["mounts"].check().stdout
