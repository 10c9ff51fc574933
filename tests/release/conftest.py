# SPDX-License-Identifier: Apache-2.0
"""What the tests of tarballs and packages share. They build with -O0, which is quicker."""
import os
import subprocess

import pytest

from tests.cli import inputs
from tests.cli.conftest import compiled, trace_program, traced  # noqa: F401
from tests.conftest import ROOT


def output(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False,
                            **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def run(*arguments, **environment):
    """Runs ./run, and gives the lines that it printed."""
    return output(ROOT / "run", *arguments, env=os.environ | environment).splitlines()


@pytest.fixture(scope="session")
def tracked():
    if not (ROOT / ".git").exists():
        pytest.skip("this tree is not a git checkout")
    return set(output("git", "ls-files", cwd=ROOT).splitlines())


@pytest.fixture(scope="session")
def trace(traced):
    return traced(inputs.PROGRAM, flags=inputs.FLAGS)
