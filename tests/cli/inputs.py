# SPDX-License-Identifier: Apache-2.0
"""What the tests of inputs share: a small traced program, and ways to look at a capture."""
import json
import re
import shutil

from tests.tracer import flow_digest

# It needs no C library, so its capture is a few kilobytes with several sync points.
PROGRAM = """
volatile unsigned long sum;
__attribute__((noinline)) void odd(long n) { sum += n; }
__attribute__((noinline)) void even(long n) { sum ^= n; }
void _start(void)
{
    for (unsigned long n = 0, seed = 1; n < 3000; n++) {
        seed = seed * 6364136223846793005 + 1;
        (seed >> 62 & 1 ? odd : even)(n);
    }
    __asm__ volatile("mov x0, 0; mov x8, 93; svc 0");
}
"""
FLAGS = "-O1 -static -nostdlib -Wl,--build-id"


def copy_of(trace, folder):
    """A plain snapshot that a test may change."""
    return shutil.copytree(trace.capture, folder, ignore=shutil.ignore_patterns("perf.data", "*.txt"))


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def flow(cstrace, *arguments, **options):
    return flow_digest(cstrace("decode", "--format=ranges", *arguments, **options).stdout)


def truth(trace):
    return trace.instructions, trace.digest


def info(cstrace, *arguments, status=0):
    return json.loads(cstrace("info", "--json", *arguments, status=status).stdout)


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


def export_formats(cstrace):
    """Every one that this build has, so that a new one is tested from its first day."""
    listed = cstrace("export", "--help").stdout.split("Formats:\n")[1].split("\n\n")[0]
    return re.findall(r"(?m)^  (\S+)", listed)
