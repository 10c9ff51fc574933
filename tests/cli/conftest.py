# SPDX-License-Identifier: Apache-2.0
"""Captures of known programs, made on the host. Each is made once in a run: do not change one."""
import functools
import subprocess
from pathlib import Path

import pytest

from tests import tracer

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """Builds a file of programs/, any other Path, or C text, for arm64. Gives the executable."""

    @functools.cache
    def build(source, flags="-O1 -g -static"):
        folder = tmp_path_factory.mktemp("program")
        if "\n" in str(source) or "{" in str(source):
            (folder / "program.c").write_text(source)
            source = folder / "program.c"
        source = PROGRAMS / source
        compiler = "aarch64-linux-gnu-" + ("g++" if source.suffix in (".cc", ".cpp") else "gcc")
        subprocess.run([compiler, "-o", folder / source.stem, source, *flags.split()], check=True)
        return folder / source.stem

    return build


@pytest.fixture(scope="session")
def trace_program(tmp_path_factory):
    """Runs an arm64 executable, with the options of tracer.trace(). Gives a tracer.Trace."""
    plugin = tracer.build_plugin(tmp_path_factory.mktemp("plugin"))

    @functools.cache
    def run(*command, **options):
        return tracer.trace(plugin, tmp_path_factory.mktemp("capture"), command, **options)

    return run


@pytest.fixture(scope="session")
def traced(compiled, trace_program):
    """Both steps: traced("loop.c", "argument", flags="-O2 -g", timestamps=100)."""

    def run(source, *arguments, flags="-O1 -g -static", **options):
        return trace_program(compiled(source, flags), *arguments, **options)

    return run


@pytest.fixture(scope="session")
def squares(traced):
    return traced("squares.c")
