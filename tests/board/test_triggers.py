# SPDX-License-Identifier: Apache-2.0
"""Triggers of record and of the service: each capture must hold its moment, and open there."""
import json
import re

import pytest

from tests.board import flow, service
from tests.board.service import milliseconds, properties, status, text

LABEL = 'a "queue": \x1b[2J overran {by: 12} entries'

RECORD = {
    "slow_call": """
        cstrace record --trigger 'handle>5ms' -o /tmp/out -- incidents serve 1000 1000 >cost
        send /tmp/out capture
    """,
    "entry": """
        cstrace record --trigger stall -o /tmp/out -- incidents serve 20 20
        send /tmp/out capture
        note typo cstrace record --trigger handel -o /tmp/out -- incidents serve 2 2
        note wrong cstrace record --trigger handel@/opt/bin/incidents -o /tmp/out -- true
    """,
    "again": f"""
        cstrace record --captures 3 --after 40ms --buffer-size 1M -o /tmp/again -- \\
            incidents ask 4 '{LABEL}' >said
        for name in again again.2 again.3; do send /tmp/$name $name; done
        ls -d /tmp/again* >names
    """,
    "signals": """
        cstrace record --ring --buffer-size 1M -o /tmp/out -- \\
            sh -c 'kill -USR1 $PPID; usleep 50000; kill -USR2 $PPID; usleep 300000; exit 7' \\
            2>said || echo $? >exit
        send /tmp/out capture
    """,
    "quiet_ring": """
        cstrace record --ring --buffer-size 8M -o /tmp/out -- incidents quiet 1 || true
        send /tmp/out capture
    """,
    "kernel_function": """
        cstrace record --trigger __arm64_sys_clock_nanosleep@kernel --buffer-size 1M -o /tmp/out \\
            -- incidents serve 4 4 2>entered
        cstrace record --trigger '__arm64_sys_clock_nanosleep@kernel>100ms' --buffer-size 1M \\
            -o /tmp/out -- incidents serve 4 4
        send /tmp/out capture
    """,
}

SERVICE = {
    "quiet": """
        systemctl start cstraced
        incidents quiet 1 || true
        take crash capture
    """,
    "twice": """
        incidents twice 0
        cstrace ctl list >list
        number=0
        for path in $STORE/capture-*-crash; do number=$((number + 1)); send $path $number; done
        rm -r $STORE/capture-*
    """,
    "served": f"""
        reconfigure 'trigger: handle@incidents>5ms, rate-limit: {{burst: 2, interval: 1h}}'
        incidents serve 1000 1000 >cost
        take slow-call capture
        su user -c 'incidents ask 5 "$0"' '{LABEL}'
        cstrace ctl list >list
        cstrace ctl status >status
    """,
    "policy": """
        configure 'buffer-size: 64K, images: no, captures: 1'
        override CPUSchedulingPolicy=rr CPUSchedulingPriority=7
        systemctl restart cstraced
        policy() { awk '{ print $40, $41 }' /proc/"$(main_pid)"/stat; }
        policy >policies
        kill -USR2 "$(main_pid)"
        take_manifest signal capture
        cstrace ctl status >status
        policy >>policies
    """,
}


def run(board, scripts):
    board.compile("incidents.c", "-I", service.HERE.parents[1] / "decoder" / "include")
    return service.run(board, scripts)


@pytest.fixture(scope="module")
def jobs(board):
    return run(board, RECORD | SERVICE)


def crash_view(cstrace, capture):
    """The heading, and the functions on the first stack, the innermost first."""
    lines = cstrace("decode", "--crash", capture).stdout.splitlines()
    frames = [re.search(r"^# +(\d+) +([\w.]+)", line) for line in lines]
    return lines[0], [frame[2] for frame in frames if frame]


def assert_has_the_fault(cstrace, capture):
    heading, stack = crash_view(cstrace, capture)
    assert "SIGSEGV" in heading and "data-fault" in heading and stack[0] == "fall"


def assert_has_the_slow_call(cstrace, job):
    said, capture = properties(job, "capture"), job.folder / "capture"
    assert (said["trigger"], said["call"]) == ("slow-call", "whole")
    assert re.fullmatch(r"incidents \(.*\) spent 8\.\d+ ms in a call of handle", said["cause"])
    slowest = cstrace("report", "--function", "handle", "--call", "slowest", "--json", capture)
    calls = {row["name"]: row["calls"] for row in json.loads(slowest.stdout)["rows"]}
    assert (calls["handle"], calls["stall"], calls["step"]) == (1, 1, 1002)
    heading, stack = crash_view(cstrace, capture)
    assert "slow-call" in heading and stack[0] == "handle"
    assert "stall" in cstrace("decode", "--crash", capture).stdout


def test_record_catches_the_slow_call(jobs, cstrace):
    assert_has_the_slow_call(cstrace, jobs["slow_call"])
    flow.decode(cstrace, jobs["slow_call"].folder / "capture")


def test_a_capture_opens_where_its_function_was_entered(jobs, cstrace):
    job = jobs["entry"]
    assert properties(job, "capture")["cause"].endswith("entered stall")
    assert crash_view(cstrace, job.folder / "capture")[1][:2] == ["stall", "handle"]


def test_a_function_that_is_not_there_is_an_error(jobs):
    for name in ("typo", "wrong"):
        assert re.search(r"no function 'handel'.*did you mean handle\?.*exit 125",
                         text(jobs["entry"], name), re.S)


def test_requests_fill_as_many_captures_as_were_asked_for(jobs, cstrace):
    job = jobs["again"]
    assert text(job, "names").split() == ["/tmp/again", "/tmp/again.2", "/tmp/again.3"]
    assert text(job, "said").split()[1] == "incidents"
    for name in ("again", "again.2", "again.3"):
        assert properties(job, name)["label"] == LABEL
        assert "notice" in crash_view(cstrace, job.folder / name)[1][:4]
        assert "afterwards" in cstrace("report", job.folder / name).stdout
        assert "\x1b" not in cstrace("decode", "--crash", job.folder / name).stdout + job.stderr


def test_sigusr2_saves_the_ring_and_sigusr1_does_no_harm(jobs, cstrace):
    job = jobs["signals"]
    assert "ignored SIGUSR1" in text(job, "said") and text(job, "exit") == "7\n"
    assert properties(job, "capture")["cause"] == "the recorder got SIGUSR2"
    assert "SIGUSR2" in crash_view(cstrace, job.folder / "capture")[0]


def test_a_kernel_function_can_be_watched_and_timed(jobs):
    assert "entered __arm64_sys_clock_nanosleep" in text(jobs["kernel_function"], "entered")
    cause = properties(jobs["kernel_function"], "capture")["cause"]
    assert re.search(r"spent 20\d\.\d+ ms in a call of __arm64_sys_clock_nanosleep", cause)


def test_a_quiet_crash_beside_a_busy_neighbour_is_in_the_trace(jobs, cstrace):
    for job in (jobs["quiet_ring"], jobs["quiet"]):
        assert "wrapped: true" in text(job, "capture/cstrace.yaml")
        assert_has_the_fault(cstrace, job.folder / "capture")
    said = properties(jobs["quiet"], "capture")
    assert said["fault"] == "in the trace" and said["buffer"] == "tmc_etr0 (16 MiB)"
    assert milliseconds(said["blind-time"]) < 50


def test_two_crashes_50_ms_apart_each_have_a_capture(jobs, cstrace):
    job = jobs["twice"]
    assert text(job, "list").count("\tcrash\t") == 2
    for name in "12":
        assert_has_the_fault(cstrace, job.folder / name)


def test_the_service_catches_the_slow_call(jobs, cstrace):
    assert_has_the_slow_call(cstrace, jobs["served"])


def test_a_program_without_rights_may_ask_within_the_rate_limit(jobs):
    listed = text(jobs["served"], "list")
    assert listed.count("\trequest\t") == 2
    assert status(jobs["served"], "status")["suppressed"] == "3"
    assert LABEL.replace("\x1b", r"\x1b") in listed


def test_the_service_keeps_its_units_policy_and_stops_after_its_captures(jobs):
    job = jobs["policy"]
    assert text(job, "policies") == "7 2\n" * 2
    assert status(job, "status")["state"] == "stopped"


@pytest.mark.slow
def test_many_incidents_on_each_machine(each_board, cstrace):
    neighbours = min(each_board.cpus - 1, 3)
    jobs = run(each_board, {
        "quiet": f"""
            configure 'images: no, rate-limit: {{burst: 99}}'
            systemctl start cstraced
            for i in $(seq 50); do incidents quiet {neighbours} || take_manifest crash $i; done
        """,
        "twice": f"""
            incidents twice {neighbours}; cstrace ctl list >list
            cat $STORE/capture-*-crash/cstrace.yaml >manifests; rm -r $STORE/capture-*
        """,
        "served": """
            reconfigure 'trigger: handle@incidents>5ms'
            incidents serve 100000 100000
            take slow-call capture
            systemctl stop cstraced
        """,
        "recorded": RECORD["slow_call"].replace("1000", "100000"),
    })
    faults = [properties(jobs["quiet"], str(number))["fault"] for number in range(1, 51)]
    assert faults == ["in the trace"] * 50
    assert text(jobs["twice"], "manifests").count('"fault", value: "in the trace"') == 2
    assert_has_the_slow_call(cstrace, jobs["served"])
    assert_has_the_slow_call(cstrace, jobs["recorded"])
