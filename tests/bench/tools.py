# SPDX-License-Identifier: Apache-2.0
"""Finds or builds the programs that the benchmark runs."""
import functools
import os
import subprocess
import tempfile
from pathlib import Path

from tests import tracer

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ.get("CSTRACE_BUILD", ROOT / "build" / "host")).resolve()
CSTRACE = BUILD / "cstrace"
CORPUS = ROOT.parent / "shared" / "corpus"

LIBRARY = [f"-I{ROOT}/decoder/include", f"-L{BUILD}/.libs",
           f"-Wl,-rpath,{BUILD}/.libs", "-lcstrace"]
SOURCES = {
    "count-plugin": ["count-plugin.c", "-shared", "-fPIC"],
    "funnel": ["funnel.c", "../tracer/formatter.c"],
    "opencsd-count": ["opencsd-count.c", "-lopencsd_c_api"],
    "read-text": ["read-text.c", "flows.c"],
    "drive-library": ["drive-library.c", "flows.c", *LIBRARY],
}


def from_packages_sh(script, *arguments):
    return Path(subprocess.run(["bash", "-euc", f'. "$0"; {script}', ROOT / "tests/packages.sh",
                                *arguments],
                               stdout=subprocess.PIPE, text=True, check=True).stdout.strip())


@functools.cache
def cache():
    return from_packages_sh('echo "$CSTRACE_CACHE"')


@functools.cache
def arm64_sysroot(packages):
    return from_packages_sh('arm64_sysroot "$@"', *packages)


@functools.cache
def scratch_holder():
    return tempfile.TemporaryDirectory(prefix="cstrace-bench-")


def scratch():
    """A folder that lasts until the benchmark ends."""
    return Path(scratch_holder().name)


@functools.cache
def plugin():
    return tracer.build_plugin(scratch())


@functools.cache
def program(name):
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}", "-o", scratch() / name,
                    *SOURCES[name]],
                   cwd=HERE, check=True)
    return scratch() / name
