# SPDX-License-Identifier: Apache-2.0
"""report and decode --format=calls, on programs whose calls are known."""
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from tests.cli.inputs import copy_of
from tests.cli.profiles import assert_outputs_agree, calls_of, folded, marked_line, report

KNOWN = Path(__file__).parent / "programs" / "known-calls.c"
CALLS = {"main": 1, "choose": 1000, "leaf": 1000, "spin": 1001, "fib": 1973, "getppid": 3}
SPIN = 1000 * 22 + 10002
BUILDS = ["-O2 -g -static", "-O2 -g", "-O0 -g"]


@pytest.fixture(name="known")
def known_calls(traced):
    return traced("known-calls.c")


def marked_stacks(cstrace, trace):
    """The stacks, from main on, of the at_ functions."""
    return {stack.split(";main;")[1] for stack in folded(cstrace, trace.capture)
            if re.search(r";at_\w+$", stack)}


@pytest.mark.parametrize("flags", ["-O1 -g -static", "-O0 -g"])
def test_report_is_exact(cstrace, traced, flags):
    trace = traced("known-calls.c", flags=flags)
    result = report(cstrace, trace.capture)
    rows = result["rows"]
    assert result["exact"] and result["instructions"] == trace.instructions
    assert {name: rows[name]["calls"] for name in CALLS} == CALLS
    assert "rare" not in rows
    assert rows["spin"]["self"] == rows["spin"]["total"] == SPIN
    assert rows["leaf"]["total"] == rows["leaf"]["self"] + 1000 * 22
    assert rows["fib"]["total"] == rows["fib"]["self"], "recursion counts once"
    assert_outputs_agree(cstrace, trace.capture)


def test_table_is_sorted_and_cut(cstrace, known):
    lines = cstrace("report", "--sort=calls", "--top=5", known.capture).stdout.splitlines()
    assert lines[0] == f"# {known.instructions} instructions"
    assert lines[1].split() == ["self%", "calls", "self", "total", "function"]
    # Which of the C library's functions come between them depends on its version.
    rows = [line.split()[1:] for line in lines[2:7]]
    calls = [row["calls"] for row in report(cstrace, known.capture)["rows"].values()]
    assert [int(row[0]) for row in rows] == sorted(calls, reverse=True)[:5]
    assert ["1973", "fib"] in [row[0:4:3] for row in rows]
    assert ["1001", str(SPIN), str(SPIN), "spin", "(known-calls)"] in rows
    assert re.fullmatch(r"# and \d+ more", lines[7])


def test_report_by_line(cstrace, known):
    lines, functions = (report(cstrace, f"--by={by}", known.capture)["rows"] for by in ("line", "function"))
    leaf, fib, loop = (lines[f"{KNOWN}:{marked_line(KNOWN, mark)}"] for mark in ("leaf", "fib", "loop"))
    assert (leaf["calls"], fib["calls"], loop["calls"]) == (1000, 1972, 1000)
    assert (leaf["self"], leaf["total"]) == (2 * 1000, (2 + 22) * 1000)
    assert loop["total"] == loop["self"] + functions["choose"]["total"]
    assert fib["self"] < fib["total"] < functions["fib"]["total"]


def test_report_by_image(cstrace, traced):
    trace = traced("known-calls.c", flags="-O0 -g")
    rows = {Path(name).name: row for name, row in report(cstrace, "--by=image", trace.capture)["rows"].items()}
    own = [row for row in report(cstrace, trace.capture)["rows"].values()
           if Path(row["image"] or "").name == "known-calls"]
    assert set(rows) == {"known-calls", "libc.so.6", "ld-linux-aarch64.so.1"}
    assert rows["known-calls"]["self"] == sum(row["self"] for row in own)
    assert rows["known-calls"]["total"] == max(row["total"] for row in own)


def test_call_tree_is_exact(cstrace, known):
    calls = calls_of(cstrace, known.capture)
    counts = Counter(call.name for call in calls)
    assert {name: counts[name] for name in CALLS} == CALLS
    assert Counter((call.stack[-1], *call.costs) for call in calls if call.name == "spin") == {
        ("leaf", "22"): 1000, ("main", "10002"): 1}
    assert max(call.stack.count("fib") for call in calls) == 14
    assert [call.name for call in calls if call.stack[-1:] and call.stack[-1] == "getppid"] == [
        "[syscall:getppid]"] * 3
    assert {call.name for call in calls if "return" in call.notes} >= {"_start", "exit"}


def test_call_tree_narrows(cstrace, known):
    calls = calls_of(cstrace, "--function=leaf", known.capture)
    assert Counter((*call.stack, call.name) for call in calls) == {("leaf",): 1000, ("leaf", "spin"): 1000}
    names = [call.name for call in calls_of(cstrace, "--last=5000", known.capture)]
    assert names[0] == "_start" and names.count("spin") == 1 and "fib" not in names
    result = cstrace("decode", "--format=calls", "--function=rare", known.capture, status=3)
    assert "no function named 'rare'" in result.stderr and not result.stdout


def test_time_is_shared_by_instructions(cstrace, traced):
    """This tracer's clock is the instruction count, so the right times are known."""
    trace = traced("known-calls.c", timestamps=300)
    rows = report(cstrace, trace.capture)["rows"]
    assert all(rows[name]["total_time"] == rows[name]["total"] for name in CALLS)
    assert all(rows[name]["self_time"] == rows[name]["self"] for name in CALLS)
    assert {tuple(call.costs[:2]) for call in calls_of(cstrace, "--function=spin", trace.capture)} == {
        ("22", "22"), ("10002", "10002")}
    assert_outputs_agree(cstrace, trace.capture)


def test_time_that_was_not_traced_is_refused(cstrace, known):
    assert "no timestamps" in cstrace("report", "--sort=time", known.capture, status=1).stderr
    assert "no cycle counts" in cstrace("export", "--to=folded", "--weight=cycles", known.capture, status=1).stderr


@pytest.mark.parametrize("flags", BUILDS)
def test_tail_calls_longjmp_and_signals(cstrace, traced, flags):
    trace = traced("unusual-calls.c", flags=flags)
    stacks = {re.sub(r"(qsort|raise);.*;(compare|\[signal])", r"\1;...;\2", stack)
              for stack in marked_stacks(cstrace, trace)}
    assert stacks == {"tail_a;tail_b;at_tail", "jumper;dive;dive;dive;at_bottom", "jumper;at_landing",
                      "nested;nested;at_nested_landing", "signaller;at_resumption",
                      "signaller;raise;...;[signal];handler;at_handler", "signaller;at_escape",
                      "qsort;...;compare;at_callback", "at_end"}
    rows = report(cstrace, trace.capture)["rows"]
    assert [rows[name]["calls"] for name in ("is_even", "is_odd", "handler", "jumper")] == [5001, 5000, 2, 1]


@pytest.mark.parametrize("flags", BUILDS[:2])
def test_exceptions_land_in_the_right_frame(cstrace, traced, flags):
    trace = traced("thrown-calls.cc", flags=flags)
    assert marked_stacks(cstrace, trace) == {
        *("relay;" + "deep::thrower<int>;" * depth + "at_cleanup" for depth in (1, 2, 3)),
        "relay;at_rethrow", "at_catch", "nested;nested;at_middle", "at_end"}
    assert report(cstrace, trace.capture)["rows"]["nested(int)"]["calls"] == 5


def test_stripped_program_keeps_its_functions(cstrace, known, trace_program, tmp_path):
    subprocess.run(["aarch64-linux-gnu-strip", "-o", tmp_path / "bare", known.program], check=True)
    named = report(cstrace, known.capture)["rows"]
    bare = report(cstrace, trace_program(tmp_path / "bare").capture)["rows"]
    found = {(row["calls"], row["self"], row["total"]) for name, row in bare.items() if name.startswith("bare+0x")}
    assert {(named[name]["calls"], named[name]["self"], named[name]["total"]) for name in CALLS} <= found


def test_start_deep_in_a_stack(cstrace, traced, tmp_path):
    trace = traced("int sink;\n"
                   "__attribute__((noipa)) void work(void) { for (volatile int i = 0; i < 400000;) i++; }\n"
                   "__attribute__((noipa)) void down(int n) { n ? down(n - 1) : work(); sink++; }\n"
                   "int main(void) { down(2); return 0; }")
    capture = copy_of(trace, tmp_path / "copy")
    data = (capture / "cstrace.bin").read_bytes()
    (capture / "cstrace.bin").write_bytes(data[len(data) // 32 * 16:])
    work = next(call for call in calls_of(cstrace, capture) if call.name == "work")
    assert work.stack[-4:] == ("main", "down", "down", "down") and work.notes == {"call"}
    assert any(stack.endswith(";main;down;down;down;work") for stack in folded(cstrace, capture))
    rows = report(cstrace, capture)["rows"]
    assert rows["down"]["calls"] == 0
    assert rows["down"]["total"] == rows["down"]["self"] + rows["work"]["self"]
    assert_outputs_agree(cstrace, capture)


def test_missing_library_is_a_hole_in_a_whole_stack(cstrace, traced, tmp_path):
    capture = copy_of(traced("known-calls.c", flags="-O0 -g"), tmp_path / "copy")
    (capture / "libc.so.6").unlink()
    result = report(cstrace, capture)
    assert not result["exact"] and "lower bounds" in result["note"]
    assert [result["rows"][name]["calls"] for name in ("main", "fib", "spin")] == [1, 1973, 1001]
    assert [call.stack[-1] for call in calls_of(cstrace, capture) if call.name == "spin"][-1] == "main"
    for command in (["report"], ["decode", "--format=calls"], ["export", "--to=callgrind"],
                    ["export", "--to=flamegraph"], ["export", "--to=trace-event"]):
        assert "counts are lower bounds" in cstrace(*command, capture).stdout
    assert "counts are lower bounds" in cstrace("export", "--to=folded", capture).stderr


def test_recursion_past_every_limit(cstrace, traced):
    trace = traced("int sink;\n"
                   "__attribute__((noipa)) void after(void) { sink++; }\n"
                   "__attribute__((noipa)) void down(int n) { if (n) down(n - 1); sink++; }\n"
                   "int main(void) { down(70000); after(); return 0; }")
    assert report(cstrace, trace.capture)["rows"]["down"]["calls"] == 70001
    stacks = folded(cstrace, trace.capture)
    assert sum(stacks.values()) == trace.instructions
    assert any(stack.endswith(";main;after") for stack in stacks)
    assert any(stack.endswith(";down;[omitted];down") for stack in stacks)


def test_nothing_decoded_is_status_3(cstrace, known, tmp_path):
    capture = copy_of(known, tmp_path / "copy")
    (capture / "cstrace.bin").write_bytes(bytes(4096))
    for command in (["report"], ["decode", "--format=calls"], ["export", "--to=folded", "-o", tmp_path / "out"]):
        assert not cstrace(*command, capture, status=3).stdout
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["juno_r1_1", "TC2", "tc2-ptm-rstk-t32", "trace_cov_a15",
                                  "ete_spec_1", "q_elem", "armv8_1m_branches"])
def test_outputs_agree_on_the_corpus(cstrace, corpus, name):
    assert_outputs_agree(cstrace, corpus / "snapshots" / name)
