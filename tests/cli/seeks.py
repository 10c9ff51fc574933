# SPDX-License-Identifier: Apache-2.0
"""Runs the programs in tests/api that hold other ways of reading against a straight read."""
import functools
import os
import re
import subprocess

from tests.conftest import ROOT


@functools.cache
def checker(name):
    subprocess.run([ROOT / "run", "build", "host", f"tests/api/{name}"], check=True)
    return ROOT / "build/host/tests/api" / name


def check(name, capture, *arguments, **environment):
    result = subprocess.run([checker(name), capture, *arguments], capture_output=True, text=True,
                            env=os.environ | environment, check=False)
    assert result.returncode == 0, f"{capture}: {result.stderr}"
    return tuple(map(int, re.findall(r"\d+", result.stdout)))


def check_seeks(capture, cache, seed=1):
    """Gives how many records and calls were compared."""
    return check("check-seeks", capture, str(seed), XDG_CACHE_HOME=str(cache))


def check_paths(capture):
    """Gives how many paths were met."""
    return check("check-paths", capture)[0]
