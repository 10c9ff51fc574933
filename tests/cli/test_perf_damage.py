# SPDX-License-Identifier: Apache-2.0
"""perf.data files that lack something, are damaged, or hold no CoreSight trace."""
import random
import struct

import pytest

from tests.cli import perf_file as perf
from tests.cli.perf_file import PerfFile, etm4, framed, lengths, run, words
from tests.cli.perf_fixtures import decode, program  # noqa: F401

ONE = framed(run())
NOTHING_DECODED = 3


@pytest.fixture
def file(program):
    """A file with one range so far."""
    made = PerfFile()
    made.exec(program(3))
    made.trace(ONE)
    return made


def patched(content, offset, value):
    return content[:offset] + words(value) + content[offset + 8:]


@pytest.mark.parametrize("flag", [perf.TRUNCATED, perf.COLLISION])
def test_a_truncated_buffer_is_a_gap(decode, file, flag):
    file.trace(ONE, flag)
    file.trace(ONE)
    assert lengths(decode(file).stdout) == [3, 3, "truncated", 3]


def test_lost_records_are_a_gap(decode, file):
    file.kernel(2, words(1, 17))
    file.trace(ONE)
    result = decode(file)
    assert lengths(result.stdout) == [3, "truncated", 3] and "lost 17 records" in result.stderr


def test_trace_that_the_recorder_dropped_is_a_gap(decode, file):
    file.trace(ONE)
    file.records.pop()
    file.trace(ONE)
    result = decode(file)
    assert lengths(result.stdout) == [3, "truncated", 3]
    assert f"lacks {len(ONE)} bytes" in result.stderr


def test_trace_that_no_aux_record_describes_is_decoded(decode, file):
    file.trace(ONE)
    del file.records[-2]
    file.trace(ONE)
    result = decode(file)
    assert lengths(result.stdout) == [3, 3, 3] and "no AUX record" in result.stderr


def test_offsets_that_go_backwards_lose_nothing(decode, file):
    file.trace(ONE)
    file.heads.clear()
    file.trace(ONE)
    result = decode(file)
    assert lengths(result.stdout) == [3, 3, 3] and "go backwards" in result.stderr


def test_a_file_that_perf_never_finished(decode, file):
    result = decode(patched(file.as_file(), 48, 0))
    assert lengths(result.stdout) == [3, "truncated"] and "never finished" in result.stderr


@pytest.mark.parametrize("form", [PerfFile.as_file, PerfFile.as_pipe])
def test_a_file_cut_anywhere_gives_what_is_there(decode, file, form):
    whole_first = len(form(file))
    file.trace(ONE * 2)
    content = form(file)
    for size in range(11, len(content), 24):
        result = decode(content[:size], status=None)
        found = lengths(result.stdout)
        assert "cut short" in result.stderr and set(found) <= {3, "truncated"}, size
        assert size < whole_first or (result.returncode, found[0], found[-1]) == (0, 3, "truncated")


def test_a_file_cut_after_its_trace(decode, file):
    file.build_id("/any", b"\1" * 20)
    result = decode(file.as_file()[:-8])
    assert lengths(result.stdout) == [3] and "build IDs are lost" in result.stderr


@pytest.mark.parametrize("damage, message", [
    (bytes(8), "size of less than 8"), (perf.record(81, b"not zstd"), "zstd data is damaged"),
    (perf.record(71, words(-1, 4096, 0, 100 << 32, 2**32 - 1)), "runs past the end")])
def test_a_damaged_record(decode, file, damage, message):
    file.records.append(damage)
    result = decode(file)
    assert lengths(result.stdout) == [3, "truncated"] and message in result.stderr


@pytest.mark.parametrize("offset, value, message", [
    (0, int.from_bytes(b"PERFILE2", "big"), "big-endian"), (8, 40, "header size is 40"),
    (16, 0, "attr_size is 0"), (32, 1 << 60, "attribute section"), (40, -1, "data section"),
    (248, -8, "event IDs"), (272, 3, "header version is 3"), (280, 0, "CPU count is 0"),
    (280, 2, "CPU count is more"), (296, 0x6060, "magic of block 0 is 0x6060"),
    (304, -1, "CPU number"), (312, 2, "value count of CPU 0 is 2"), (312, -1, "value count")])
def test_a_rejected_field_is_named(decode, file, offset, value, message):
    assert message in decode(patched(file.as_file(), offset, value), status=1).stderr


def test_a_hardware_id_from_the_future(decode, file):
    file.hardware_id(0, 0x10, major=1)
    assert "major version is 1" in decode(file, status=1).stderr


@pytest.mark.parametrize("units, records, message", [
    ([], [perf.record(9, words(0, 0, 1))] * 12, "holds 12 samples and no CoreSight trace"),
    ([], [perf.record(70, words(4, 0))], "Arm SPE"),
    ([], [perf.record(70, words(1, 0))], "Intel PT"),
    ([etm4(0)], [], "never ran"),
    ([etm4(0)], [perf.record(11, words(0, 4096, 0, 1, 1))], "AUX records for 4096 bytes"),
    ([etm4(0)], [perf.record(11, words(0, 0, 1, 1, 1))], "could not start tracing")])
def test_a_file_without_trace_says_what_it_holds(decode, units, records, message):
    file = PerfFile(units)
    file.records += records
    assert message in decode(file, status=NOTHING_DECODED).stderr


def test_simpleperf_can_drop_all_its_trace(cstrace, corpus):
    path = corpus / "simpleperf" / "perf_with_missing_aux_data.data"
    assert "has AUX records" in cstrace("decode", path, status=NOTHING_DECODED).stderr


def test_random_damage_ends_in_a_result_or_a_message(decode, file, program):
    file.fork(200, 200)
    file.exec(program(5))
    file.map_kernel("[kernel.kallsyms]_text", 1 << 63, 1 << 20, 1 << 63)
    file.hardware_id(0, 0x10, sink=7)
    file.trace(ONE)
    file.build_id("/any", b"\1" * 20)
    generator = random.Random(6)
    for _ in range(60):
        content = bytearray(file.as_file())
        for _ in range(3):
            struct.pack_into("<I", content, generator.randrange(2, len(content) // 4) * 4,
                             generator.choice([0, 1, 71, 2**31, 2**32 - 1]))
        result = decode(bytes(content), status=None)
        assert result.returncode == 0 or (result.returncode in (1, 3) and result.stderr)
