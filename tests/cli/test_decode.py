# SPDX-License-Identifier: Apache-2.0
"""The formats of `cstrace decode`, held against what QEMU ran and what binutils say."""
import json
import re
import shutil

import pytest

from tests import tracer
from tests.cli import texts
from tests.cli.packets import SYNC, TAKEN, on

FORMATS = ["listing", "ranges", "branches", "jsonl"]
CPP = """
namespace shapes { struct Box { int area(int); int area(long); }; }
__attribute__((noinline)) int shapes::Box::area(int side) { return side * side; }
__attribute__((noinline)) int shapes::Box::area(long side) { return side + 1; }
extern "C" int puts(const char *);
int main(int argc, char **) { shapes::Box box; puts(""); return box.area(argc) + box.area(0L) - 2; }
"""


@pytest.fixture(scope="module")
def flow(cstrace, squares):
    return texts.addresses(cstrace("decode", "--format=ranges", squares.capture).stdout)


@pytest.fixture(scope="module")
def shapes(tmp_path_factory, traced):
    source = tmp_path_factory.mktemp("shapes") / "shapes.cc"
    source.write_text(CPP)
    return traced(source, flags="-O1 -g -pie")


def test_ranges_are_what_ran(cstrace, squares):
    result = cstrace("decode", "--format=ranges", squares.capture)
    assert tracer.flow_digest(result.stdout) == (squares.instructions, squares.digest)
    assert re.fullmatch(r"0x10\t0x[0-9a-f]+\t0x[0-9a-f]+\t\d+", "\t".join(texts.rows(result.stdout)[0]))
    assert result.stderr == ""


def test_listing_has_every_instruction_as_objdump_reads_it(cstrace, squares, flow):
    listing = texts.instructions(cstrace("decode", squares.capture).stdout)
    dump = re.findall(r"^ +(\w+):\t(\w{8}) \t(\S+)", texts.binutil("objdump", "-d", squares.program),
                      re.MULTILINE)
    code = {int(address, 16): (opcode, mnemonic) for address, opcode, mnemonic in dump}
    assert [each.address for each in listing] == flow
    assert all(each.opcode == code[each.address][0] for each in listing)
    common = [each for each in listing if code[each.address][1] in ("bl", "ret", "stp", "svc")]
    assert common and all(each.text.split()[0] == code[each.address][1] for each in common)
    assert any(re.fullmatch(r"bl +\S+ <sum_squares>", each.text) for each in listing)


def test_branch_protection_is_named_as_objdump_names_it(cstrace, compiled, tmp_path):
    hints = [f"hint {number}" for number in (7, 8, 10, 12, 14, *range(24, 33), 34, 36, 38)]
    branches = [form.format(key) for key in "ab" for form in (
        "reta{}", "ereta{}", "bra{}z x3", "blra{}z x30", "bra{} x17, x16", "blra{} x1, sp")]
    source, trace = tmp_path / "protected.s", tmp_path / "trace.bin"
    source.write_text("\n".join([".arch armv8.5-a", ".globl _start", "_start:", *hints, *branches, ""]))
    program = compiled(source, "-nostdlib -static -Wl,-Ttext=0x400000")
    starts = [0, *range(len(hints) + 1, len(hints + branches))]
    trace.write_bytes(SYNC + b"".join(on(0x400000 + 4 * start, 1) + TAKEN for start in starts))
    listing = cstrace("decode", "--protocol=etm4", "--framing=none", "--image", program, trace).stdout
    dump = re.findall(r"^ +\w+:\t\w{8} \t(.+)", texts.binutil("objdump", "-d", program), re.MULTILINE)
    assert [each.text.split() for each in texts.instructions(listing)] == [text.split() for text in dump]


def test_each_jump_has_a_true_heading(cstrace, squares):
    listing = texts.instructions(cstrace("decode", squares.capture).stdout)
    symbols = texts.symbols(squares.program)
    assert listing[0].heading == ("_start", 0, "squares", 0x400000)
    for before, each in zip(listing, listing[1:]):
        assert each.heading or each.address == before.address + 4
        if each.heading and each.heading[0] in ("main", "work", "sum_squares"):
            assert each.address == symbols[each.heading[0]][0] + each.heading[1]


def test_headings_of_a_pie_give_its_load_address_and_plain_names(cstrace, shapes):
    listing = texts.instructions(cstrace("decode", shapes.capture).stdout)
    entries = {each.heading[0]: each for each in listing if each.heading and each.heading[1] == 0}
    main = entries["main"]
    assert main.heading[3] == main.address - texts.symbols(shapes.program)["main"][0] != 0
    assert {"shapes::Box::area", "puts@plt"} <= entries.keys()


def test_branches_are_the_jumps_of_the_flow(cstrace, squares, flow):
    rows = texts.rows(cstrace("decode", "--format=branches", squares.capture).stdout)
    pairs = [(int(row[2], 0), int(row[4], 0)) for row in rows]
    assert ([pair for pair in pairs if pair[1] != pair[0] + 4]
            == [pair for pair in zip(flow, flow[1:]) if pair[1] != pair[0] + 4])
    calls = [row for row in rows if row[5] == "sum_squares+0x0 (squares)"]
    assert [(row[1], row[3].split("+")[0]) for row in calls] == [("call", "work")] * 3


def test_jsonl_has_every_record(cstrace, traced):
    trace = traced("squares.c", timestamps=500)
    records = [json.loads(line)
               for line in cstrace("decode", "--format=jsonl", trace.capture).stdout.splitlines()]
    lines = cstrace("decode", "--format=ranges", trace.capture).stdout.splitlines()
    assert ([each["kind"] for each in records]
            == [line.split()[1] if line[0] == "#" else "range" for line in lines])
    ranges = [each for each in records if each["kind"] == "range"]
    assert sum(each["instructions"] for each in ranges) == trace.instructions
    for before, each in zip(ranges, ranges[1:]):
        if "target" in before:
            assert each["start"] == before["target" if before["taken"] else "end"]
    times = [each["ticks"] for each in records if each["kind"] == "timestamp"]
    assert len(times) > 2 and times == sorted(times)
    last_call = [each for each in records if each["kind"] == "exception"][-1]
    assert last_call["return_address"] == ranges[-1]["end"]


def test_the_listing_shows_the_instruction_that_faulted(cstrace, corpus):
    lines = cstrace("decode", corpus / "snapshots" / "juno-uname-002").stdout.splitlines()
    faults = [after for line, after in zip(lines, lines[1:]) if " data-fault " in line]
    shown = [line for line in faults if line.startswith("#   interrupted at ")]
    assert shown and all(re.search(r":  (ld|st|dc)", line) for line in shown)


@pytest.mark.parametrize("returns, frames", [(0, ["give_up", "work"]), (1, ["work", "main"])])
def test_the_stack_ends_at_a_fault_just_past_a_branch(cstrace, squares, tmp_path, returns, frames):
    """A raw ETMv4 trace that calls give_up(), or returns from sum_squares(), and then faults."""
    rows = texts.rows(cstrace("decode", "--format=branches", squares.capture).stdout)
    enter_work = next(row for row in rows if row[5].startswith("work+0x0"))
    last = next(row for row in rows if (row[1] == "return" and row[5].startswith("work+") if returns
                                        else row[5].startswith("give_up+0x0")))

    def address(text):
        value = int(text, 0)
        return bytes([0x9D, value >> 2 & 0x7F, value >> 9 & 0x7F]) + (value >> 16).to_bytes(6, "little")

    start = bytes(11) + b"\x80\x01\x00\x04\x81\x30"  # sync, trace info, trace on, AArch64 at EL0
    taken, data_fault = b"\xf7", b"\x06\x18"
    if returns:  # main calls work, which calls sum_squares, which skips its loop
        path = address(enter_work[2]) + taken * 5 + address(last[4])
    else:
        path = address(last[2]) + taken
    (tmp_path / "raw").write_bytes(start + path + data_fault + address(last[4]))
    listing = cstrace("decode", "--last=1", "--protocol=etm4", "--framing=none", "--image", squares.program,
                      tmp_path / "raw").stdout
    assert f"#   interrupted at {last[5]}:" in listing and f"#    0  {last[5]}\n" in listing
    assert texts.stack(listing) == frames


def test_an_exception_names_its_handler(cstrace, corpus):
    capture = corpus / "snapshots" / "juno_r1_1"
    records = map(json.loads, cstrace("decode", "--format=jsonl", capture).stdout.splitlines())
    waiting, checked = {}, 0
    for each in records:
        if each["kind"] == "exception":
            waiting[each["source"]] = each
        elif each["kind"] in ("range", "gap", "address", "trace-on"):
            exception = waiting.pop(each["source"], None)
            if exception and each["kind"] == "range":
                assert exception["target"] == each["start"]
                checked += 1
    assert checked


@pytest.mark.parametrize("count", [1, 2, 3, 50, 10**9])
def test_last_is_exact(cstrace, squares, flow, count):
    listing = cstrace("decode", "--last", count, squares.capture).stdout
    ranges = cstrace("decode", "--last", count, "--format=ranges", squares.capture).stdout
    assert [each.address for each in texts.instructions(listing)] == flow[-count:]
    assert texts.instructions(listing)[0].heading
    assert texts.addresses(ranges) == flow[-count:]
    assert texts.stack(listing)[:4] == ["_exit", "give_up", "work", "main"]


def test_last_shows_each_cpu(cstrace, traced, squares, tmp_path):
    other = traced("squares.c", "9", trace_id=0x12)
    output = cstrace("decode", "--last=20", "--format=jsonl", tracer.combine(tmp_path, [squares, other]))
    records = [json.loads(line) for line in output.stdout.splitlines()]
    for trace_id in 0x10, 0x12:
        own = [each for each in records if each["id"] == trace_id]
        assert sum(each.get("instructions", 0) for each in own) == 20
        assert "give_up" in [frame.get("function") for frame in own[-1]["frames"]]


def test_last_reads_back_only_as_far_as_each_cpu_needs(cstrace, traced, squares, flow, tmp_path):
    early = traced("squares.c", "9", trace_id=0x12)
    capture = tracer.combine(tmp_path, [squares, early])
    run = (squares.capture / "cstrace.bin").read_bytes()
    overflow = bytes([0x21, 0, 0x04] + [0x04] * 12 + [0x02])  # a frame of ID 0x10: 00 05, trace on
    (capture / "cpu0" / "cstrace.bin").write_bytes(run + overflow + run * ((6 << 20) // len(run)))
    with open(capture / "cpu1" / "cstrace.bin", "ab") as shared:
        shared.write(run * ((6 << 20) // len(run)))
    quick = cstrace("decode", "--last=30", "--format=ranges", capture)
    full = cstrace("decode", "--last=30", "--format=ranges", "--full-stack", capture)
    assert "1 overflow" in full.stderr and quick.stderr == ""
    assert quick.stdout.count("--full-stack") == 1 and "--full-stack" not in full.stdout
    for result in quick, full:
        assert len(texts.addresses(result.stdout)) == 60
        assert texts.addresses(re.sub("(?m)^0x12.*\n", "", result.stdout)) == flow[-30:]
    calls = cstrace("decode", "--last=30", "--format=calls", capture)
    assert calls.stdout.count("give_up") >= 2 and calls.stderr == ""


def test_function_narrows_every_format(cstrace, squares, flow):
    start, end = texts.symbols(squares.program)["sum_squares"]
    inside = [address for address in flow if start <= address < end]

    def decode(*options):
        return cstrace("decode", "--function=sum_squares", *options, squares.capture).stdout

    assert [each.address for each in texts.instructions(decode())] == inside
    assert texts.addresses(decode("--format=ranges")) == inside
    assert texts.addresses(decode("--format=ranges", "--last=7")) == inside[-7:]
    assert texts.stack(decode("--last=7"))[:3] == ["sum_squares", "work", "main"]
    every = texts.rows(cstrace("decode", "--format=branches", squares.capture).stdout)
    assert texts.rows(decode("--format=branches")) == [
        row for row in every if "sum_squares+" in row[3] + row[5]]


@pytest.mark.parametrize("name, entries", [
    ("shapes::Box::area", 2), ("shapes::Box::area(long)", 1), ("_ZN6shapes3Box4areaEi", 1)])
def test_function_takes_any_spelling(cstrace, shapes, name, entries):
    assert cstrace("decode", "--function", name, shapes.capture).stdout.count("area+0x0 ") == entries


@pytest.mark.parametrize("typed, hint", [
    ("sum_sqares", "did you mean 'sum_squares'"), ("no_such_thing_at_all", "cstrace report")])
def test_function_that_never_ran(cstrace, squares, typed, hint):
    result = cstrace("decode", "--function", typed, squares.capture, status=3)
    assert f"no function named '{typed}'" in result.stderr and hint in result.stderr


@pytest.mark.parametrize("form", FORMATS + ["calls"])
def test_names_stay_text(cstrace, squares, tmp_path, form):
    capture = shutil.copytree(squares.capture, tmp_path / "named")
    program = capture / "squares"
    program.write_bytes(program.read_bytes().replace(b"sum_squares\0", b'a\x1b[2J\n\t"\xff\xc2\x9b\0'))
    output = cstrace("decode", f"--format={form}", capture, text=False).stdout.decode()
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", output)
    assert output.count("\n") == cstrace("decode", f"--format={form}", squares.capture).stdout.count("\n")
    if form == "jsonl":
        names = {json.loads(line).get("function") for line in output.splitlines()}
        assert 'a\x1b[2J\n\t"\\xff\x9b' in names
    elif form != "ranges":
        assert r'a\x1b[2J\x0a\x09"\xff\u009b' in output


@pytest.mark.parametrize("form", FORMATS)
def test_output_does_not_depend_on_jobs(cstrace, traced, tmp_path, form):
    both = tracer.combine(tmp_path, [traced("squares.c", timestamps=500),
                                     traced("squares.c", "9", trace_id=0x12, timestamps=300)])
    for buffer in both.glob("cpu*/cstrace.bin"):  # large enough to be worth a second thread
        buffer.write_bytes(buffer.read_bytes() * 400)
    one, two = (cstrace("decode", f"--format={form}", "--function=work", f"--jobs={jobs}", both).stdout
                for jobs in (1, 2))
    assert one == two


def test_function_takes_an_alias(cstrace, squares):
    one, other = (cstrace("decode", "--function", name, squares.capture).stdout for name in ("_exit", "_Exit"))
    assert one == other and " svc " in one
