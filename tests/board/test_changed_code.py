# SPDX-License-Identifier: Apache-2.0
"""Programs that make, patch and move their code, recorded with the default options."""
import os
import shutil
from pathlib import Path

import pytest

from tests.board import flow
from tests.board.changed_code import cached, calls, share_decoded, stacks
from tests.cli.seeks import check_paths

EXACT = ["sealed", "once", "aliased", "forking", "listed", "patching", "resealing"]
UNSEEN = ["procfs", "poking", "undoing"]
LUA = """
local function hot(n) local s = 0 for i = 1, n do s = s + i * 0.5 end return s end
for _ = 1, 100 do io.write(hot(2000), " ") end
"""
SCRIPTS = {way: f"cstrace record -o capture -- changing {way}" for way in EXACT + UNSEEN} | {
    "moving": "cstrace record -o capture -- changing moving /opt/bin/twin",
    "moving-with-kernel":
        "cstrace record --user --kernel -o capture -- changing moving /opt/bin/twin",
    "procfs-with-kernel": "cstrace record --user --kernel -o capture -- changing procfs",
    "poking-with-kernel": "cstrace record --user --kernel -o capture -- changing poking",
    "rewriting": "cstrace record --cpu 1 -o capture -- changing rewriting",
    "crashing": "cstrace record -o capture -- changing crashing || true",
    "container": """cstrace record -o capture -- unshare -mpf sh -c '
        mount -t tmpfs tmp /tmp; changing once; true'""",
    "planted": """cstrace record -o capture -- sh -c '
        touch /tmp/perf-$$.map; chown user /tmp/perf-$$.map; exec changing once'""",
    "overwritten": """
        touch -r /opt/bin/changing /opt/bin/twin
        cstrace record -o capture -- sh -c 'for name in changing twin; do
            cp -p /opt/bin/$name /tmp/same; /tmp/same hooked; done'""",
    "unidentified": "cstrace record --no-images -o capture -- anonymous hooked",
    "luajit": f"""
        echo '{LUA}' >/tmp/hot.lua
        LD_LIBRARY_PATH=/opt/bin cstrace record -o capture -- luajit /tmp/hot.lua""",
}


@pytest.fixture(scope="module")
def jobs(board):
    board.compile("changing.c", "-static")
    board.compile("changing.c", "-static", '-DCALLEE="second"', name="twin")
    board.compile("changing.c", "-static", "-Wl,--build-id=none", name="anonymous")
    root = Path(cached("arm64_sysroot luajit"))
    shutil.copy(root / "usr/bin/luajit", board.bin)
    for name in "libgcc_s.so.1", "libm.so.6":
        shutil.copy(next(root.glob(f"**/{name}")), board.bin)
    return board.run(SCRIPTS, log=True)


def capture_of(job):
    return job.check().folder / "capture"


@pytest.mark.parametrize("name", [*EXACT, "moving", "luajit"])
def test_flow_is_what_ran(jobs, cstrace, name):
    listing = cstrace("decode", "--format=ranges", capture_of(jobs[name])).stdout
    decoded, gaps = flow.parse_ranges(listing)
    if gaps and len({item.cpu for item in decoded}) > 1:
        # Another CPU took the thread while its pages were being read, which costs that version.
        assert all("[changed code]" in gap for gap in gaps)
        assert share_decoded(cstrace, capture_of(jobs[name]), jobs[name].log) > 0.99
        return
    assert not gaps
    logged = flow.of_threads(flow.read_log(jobs[name].log), {item.tid for item in decoded})
    flow.assert_same_flow(decoded, logged)


@pytest.mark.parametrize("name, first, second", [
    ("patching", 1, 100), ("resealing", 1, 100), ("moving", 1, 1), ("overwritten", 1, 1),
    ("moving-with-kernel", 1, 1)])
def test_calls_go_where_the_changed_code_sends_them(jobs, cstrace, name, first, second):
    found = calls(cstrace, capture_of(jobs[name]))
    assert (found["first"], found["second"], found["hooked"]) == (first, second, first + second)


@pytest.mark.parametrize("name", UNSEEN)
def test_a_write_that_no_change_of_protection_shows_is_right_or_a_gap(jobs, cstrace, name):
    assert share_decoded(cstrace, capture_of(jobs[name]), jobs[name].log) > 0.5


@pytest.mark.parametrize("name", ["procfs-with-kernel", "poking-with-kernel"])
def test_a_write_that_bypasses_protection_is_seen_in_a_trace_of_the_kernel(jobs, cstrace, name):
    assert calls(cstrace, capture_of(jobs[name]))["first"] == 1


def test_code_that_is_rewritten_between_looks_is_right_or_a_gap(jobs, cstrace):
    job = jobs["rewriting"]
    assert 0 < share_decoded(cstrace, capture_of(job), job.log) < 1
    assert "changed as it ran" in cstrace("report", capture_of(job)).stderr


@pytest.mark.parametrize("name, function", [
    ("once", "made at run time"), ("container", "made at run time"), ("listed", "listed_00000007")])
def test_generated_code_is_named_under_its_callers(jobs, cstrace, name, function):
    assert any(";main;" in stack and stack.endswith(f";run;{function};first")
               for stack in stacks(cstrace, capture_of(jobs[name])))


def test_another_users_perf_map_is_not_read(jobs, cstrace):
    found = calls(cstrace, capture_of(jobs["planted"]))
    assert found["first"] == 100 and "made at run time" not in found


def test_luajits_hot_loop_is_under_its_callers(jobs, cstrace):
    found = stacks(cstrace, capture_of(jobs["luajit"]))
    generated = {stack: count for stack, count in found.items()
                 if "generated code" in stack.rpartition(";")[2]}
    assert sum(generated.values()) > sum(found.values()) / 2
    assert all(";main;lua_cpcall;" in stack and stack.count("generated code") <= 3
               for stack in generated)


def test_code_changes_at_the_same_place_where_timestamps_are_left_out(jobs):
    assert check_paths(capture_of(jobs["rewriting"]))


def test_a_crash_in_generated_code_is_decoded_to_the_fault(jobs, cstrace):
    assert "faulty+0x8" in cstrace("decode", "--crash", capture_of(jobs["crashing"])).stdout


def test_a_rebuilt_program_with_no_build_id_is_refused(jobs, cstrace, board, tmp_path):
    capture = capture_of(jobs["unidentified"])
    assert "hooked" in cstrace("report", "--image-dir", board.bin, capture).stdout
    board.compile("changing.c", "-static", "-Wl,--build-id=none", '-DCALLEE="second"',
                  name=tmp_path / "anonymous")
    assert "another build" in cstrace("report", "--image-dir", tmp_path, capture, status=3).stderr


@pytest.mark.parametrize("name", ["sealed", "listed", "once"])
def test_an_exported_capture_keeps_the_code(jobs, cstrace, tmp_path, name):
    capture = capture_of(jobs[name])
    cstrace("export", "--to=snapshot", "-o", tmp_path / "copy", capture)
    assert stacks(cstrace, tmp_path / "copy") == stacks(cstrace, capture)


def test_a_damaged_code_log_is_refused(jobs, cstrace, tmp_path):
    log = shutil.copytree(capture_of(jobs["patching"]), tmp_path / "copy") / "images/code-log"
    os.truncate(log, log.stat().st_size - 5)
    assert "damaged" in cstrace("report", tmp_path / "copy", status=1).stderr
