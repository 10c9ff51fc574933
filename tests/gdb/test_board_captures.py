# SPDX-License-Identifier: Apache-2.0
"""Real gdb on the virtual board's captures, held against the board's log of what ran."""
import re

import pytest

from tests.board import flow
from tests.board.board import Board
from tests.docs.pages import lines_of
from tests.gdb import recordings
from tests.gdb.model import Run
from tests.gdb.walk import check_walk


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return recordings.record(Board(tmp_path_factory.mktemp("board")))


def capture(jobs, name):
    return jobs[name].check().folder / "cap"


def logged(jobs, name, tid):
    """One thread's instructions."""
    return Run(flow.read_log(jobs[name].folder / "ran.log", tid))


def with_calls(run, debug, folder, since=0):
    """Follows the calls from moment @since on. Earlier code may be of another program."""
    del run.pcs[:since], run.tids[:since]
    return run.follow_calls(debug.code(folder, run.pcs))


def check_crash(run, stop):
    """The fatal instruction never ran, so it follows the last that did."""
    run.pcs.append(stop.pc)
    run.tids.append(stop.tid)
    run.callers.clear()
    run.follow_calls(run.code).check(stop, len(run.pcs) - 1)


def line_of(program, remark):
    lines = (recordings.PROGRAMS / program).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {remark} */" in line)


def test_who_freed_it(debug, jobs):
    folder = capture(jobs, "freed")
    crash, _, freed, threads, _, _, again = debug(
        folder, "break free", "reverse-continue", "info threads", "delete", "thread 1",
        "continue")
    assert crash.names == ["serve", "main"] and "SIGSEGV" in crash.text
    check_crash(with_calls(logged(jobs, "freed", crash.tid), debug, folder), crash)
    janitor = with_calls(logged(jobs, "freed", freed.tid), debug, folder)
    janitor.check(freed, janitor.last_at(freed.pc))
    assert freed.tid != crash.tid and {"free", "expire", "tidy_up"} <= set(freed.names)
    assert re.search(rf"Thread {crash.tid} .*(nanosleep|syscall_cancel)", threads.text)
    assert again.pcs == crash.pcs and "received signal SIGSEGV" in again.text


def test_a_smashed_stack(debug, jobs):
    folder = capture(jobs, "smashed")
    crash, leaving, _, filling, trace = debug(folder, "reverse-stepi", "break fill",
                                              "reverse-continue", "backtrace")
    assert f"{crash.pc:x}".count("41") >= 5 and crash.names == [None, "welcome", "main"]
    run = with_calls(logged(jobs, "smashed", crash.tid), debug, folder)
    run.check(leaving, len(run.pcs) - 1)
    run.check(filling, run.last_at(filling.pc))
    assert re.findall(r"(?m)^#\d.* (\w+) \(", trace.text) == ["fill", "greet", "welcome", "main"]
    assert "corrupt" not in trace.text


def test_a_core_holds_only_at_the_crash(debug, jobs):
    probes = "print attempts", "print/x $x29"
    stops = debug(capture(jobs, "smashed"), *probes, "reverse-stepi", *probes, "continue", *probes,
                  options=["--core", jobs["smashed"].folder / "core"])
    assert re.findall(r"\$\d+ = (.*)", "".join(stop.text for stop in stops)) == [
        "42", "0x4141414141414141", "<unavailable>", "<unavailable>", "42", "0x4141414141414141"]
    assert stops[0].names == [None, "welcome", "main"]


def test_a_core_gives_the_callers_variables(debug, jobs):
    *_, local, same, _, earlier = debug(
        capture(jobs, "freed"), "set $user = user", "up", "print janitor", "print $user == session",
        "reverse-next", "print janitor", options=["--core", jobs["freed"].folder / "core"])
    assert "_M_thread = 0" in local.text and "true" in same.text
    assert "<unavailable>" in earlier.text and earlier.names == ["main"]


def test_the_core_of_another_run_is_refused(cstrace, jobs):
    folder = capture(jobs, "smashed")
    for core, message in ((jobs["freed"].folder / "core", "is of another run"),
                          (folder / "images/smash", "is not the core file")):
        assert message in cstrace("gdb", folder, "--core", core, status=1).stderr


def test_nothing_unknown_has_a_value(debug, jobs):
    stops = debug(capture(jobs, "shapes"), "break plugin_run", "reverse-continue", "print count",
                  "print sum", "print total", "print $x0", "print $sp", "print $d0", "finish",
                  "print $", "set variable total = 1")
    assert [stop.text.split(" = ")[1].strip() for stop in stops[3:9] + stops[10:11]] == [
        "<unavailable>"] * 7
    assert "= 0" not in stops[9].text and "Cannot access memory" in stops[11].text


def test_source_steps_in_a_pie_and_its_library(debug, jobs):
    first, second, third = (line_of("shapes.c", f"the {n} call")
                            for n in ("first", "second", "third"))
    script = [
        ("tbreak main", None), ("reverse-continue", ["main"]),
        ("step", ["plugin_run", "main"]),  # through the PLT and the dynamic linker
        ("reverse-finish", first), ("next", second), ("next", third),
        ("reverse-next", second), ("step", ["descend", "main"]), ("finish", third),
        ("tbreak leaf", None), ("continue", ["leaf", "inlined", "outer", "pass_on", "main"]),
        ("up", line_of("shapes.c", "in inlined")), ("up", None), ("finish", ["main"]),
        ("reverse-step", ["outer", "pass_on", "main"]), ("reverse-finish", third),
        (f"until {line_of('shapes.c', 'after the loop')}", line_of("shapes.c", "after the loop")),
        ("break descend", None), ("ignore $bpnum 2", None),
        ("reverse-continue", ["descend"] * 4 + ["main"]), ("delete", None),
        (f"advance {line_of('shapes.c', 'the recursion')}", ["descend"] * 4 + ["main"]),
        ("next", ["descend"] * 4 + ["main"]),
    ]
    folder = capture(jobs, "shapes")
    start, *stops = debug(folder, *(command for command, _ in script))
    run = with_calls(logged(jobs, "shapes", start.tid), debug, folder)
    run.check(start, len(run.pcs) - 1)
    for stop, (command, right) in zip(stops, script):
        assert right in (None, stop.line, stop.names), (command, stop)
        moments = [each for each, pc in enumerate(run.pcs) if pc == stop.pc]
        shown = run.calls_among(stop.pcs[1:])
        assert any(run.return_addresses(each)[:len(shown)] == shown for each in moments), command


def test_shortcuts(debug, jobs):
    folder = capture(jobs, "shapes")
    end, slowest, calls, second, start, missing, unknown = debug(
        folder, "cstrace call plugin_run slowest", "cstrace calls 2", "cstrace call plugin_run 2",
        "cstrace start", "cstrace call plugin_run 12", "cstrace go")
    run = with_calls(logged(jobs, "shapes", end.tid), debug, folder)
    entries = [each for each, pc in enumerate(run.pcs) if pc == slowest.pc]
    assert "Call 8 of 11" in slowest.text and len(entries) == 11
    run.check(slowest, entries[7])
    run.check(second, entries[1])
    run.check(start, 0)
    two_calls = ["plugin_run"] * 2
    assert re.findall(r"(?m)(\w+)$", calls.text) == [*two_calls, "here", *two_calls]
    assert "shows 11 such calls" in missing.text and "no shortcut" in unknown.text
    time = re.search(r"\d+\.\d{9}", calls.text)[0]
    _, there, _, before = debug(folder, f"cstrace time {time}", "reverse-stepi", "cstrace now")
    assert time in there.text and float(re.search(r"\d+\.\d{9}", before.text)[0]) < float(time)


def test_each_moment_has_its_own_code(debug, jobs):
    """Two libraries take turns at one address, and before an exec there is another program."""
    stops = debug(capture(jobs, "relay"), "break plugin_run", "reverse-continue", "info symbol $pc",
                  "reverse-continue", "info symbol $pc", "break tick", "reverse-continue",
                  "delete 2", "continue", "info symbol $pc")
    assert [re.search(r"\w+\.so", stops[at].text)[0] for at in (3, 5, 10)] == [
        "two.so", "one.so", "one.so"]
    printed = [int(line, 16) for line in jobs["relay"].stdout.split()]
    assert [0 <= stops[at].pc - pc < 16 for at, pc in zip((4, 2), printed)] == [True, True]
    assert stops[7].names[:2] == ["tick", "run"]


@pytest.mark.parametrize("there, command", [("end", "reverse-continue"), ("start", "continue")])
def test_no_thread_slips_past_a_breakpoint(debug, jobs, there, command):
    *_, edge, counts = debug(capture(jobs, "threads"), f"cstrace {there}", "break tick",
                             "ignore 1 1000", command, "info breakpoints")
    assert "hit 200 times" in counts.text and " of the trace." in edge.text


def test_another_thread_steps_from_where_it_was(debug, jobs):
    folder = capture(jobs, "threads")
    _, _, _, first, _, _, other, back, forth = debug(
        folder, "break tick", "ignore 1 100", "reverse-continue", "delete", "info threads",
        "python next(t for t in gdb.selected_inferior().threads() "
        "if t != gdb.selected_thread()).switch()", "reverse-stepi", "stepi")
    pcs = logged(jobs, "threads", other.tid).pcs
    assert first.tid != other.tid == back.tid == forth.tid and forth.pcs == other.pcs
    assert (back.pc, other.pc) in zip(pcs, pcs[1:])


def test_a32_and_t32_and_the_exec_into_them(debug, jobs):
    end, thumb, _, leaf, arm, _, border, tick = debug(
        capture(jobs, "narrow"), "x/2i $pc", "break leaf", "reverse-continue", "x/2i $pc",
        "break tick", "reverse-continue", "reverse-continue")
    for listing, size in (thumb, 2), (arm, 4):
        this, following = (int(each, 16) for each in re.findall(r"(0x\w+) <\S+>:", listing.text))
        assert following - this == size
    ranges = flow.read_log(jobs["narrow"].folder / "ran.log", end.tid)
    assert end.pc == ranges[-1].end - 2 and leaf.pc in {item.start for item in ranges}
    assert leaf.names == ["leaf", "inlined", "outer", "pass_on", "main"]
    assert "enters 64-bit code" in border.text and tick.names[:2] == ["tick", "run"]


def test_a_service_capture(debug, jobs):
    folder = capture(jobs, "service")
    crash, _, call, _, edge = debug(folder, "break collatz", "reverse-continue", "delete",
                                    "reverse-continue")
    assert crash.names[0] == "fall" and call.names[:2] == ["collatz", "fall"]
    run = with_calls(logged(jobs, "service", crash.tid), debug, folder)
    run.check(call, run.last_at(call.pc))
    check_crash(run, crash)
    assert re.search("start of the trace|starts with a gap", edge.text)


def test_a_kernel_oops(debug, jobs):
    folder = capture(jobs, "oops")
    oops, code, before, _, call = debug(folder, "x/i $pc", "reverse-stepi",
                                        "break __arm64_sys_delete_module", "reverse-continue")
    assert "oops" in oops.text and re.search(r"ldr\s+x0, \[x0\]", code.text)
    assert oops.names[:2] == ["exit_nls_koi8_r", "__arm64_sys_delete_module"]
    assert oops.names[1:] == call.names and "el0_svc" in call.names
    run = logged(jobs, "oops", oops.tid)
    entry = run.last_at(oops.pcs[-1] - 4, run.last_at(call.pc))
    del run.pcs[run.last_at(before.pc) + 1:]
    run = with_calls(run, debug, folder, since=entry)
    run.check(call, run.last_at(call.pc))
    run.check(before, len(run.pcs) - 1)
    check_crash(run, oops)


@pytest.mark.parametrize("name", ["shapes", "threads"])
def test_random_walk(cstrace, debug, jobs, name):
    folder = capture(jobs, name)
    check_walk(debug, folder, with_calls(Run(flow.decode(cstrace, folder)), debug, folder), 1, 400)


def test_the_manuals_walk_through(debug, jobs):
    """Each line that the page shows is printed. Its numbers and paths are those of another run."""
    lines = [line for heading, language, line in lines_of("docs/gdb.md")
             if heading == "Who freed it?" and language == "text"]
    commands = [line.removeprefix("(gdb) ") for line in lines if line.startswith("(gdb) ")]
    stops = iter(debug(capture(jobs, "freed"), *commands))
    printed = next(stops).text
    assert len(commands) > 4
    for line in lines:
        if line.startswith("(gdb) "):
            printed = next(stops).text
            continue
        pieces = re.split(r"0x\w+|\d[\d.]*|\.\.\.|\s+", line)
        assert re.search(".*".join(map(re.escape, filter(None, pieces))), printed), (line, printed)
