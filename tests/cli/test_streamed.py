# SPDX-License-Identifier: Apache-2.0
"""`decode` prints from a pipe or a growing file as it comes, and starts on a large file at once."""
import json
import os
import resource
import select
import subprocess
from contextlib import contextmanager
from random import Random

import pytest

from tests.cli import frames, streams
from tests.cli.streams import printed
from tests.conftest import BUILD


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return streams.maze(streams.T32, tmp_path_factory.mktemp("maze") / "maze.elf")


@contextmanager
def decoding(*arguments):
    with subprocess.Popen([BUILD / "cstrace", "decode", *arguments], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, wanted):
    text = b""
    while wanted not in text:
        assert select.select([process.stdout], [], [], 60)[0], text
        more = os.read(process.stdout.fileno(), 1 << 16)
        assert more, process.stderr.read()
        text += more
    return text


def in_frames(data, trace_id=1):
    return b"".join(frames.sparse_frames({trace_id: data}, Random(1)))


@pytest.mark.parametrize("wrap", [bytes, in_frames])
def test_a_pipe_prints_as_bytes_arrive(wrap):
    with decoding("--format=text", "--protocol=itm", "-") as process:
        for text in b"first\n", b"a prompt> ", b"and its end\n":
            process.stdin.write(wrap(printed(text)))
            assert read_until(process, text) == text
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("form, sign", [("jsonl", b'"0x%x"'), ("packets", b"value=0x%x")])
def test_other_formats_do_too(form, sign):
    with decoding(f"--format={form}", "--protocol=itm", "-") as process:
        for byte in b"ab":
            process.stdin.write(printed(bytes([byte])))
            read_until(process, sign % byte)


def test_follow_waits_for_a_file_to_grow(tmp_path):
    (path := tmp_path / "swo.bin").touch()
    with decoding("--format=text", "--protocol=itm", "--follow", path) as process:
        for mode, text in ("ab", b"first line\n"), ("ab", b"second\n"), ("wb", b"anew\n"):
            with open(path, mode) as file:
                file.write(printed(text))
            assert read_until(process, text) == text


def test_follow_needs_a_raw_buffer_read_forwards(cstrace, squares):
    assert "raw buffer" in cstrace("decode", "--follow", squares.capture, status=2).stderr
    assert "--follow" in cstrace("decode", "--follow", "--last=1", "-", status=2).stderr


def by_source(listing):
    found = {}
    for record in map(json.loads, listing.splitlines()):
        del record["source"]
        # A pipe cannot tell of the slips before a source had begun.
        if record["kind"] != "gap" or record["id"] in found:
            found.setdefault(record["id"], []).append(record)
    return found


@pytest.mark.parametrize("slips", [[], [100_001, 400_003]])
def test_a_pipe_gives_what_its_file_does(cstrace, image, tmp_path, slips):
    """The ETM begins only when the decode is well under way."""
    etm, _ = streams.instruction_trace(streams.CortexM3(), Random(1), 3000, 100)
    itm, _ = streams.itm_trace(Random(2), 40_000, 0)
    data = in_frames(itm) + in_frames(etm, 2)
    assert len(data) > 450_000
    for at in slips:
        data = data[:at] + data[at + 1:]
    (tmp_path / "swo.bin").write_bytes(data)
    arguments = "decode", "--format=jsonl", "--protocol=etm3", "--image", image
    piped = cstrace(*arguments, "-", input=data, text=False)
    assert by_source(piped.stdout) == by_source(cstrace(*arguments, tmp_path / "swo.bin").stdout)
    assert set(by_source(piped.stdout)) == {1, 2} and (b"slipped" in piped.stderr) == bool(slips)


def test_a_pipe_needs_neither_memory_nor_a_temporary_file(cstrace, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    line = b"the same line again\n"
    peaks = []
    for count in 20_000, 400_000:
        result = subprocess.run(
            ["/usr/bin/time", "-f%M", BUILD / "cstrace", "decode", "--format=text",
             "--protocol=itm", "-"],
            input=printed(line) * count, capture_output=True, preexec_fn=limit, check=True)
        assert result.stdout == line * count
        peaks.append(int(result.stderr))
    assert peaks[1] < peaks[0] + 4096  # KiB; the second input is 16 MB


@pytest.fixture(scope="module")
def idle():
    """18 MB of frames in which ID 1 says little."""
    return (frames.frame(1, printed(b"tick\n")) + bytes(65520)) * 280


def test_a_source_deep_in_a_large_file_is_found(cstrace, image, idle, tmp_path):
    etm, addresses = streams.instruction_trace(streams.CortexM3(), Random(1), 100, 100)
    (tmp_path / "large.bin").write_bytes(idle[:9_000_000] + in_frames(etm, 2) + idle[9_000_000:])
    for form in "listing", "ranges", "branches", "jsonl":
        listing = cstrace("decode", f"--format={form}", "--protocol=etm3", "--image", image,
                          tmp_path / "large.bin").stdout
        assert "0x8000100" in listing
    found = by_source(listing)
    assert sum(record.get("instructions", 0) for record in found[2]) == len(addresses)
    assert len(found[1]) == 5 * 280


def test_a_slip_deep_in_a_large_file_is_found(cstrace, tmp_path):
    data = in_frames(printed(b"tick\n")) * 1000
    data = (data + bytes(16) * 7) * (17_000_000 // len(data))
    (tmp_path / "large.bin").write_bytes(data[:9_000_001] + data[9_000_002:])
    result = cstrace("decode", "--format=text", "--protocol=itm", tmp_path / "large.bin")
    assert "slipped or damaged frames in 1 place" in result.stderr
    assert len([line for line in result.stdout.splitlines() if line != "tick"]) <= 1
