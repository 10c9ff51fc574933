# SPDX-License-Identifier: Apache-2.0
"""Rows for boards that decode their own trace. Emulation has no true time, so they count."""
import functools
import json
import subprocess
from functools import partial

from tests.tracer.qemu import qemu_user

from . import captures, tools
from .formats import expect_total
from .results import Result, number

BUILD = """TOP=$1; . "$TOP/tests/board/lib/cross.sh"; install_cross_build "$2"
arm64_sysroot "${CSTRACE_LIBRARY_PACKAGES[@]}" """


@functools.cache
def arm64_cstrace():
    root = tools.scratch() / "arm64"
    return tools.from_packages_sh(BUILD, tools.ROOT, root), root / "usr/bin/cstrace"


@functools.cache
def arm64_opencsd():
    sysroot, program = tools.arm64_sysroot(("libopencsd-dev",)), tools.scratch() / "opencsd-arm64"
    libraries = sysroot / "usr/lib/aarch64-linux-gnu"
    subprocess.run(["aarch64-linux-gnu-gcc", "-O2", "-idirafter", sysroot / "usr/include",
                    f"-L{libraries}", f"-Wl,-rpath-link,{libraries},--allow-shlib-undefined",
                    "-o", program, "opencsd-count.c", "-lopencsd_c_api"],
                   cwd=tools.HERE, check=True)
    return sysroot, program


def count(sysroot, *command):
    """What the command prints, and how many instructions it runs."""
    result = subprocess.run([*qemu_user(), "-L", sysroot, "-plugin", tools.program("count-plugin"),
                             *command], capture_output=True, text=True, check=True)
    return result.stdout, int(result.stderr.split()[-1])


@functools.cache
def of_opencsd(capture):
    printed, instructions = count(*arm64_opencsd(), "instructions", capture.folder, "1")
    expect_total(printed.split()[0], capture)
    return instructions / capture.instructions


def per_instruction(command, name):
    """OpenCSD reads a prefix, since its cost for each instruction does not fall as it goes."""
    capture = captures.get(name)
    printed, instructions = count(*arm64_cstrace(), command, "--json", "--jobs=1", capture.folder)
    expect_total(json.loads(printed)["instructions"], capture)
    ours, theirs = instructions / capture.instructions, of_opencsd(captures.get(f"{name}-prefix"))
    return Result(theirs / ours, "×", None, number(ours), "opencsd-count †", number(theirs))


ROWS = {f"arm64/{command}/{name}": partial(per_instruction, command, name)
        for command in ("info", "report") for name in ("gzip", "sqlite", "jq")}
