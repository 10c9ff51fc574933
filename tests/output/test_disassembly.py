# SPDX-License-Identifier: Apache-2.0
"""The text of instructions, beside llvm-objdump's, and a listing where there is no LLVM."""
import os
import random
import re
import struct
import subprocess
from array import array
from pathlib import Path

import pytest

from tests.cli import inputs
from tests.cli.conftest import compiled, trace_program, traced  # noqa: F401
from tests.conftest import BUILD, ROOT

# The library that goes with llvm-objdump-19. A newer one spells a few instructions differently.
LIBRARY = "libLLVM.so.19.1"
NAMER = "tests/output/name-instructions"


def output(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout


def cached(command):
    return Path(output("bash", "-c", f". tests/packages.sh && {command}", cwd=ROOT,
                       text=True).strip())


@pytest.fixture(scope="module")
def ours():
    output(ROOT / "run", "build", "host", NAMER)

    def name(words):
        listing = output(BUILD / NAMER, input=array("I", words).tobytes(),
                         env=os.environ | {"CSTRACE_LLVM": LIBRARY})
        return [" ".join(line.split()) for line in listing.decode().splitlines()]

    return name


def objdump(words, folder):
    """The text of each word, or None where llvm-objdump has none."""
    (folder / "code").write_bytes(array("I", words).tobytes())
    output("llvm-objcopy-19", "-Ibinary", "-Oelf64-littleaarch64",
           "--rename-section=.data=.text,alloc,code", "code", "code.o", cwd=folder)
    listing = output("llvm-objdump-19", "-dz", "--no-show-raw-insn", folder / "code.o", text=True)
    lines = re.findall(r"(?m)^ +[0-9a-f]+: \s*(.*)", listing)
    assert len(lines) == len(words)
    return [None if line == "<unknown>" else " ".join(re.split(r" <|//", line)[0].split())
            for line in lines]


def code_of(name, folder):
    """Every word of the file's .text section, with the constants that lie among the code."""
    if name == "vmlinuz":
        (kernel,) = cached("arm64_kernel").glob("boot/vmlinuz-*")
        image = kernel.read_bytes()
        size, start = struct.unpack_from("<II", image, image.index(b".text\0\0\0") + 16)
        return array("I", image[start:start + size])
    library = cached("arm64_sysroot libssl-dev") / "usr/lib/aarch64-linux-gnu" / name
    output("llvm-objcopy-19", "-Obinary", "-j.text", library, folder / "text")
    return array("I", (folder / "text").read_bytes())


@pytest.mark.parametrize("name", ["libc.so.6", "libcrypto.so.3", "vmlinuz"])
def test_whatever_objdump_names_has_a_name(ours, name, tmp_path):
    words = sorted({*code_of(name, tmp_path), 0xFFFFFFFF})
    unnamed = [word for word, text in zip(words, ours(words), strict=True)
               if text.startswith(".inst")]
    assert len(words) - len(unnamed) > 50_000
    assert [text for text in objdump(unnamed, tmp_path) if text] == []


def test_random_words_read_as_in_objdump(ours, tmp_path):
    generator = random.Random(1)
    words = [generator.getrandbits(32) for _ in range(200_000)]
    theirs = [text or f".inst {word:#010x}" for word, text in zip(words, objdump(words, tmp_path))]
    assert [pair for pair in zip(ours(words), theirs, strict=True) if pair[0] != pair[1]] == []


def test_a_listing_without_llvm_says_what_to_do(cstrace, traced):  # noqa: F811
    capture = traced(inputs.PROGRAM, flags=inputs.FLAGS).capture
    without = os.environ | {"CSTRACE_LLVM": "libm.so.6"}
    named, bare = cstrace("decode", capture), cstrace("decode", capture, env=without)
    assert ".inst" not in named.stdout and named.stderr == ""
    assert re.search(r"shown as numbers.*'libm.so.6'.*\n.*hint: .*unset it", bare.stderr)
    assert (re.findall(r"(?m)^  (0x\w+)  \w{8}  \.inst", bare.stdout)
            == re.findall(r"(?m)^  (0x\w+) ", named.stdout))


@pytest.mark.parametrize("command, loads", [
    ("decode", True), ("decode --format=branches", False), ("info", False), ("report", False)])
def test_only_a_listing_loads_llvm(cstrace, traced, command, loads):  # noqa: F811
    capture = traced(inputs.PROGRAM, flags=inputs.FLAGS).capture
    result = cstrace(*command.split(), capture, env=os.environ | {"LD_DEBUG": "files"})
    assert ("libLLVM" in result.stderr) == loads
