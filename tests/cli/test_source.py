# SPDX-License-Identifier: Apache-2.0
"""`cstrace decode --source`, held against addr2line."""
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.cli import texts
from tests.cli.packets import SYNC, TAKEN, on
from tests.cli.profiles import report

SQUARES = Path(__file__).parent / "programs" / "squares.c"
INLINED_LINE = "return value * value + result;"


def own_instructions(cstrace, trace, *options):
    start, end = texts.symbols(trace.program)["sum_squares"]
    listing = texts.instructions(cstrace("decode", "--source", *options, trace.capture).stdout)
    return [each for each in listing if start <= each.address < end]


@pytest.mark.parametrize("flags", ["-O1 -g", "-O1 -gdwarf-4 -gz", "-O0 -g -gsplit-dwarf",
                                   "-O1 -g -ffunction-sections -Wl,--gc-sections"])
def test_lines_and_inlined_frames_agree_with_addr2line(cstrace, traced, flags):
    trace = traced("squares.c", flags=f"{flags} -static")
    plain = traced("squares.c", flags=f"{flags} -static".replace(" -gsplit-dwarf", ""))
    sources = {(each.address, each.source) for each in own_instructions(cstrace, trace)}
    assert any(" in square, inlined at " in source for _, source in sources)
    for address, source in sources:
        expected = texts.binutil("addr2line", "-i", "-e", plain.program, hex(address))
        assert re.findall(r"/\S+:\d+", source) == re.findall(r"/\S+:\d+", expected)


def places(cstrace, capture):
    """The file, line and inlined frames of each instruction that has any."""
    listing = texts.instructions(cstrace("decode", "--source", capture).stdout)
    return [re.sub(r"/\S+/", "", each.source) for each in listing if each.source]


@pytest.mark.parametrize("flags", ["-O1 -g", "-O1 -gdwarf-4 -fuse-ld=gold"])
def test_code_that_the_linker_dropped_lends_no_lines(cstrace, traced, flags):
    """In a PIE, its rows and inlined calls, counted from 0, reach over the real code."""
    flags += " -ffunction-sections -Wl,--gc-sections"
    dropped = "void dropped(int i) {\n" + "result = square(i++);\n" * 300 + "}\n"
    plain, padded = (traced(SQUARES.read_text() + extra, flags=flags).capture for extra in ("", dropped))
    assert places(cstrace, padded) == places(cstrace, plain) != []

    def lines(capture):
        rows = report(cstrace, "--by=line", capture)["rows"]
        return {name.rsplit("/")[-1]: row["self"] for name, row in rows.items() if "program.c" in name}

    assert lines(padded) == lines(plain) != {}


def test_firmware_at_address_zero_keeps_its_own_lines(cstrace, compiled, tmp_path):
    source = ("volatile int sink;\n"
              "static inline __attribute__((always_inline)) void bump(void) { sink++; }\n"
              "void shorter(void) { sink = 0; }\n"
              "void _start(void) {\n"
              "  sink = 1;\n"
              "  bump();\n"
              "  for (;;);\n"
              "}\n"
              "void longer(void) {\n" + "bump();\n" * 20 + "}\n")
    program = compiled(source, "-O1 -g -nostdlib -static -ffunction-sections "
                               "-Wl,--gc-sections,-Ttext=0,--build-id=none")
    trace = tmp_path / "trace.bin"
    trace.write_bytes(SYNC + on(0, 1) + TAKEN)
    listing = cstrace("decode", "--source", "--protocol=etm4", "--framing=none", "--image", program, trace)
    found = [re.sub(r"/\S+/program.c:", "", each.source) for each in texts.instructions(listing.stdout)]
    assert set(found) == {"5", "2 in bump, inlined at 6", "7"}


def test_source_text_is_interleaved(cstrace, traced):
    output = cstrace("decode", "--source", "--last=200", traced("squares.c").capture).stdout
    assert f"\n  ;     {INLINED_LINE}\n  0x" in output
    line = SQUARES.read_text().splitlines().index("\t\tgive_up();") + 1
    assert re.search(rf"^# +\d+  work\+0x\w+ \(squares\) at \S+/squares.c:{line}$", output, re.MULTILINE)


def test_other_formats_carry_lines(cstrace, traced):
    def decode(form):
        return cstrace("decode", "--source", "--function=sum_squares", f"--format={form}",
                       traced("squares.c").capture).stdout

    assert all("squares.c:" in row[4] for row in texts.rows(decode("ranges")))
    assert all("squares.c:" in row[3] for row in texts.rows(decode("branches")))
    frames = [[frame["function"] for frame in json.loads(line).get("lines", [])]
              for line in decode("jsonl").splitlines()]
    assert ["square", "sum_squares"] in frames


def test_a_separate_debug_file_is_used(cstrace, traced, tmp_path):
    trace = traced("squares.c")
    capture = shutil.copytree(trace.capture, tmp_path / "capture")
    (tmp_path / "debug").mkdir()
    texts.binutil("objcopy", "--only-keep-debug", trace.program, tmp_path / "debug" / "any-name")
    texts.binutil("strip", capture / "squares")
    bare = cstrace("decode", "--source", capture)
    assert INLINED_LINE not in bare.stdout and "no source lines" in bare.stderr
    found = cstrace("decode", "--source", "--image-dir", tmp_path / "debug", capture)
    assert INLINED_LINE in found.stdout and found.stderr == ""


def test_dwarf_under_zstd_is_read_or_named_as_the_obstacle(cstrace, traced, tmp_path):
    """Which of the two depends on the version of elfutils."""
    capture = shutil.copytree(traced("squares.c").capture, tmp_path / "capture")
    texts.binutil("objcopy", "--compress-debug-sections=zstd", capture / "squares")
    for command in "decode --source", "report --by=line", "export --to=lcov":
        result = cstrace(*command.split(), capture, status=None)
        assert ("squares.c" in result.stdout) != ("compressed with zstd" in result.stderr)


def test_moved_sources_as_users_save_them(cstrace, traced, tmp_path):
    (tmp_path / "built" / "src").mkdir(parents=True)
    source = Path(shutil.copy(SQUARES, tmp_path / "built" / "src"))
    trace = traced(source)
    marked = source.read_text().replace(INLINED_LINE, f"{INLINED_LINE}\t/* é \x1b[2J */")
    source.write_bytes(b"\xef\xbb\xbf" + marked.replace("\n", "\r\n").encode())
    moved = (tmp_path / "built").rename(tmp_path / "moved here")
    lost = cstrace("decode", "--source", trace.capture)
    assert "squares.c:" in lost.stdout and "--source-dir" in lost.stderr
    found = cstrace("decode", "--source-dir", moved, trace.capture)
    assert f"{INLINED_LINE} /* é \\x1b[2J */\n" in found.stdout and found.stderr == ""
