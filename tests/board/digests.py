# SPDX-License-Identifier: Apache-2.0
"""Compares long runs with the board's log, through flow-digest.c."""
import subprocess

from tests.board.board import HERE
from tests.conftest import BUILD, ROOT

# No other program on the board has code at these addresses.
OWN_CODE = range(0x10000000, 0x20000000)


def compile_apart(board, source, *flags):
    """Compiles a static program whose code lies in OWN_CODE."""
    return board.compile(source, "-static", f"-Wl,-Ttext-segment={OWN_CODE.start:#x}", *flags)


def build(folder, source="flow-digest.c"):
    tool = folder / source.removesuffix(".c")
    subprocess.run(["gcc", "-O2", "-Wall", "-Werror", "-D_GNU_SOURCE",
                    f"-I{ROOT}/decoder/include", "-o", tool,
                    HERE / source, f"-L{BUILD}/.libs", f"-Wl,-rpath,{BUILD}/.libs",
                    "-lcstrace"], check=True)
    return tool


def digest(tool, kind, path):
    """({thread: (instructions, hash)}, gaps) of what ran in OWN_CODE."""
    *lines, gaps = subprocess.run([tool, str(OWN_CODE.start), str(OWN_CODE.stop), kind, path],
                                  stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    rows = map(str.split, lines)
    return {int(tid): (int(count), value) for tid, count, value in rows}, int(gaps)


def own_code(ranges):
    return [item for item in ranges if item.start in OWN_CODE]
