# SPDX-License-Identifier: Apache-2.0
"""Captures whose files are cut or overwritten, through every command."""
import itertools
import shutil
from random import Random

import pytest

from tests.cli import frames
from tests.cli.inputs import FLAGS, PROGRAM, copy_of, export_formats

SYNC = bytes(11) + b"\x80"
FRAME = 16
ID_PERIOD = 8 * FRAME  # the tracer's formatter names its source this often


@pytest.fixture(scope="module")
def trace(traced):
    return traced(PROGRAM, flags=FLAGS + " -g", timestamps=500)


@pytest.fixture(params=["snapshot", "recording", "perf.data"])
def capture(request, cstrace, trace, tmp_path):
    """A folder of files to damage, and the arguments that read it."""
    folder = tmp_path / "capture"
    if request.param == "snapshot":
        copy_of(trace, folder)
    elif request.param == "recording":
        cstrace("export", "--to=snapshot", "-o", folder, trace.capture)
    else:
        folder.mkdir()
        shutil.copy(trace.capture / "perf.data", folder)
        shutil.copy(trace.program, folder)
        return folder, [f"--symfs={folder}", folder / "perf.data"]
    return folder, [folder]


def overwritten(data, at, patch):
    return (data[:at] + patch + data[at + len(patch):])[:len(data)]


def damages(data, random):
    """A binary file keeps its structure near its ends, so most of these fall there."""
    yield b""
    for _ in range(3):
        near = random.randrange(min(len(data), 1024))
        yield data[:random.choice([near, len(data) - 1 - near])]
        yield overwritten(data, near, random.randbytes(4))
        yield overwritten(data, len(data) - 1 - near, b"\xff" * 8)
        fill = random.choice([bytes, random.randbytes])
        yield overwritten(data, random.randrange(len(data)), fill(64))


def test_any_file_may_be_cut_or_overwritten(cstrace, capture, tmp_path):
    (folder, arguments), random = capture, Random(1)
    decodes = itertools.cycle([["--source"], ["--last=9"], *(
        [f"--format={name}"] for name in ("ranges", "branches", "calls", "packets", "jsonl"))])
    exports = itertools.cycle(export_formats(cstrace))
    statuses = set()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        data = path.read_bytes()
        for number, damaged in enumerate(damages(data, random)):
            path.write_bytes(damaged)
            to = next(exports)
            for command in (["info"], ["decode", *next(decodes)], ["report"],
                            ["export", f"--to={to}", "-o", tmp_path / to]):
                result = cstrace(*command, *arguments, status=None)
                statuses.add(result.returncode)
                assert result.returncode == 0 or (result.returncode in (1, 3) and result.stderr), (
                    path.name, number, command, result.stderr)
        path.write_bytes(data)
    assert statuses == {0, 1, 3}


def executed(cstrace, arguments):
    """The address of each instruction."""
    lines = cstrace("decode", "--format=ranges", *arguments, status=None).stdout.splitlines()
    spans = (line.split("\t")[1:3] for line in lines if line[0] != "#")
    return [address for start, end in spans for address in range(int(start, 0), int(end, 0), 4)]


def test_flow_before_damage_and_from_the_next_sync_is_kept(cstrace, trace, capture, tmp_path):
    (folder, arguments), random = capture, Random(2)
    buffer = (trace.capture / "cstrace.bin").read_bytes()
    [path] = (path for path in folder.iterdir() if path.is_file() and buffer in path.read_bytes())
    data, source = path.read_bytes(), frames.source_bytes(buffer)
    whole = executed(cstrace, arguments)
    assert len(whole) == trace.instructions and source.count(SYNC) >= 3

    def length_of(piece):
        (tmp_path / "piece").write_bytes(piece)
        return len(executed(cstrace, ["--protocol=etm4", "--framing=none", tmp_path / "piece",
                                      f"--image={trace.program}"]))

    def source_before(offset):
        return frames.source_bytes(buffer[:offset])

    for fill in [random.randbytes] * 4 + [bytes, lambda size: b"\xff" * size]:
        size = random.choice([1, 8, 300])
        at = random.randrange(ID_PERIOD, len(buffer) // 2)
        # A frame is read as a whole, and bytes belong to no source until one is named again.
        before = length_of(source_before(at - at % FRAME))
        named = len(source_before(at + size + -(at + size) % ID_PERIOD))
        after = length_of(source[source.index(SYNC, named):])
        assert before and after

        path.write_bytes(overwritten(data, data.index(buffer) + at, fill(size)))
        found = executed(cstrace, arguments)
        assert found[:before] == whole[:before] and found[-after:] == whole[-after:], (at, size)
        path.write_bytes(data[:data.index(buffer) + at])
        found = executed(cstrace, arguments)
        assert len(found) >= before and found == whole[:len(found)], at
