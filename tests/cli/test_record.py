# SPDX-License-Identifier: Apache-2.0
"""What `cstrace record` says before it reaches any hardware."""
from pathlib import Path

import pytest


@pytest.mark.skipif(Path("/sys/bus/coresight").exists(), reason="this machine has CoreSight")
def test_a_machine_without_coresight_is_told_what_to_do(cstrace, tmp_path):
    result = cstrace("record", "--", "touch", "ran", status=125, cwd=tmp_path)
    assert "has no CoreSight" in result.stderr and "./run board" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments, message", [
    ([], "give a command"),
    (["--window=2ms", "true"], "go together"),
    (["--buffer-size=lots", "true"], "lots"),
])
def test_usage_errors(cstrace, arguments, message):
    assert message in cstrace("record", *arguments, status=2).stderr


def test_options_after_the_command_are_its_own(cstrace, tmp_path):
    (tmp_path / "program").touch(0o755)
    result = cstrace("record", "program", "--bogus", status=125, cwd=tmp_path)
    assert "command not found" in result.stderr and "./program" in result.stderr
