# SPDX-License-Identifier: Apache-2.0
"""export --to=autofdo, llvm, bolt and perf, each through the tools that read it."""
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

from tests.conftest import BUILD
from tests.docs.pages import commands_of

from .conftest import PROGRAMS
from .inputs import FLAGS, PROGRAM, copy_of
from .profiles import marked_line, report
from .test_coverage import output_of
from .tracefiles import line_with

SOURCE = PROGRAMS / "hot.c"
CLANG = ["clang-19", "--target=aarch64-linux-gnu", "-O1", "-g", "-fdebug-info-for-profiling"]
PERF2BOLT = "/usr/lib/llvm-19/bin/perf2bolt"  # by any other name it rewrites the program
GCC_FLAGS = ["-O1 -gdwarf-4 -static", "-O1 -gdwarf-4", "-O1 -gdwarf-4 -Wl,-z,separate-code"]
# Profiles count lines from the function's heading.
RARE, USUAL = (marked_line(SOURCE, mark) - line_with(SOURCE, "void hot(") for mark in ("rare", "usual"))


def functions_of(profile):
    """(name, total, entries, counts by line) of a text profile, the hottest first."""
    found = []
    for name, total, head, body in re.findall(r"^(\w+)(?::| total:)(\d+)(?::| head:)(\d+)\n((?: .*\n)*)",
                                              profile, re.M):
        lines = {int(line): int(count) for line, count in re.findall(r"^ +(\d+)[.\d]*: (\d+)", body, re.M)}
        found.append((name, int(total), int(head), lines))
    return sorted(found, key=lambda function: -function[1])


def assert_hot_is_exact(profile):
    name, _, entries, lines = functions_of(profile)[0]
    assert (name, entries, lines[RARE], lines[USUAL]) == ("hot", 200, 10_000, 100_000)


@pytest.mark.parametrize("linking", ["-static", "-pie", "-fuse-ld=lld"])
def test_the_loop_with_clang(cstrace, trace_program, tmp_path, linking):
    output_of(*CLANG, linking, "-o", tmp_path / "hot", SOURCE)
    cstrace("export", "--to=llvm", "-o", tmp_path / "counts", trace_program(tmp_path / "hot").capture)
    output_of("llvm-profgen-19", "--binary=hot", "--unsymbolized-profile=counts", "--format=text",
              "--output=hot.prof", cwd=tmp_path)
    profile = (tmp_path / "hot.prof").read_text()
    assert_hot_is_exact(profile)
    assert re.search(r"^main:\d+:1$", profile, re.M)
    code = output_of(*CLANG, "-fprofile-sample-use=hot.prof", "-S", "-emit-llvm", "-o-", SOURCE, cwd=tmp_path)
    assert '"function_entry_count", i64 201' in code and "branch_weights" in code


def gcov_profile(folder, program, *options):
    output_of("create_gcov", f"--binary={program}", "--gcov=hot.afdo", "--gcov_version=1", *options,
              cwd=folder)
    return output_of("dump_gcov", "--gcov_version=1", "hot.afdo", cwd=folder)


@pytest.mark.parametrize("flags", GCC_FLAGS)
def test_create_gcov_reads_counts(cstrace, traced, tmp_path, flags):
    trace = traced("hot.c", flags=flags)
    cstrace("export", "--to=autofdo", "-o", tmp_path / "counts", trace.capture)
    assert_hot_is_exact(gcov_profile(tmp_path, trace.program, "--profiler=text", "--profile=counts"))


@pytest.mark.parametrize("flags", GCC_FLAGS)
def test_create_gcov_reads_samples(cstrace, traced, tmp_path, flags):
    trace = traced("hot.c", flags=flags)
    cstrace("export", "--to=perf", "-o", tmp_path / "samples", trace.capture)
    name, _, _, lines = functions_of(gcov_profile(tmp_path, trace.program, "--profile=samples"))[0]
    assert name == "hot" and lines[USUAL] / lines[RARE] == pytest.approx(10, rel=0.05)


def test_every_form_accounts_for_each_instruction(cstrace, traced):
    trace = traced("known-calls.c")
    texts = {form: cstrace("export", f"--to={form}", trace.capture).stdout
             for form in ("autofdo", "llvm", "bolt")}
    singles = {int(at, 16): int(runs) for at, runs in re.findall(r"^(\w+):(\d+)$", texts["autofdo"], re.M)}
    assert sum(singles.values()) == trace.instructions
    for form, text in texts.items():
        runs = Counter()
        for start, last, count in re.findall(r"^(?:[Ff] )?([\da-f]+)[- ](\w+)[: ](\d+)$", text, re.M):
            base = 0x400000 if form == "bolt" else 0
            runs.update(dict.fromkeys(range(int(start, 16) - base, int(last, 16) - base + 4, 4), int(count)))
        assert runs == singles, form


@pytest.mark.parametrize("flags", ["-O1 -no-pie -Wl,-q", "-O1 -Wl,-q"])
def test_perf2bolt(cstrace, traced, tmp_path, flags):
    trace = traced("hot.c", flags=flags)
    cstrace("export", "--to=bolt", "-o", tmp_path / "counts", trace.capture)
    log = output_of(PERF2BOLT, "--pa", "-p", "counts", "-o", "hot.fdata", trace.program, cwd=tmp_path)
    assert re.search(r"mismatching disassembled function contents: \d+ \(0.0%", log)
    into, by_function = Counter(), Counter()
    for line in (tmp_path / "hot.fdata").read_text().splitlines():
        _, source, _, _, target, at, _, count = line.split()
        by_function[source.split("/")[0]] += int(count)
        into[target.split("/")[0], at] += int(count)
    assert by_function.most_common(1)[0][0] == "hot"
    # BOLT reads returns, and leaves them out of its profile.
    assert (into["main", "0"], into["hot", "0"]) == (1, 200)
    # The rare line, and the test before it, which only a branch that is not taken leads to or from.
    assert {10_000, 100_000} <= {count for (name, _), count in into.items() if name == "hot"}


def stacks_of(samples):
    """Each sample's address and its (from, to) pairs, as perf reads them."""
    lines = output_of("perf", "script", "-F", "ip,brstack", "-i", samples).splitlines()
    return [(int(line.split()[0], 16), [(int(a, 16), int(b, 16)) for a, b in re.findall(r"(0x\w+)/(0x\w+)/", line)])
            for line in lines]


def expected_stacks(ranges):
    """From the text of --format=ranges, of a program in which no branch goes to the next instruction."""
    samples, stack, count, end = [], [], 0, None
    for line in ranges.splitlines():
        if line.startswith("#"):
            stack, end = (stack, end) if line.startswith("# context") else ([], None)
            continue
        start, next_end, length = (int(field, 0) for field in line.split("\t")[1:4])
        stack = [(end - 4, start), *stack[:63]] if end not in (None, start) else stack
        count, end = count + length, next_end
        if count >= 1000:
            count -= 1000
            samples.append((end - 4 - 4 * count, stack))
    return samples


def test_samples_hold_the_latest_branches_and_span_no_gap(cstrace, traced, tmp_path):
    capture = copy_of(traced(PROGRAM, flags=FLAGS), tmp_path / "capture")
    trace = bytearray((capture / "cstrace.bin").read_bytes())
    middle = len(trace) // 32 * 16
    trace[middle:middle + 16] = b"\xff\xff\xff\x7f" * 4
    (capture / "cstrace.bin").write_bytes(trace)
    cstrace("export", "--to=perf", "-o", tmp_path / "samples", capture)
    ranges = cstrace("decode", "--format=ranges", capture).stdout
    expected = expected_stacks(ranges)
    assert "# gap" in ranges and len(expected) > 20 and stacks_of(tmp_path / "samples") == expected


@pytest.mark.parametrize("through_pipe", [False, True])
def test_perf_report_shows_branch_stacks(cstrace, traced, tmp_path, through_pipe):
    captures = [traced("hot.c", *words, flags=GCC_FLAGS[1]).capture for words in ([], ["x"])]
    data = cstrace("export", "--to=perf", "-o", "-" if through_pipe else tmp_path / "samples", *captures,
                   text=False).stdout
    shown = subprocess.run(["perf", "report", "--stdio", "-b", "-i",
                            "-" if through_pipe else tmp_path / "samples"], input=data, check=True,
                           capture_output=True)
    rows = re.findall(r"^ *([\d.]+)% .*?\[\.\] (\S+) +\[\.\] (\S+)", shown.stdout.decode(), re.M)
    assert rows[0][1:] == ("hot", "hot") and float(rows[0][0]) > 90
    assert ("main", "warm") in [row[1:] for row in rows]


def test_samples_narrow_to_the_named_file(cstrace, traced, tmp_path):
    trace = traced("hot.c", flags=GCC_FLAGS[1])
    cstrace("export", "--to=perf", "-o", tmp_path / "all", trace.capture)
    cstrace("export", "--to=perf", "-o", tmp_path / "own", "--binary", trace.program, trace.capture)
    own = report(cstrace, "--by=image", trace.capture)["rows"]["hot"]["self"]
    assert len(stacks_of(tmp_path / "all")) == trace.instructions // 1000 > own // 1000 + 20
    assert len(stacks_of(tmp_path / "own")) == pytest.approx(own / 1000, abs=5)


def test_too_short_a_trace_gives_no_file(cstrace, traced, tmp_path):
    trace = traced('void _start(void) { __asm__("mov x0, 0; mov x8, 93; svc 0"); }', flags="-static -nostdlib")
    result = cstrace("export", "--to=perf", "-o", tmp_path / "samples", trace.capture, status=3)
    assert "too little ran" in result.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("page, results", [
    ("docs/coverage.md", ["coverage-html/index.html"]),
    ("docs/pgo.md", ["program.prof", "faster", "program.afdo", "program.fdata", "bolted", "sampled.afdo"])])
def test_the_manual_s_commands(trace_program, tmp_path, page, results):
    """The tracer stands in for the board."""
    shutil.copy(SOURCE, tmp_path / "program.c")
    for command in commands_of(page):
        if recording := re.fullmatch(r"cstrace record -o (\S+) -- (.*)", command.text):
            program, *words = recording[2].split()
            (tmp_path / recording[1]).symlink_to(trace_program(tmp_path / program, *words).capture)
        else:
            output_of("sh", "-c", command.text, cwd=tmp_path, env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
    assert all((tmp_path / name).stat().st_size > 100 for name in results)


@pytest.mark.parametrize("form", ["autofdo", "llvm"])
def test_a_binary_with_no_line_table_is_warned_of(cstrace, traced, form):
    bare, described = (cstrace("export", f"--to={form}", traced("hot.c", flags=flags).capture).stderr
                       for flags in ("-O1 -static", "-O1 -g -static"))
    assert "line table" in bare and "line table" not in described
