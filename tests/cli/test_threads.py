# SPDX-License-Identifier: Apache-2.0
"""Call stacks and time across CPUs, interrupts and gaps, on ETMv4 trace that is spelled out here."""
import json
import random
import shutil

import pytest

from tests import tracer
from tests.cli import texts
from tests.cli.frames import memory_frames
from tests.cli.packets import EXCEPTION_RETURN, OVERFLOW, SYNC, TAKEN, at, cycles, interrupt, on, time
from tests.cli.profiles import assert_outputs_agree, calls_of, folded, report, slices
from tests.tracer.snapshot import Core, Image, write_snapshot

SOURCE = """
.macro function name; .globl \\name; .type \\name, %function; \\name:
.endm
function _start;  nop; bl middle; b _start
function middle;  nop; bl inner; ret
function inner;   nop; b 1f; 1: nop; ret
function handler; nop; eret
"""
START, MIDDLE, INNER, HANDLER = 0x400000, 0x40000C, 0x400018, 0x400028
CONFIG = 1 | 1 << 4 | 1 << 6 | 1 << 11  # cycle counts, context IDs and timestamps

INTO_INNER = TAKEN * 3  # 6 instructions, from _start to the middle of inner
BACK_OUT = TAKEN + at(MIDDLE + 8) + TAKEN + at(START + 8) + TAKEN  # 4 more


@pytest.fixture(name="capture")
def capture_of(compiled, tmp_path_factory):
    """Makes a snapshot from each CPU's packets."""
    source = tmp_path_factory.getbasetemp() / "threads.s"
    source.write_text(SOURCE)
    program = compiled(source, "-nostdlib -static -Wl,-Ttext=0x400000,--build-id=none")

    def make(*cpus, framed=True):
        out, cores = tmp_path_factory.mktemp("capture"), []
        shutil.copy(program, out / "code")
        for number, packets in enumerate(cpus):
            trace = SYNC + packets
            frames = memory_frames({0x10 + number: trace}, random.Random(1)) if framed else [trace]
            (out / f"{number}.bin").write_bytes(b"".join(frames))
            registers = tracer.REGISTERS | {"TRCCONFIGR": CONFIG, "TRCTRACEIDR": 0x10 + number}
            cores.append(Core(f"{number}.bin", registers, [Image("code", START, 0x30, 0x10000)],
                              framed))
        write_snapshot(out, cores)
        return out

    return make


def tree(cstrace, capture):
    return [(call.thread, ";".join([*call.stack, call.name]), int(call.costs[0]), *sorted(call.notes))
            for call in calls_of(cstrace, capture)]


def test_a_thread_keeps_its_stack_from_cpu_to_cpu(cstrace, capture):
    """Thread 7 moves from CPU 1 to CPU 0 and thread 8 the other way, each in mid-call."""
    def cpu(first, second):
        return (on(START, first) + time(100) + INTO_INNER + interrupt(INNER + 8) + time(160)
                + on(INNER + 8, second) + time(1000) + BACK_OUT + time(1040))

    both = capture(cpu(8, 7), cpu(7, 8))
    for tid in 7, 8:
        assert [row[1:] for row in tree(cstrace, both) if row[0].endswith(f" {tid}")] == [
            ("_start", 10, "return"), ("_start;middle", 7), ("_start;middle;inner", 4),
            ("_start;middle;inner;[irq]", 0)]
    rows = report(cstrace, "--by=thread", both)["rows"].values()
    assert sorted((row["tid"], row["self"], row["self_time"]) for row in rows) == [(7, 10, 100), (8, 10, 100)]
    inner = report(cstrace, both)["rows"]["inner"]
    assert (inner["calls"], inner["total_time"]) == (2, 80), "time off the CPU is not its own"
    timeline = slices(json.loads(cstrace("export", "--to=trace-event", both).stdout))
    assert {(7, "inner", 40, 880), (7, "[irq]", 60, 840), (8, "middle", 20, 910)} <= set(timeline)
    assert_outputs_agree(cstrace, both)


def test_an_interrupt_nests_in_what_it_interrupts(cstrace, capture):
    handled = interrupt(INNER + 4) + at(HANDLER) + TAKEN + EXCEPTION_RETURN + at(INNER + 4)
    calm = capture(on(START, 7) + INTO_INNER + BACK_OUT)
    busy = capture(on(START, 7) + TAKEN * 2 + handled + TAKEN + BACK_OUT)
    assert folded(cstrace, busy) == folded(cstrace, calm) | {"thread 7;_start;middle;inner;[irq];handler": 2}
    assert "2 instructions within interrupts" in cstrace("diff", calm, busy).stderr
    assert "goes on at handler+0x0" in cstrace("diff", "--interrupts", calm, busy, status=1).stdout


def test_no_stack_crosses_an_overflow(cstrace, capture):
    """The lost trace could hold any number of returns and calls."""
    whole = capture(on(START, 7) + INTO_INNER + BACK_OUT)
    broken = capture(on(START, 7) + INTO_INNER + OVERFLOW + SYNC + on(INNER + 8, 7) + BACK_OUT)
    assert [row[1:] for row in tree(cstrace, broken)] == [
        ("_start", 6, "return"), ("_start;middle", 4, "return"), ("_start;middle;inner", 2, "return"),
        ("_start", 4, "call", "return"), ("_start;middle", 3, "call"), ("_start;middle;inner", 2, "call")]
    assert "# gap overflow" in cstrace("decode", "--format=calls", broken).stdout
    assert report(cstrace, broken)["rows"]["inner"]["calls"] == 1
    assert "as far as they were traced" in cstrace("diff", whole, broken).stderr
    elsewhere = capture(on(START, 7) + INTO_INNER + OVERFLOW + SYNC + on(START, 7) + TAKEN)
    assert "cannot be compared after 6 instructions" in cstrace("diff", whole, elsewhere, status=2).stdout
    assert_outputs_agree(cstrace, broken)


def test_a_waiting_thread_may_have_run_in_lost_trace(cstrace, capture):
    packets = (on(START, 7) + INTO_INNER + interrupt(INNER + 8) + on(START, 8) + TAKEN + OVERFLOW + SYNC
               + on(INNER + 8, 7) + BACK_OUT)
    inner = [row[2:] for row in tree(cstrace, capture(packets)) if row[1].endswith(";inner")]
    assert inner == [(2, "return"), (2, "call")]


def test_a_thread_that_comes_back_elsewhere_has_a_new_stack(cstrace, capture):
    """Without timestamps, the part that it ran on another CPU comes out of order."""
    packets = on(START, 7) + INTO_INNER + interrupt(INNER + 8) + on(MIDDLE + 8, 7) + TAKEN + at(START + 8)
    assert [row[1:] for row in tree(cstrace, capture(packets)) if row[1].endswith("middle")] == [
        ("_start;middle", 4, "return"), ("middle", 1, "call", "return")]


@pytest.mark.parametrize("between", [b"", on(START, 9) + TAKEN], ids=["idle", "busy"])
def test_the_last_stack_has_no_frames_from_before_an_unread_move(cstrace, capture, between):
    """On CPU 1, long before the part that --last reads, thread 7 leaves inner and enters it anew."""
    pause = interrupt(INNER + 8)
    here = (on(START, 7) + time(100) + INTO_INNER + pause + time(110) + between
            + on(INNER + 8, 7) + time(300) + interrupt(INNER + 12) + time(310))
    there = (on(INNER + 8, 7) + time(200) + BACK_OUT + INTO_INNER + pause + time(210) + SYNC * 300_000
             + on(START, 8) + TAKEN + time(400) + INTO_INNER[1:] + pause + time(410))
    moved = capture(here, there, framed=False)

    def stack_of_cpu_0(*options):
        return cstrace("decode", "--last=2", *options, moved).stdout.split("# stack ")[1]

    assert texts.stack(stack_of_cpu_0("--full-stack")) == ["inner", "middle", "_start"]
    assert texts.stack(stack_of_cpu_0()) == ["inner"]
    assert "--full-stack" in stack_of_cpu_0()


def test_no_stack_outlasts_a_stay_on_a_cpu_that_is_not_selected(cstrace, capture):
    pause = interrupt(INNER + 8)
    here = (on(START, 7) + time(100) + INTO_INNER + pause + time(110)
            + on(INNER + 8, 7) + time(300) + interrupt(INNER + 12) + time(310))
    there = on(INNER + 8, 7) + time(200) + BACK_OUT + INTO_INNER + pause + time(210)

    def inner(*arguments):
        return {stack: cost for stack, cost in folded(cstrace, *arguments).items() if stack.endswith("inner")}

    assert sorted(inner("--cpu=0", capture(here, there)).values()) == [1, 2]
    assert list(inner("--cpu=0", capture(here)).values()) == [3]


def test_the_last_stack_follows_a_move_within_the_part_that_is_read(cstrace, capture):
    unread = on(START, 8) + time(10) + TAKEN + SYNC * 300_000
    moved = capture(unread + on(INNER + 8, 9) + time(50) + TAKEN + at(MIDDLE + 8)
                    + on(INNER + 8, 7) + time(300) + interrupt(INNER + 12) + time(310),
                    unread + on(START, 7) + time(100) + INTO_INNER + interrupt(INNER + 8) + time(110),
                    framed=False)
    stack = cstrace("decode", "--last=1", moved).stdout.split("# stack ")[1]
    assert texts.stack(stack) == ["inner", "middle", "_start"] and "--full-stack" in stack


def test_cycles_go_to_the_code_before_their_count(cstrace, capture):
    timed = capture(on(START, 7) + TAKEN + cycles(10) + TAKEN + cycles(20) + TAKEN * 2 + cycles(70)
                    + at(MIDDLE + 8) + TAKEN + cycles(3) + at(START + 8))
    rows = report(cstrace, timed)["rows"]
    assert {name: (row["self_cycles"], row["total_cycles"]) for name, row in rows.items()} == {
        "_start": (10, 103), "middle": (23, 93), "inner": (70, 70)}
    assert folded(cstrace, "--weight=cycles", timed)["thread 7;_start;middle"] == 23
    assert "summary: 9 103\n" in cstrace("export", "--to=callgrind", timed).stdout


@pytest.mark.parametrize("seed", range(6))
def test_senseless_flow_still_adds_up(cstrace, capture, seed):
    dice = random.Random(seed)

    def packets():
        for now in range(1500):
            place = START + 4 * dice.randrange(14)
            yield dice.choice([TAKEN, TAKEN, TAKEN + at(place), TAKEN + at(place), time(now * 9), cycles(now % 99),
                               interrupt(place) + at(START + 4 * dice.randrange(14)), EXCEPTION_RETURN,
                               on(place, dice.randrange(7, 10))])
            if dice.random() < 0.005:
                yield OVERFLOW + SYNC + on(place, 7)

    assert_outputs_agree(cstrace, capture(*(on(START, 7) + b"".join(packets()) for _ in range(2))))


def test_an_interrupt_that_returns_outside_a_filter_is_no_signal(cstrace, capture):
    """Only middle is traced, and the interrupt comes just as it has returned."""
    call = on(MIDDLE, 7) + TAKEN + on(MIDDLE + 8, 7) + TAKEN
    filtered = capture(call + at(START + 8) + interrupt(START + 8) + call)
    (filtered / "cstrace.yaml").write_text(json.dumps({
        "version": 1, "buffers": [{"name": "ETR_0", "framing": "memory"}],
        "images": [{"path": "/code", "file": "code"}],
        "filters": [{"kind": "include", "image": 0, "offset": 0x1000C, "size": 12}],
        "history": [{"at": 1, "kind": "map", "pid": 7, "tid": 7, "address": START, "size": 0x30,
                     "offset": 0x10000, "image": 0}],
        "fragments": [{"buffer": 0, "offset": 0, "size": (filtered / "0.bin").stat().st_size,
                       "begin": 2, "end": 2}]}))
    assert folded(cstrace, filtered) == {"thread 7;middle": 6}
    assert [row[1:3] for row in tree(cstrace, filtered) if row[1].endswith("middle")] == [("middle", 3)] * 2


def test_the_frame_beneath_a_handler_is_at_the_instruction_that_it_kept_from_running(cstrace, capture):
    stopped = capture(on(START, 7) + TAKEN * 2 + interrupt(INNER + 4) + at(HANDLER) + interrupt(HANDLER + 4))
    stack = cstrace("decode", "--last=1", stopped).stdout.partition("# stack ")[2]
    assert "[irq]\n#    2  inner+0x4 " in stack


def test_last_shows_a_thread_only_where_it_ended(cstrace, capture):
    moved = capture(on(START, 7) + time(100) + INTO_INNER + interrupt(INNER + 8) + time(110),
                    on(INNER + 8, 7) + time(200) + BACK_OUT + time(210))
    (stack,) = cstrace("decode", "--last=2", moved).stdout.split("# stack ")[1:]
    assert "cpu=1" in stack and "tid=7" in stack and texts.stack(stack) == ["_start"]
