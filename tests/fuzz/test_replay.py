# SPDX-License-Identifier: Apache-2.0
"""A short run of each fuzz target, from its seeds and with fixed mutations."""
import subprocess

import pytest

from tests.conftest import ROOT
from tests.fuzz.campaign import fuzz
from tests.fuzz.seeds import TARGETS

RUNS = 400


@pytest.fixture(scope="module", autouse=True)
def fuzzer():
    subprocess.run([ROOT / "run", "build", "fuzz", "tests/fuzz/fuzzer"], check=True)


@pytest.mark.parametrize("target", TARGETS)
def test_target(target, tmp_path):
    found = fuzz(target, tmp_path, "-seed=1", f"-runs={RUNS}", "-timeout=60")
    assert found.is_clean, (tmp_path / "log").read_text(errors="replace")[-6000:]
    # Seeds that are refused at the door reach far fewer.
    assert found.executions >= RUNS and found.edges > 200
