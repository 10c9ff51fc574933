# SPDX-License-Identifier: Apache-2.0
"""Recordings that outgrow the sink, the disk or their time, and how `record` ends."""
import pytest

from tests.board import captures, flow
from tests.board.captures import BACKENDS, assert_whole, own_log, record

# With branch broadcast this fills in 2 ms, and the recorder can be 0.7 ms late just after an exec.
BUFFER = 1 << 20
# Beside a process that is busy in the kernel, it has been 1 ms late.
LONG_BUFFER = 2 << 20
ENDLESS = "static 1000000000"
BESIDE_A_BUSY_PROCESS = "dd if=/dev/zero of=/dev/null bs=1M & trap \"kill $!\" EXIT\n"
FOR_EACH_BACKEND = {
    "long": BESIDE_A_BUSY_PROCESS
            + f"{{record}} --buffer-size={LONG_BUFFER} --branch-broadcast -- watchful static 300",
    "ring": "{record} --ring --cpu=1 --buffer-size=128K -- sh -c '/opt/bin/static; exec /opt/bin/static 20'",
    "small-sink": "{record} --sink=etf --cpu=1 -- static 15",
    "sampled": f"{{record}} --window=200us --every=8ms --duration=30ms -- {ENDLESS}",
}
SCRIPTS = {f"{name}-{backend}": script.replace("{record}", record(backend, buffer=BUFFER))
           for name, script in FOR_EACH_BACKEND.items() for backend in BACKENDS} | {
    "max-size": record("auto", "--max-size=100K --branch-broadcast -- static 25", BUFFER),
    "nearly-full": "mkdir disk; mount -t tmpfs -o size=2560K disk disk\n"
                   + record("auto", "--branch-broadcast -o disk/cap -- bare-long", BUFFER) + "\ncp -r disk/cap .",
    "full": "mkdir disk; mount -t tmpfs -o size=1536K disk disk\n"
            + record("auto", "--branch-broadcast --max-size=1G -o disk/cap -- bare-long", BUFFER) + "\ncp -r disk/cap .",
    "status": record("auto", "-- sh -c 'exit 7'"),
    "crash": record("auto", "-- sh -c 'kill -SEGV $$'"),
    "unknown": record("auto", "-- no-such-command"),
    "silent": record("auto", "--filter='filter abort' -- static"),
    "occupied": "mkdir cap; echo precious >cap/file\n" + record("auto", "-- touch ran"),
    "terminated": record("auto", "-- sh -c 'touch began; exec sleep 60' &\n")
                  + "until [ -e began ]; do sleep 0.1; done; kill $!; wait $!",
    "orphan": record("auto", "-- sh -c '(until [ -e go ]; do sleep 0.1; done; touch done) & sleep 0.2'")
              + "\ntouch go; timeout 60 sh -c 'until [ -e done ]; do sleep 0.1; done'",
    "stopped": record("auto", "-- sh -c 'echo $$ >pid; kill -STOP $$; test -e woken' &\n")
               + "until [ -s pid ]; do sleep 0.1; done; sleep 1; touch woken\n"
                 "while kill -CONT $(cat pid); do sleep 0.2; done; wait $!",
}
each_backend = pytest.mark.parametrize("backend", BACKENDS)


@pytest.fixture(scope="module")
def jobs(board):
    board.compile("work.c", "-static", name="static")
    board.compile("work.c", "-ffreestanding", "-nostdlib", "-static", "-DDEFAULT_ROUNDS=120",
                  name="bare-long")
    board.compile("watchful.c", "-static")
    return board.run(SCRIPTS, log=True)


def assert_is_the_beginning(cstrace, job):
    decoded, gaps = captures.decode_with_gaps(cstrace, job.check())
    runs = flow.join(decoded)[:-1]
    assert set(gaps) == {"truncated"}
    is_the_beginning = runs == flow.join(own_log(job))[:len(runs)]
    assert len(runs) > 10000 and is_the_beginning


@each_backend
def test_a_run_of_three_buffers_is_kept_whole_and_sees_no_job_control(cstrace, jobs, backend):
    job = jobs[f"long-{backend}"]
    assert_whole(cstrace, job, thread_count=2)
    assert captures.trace_size(job) > 3 * LONG_BUFFER


@each_backend
def test_a_ring_keeps_the_tail(cstrace, jobs, backend):
    job = jobs[f"ring-{backend}"].check()
    decoded, gaps = captures.decode_with_gaps(cstrace, job)
    flow.assert_same_flow(decoded, own_log(job), by=["tid"], tail=True)
    assert 64 << 10 < captures.trace_size(job) <= 128 << 10
    assert set(gaps) == {"wrapped"} and "lost" not in job.stderr


@each_backend
def test_loss_in_a_small_sink_is_told_and_is_a_gap(cstrace, jobs, backend):
    job = jobs[f"small-sink-{backend}"].check()
    decoded, gaps = captures.decode_with_gaps(cstrace, job)
    logged = own_log(job)
    if flow.count(decoded) < flow.count(logged):
        assert set(gaps) == {"wrapped"} and "trace was lost" in job.stderr
    else:
        assert backend == "perf", "only perf empties the sink at each context switch"
    assert flow.join(decoded)[-1000:] == flow.join(logged)[-1000:]


@each_backend
def test_sampling_traces_in_windows(cstrace, jobs, backend):
    job = jobs[f"sampled-{backend}"].check()
    assert_whole(cstrace, job)
    windows = [(int(item["begin"]), int(item["end"])) for item in captures.manifest(job, "fragments")]
    assert 1 < len(windows) and sum(end - begin for begin, end in windows) < 0.9 * (windows[-1][1] - windows[0][0])
    assert captures.properties(job)["end"] == "duration"


def test_max_size_ends_the_capture_and_not_the_command(cstrace, jobs):
    job = jobs["max-size"]
    assert_is_the_beginning(cstrace, job)
    assert captures.trace_size(job) == 100 << 10
    assert job.stdout.startswith("work: ") and "--max-size" in job.stderr


@pytest.mark.parametrize("name, message", [("nearly-full", "free disk space"), ("full", "disk is full")])
def test_a_small_disk_keeps_what_was_drained(cstrace, jobs, name, message):
    assert_is_the_beginning(cstrace, jobs[name])
    assert captures.trace_size(jobs[name]) > BUFFER and message in jobs[name].stderr


@pytest.mark.parametrize("name, status", [("status", 7), ("crash", 139), ("terminated", 143), ("stopped", 0)])
def test_record_ends_as_its_command_did(cstrace, jobs, name, status):
    job = jobs[name].check(status)
    flow.assert_same_flow(flow.decode(cstrace, job.folder / "cap"), own_log(job))


@pytest.mark.parametrize("name, message", [("unknown", "no-such-command: command not found"),
                                           ("silent", "no code that matches 'filter abort'"),
                                           ("occupied", "not a capture")])
def test_failures_of_its_own_are_125(jobs, name, message):
    assert message in jobs[name].check(125).stderr
    assert not (jobs[name].folder / "ran").exists()


def test_a_child_that_outlives_the_command_runs_on(jobs):
    jobs["orphan"].check()
