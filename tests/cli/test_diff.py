# SPDX-License-Identifier: Apache-2.0
"""cstrace diff."""
import re
from pathlib import Path

from tests.cli.inputs import copy_of
from tests.cli.profiles import marked_line

KNOWN = Path(__file__).parent / "programs" / "known-calls.c"
LATE = """
#include <stdlib.h>
volatile int sink;
__attribute__((noipa)) void step(int is_odd) { if (is_odd) sink++; }
int main(int argc, char **argv) {
    for (int i = 0; i < 100000; i++)
        step((i == 90000) & (argv[1][0] == 'b'));
    return 0;
}
"""


def place(mark):
    return f"known-calls.c:{marked_line(KNOWN, mark)}"


def test_the_same_run_is_silent(cstrace, traced):
    trace = traced("known-calls.c")
    result = cstrace("diff", trace.capture, traced("known-calls.c", timestamps=300).capture)
    assert not result.stdout and not result.stderr
    cstrace("diff", trace.capture, trace.capture / "perf.data", "--image-dir", trace.capture)


def test_names_the_branch_its_line_and_its_stack(cstrace, traced):
    usual, rare = (traced("known-calls.c", argument).capture for argument in "ab")
    lines = cstrace("diff", usual, rare, status=1).stdout.splitlines()
    assert re.search(rf"#0 +choose\+0x\w+ .*{place('parting')}$", lines[1])
    assert "if (is_rare)" in lines[2]
    assert re.search(rf"#1 +main\+0x\w+ .*{place('loop')}$", lines[3])
    assert re.search(rf"^< .* goes on at choose\+.*{place('usual')}$", lines[-4])
    assert re.search(rf"^> .* goes on at choose\+.*{place('rare')}$", lines[-2])


def test_the_position_is_exact_far_into_a_run(cstrace, traced):
    traces = [traced(LATE, argument) for argument in "ab"]
    flows = [[address for line in cstrace("decode", "--format=ranges", trace.capture).stdout.splitlines()
              if line[0] != "#" for address in range(*(int(edge, 0) for edge in line.split()[1:3]), 4)]
             for trace in traces]
    position = next(index for index, (a, b) in enumerate(zip(*flows)) if a != b)
    result = cstrace("diff", *(trace.capture for trace in traces), status=1)
    assert position > 500000 and result.stdout.startswith(f"The runs part after {position} instructions")


def test_load_addresses_do_not_matter(cstrace, compiled, trace_program):
    low, high = (trace_program(compiled("known-calls.c", f"-O1 -g -static -Wl,-Ttext-segment={base}"))
                 for base in ("0x400000", "0x800000"))
    assert low.digest != high.digest
    assert "different builds" in cstrace("diff", low.capture, high.capture).stderr


def test_trouble_is_status_2(cstrace, traced, tmp_path):
    trace = traced("known-calls.c")
    empty = copy_of(trace, tmp_path / "copy")
    (empty / "cstrace.bin").write_bytes(bytes(4096))
    for others in [empty], [tmp_path / "absent"], [], [trace.capture] * 2:
        assert cstrace("diff", trace.capture, *others, status=2).stderr


def test_alignment_within_string_routines_is_passed_over(cstrace, traced):
    """strlen() takes another path near the end of a page, as a random stack can make it do."""
    source = """
#include <string.h>
_Alignas(4096) char page[8192];
int main(int argc, char **argv) { return strlen(page + (argv[1][0] - 'a') * 4090); }
"""
    for flags in "-O1 -g -static", "-O1 -g":
        start, end = (traced(source, argument, flags=flags).capture for argument in "ab")
        assert "passed over" in cstrace("diff", start, end).stderr
        assert re.search(r"#1 +main\+", cstrace("diff", "--exact", start, end, status=1).stdout)


def test_own_code_passes_over_the_libraries(cstrace, traced):
    source = """
#include <stdlib.h>
volatile int sink;
int main(int argc, char **argv) {
    if (atoi(argv[1]) > 50)
        sink++;
    return 0;
}
"""
    small, padded, large = (traced(source, argument).capture for argument in ("7", "07", "77"))
    assert "With --own-code" in cstrace("diff", small, large, status=1).stdout
    assert re.search(r"#0 +main\+.*program.c:5", cstrace("diff", "--own-code", small, large, status=1).stdout)
    cstrace("diff", "--own-code", small, padded)
