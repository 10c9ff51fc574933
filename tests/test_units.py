# SPDX-License-Identifier: Apache-2.0
"""The cmocka programs: all under ASan and UBSan, the threads under TSan, and NEON under QEMU."""
import platform
import subprocess

import pytest

from tests.conftest import ROOT

PROGRAMS = sorted(str(path.relative_to(ROOT).with_suffix(""))
                  for path in ROOT.glob("tests/**/test-*.c"))


def build(flavour, *targets):
    subprocess.run([ROOT / "run", "build", flavour, *targets], check=True)
    return ROOT / "build" / flavour


def assert_passes(*command, cwd):
    result = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            text=True, errors="replace", timeout=600, check=False)
    assert result.returncode == 0 and "[  PASSED  ]" in result.stdout, result.stdout[-6000:]


@pytest.fixture(scope="module")
def sanitized():
    return build("sanitize", *PROGRAMS)


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit(sanitized, program):
    assert_passes(sanitized / program, cwd=sanitized)


def test_threads_do_not_race():
    folder = build("threads", "tests/api/test-jobs")
    # This TSan cannot place its shadow memory under newer kernels' address randomisation.
    assert_passes("setarch", platform.machine(), "-R", folder / "tests/api/test-jobs", cwd=folder)


def test_neon_deframer(tmp_path):
    sysroot = subprocess.run(["bash", "-c", ". tests/packages.sh && arm64_sysroot libcmocka-dev"],
                             cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    libraries = f"{sysroot}/usr/lib/aarch64-linux-gnu"
    program = tmp_path / "test-deframer"
    subprocess.run(["aarch64-linux-gnu-gcc", "-O2", "-D_GNU_SOURCE", "-I.", "-Idecoder/include",
                    f"-idirafter{sysroot}/usr/include", "tests/frame/test-deframer.c",
                    "decoder/frame/deframer.c", f"{libraries}/libcmocka.so", "-o", program],
                   cwd=ROOT, check=True)
    code = subprocess.run(["aarch64-linux-gnu-objdump", "-d", program], stdout=subprocess.PIPE,
                          text=True, check=True).stdout
    assert "addv" in code
    assert_passes("qemu-aarch64", "-L", sysroot, program, cwd=tmp_path)
