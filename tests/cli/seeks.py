# SPDX-License-Identifier: Apache-2.0
"""Runs tests/api/check-seeks, which holds seeks and reading backwards against a straight read."""
import functools
import os
import re
import subprocess

from tests.conftest import ROOT

CHECKER = "tests/api/check-seeks"


@functools.cache
def checker():
    subprocess.run([ROOT / "run", "build", "host", CHECKER], check=True)
    return ROOT / "build/host" / CHECKER


def check_seeks(capture, cache, seed=1):
    """Gives how many records and calls were compared."""
    result = subprocess.run([checker(), capture, str(seed)], capture_output=True, text=True,
                            env=os.environ | {"XDG_CACHE_HOME": str(cache)}, check=False)
    assert result.returncode == 0, f"{capture}: {result.stderr}"
    return tuple(map(int, re.findall(r"\d+", result.stdout)))
