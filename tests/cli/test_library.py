# SPDX-License-Identifier: Apache-2.0
"""The library and its Python module give a tool's author what the command shows."""
import json
import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from tests.cli.inputs import truth
from tests.conftest import BUILD, ROOT
from tests.tracer import flow_digest

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "python"), "PYTHONDONTWRITEBYTECODE": "1",
                            "LD_LIBRARY_PATH": str(BUILD / ".libs")}
READERS = ["decoder/analysis/**/*", "decoder/output/**/*", "cli/decode*", "cli/report*",
           "cli/annotate*", "cli/diff*", "cli/export*", "cli/reading*", "cli/functions*",
           "cli/gdb/*"]


def run(*command):
    result = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def script(text, *arguments):
    return run(sys.executable, "-c", "import sys, cstrace\n" + text, *arguments)


def compile_c(source, folder):
    run("cc", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/decoder/include", "-o", folder / "program",
        source, f"-L{BUILD}/.libs", "-lcstrace")
    return folder / "program"


def counts(text):
    return {name: int(count) for count, name in (line.split(" ", 1) for line in text.splitlines())}


@pytest.fixture(name="tails")
def with_tail_calls_and_plt_stubs(traced):
    return traced("unusual-calls.c", flags="-O2 -g")


def test_both_examples_count_calls_as_report_does(cstrace, tails, tmp_path):
    expected = Counter()
    for row in json.loads(cstrace("report", "--json", tails.capture).stdout)["rows"]:
        expected += {row["name"]: row["calls"]}
    assert {"tail_b": 1, "at_tail": 1, "raise@plt": 2}.items() <= expected.items()
    assert counts(run(sys.executable, ROOT / "examples/count-calls.py", tails.capture)) == expected
    names = ["tail_a", "tail_b", "at_tail", "dive", "qsort@plt", "raise@plt", "raise", "compare"]
    assert counts(run(compile_c(ROOT / "examples/count-calls.c", tmp_path), tails.capture,
                      *names)) == {name: expected[name] for name in names}


def test_the_slowest_calls_come_with_their_callers(traced):
    capture = traced(ROOT / "examples/slow-request.c", flags="-O1 -g", timestamps=300).capture
    text = run(sys.executable, ROOT / "examples/slowest-calls.py", capture, "remember")
    assert re.match(r"call 1500 took 3\d{5} ticks from \d+\n"
                    r" +handle \S+/slow-request.c:\d+\n +main ", text)


def test_instructions_are_those_that_ran(squares):
    text = script("""
for each in cstrace.open(sys.argv[1]).instructions():
    print(0, each.address, each.address + len(each.code), 1, sep="\\t")""", squares.capture)
    assert flow_digest(text) == truth(squares)


def test_values_outlive_their_capture(tails):
    assert script("""
import gc
(call,) = cstrace.open(sys.argv[1]).calls("at_bottom")
gc.collect()
frame = call.stack[0]
print(frame.function, frame.image.symbol(frame.offset), frame.image.line(frame.offset).file[-15:])
""", tails.capture).split() == ["dive", "dive", "unusual-calls.c"]


def test_threads_and_mappings_are_those_recorded(tails):
    program = tails.program.name
    lines = script("""
capture = cstrace.open(sys.argv[1] + "/perf.data", image_dirs=[sys.argv[1]])
(thread,) = capture.threads()
print(thread.name, {call.thread.tid for call in capture.calls("main")} == {thread.tid})
for each in capture.mappings(thread.tid):
    print(each.image.name, each.start)""", tails.capture).splitlines()
    assert lines[0] == f"{program} True"
    assert sorted(lines[1:]) == sorted(f"{image.file} {image.address}"
                                       for image in tails.core.images)


def test_an_error_has_its_message_and_hint(tails):
    missing, misspelt = script("""
for path, name in ("/nonexistent", None), (sys.argv[1], "dove"):
    try:
        next(cstrace.open(path).calls(name))
    except cstrace.Error as error:
        print(error.message, "|", error.hint)""", tails.capture).splitlines()
    assert "/nonexistent" in missing and re.search("'dove'.* [|] did you mean 'dive'", misspelt)


def test_the_module_lays_out_structures_as_the_headers_do(tmp_path):
    checks = script("""
import ctypes
lent_or_sized = "cst_call", "cst_function", "cst_thread", "cst_instruction", "cst_capture_options"
for name, kind in vars(cstrace._library).items():
    if name.startswith("cst_") and name not in lent_or_sized:
        print(f'_Static_assert(sizeof(struct {name}) == {ctypes.sizeof(kind)}, "{name}");')
    for member, _ in getattr(kind, "_fields_", []):
        field = getattr(kind, member)
        print(f"_Static_assert(offsetof(struct {name}, {member}) == {field.offset} && "
              f"sizeof(((struct {name} *)0)->{member}) == {field.size}, \\"{name}\\");")""")
    assert checks.count("\n") > 60
    headers = "".join(f"#include <cstrace/{path.name}>\n"
                      for path in ROOT.glob("decoder/include/cstrace/*.h"))
    (tmp_path / "check.c").write_text(headers + checks + "int main(void) {}\n")
    compile_c(tmp_path / "check.c", tmp_path)


def test_an_option_from_a_later_version_is_refused_unless_it_is_zero(squares, tmp_path):
    (tmp_path / "later.c").write_text("""
#include <stdio.h>
#include <cstrace/decoder.h>
int main(int argc, char **argv)
{
    struct { struct cst_decoder_options known; long later; } options = { 0 };
    options.known.size = sizeof(options);
    struct cst_capture *capture = cst_capture_open(argv[argc - 1], NULL, NULL);
    struct { struct cst_totals known; long later; } totals = { .later = 7 };
    struct cst_decoder *decoder = cst_decoder_new(capture, &options.known, NULL);
    struct cst_error *error = NULL;

    cst_decoder_totals_sized(decoder, CST_ALL_SOURCES, &totals.known, sizeof(totals));
    options.later = 1;
    decoder = cst_decoder_new(capture, &options.known, &error);
    printf("%ld %d", totals.later, !decoder && cst_error_code(error) == CST_ERROR_UNSUPPORTED);
}""")
    assert run(compile_c(tmp_path / "later.c", tmp_path), squares.capture) == "0 1"


def test_the_reading_commands_need_only_public_headers():
    files = [path for pattern in READERS for path in ROOT.glob(pattern + ".[ch]")]
    assert len(files) > 100
    assert [(path.name, header) for path in files for header in re.findall(
        r'#include "(decoder/(?!analysis/|output/).*)"', path.read_text())] == []
