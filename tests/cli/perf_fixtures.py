# SPDX-License-Identifier: Apache-2.0
"""Fixtures for the tests of perf.data and of images."""
import os

import pytest

from tests.cli.perf_file import ENTRY


@pytest.fixture(scope="session")
def program(compiled):
    """program(N) runs N instructions from its entry point, and has a system call 0x100 later."""

    def build(length, entry=ENTRY):
        source = (f'asm(".globl _start; _start: .fill {length - 1}, 4, 0xd503201f; b .;'
                  f' .org 0x100; .fill {length - 1}, 4, 0xd503201f; svc 0; b .");\n')
        return compiled(source, f"-nostdlib -static -Wl,--build-id,-Ttext={entry:#x}")

    return build


@pytest.fixture
def decode(cstrace, tmp_path):
    """Decodes a PerfFile, or bytes, with tmp_path as the home directory."""

    def run(content, *options, command=("decode", "--format=ranges"), status=0):
        path = tmp_path / "perf.data"
        path.write_bytes(content if isinstance(content, bytes) else content.as_file())
        return cstrace(*command, *options, path, status=status,
                       env=os.environ | {"HOME": str(tmp_path)})

    return run
