"""`cstrace decode --source`, held against addr2line."""
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.cli import texts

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
