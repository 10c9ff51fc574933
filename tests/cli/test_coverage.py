# SPDX-License-Identifier: Apache-2.0
"""export --to=lcov, and the choice of a binary that the compiler profiles share with it."""
import re
import shutil
import subprocess

import pytest

from tests import tracer

from .conftest import PROGRAMS
from .inputs import copy_of
from .tracefiles import line_with, read_tracefile, stated_runs

SOURCE = PROGRAMS / "covered.c"
PLAIN = "-O0 -g -static"
CALLS = {"main": 1, "third": 34, "drain": 1, "bump": 110, "refuse": 0}


def output_of(*command, **options):
    return subprocess.run([*map(str, command)], check=True, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, **options).stdout


def coverage(cstrace, *arguments, source=SOURCE):
    return read_tracefile(cstrace("export", "--to=lcov", *arguments).stdout)[str(source)]


def assert_stated_runs(covered, times=1):
    stated = stated_runs(SOURCE)
    assert {line: covered.lines.get(line) for line in stated} == \
        {line: runs * times for line, runs in stated.items()}
    assert covered.calls == {name: calls * times for name, calls in CALLS.items()}


@pytest.mark.parametrize("flags", [PLAIN, "-O0 -gdwarf-4", "-O1 -g -static", "-O2 -g",
                                   "-O0 -g -static-pie -gz", "-O0 -g -gsplit-dwarf -no-pie"])
def test_counts_are_exact(cstrace, traced, flags):
    assert_stated_runs(coverage(cstrace, traced("covered.c", flags=flags).capture))


def test_branches_are_counted_both_ways(cstrace, traced):
    branches = coverage(cstrace, traced("covered.c", flags=PLAIN).capture).branches
    assert branches == {line_with(SOURCE, text): counts for text, counts in {
        "code > 3": [None, None], "while (*left)": [1, 6], "for (": [1, 100], "i % 3": [34, 66],
        "left == i": [0, 100], "left++": [1, 10], "argc > 1": [0, 1]}.items()}


def test_lines_agree_with_gcov(cstrace, traced, tmp_path):
    output_of("cc", "--coverage", "-o", "covered", SOURCE, cwd=tmp_path)
    output_of(tmp_path / "covered")
    listing = output_of("gcov", "--stdout", "covered.gcda", cwd=tmp_path)
    theirs = {int(line): int(runs.replace("#", "0"))
              for runs, line in re.findall(r"^ *([\d#]+)\*?: *(\d+):", listing, re.M)}
    ours = coverage(cstrace, traced("covered.c", flags=PLAIN).capture).lines
    del theirs[line_with(SOURCE, "void drain(")]  # gcov gives this heading the count of the loop
    assert len(theirs) > 20 and {line: ours.get(line) for line in theirs} == theirs


def test_genhtml_accepts_it(cstrace, traced, tmp_path):
    result = cstrace("export", "--to=lcov", "-o", tmp_path / "coverage.info",
                     traced("covered.c", flags=PLAIN).capture)
    summary = output_of("genhtml", "--branch-coverage", "-o", "html", "coverage.info", cwd=tmp_path)
    # lcov 2 says that it works out where functions end. lcov 1 could not read a file that told it.
    assert not result.stderr and not re.search("WARNING(?!.*derive function end lines)", summary)
    assert "(4 of 5 functions)" in summary and "(10 of 14 branches)" in summary
    page = next(tmp_path.glob("html/**/covered.c.gcov.html")).read_text()
    assert re.search('(lineNoCov|tlaUNC)"> +0 : ', page)


def test_captures_merge_and_other_builds_are_named(cstrace, traced):
    usual, refusing = (traced("covered.c", *words, flags="-O2 -g").capture for words in ([], ["x"]))
    other, stranger = traced("covered.c", flags=PLAIN), traced("hot.c").capture
    result = cstrace("export", "--to=lcov", usual, other.capture, refusing, stranger)
    assert read_tracefile(result.stdout)[str(SOURCE)].calls == \
        {name: 2 * calls for name, calls in CALLS.items()} | {"refuse": 1}
    assert f"{other.capture} is left out: it ran another build of covered" in result.stderr
    assert f"{stranger} is left out: it has no instruction of covered" in result.stderr
    assert_stated_runs(coverage(cstrace, "--binary", other.program, usual, other.capture,
                                other.capture), times=2)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_stripped_program_takes_lines_from_the_named_file(cstrace, compiled, trace_program,
                                                            tmp_path, build_id):
    program = compiled("covered.c", f"{PLAIN} -Wl,--build-id={build_id}")
    output_of("aarch64-linux-gnu-strip", "-o", tmp_path / "shipped", program)
    capture = trace_program(tmp_path / "shipped").capture
    assert "shipped has no debug information" in cstrace("export", "--to=lcov", capture, status=3).stderr
    assert_stated_runs(coverage(cstrace, "--binary", program, capture))
    if build_id != "none":
        output_of("aarch64-linux-gnu-objcopy", "--only-keep-debug", program, tmp_path / "debug")
        assert_stated_runs(coverage(cstrace, "--binary", tmp_path / "debug", capture))


def test_the_named_file_supplies_code_that_the_capture_lacks(cstrace, traced):
    trace = traced("covered.c", flags=PLAIN)
    assert_stated_runs(coverage(cstrace, "--binary", trace.program, trace.capture / "perf.data"))


def test_a_library(cstrace, compiled, traced):
    library = compiled("covered.c", "-O0 -g -shared -fPIC -Dmain=run")
    trace = traced("int run(int, char **); int main(void) { return run(1, 0); }", flags=f"-g {library}")
    assert coverage(cstrace, "--binary", library, trace.capture).calls["run"] == 1
    assert str(SOURCE) not in cstrace("export", "--to=lcov", trace.capture).stdout


def test_overloads_lambdas_and_templates(cstrace, traced, tmp_path):
    source = tmp_path / "names.cc"
    source.write_text("""static int f(int x) { return x; }
        static int f(long x) { return x; }
        template <class A, class B> static A sum(A a, B b) { return a + b; }
        int main() {
            auto twice = [](int x) { return 2 * x; };
            return f(0) + f(0L) + f(0L) + sum(0, 0) + sum(0L, 0) + twice(0);
        }""")
    covered = coverage(cstrace, traced(source, flags=PLAIN).capture, source=source)
    assert sorted(covered.calls.values()) == [1, 1, 1, 1, 1, 2]
    assert [covered.lines[line] for line in (1, 2, 3)] == [1, 2, 2]


def test_data_among_the_code_is_no_branch(cstrace, traced):
    trace = traced('int main(void) { __asm__("b 1f; .word 0x54000040; 1:"); }', flags=PLAIN)
    assert not coverage(cstrace, trace.capture, source=trace.program.with_suffix(".c")).branches


def test_code_that_the_linker_dropped_is_left_out(cstrace, traced, tmp_path):
    source = tmp_path / "dropped.c"
    source.write_text(SOURCE.read_text() + "void dropped(void) {\n" + "sink++;\n" * 300 + "}\n")
    flags = "-O0 -g -ffunction-sections -Wl,--gc-sections"
    assert coverage(cstrace, traced(source, flags=flags).capture, source=source) == \
        coverage(cstrace, traced("covered.c", flags=PLAIN).capture)


def test_gaps_make_lower_bounds(cstrace, traced, tmp_path):
    capture = copy_of(traced("covered.c", flags="-O2 -g"), tmp_path / "capture")
    (capture / "ld-linux-aarch64.so.1").unlink()
    for form in "autofdo", "llvm", "bolt", "perf", "lcov":
        result = cstrace("export", f"--to={form}", "-o", tmp_path / form, capture)
        assert "counts are lower bounds: the trace has gaps" in result.stderr
    assert (tmp_path / "lcov").read_text().startswith("# counts are lower bounds")
    assert "4 of 5 functions" in output_of("genhtml", "-o", "html", "lcov", cwd=tmp_path)


@pytest.mark.parametrize("form", ["lcov", "autofdo", "llvm", "bolt", "perf"])
def test_nothing_is_written_for_a_file_that_did_not_run(cstrace, traced, compiled, tmp_path, form):
    capture = traced("covered.c", flags=PLAIN).capture
    for binary, status, message in (
            (compiled("covered.c", "-O2 -g"), 3, "another build of"),
            (compiled("hot.c"), 3, "the trace has no instruction of"),
            (SOURCE, 1, "is not an ELF file"), (tmp_path / "absent", 1, "No such file")):
        result = cstrace("export", f"--to={form}", "--binary", binary, "-o", tmp_path / "out", capture,
                         status=status)
        assert message in result.stderr and not list(tmp_path.iterdir())


def test_two_programs_need_a_choice(cstrace, traced, tmp_path):
    traces = traced("hot.c"), traced("covered.c", flags=PLAIN)
    both = tracer.combine(tmp_path, traces)
    assert "one that ran: hot, covered" in cstrace("export", "--to=lcov", both, status=3).stderr
    assert_stated_runs(coverage(cstrace, "--binary", traces[1].program, both))


def test_the_binary_is_never_overwritten(cstrace, traced, tmp_path):
    trace = traced("covered.c", flags=PLAIN)
    binary = shutil.copy(trace.program, tmp_path / "covered")
    assert cstrace("export", "--to=lcov", "--binary", binary, "-o", binary, trace.capture,
                   status=None).returncode
    assert binary.read_bytes() == trace.program.read_bytes()
