# SPDX-License-Identifier: Apache-2.0
"""Input past each limit of docs/limits.md is refused, within a cap on memory and on CPU time."""
import ctypes
import os
import resource
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from tests.cli import perf_file as perf
from tests.cli.inputs import edit
from tests.cli.perf_file import PerfFile, framed, lengths, run
from tests.tracer import REGISTERS
from tests.tracer.snapshot import Core, Image, write_snapshot

RECORDING = Path(__file__).parent / "capture-v1"
PROGRAM = RECORDING / "images" / "program"
BUILD_ID = perf.build_id(PROGRAM)
FUNCTION = 0x400144
ONE = framed(run(FUNCTION))
DUMP = Image("program", 0x400000, 0x760, 0)
MIB = 1 << 20
CPU_SECONDS = 20


@pytest.fixture
def capped(cstrace):
    def start(*arguments, memory=128 * MIB, status=1):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

        return cstrace(*arguments, status=status, preexec_fn=limit)

    return start


@pytest.fixture
def snapshot(tmp_path):
    def write(*dump_lists, **registers):
        shutil.copy(PROGRAM, tmp_path)
        (tmp_path / "trace.bin").write_bytes(ONE)
        cores = [Core("trace.bin", REGISTERS | registers, dumps) for dumps in dump_lists]
        write_snapshot(tmp_path, cores)
        return tmp_path

    return write


@pytest.fixture
def recording(tmp_path):
    return shutil.copytree(RECORDING, tmp_path / "capture")


@pytest.fixture
def file():
    made = PerfFile()
    made.exec(PROGRAM)
    made.trace(ONE)
    return made


@pytest.fixture
def saved(file, tmp_path):
    def save():
        (tmp_path / "perf.data").write_bytes(file.as_file())
        return tmp_path / "perf.data"

    return save


def packed(data):
    """One record that holds a whole zstd frame."""
    frame = ctypes.create_string_buffer(60000)
    size = ctypes.CDLL("libzstd.so.1").ZSTD_compress(frame, ctypes.c_size_t(len(frame)), data,
                                                     ctypes.c_size_t(len(data)), 1)
    return perf.record(81, frame.raw[:size])


def test_sources_of_a_snapshot(capped, snapshot):
    assert "limit of 4096 trace sources" in capped("info", snapshot(*[[]] * 4097)).stderr


def test_buffers_of_perf_data(capped, file, saved):
    for tid in range(101, 101 + 65536):
        file.payload(0, b"", tid=tid)
    assert "limit of 65536 AUX buffers" in capped("info", saved()).stderr


def test_mappings_of_perf_data(capped, file, saved):
    file.map_kernel("", 0, 0)
    file.records += [packed(file.records.pop() * 8192)] * 1025 + [perf.record(99, bytes(60000))] * 6
    assert "limit of 8388608 mappings" in capped("info", saved(), memory=1024 * MIB).stderr


def test_dumps(capped, snapshot):
    folder = snapshot(*[[]] * 5)
    dumps = "".join(f"[dump{number}]\nfile=program\naddress=1\n" for number in range(52429))
    for core in folder.glob("cpu_*.ini"):
        core.write_text(core.read_text() + dumps)
    assert "limit of 262144 memory dumps" in capped("info", folder).stderr


def test_dumps_that_overlap(capped, snapshot):
    assert "overlap more than the limit" in capped("info", snapshot([DUMP] * 12000)).stderr


@pytest.mark.parametrize("name, size", [("cstrace.yaml", 512 * MIB), ("trace.ini", 8 * MIB)])
def test_the_size_of_a_text_file(capped, recording, name, size):
    os.truncate(recording / name, size + 1)
    assert f"{name} is larger than the limit of {size} bytes" in capped("info", recording).stderr


@pytest.mark.parametrize("rows, message", [
    ("- {name: a, value: b}\n" * 1024, "limit of 1024 items"),
    ("- " + "[" * MIB + "\n", "cstrace.yaml:3:3: the property must hold keys and values"),
    ("- &a {name: a, value: b}\n- *a\n", "aliases are not supported"),
], ids=["items", "nesting", "aliases"])
def test_the_shape_of_a_manifest(capped, recording, rows, message):
    edit(recording / "cstrace.yaml", "properties:\n", "properties:\n" + rows)
    assert message in capped("info", recording).stderr


def test_filters_across_mappings(capped, recording):
    maps = (f"- {{kind: map, pid: 1, address: {n}, size: 1, offset: {n}, image: 0}}\n"
            for n in range(5000))
    edit(recording / "cstrace.yaml", "history:\n",
         "- {kind: include, size: 5000}\n" * 255 + "history:\n" + "".join(maps))
    assert "limit of 1048576 parts" in capped("info", recording).stderr


def test_nesting_of_a_device_tree(capped, tmp_path):
    subprocess.run(["dtc", "-q", "-O", "dtb", "-o", tmp_path / "dtb"], text=True, check=True,
                   input="/dts-v1/; / {" + "a {" * 64 + "};" * 65)
    assert "more than 64" in capped("topology", "--dtb", tmp_path / "dtb").stderr


@pytest.mark.parametrize("forks, status", [(1024, 0), (1025, 1)])
def test_nesting_of_forks(capped, file, saved, forks, status):
    for pid in range(101, 101 + forks):
        file.fork(pid, pid, parent=pid - 1)
        file.map(PROGRAM, pid=pid)
    assert ("limit of 1024 forks" in capped("info", saved(), status=status).stderr) == status


@pytest.mark.parametrize("depth, status", [(1024, 0), (1025, 1), (2**32 - 1, 1)])
def test_speculation_depth(capped, snapshot, depth, status):
    folder = snapshot([DUMP], TRCIDR8=depth)
    (folder / "trace.bin").write_bytes(framed(run(FUNCTION) + b"\x2d\x01"))
    assert ("the limit is 1024" in capped("info", folder, status=status).stderr) == status


def test_decompressed_size(capped, file, saved):
    # Eight bytes of 1 are the header of an unknown record.
    blocks = perf.zstd_block(b"\1", kind=1, size=1 << 17) * 15000
    file.records.append(perf.record(81, perf.ZSTD_HEADER + blocks))
    assert "unpacks to more than the limit" in capped("info", saved()).stderr


def test_instructions_walked_for_one_atom(capped, tmp_path):
    (tmp_path / "nops").write_bytes(bytes.fromhex("1f2003d5") * 2 * MIB)
    (tmp_path / "trace").write_bytes(run(0x1000) + perf.TAKEN * 10000)
    ranges = capped("decode", "--format=ranges", "--protocol=etm4", "--framing=none",
                    tmp_path / "trace", f"--image={tmp_path}/nops@0x1000", status=0).stdout
    *walked, gap = lengths(ranges)
    assert gap == "image-mismatch" and "a million instructions with no branch" in ranges
    assert MIB <= sum(walked) <= MIB + 255


@pytest.mark.parametrize("offset_at, count_at, header", [
    (32, 56, lambda start: struct.pack("<II6Q", 4, 4, start, 0, 0, MIB // 2, 0, 4)),
    (40, 60, lambda start: struct.pack("<II4Q8xQQ", 0, 7, 2, 0, start, MIB // 2, 4, 0)),
], ids=["segments", "sections"])
def test_notes_that_overlap_in_an_image(capped, snapshot, offset_at, count_at, header):
    folder = snapshot([DUMP])
    image = bytearray(PROGRAM.read_bytes().replace(b"GNU\0", b"ANY\0"))
    struct.pack_into("<Q", image, offset_at, len(image))
    struct.pack_into("<H", image, count_at, 20000)
    (folder / "program").write_bytes(image + b"".join(map(header, range(20000))))
    capped("report", folder, status=0)


def test_a_file_of_many_names_is_exported_once(capped, file, saved, tmp_path):
    for count in range(1, 100):
        file.map(f"{PROGRAM.parent}{'/' * count}program", count << 24, build=BUILD_ID)
    capped("export", "--to=snapshot", "-o", tmp_path / "out", saved(), status=0)
    assert os.listdir(tmp_path / "out" / "images") == ["program"]
