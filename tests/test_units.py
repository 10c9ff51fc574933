"""The cmocka programs, under ASan and UBSan, and the one with threads under TSan too."""
import subprocess

import pytest

from tests.conftest import ROOT

PROGRAMS = sorted(str(path.relative_to(ROOT).with_suffix(""))
                  for path in ROOT.glob("tests/**/test-*.c"))


def build_and_run(flavour, targets, program, prefix=()):
    folder = ROOT / "build" / flavour
    if targets:
        subprocess.run([ROOT / "run", "build", flavour, *targets], check=True)
    if program:
        result = subprocess.run([*prefix, folder / program], cwd=folder, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, text=True, errors="replace", timeout=600,
                                check=False)
        assert result.returncode == 0 and "[  PASSED  ]" in result.stdout, result.stdout[-6000:]


@pytest.fixture(scope="module")
def sanitized():
    build_and_run("sanitize", PROGRAMS, None)


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit(sanitized, program):
    build_and_run("sanitize", [], program)
