# SPDX-License-Identifier: Apache-2.0
"""What every reading command shares: exit statuses, messages, selection and the terminal."""
import json
import os
import pty
import re
import shutil
import subprocess
import threading

import pytest

from tests import tracer
from tests.cli import texts
from tests.conftest import BUILD
from tests.tracer.perf_data import PID

COMMANDS = [["info"], ["info", "--json"], ["decode"]] + [
    ["decode", f"--format={form}"] for form in ("ranges", "branches", "calls", "jsonl")]
STREAMS = ["stdin", "stdout", "stderr"]
PACKETS = ["decode", "--format=packets"]


@pytest.fixture(scope="module")
def dynamic(traced):
    return traced("squares.c", flags="-O1 -g -pie")


@pytest.fixture
def without_libc(dynamic, tmp_path):
    """The arguments for a perf.data whose C library is nowhere to be found."""
    shutil.copytree(dynamic.capture, tmp_path / "root", ignore=shutil.ignore_patterns("libc.so*"))
    return ["--symfs", tmp_path / "root", dynamic.capture / "perf.data"]


def on_terminal(*arguments, streams=None, **environment):
    """What a terminal receives."""
    master, slave = pty.openpty()
    received = bytearray()

    def drain():
        try:
            while data := os.read(master, 1 << 16):
                received.extend(data)
        except OSError:  # Linux reports the last close as EIO
            pass

    reader = threading.Thread(target=drain)
    reader.start()
    try:
        subprocess.run([BUILD / "cstrace", *arguments], **dict.fromkeys(STREAMS, slave) | (streams or {}),
                       env={"PATH": os.environ["PATH"], "TERM": "xterm"} | environment,
                       check=True, timeout=120)
    finally:
        os.close(slave)
        reader.join()
        os.close(master)
    return received.decode().replace("\r\n", "\n")


def test_info_counts_what_ran(cstrace, squares):
    info = json.loads(cstrace("info", "--json", squares.capture).stdout)
    assert info["instructions"] == info["sources"][0]["instructions"] == squares.instructions
    assert info["trace_bytes"] == (squares.capture / "cstrace.bin").stat().st_size
    assert info["syncs"] > 0 and not any(info["gaps"].values())
    assert [image["status"] for image in info["images"]] == ["found"]
    text = cstrace("info", squares.capture).stdout
    assert re.search(rf"^instructions +{squares.instructions:,}$", text, re.MULTILINE)


def test_the_default_capture(cstrace, squares, tmp_path):
    assert "cstrace record" in cstrace("info", cwd=tmp_path, status=1).stderr
    (tmp_path / "cstrace.out").symlink_to(squares.capture)
    assert "cstrace.out" in cstrace("info", cwd=tmp_path).stdout


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_missing_image_is_named_once(cstrace, without_libc, command):
    result = cstrace(*command, *without_libc)
    assert len(re.findall(r"\d gaps? in the trace \(.*no-image", result.stderr)) == 1
    said = result.stdout + result.stderr if command == ["info"] else result.stderr
    assert said.count("missing image /libc.so.6") == 1
    assert "--strict" in cstrace(*command, "--strict", *without_libc, status=1).stderr


def test_gaps_in_the_output_are_those_of_info(cstrace, without_libc):
    info = json.loads(cstrace("info", "--json", *without_libc).stdout)
    ranges = cstrace("decode", "--format=ranges", *without_libc).stdout
    assert ranges.count("# gap 0x10 no-image address=0x") == info["gaps"]["no-image"] > 0
    assert [each["path"] for each in info["images"] if each["status"] == "missing"] == ["/libc.so.6"]


@pytest.mark.parametrize("command", COMMANDS + [PACKETS], ids=" ".join)
def test_an_empty_result_has_a_reason(cstrace, squares, tmp_path, command):
    capture = shutil.copytree(squares.capture, tmp_path / "capture")
    unit = capture / "etm_0.ini"
    unit.write_text(unit.read_text().replace("TRCTRACEIDR=0x00000010", "TRCTRACEIDR=0x00000022"))
    reason = cstrace(*command, capture, status=3).stderr
    assert "0x22" in reason and "0x10" in reason


@pytest.mark.parametrize("command", COMMANDS + [PACKETS], ids=" ".join)
def test_a_full_disk_fails_and_a_closed_pipe_does_not(cstrace, squares, command):
    with open("/dev/full", "wb") as full:
        assert "No space left" in cstrace(*command, squares.capture, stdout=full, status=1).stderr
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        assert cstrace(*command, squares.capture, stdout=closed).stderr == ""


@pytest.mark.parametrize("options, complaint", [
    ("--format=prose", "listing, ranges"), ("--last=0", "at least 1"), ("--last=-1", "a number"),
    ("--cpu=3-1", "0,2-3"), ("--time=5", "FROM,TO"), ("--time=5,4", "after it starts"),
    ("--time=0,5", "without timestamps"),
    ("--reg TRCIDR0=1", "--protocol"), ("--protocol=etm4 --reg TRCCONFGR=1", "TRCCONFIGR"),
    ("--format=packets --last=5", "--cpu"), ("--image=a@0400000", "0x"), ("second", "one capture")])
def test_usage_errors(cstrace, squares, options, complaint):
    assert complaint in cstrace("decode", squares.capture, *options.split(), status=2).stderr


def test_a_file_that_is_no_capture(cstrace, squares):
    result = cstrace("decode", squares.program, status=1)
    assert str(squares.program) in result.stderr and result.stdout == ""


def test_selecting_a_cpu(cstrace, traced, squares, tmp_path):
    other = traced("squares.c", "9", trace_id=0x12)
    both = tracer.combine(tmp_path, [squares, other])
    ranges = cstrace("decode", "--format=ranges", "--cpu=1", both).stdout
    assert tracer.flow_digest(ranges) == (other.instructions, other.digest)
    assert "CPU 7" in cstrace("decode", "--cpu=7", both, status=1).stderr


@pytest.mark.parametrize("option", ["--pid", "--tid"])
def test_selecting_a_task(cstrace, squares, option):
    capture = ["--symfs", squares.capture, squares.capture / "perf.data"]
    info = json.loads(cstrace("info", "--json", option, f"7,{PID}", *capture).stdout)
    assert info["instructions"] == squares.instructions
    assert option in cstrace("decode", option, 7, *capture, status=3).stderr


def test_spans_of_time_divide_the_flow(cstrace, traced):
    capture = traced("squares.c", timestamps=500).capture

    def decode(*options):
        return cstrace("decode", "--format=ranges", *options, capture).stdout

    assert "whole ticks" in cstrace("decode", "--time=1.5,", capture, status=2).stderr
    times = re.findall(r"ticks=(\d+)", decode())
    middle = int(times[len(times) // 2]) + 1
    before, after = (texts.addresses(decode(f"--time={span}")) for span in (f",{middle}", f"{middle},"))
    assert before and after and before + after == texts.addresses(decode())


def test_a_capture_with_a_clock_is_timed_in_seconds(cstrace, traced, tmp_path):
    ticks = traced("squares.c", timestamps=500).capture
    cstrace("export", "--to=snapshot", "-o", tmp_path / "timed", ticks)
    manifest = tmp_path / "timed" / "cstrace.yaml"
    manifest.write_text("clock: {zero: 12000000000, multiplier: 1000, shift: 0}\n" + manifest.read_text())
    times = re.findall(r"seconds=(\S+) ticks=(\d+)", cstrace("decode", manifest.parent).stdout)
    seconds, middle = times[len(times) // 2]
    assert seconds == f"12.{int(middle) * 1000:09}"
    by_seconds, by_ticks = (cstrace("decode", "--format=ranges", f"--time={start},", capture).stdout
                            for start, capture in ((seconds, manifest.parent), (middle, ticks)))
    assert texts.rows(by_seconds) == texts.rows(by_ticks) != []
    assert "12.0 or 12s" in cstrace("decode", "--time=12,13", manifest.parent, status=2).stderr


def test_a_terminal_gets_colour_and_a_pager(cstrace, squares):
    command = ["decode", "--last=40", squares.capture]
    plain = cstrace(*command, env={"TERM": "xterm", "PAGER": "false"}).stdout
    paged = on_terminal(*command, PAGER="sed 's/^/paged /'")
    assert "\x1b" not in plain and "\x1b[33m" in paged
    assert re.sub(r"\x1b\[[\d;]*m", "", paged) == re.sub("(?m)^(?=.)", "paged ", plain)
    assert on_terminal(*command, "--no-pager", PAGER="false", NO_COLOR="1") == plain
    assert on_terminal(*command, PAGER="false", TERM="dumb") == plain
    assert on_terminal(*command, "--color=never", PAGER="no-such-pager 2>/dev/null") == plain


def test_leaving_the_pager_ends_the_command_quietly(squares):
    assert len(on_terminal("decode", squares.capture, PAGER="head -n 1").splitlines()) == 1


@pytest.mark.parametrize("is_pipe", [False, True])
def test_long_work_shows_progress_unless_piped(squares, tmp_path, is_pipe):
    # The padding outgrows the pipe, so the pause starts only once the command is reading.
    script = 'head -c 1M /dev/zero; sleep 0.6; cat "$0"'
    with (subprocess.Popen(["sh", "-c", script, squares.capture / "cstrace.bin"],
                           stdout=subprocess.PIPE) as slow, open(tmp_path / "out", "wb") as file):
        shown = on_terminal("info", "--protocol=etm4", "--framing=memory", "--image", squares.program, "-",
                            streams={"stdin": slow.stdout, "stdout": subprocess.PIPE if is_pipe else file})
    assert ("decoding [" in shown) != is_pipe
    assert is_pipe or "\r\x1b[K" in shown
