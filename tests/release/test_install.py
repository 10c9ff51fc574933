# SPDX-License-Identifier: Apache-2.0
"""The tarball and a clone, built outside the checkout by the commands of docs/building.md."""
import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.cli.inputs import truth
from tests.conftest import ROOT
from tests.docs.pages import script_under
from tests.release.conftest import output, run
from tests.tracer import flow_digest

PAGE = "docs/building.md"
HEADERS = sorted(path.name for path in ROOT.glob("decoder/include/cstrace/*.h"))
MADE_BY_AUTOTOOLS = re.compile(r"build-aux/.*|aclocal\.m4|config\.h\.in|configure|Makefile\.in")


def follow(script, home, **variables):
    """Runs the docs' commands in @home. Every tree there shares its objects through ccache."""
    cache = output("ccache", "--get-config=cache_dir").strip()
    output("bash", "-ec", script, cwd=home, env=os.environ | variables | {
        "HOME": str(home), "CC": "ccache gcc", "CFLAGS": "-O0", "CONFIG_SHELL": "/bin/sh",
        "CCACHE_DIR": cache, "CCACHE_BASEDIR": str(home)})


def install(heading, home, **variables):
    """Gives the prefix. The source tree goes, so that nothing installed can lean on it."""
    follow(script_under(PAGE, heading), home, **variables)
    (tree,) = (path for path in home.glob("cstrace*") if path.is_dir())
    shutil.rmtree(tree)
    return home / ".local"


@pytest.fixture(scope="module")
def tarball():
    return Path(run("dist", XZ_OPT="-0")[-1])


@pytest.fixture(scope="module")
def from_tarball(tarball, tmp_path_factory):
    home = tmp_path_factory.mktemp("tarball")
    shutil.copy(tarball, home)
    return install("From a tarball", home)


@pytest.fixture(scope="module")
def from_clone(tracked, tmp_path_factory):
    return install("From a clone", tmp_path_factory.mktemp("clone"), URL=ROOT.as_uri())


@pytest.fixture(params=["from_tarball", "from_clone"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_tarball_holds_what_git_tracks(tarball, tracked):
    with tarfile.open(tarball) as archive:
        files = {member.name.partition("/")[2] for member in archive if not member.isdir()}
    assert sorted(tracked - files) == [], "add these to _SOURCES or EXTRA_DIST"
    assert [name for name in files - tracked if not MADE_BY_AUTOTOOLS.fullmatch(name)] == []


def test_installed_command_decodes(prefix, trace):
    ranges = output(prefix / "bin/cstrace", "decode", "--format=ranges", trace.capture)
    assert flow_digest(ranges) == truth(trace)


def test_example_prints_what_ran(prefix, trace, tmp_path):
    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
                                "LD_LIBRARY_PATH": f"{prefix}/lib"}
    shutil.copytree(prefix / "share/doc/cstrace/examples", tmp_path / "examples")
    output("bash", "-ec", script_under("docs/library.md", "From C"), cwd=tmp_path,
           env=environment)
    lines = output(tmp_path / "a.out", trace.capture, env=environment).splitlines()
    printed = [(int(line.split(":")[0], 16), bytes.fromhex(line.split(":")[1])) for line in lines]

    ranges = "\n".join(f"0\t{address}\t{address + len(code)}\t1" for address, code in printed)
    assert flow_digest(ranges) == truth(trace)
    listing = output("aarch64-linux-gnu-objdump", "-d", trace.program)
    assert set(printed) <= {(int(address, 16), bytes.fromhex(word)[::-1])
                            for address, word in re.findall(r"(?m)^ +(\w+):\t(\w{8}) ", listing)}


def test_library_exports_what_its_headers_declare(from_tarball, tmp_path):
    output("gcc", "-fsyntax-only", "-aux-info", tmp_path / "declared", f"-I{from_tarball}/include",
           "-xc", "-", input="".join(f"#include <cstrace/{name}>\n" for name in HEADERS))
    declared = re.findall(r"/include/cstrace/\w+\.h:.* extern .*?(\w+) \(",
                          (tmp_path / "declared").read_text())
    exported = re.findall(r"(?m)^\w+ [^A] (\w+)",
                          output("nm", "-D", "--defined-only", *from_tarball.glob("lib/*.so")))
    assert "cst_decoder_read" in declared
    assert sorted(exported) == sorted(declared)


def test_library_loads_neither_llvm_nor_libdw(from_tarball):
    loaded = output("ldd", from_tarball / "lib/libcstrace.so")
    assert "libelf" in loaded and not re.search("libLLVM|libdw", loaded)


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c11", "g++ -xc++ -std=c++11"])
def test_each_header_compiles_alone(from_tarball, compiler):
    for name in HEADERS:
        output(*compiler.split(), "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
               f"-I{from_tarball}/include", "-", input=f"#include <cstrace/{name}>\n")


def test_cplusplus_links_with_every_function(from_tarball, tmp_path):
    libraries = list(from_tarball.glob("lib/*.so"))
    names = re.findall(r" T (\w+)", output("nm", "-D", *libraries))
    source = "".join(f"#include <cstrace/{name}>\n" for name in HEADERS)
    source += "".join(f"auto use_{name} = {name};\n" for name in names) + "int main() {}\n"
    output("g++", f"-I{from_tarball}/include", "-o", tmp_path / "all", "-xc++", "-",
           "-xnone", *libraries, input=source)


def test_installed_python_module_reads_a_capture(from_tarball, trace):
    environment = os.environ | {"PYTHONPATH": f"{from_tarball}/lib/python3/dist-packages",
                                "LD_LIBRARY_PATH": f"{from_tarball}/lib"}
    script = "import cstrace, sys; print(len([*cstrace.open(sys.argv[1]).instructions()]))"
    assert int(output("python3", "-c", script, trace.capture, env=environment)) == trace.instructions


def test_manual_and_completion_are_installed(from_tarball):
    for name in ("man/man1/cstrace-record.1", "bash-completion/completions/cstrace",
                 "doc/cstrace/LICENSE", "doc/cstrace/docs/boards/juno.md"):
        assert (from_tarball / "share" / name).stat().st_size


@pytest.mark.slow
def test_cross_build(tarball, trace, tmp_path):
    sysroot = output("bash", "-c", '. tests/packages.sh; arm64_sysroot '
                     '"${CSTRACE_LIBRARY_PACKAGES[@]}"', cwd=ROOT).strip()
    output("tar", "-xf", tarball, "--strip-components=1", cwd=tmp_path)
    follow(script_under(PAGE, "Cross-building"), tmp_path, SYSROOT=sysroot)
    ranges = output("qemu-aarch64", "-L", sysroot, tmp_path / "root/usr/bin/cstrace", "decode",
                    "--format=ranges", trace.capture)
    assert flow_digest(ranges) == truth(trace)


@pytest.mark.slow
def test_distcheck():
    run("build", "host", "distcheck", "DISTCHECK_CONFIGURE_FLAGS=CC='ccache gcc' CFLAGS=-O0")
