# SPDX-License-Identifier: Apache-2.0
"""`cstraced --check`, and the files that ship. Nothing here starts the service."""
import re
import subprocess

import pytest

from tests.conftest import BUILD, ROOT

DEFAULT = ROOT / "etc" / "cstraced.yaml"


def check(*arguments):
    return subprocess.run([BUILD / "cstraced", "--check", *arguments], capture_output=True,
                          text=True, check=False)


@pytest.mark.parametrize("path", sorted(ROOT.glob("etc/**/*.yaml")), ids=lambda path: path.name)
def test_a_shipped_file_is_valid(path):
    result = check(path)
    assert result.returncode == 0 and "is valid" in result.stdout, result.stderr


def test_the_default_shows_every_option_in_a_form_that_works(cstrace, tmp_path):
    uncommented = re.sub(r"(?m)^( +)#(?=\w)", r"\1", DEFAULT.read_text())
    options = set(re.findall(r"(?m)^ +--(?:no-)?([a-z-]+)", cstrace("record", "--help").stdout))
    unfit = {"duration", "window", "every", "pause", "ring", "usage"}
    assert len(options) > 15 and options - unfit <= set(re.findall(r"([a-z-]+):", uncommented))
    (tmp_path / "all.yaml").write_text(uncommented)
    assert check("--config", tmp_path / "all.yaml").returncode == 0


def test_a_fault_is_status_1_with_its_place(tmp_path):
    path = tmp_path / "bad.yaml"
    path.write_text("profiles:\n  mine:\n    kernal: true\n")
    result = check(path)
    assert (result.returncode, result.stderr) == (
        1, f"cstraced: {path}:3:5: unknown key 'kernal'; did you mean 'kernel'?\n")
    assert "No such file" in check(tmp_path / "absent.yaml").stderr
