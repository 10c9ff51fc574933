# SPDX-License-Identifier: Apache-2.0
"""A JIT compiler's jitdump and perf map, beside a perf.data file."""
import struct

import pytest

from tests.cli.code_files import jitdump
from tests.cli.perf_file import PerfFile, framed, lengths, run
from tests.cli.perf_fixtures import decode  # noqa: F401

CODE = 0x7000000


def function(length):
    return struct.pack(f"<{length}I", *[0xD503201F] * (length - 1), 0xD65F03C0)


def recording(*addresses):
    file = PerfFile()
    file.map("/work/jit-100.dump", 0x10000, 0x1000)
    file.map("//anon", CODE, offset=CODE)
    for address in addresses:
        file.trace(framed(run(address)))
    return file


def test_a_jitdump_gives_code_and_names(decode, tmp_path):  # noqa: F811
    dump = jitdump([(1, CODE, "JS:hot a.js:1", function(3)), (2, CODE + 64, 0)])
    (tmp_path / "jit-100.dump").write_bytes(dump + dump[40:70])  # as a killed writer leaves it
    assert lengths(decode(recording(CODE, CODE + 64)).stdout) == [3, 3]
    assert "JS:hot a.js:1" in decode(recording(CODE), command=["report"]).stdout


def test_without_a_common_clock_reused_memory_is_a_gap(decode, tmp_path):  # noqa: F811
    (tmp_path / "jit-100.dump").write_bytes(jitdump([
        (1, CODE, "old", function(3)), (2, CODE + 4, "new", function(5)),
        (3, CODE + 64, "alone", function(2))]))
    result = decode(recording(CODE + 4, CODE + 64))
    assert lengths(result.stdout) == ["no-image", 2] and "-k mono" in result.stderr


def test_another_kind_of_file_is_named(decode, tmp_path):  # noqa: F811
    (tmp_path / "jit-100.dump").write_text("not this\n")
    assert "not a jitdump" in decode(recording(CODE), status=3).stderr


@pytest.mark.parametrize("text, is_named", [
    (f"{CODE:x} c hot one\n", True), (f"\ufeff{CODE:#x} 0xc hot one\r\nnonsense\r\n", True),
    (f"{CODE:x} c hot one\n{CODE + 4:x} c cold\n", False)])
def test_a_perf_map_names_a_dump_of_the_code(decode, tmp_path, text, is_named):  # noqa: F811
    (tmp_path / "perf-100.map").write_text(text)
    (tmp_path / "dump").write_bytes(function(3))
    result = decode(recording(CODE), f"--image={tmp_path}/dump@{CODE:#x}", command=["report"])
    assert ("hot one" in result.stdout) == is_named
