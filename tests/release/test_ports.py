# SPDX-License-Identifier: Apache-2.0
"""cstrace built for a 32-bit host, and built on musl. Each takes a cross build of its own."""
import json
import os
import re

import pytest

from tests.board.board import Board
from tests.cli.inputs import FLAGS, PROGRAM, copy_of, truth
from tests.conftest import BUILD, ROOT
from tests.release.conftest import output, run
from tests.release.test_packages import RECORD, assert_recorded_what_ran
from tests.test_units import PROGRAMS, assert_passes
from tests.tracer import flow_digest

pytestmark = pytest.mark.slow

READING_COMMANDS = ["info --json", "decode --jobs=2", "decode --format=jsonl", "decode --last=20",
                    "decode --format=packets", "report", "export --to=trace-event"]
ARMHF, MUSL = ROOT / "build/armhf", ROOT / "build/musl"


@pytest.fixture(scope="module")
def qemu_arm():
    run("build", "armhf", "cstrace", "cstraced", *PROGRAMS)
    sysroot = output("bash", "-c", ". tests/packages.sh; . tests/release/ports.sh; armhf_sysroot",
                     cwd=ROOT).strip()
    return "qemu-arm", "-E", f"LD_LIBRARY_PATH={sysroot}/usr/lib/arm-linux-gnueabihf"


@pytest.fixture(scope="module")
def on_musl():
    run("build", "musl", "cstrace")
    assert "GLIBC" not in output("strings", MUSL / "cstrace")
    return MUSL / "cstrace"


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit_on_armhf(qemu_arm, program):
    assert_passes(*qemu_arm, ARMHF / program, cwd=ARMHF)


@pytest.mark.parametrize("command", READING_COMMANDS)
def test_armhf_reads_as_this_host_does(qemu_arm, cstrace, trace, command):
    arguments = *command.split(), trace.capture
    assert output(*qemu_arm, ARMHF / "cstrace", *arguments) == cstrace(*arguments).stdout


def test_armhf_decodes_trace_beyond_4_gib(qemu_arm, trace, tmp_path):
    """The file starts with a hole, so an offset cut to 32 bits would find no trace."""
    capture = copy_of(trace, tmp_path / "capture")
    frames = (capture / "cstrace.bin").read_bytes()
    with open(capture / "cstrace.bin", "wb") as file:
        file.seek(2**32 + 2**24)
        file.write(frames)
    assert os.path.getsize(capture / "cstrace.bin") > 2**32
    ranges = output(*qemu_arm, ARMHF / "cstrace", "decode", "--format=ranges", "--jobs=2", capture)
    assert flow_digest(ranges) == truth(trace)


def test_musl_records_on_a_bare_root(on_musl, cstrace, tmp_path):
    board = Board(tmp_path)
    board.compile("work.c", "-static")
    jobs = board.run({"record": RECORD, "doctor": "cstrace doctor",
                      "missing": "cstrace info absent"}, "--bare", on_musl, log=True)
    assert_recorded_what_ran(jobs["record"], cstrace)
    assert "This machine can trace" in jobs["doctor"].check().stdout
    assert "No such file" in jobs["missing"].check(1).stderr


def test_musl_decodes_on_several_threads(on_musl, traced):
    """musl gives a thread a stack of only 128 KiB."""
    long = traced(PROGRAM.replace("3000", "3000000"), flags=FLAGS)
    summary = output("qemu-aarch64", on_musl, "info", "--json", "--jobs=2", long.capture)
    assert json.loads(summary)["instructions"] == long.instructions


def test_the_rest_compiles_on_musl(on_musl):
    """Debian has no libsystemd or libdw for musl, so these cannot be linked."""
    sources = [*ROOT.glob("daemon/service/*.c"), *ROOT.glob("decoder/debuginfo/*.c"),
               ROOT / "cli/ctl.c"]
    (compiler,) = re.findall(r"(?m)^CC = (.*)", (MUSL / "Makefile").read_text())
    output(*compiler.split(), "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE",
           "-include", BUILD / "config.h", f"-I{ROOT}", f"-I{ROOT}/decoder/include",
           '-DSYSCONFDIR=""', '-DLOCALSTATEDIR=""', *sources)
