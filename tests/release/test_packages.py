# SPDX-License-Identifier: Apache-2.0
"""The Debian packages and the small build, as ./run makes them."""
import re
from pathlib import Path

import pytest

from tests.board import flow
from tests.board.board import Board
from tests.cli.inputs import info, truth
from tests.conftest import ROOT
from tests.release.conftest import output, run
from tests.tracer import flow_digest

PACKAGES = {"cstrace", "cstraced", "libcstrace1", "libcstrace-source1", "libcstrace-dev", "python3-cstrace"}
RECORD = "cstrace record -o capture -- work"


def build_packages(architecture, folder):
    files = run("deb", architecture, folder, DEB_BUILD_OPTIONS="noopt noautodbgsym")
    return {Path(file).name.partition("_")[0]: file for file in files}


def unpack(packages, root):
    for file in packages.values():
        output("dpkg-deb", "--extract", file, root)
    return root


def assert_recorded_what_ran(job, cstrace):
    decoded = flow.decode(cstrace, job.check().folder / "capture")
    logged = flow.of_threads(flow.read_log(job.log), {item.tid for item in decoded})
    flow.assert_same_flow(decoded, logged)


@pytest.fixture(scope="module")
def arm64(tmp_path_factory):
    return build_packages("arm64", tmp_path_factory.mktemp("arm64"))


@pytest.fixture(scope="module")
def jobs(arm64, tmp_path_factory):
    board = Board(tmp_path_factory.mktemp("board"))
    root = unpack(arm64, tmp_path_factory.mktemp("root"))
    board.compile("work.c", "-static")
    board.compile(ROOT / "examples/print-instructions.c", f"-I{root}/usr/include", "-lcstrace",
                  f"-L{root}/usr/lib/aarch64-linux-gnu", "-Wl,--allow-shlib-undefined")
    return board.run({
        "record": RECORD,
        "library": "cstrace decode --format=ranges ../record/capture >ranges\n"
                   "print-instructions ../record/capture | wc -l",
        "service": "systemctl start cstraced\nwork\ncp -r $(cstrace ctl snapshot) capture\n"
                   "systemctl stop cstraced",
    }, "--systemd", *(f"--deb={file}" for name, file in arm64.items() if "python" not in name), log=True)


def test_arm64_packages_name_their_libraries(arm64, tmp_path):
    assert set(arm64) == PACKAGES
    needs = {name: output("dpkg-deb", "--field", file, "Depends") for name, file in arm64.items()}
    assert "libdw" in needs["cstrace"] and "llvm" not in needs["cstrace"]
    assert "libelf1" in needs["libcstrace1"]
    assert not re.search("libllvm|libdw", needs["libcstrace1"])
    (description,) = unpack(arm64, tmp_path).glob("usr/lib/*/pkgconfig/libcstrace.pc")
    assert "sysroot" not in description.read_text()


def test_packaged_command_records(jobs, cstrace):
    assert_recorded_what_ran(jobs["record"], cstrace)


def test_packaged_library_decodes(jobs):
    job = jobs["library"].check()
    assert int(job.stdout) == flow_digest((job.folder / "ranges").read_text())[0] > 0


def test_packaged_service_saves_a_capture(jobs, cstrace):
    assert info(cstrace, jobs["service"].check().folder / "capture")["instructions"] > 0


def test_service_package_makes_its_group_and_keeps_an_edited_configuration(arm64):
    assert "systemd-sysusers" in output("dpkg-deb", "--info", arm64["cstraced"], "postinst")
    assert "cstraced.yaml" in output("dpkg-deb", "--info", arm64["cstraced"], "conffiles")


def test_small_build_records_on_a_bare_root(cstrace, tmp_path, tmp_path_factory):
    (program,) = run("small", tmp_path_factory.mktemp("small"), CFLAGS="-O0")
    board = Board(tmp_path)
    board.compile("work.c", "-static")
    jobs = board.run({"record": RECORD, "doctor": "cstrace doctor", "ctl": "cstrace ctl status"},
                     "--bare", program, log=True)
    assert_recorded_what_ran(jobs["record"], cstrace)
    assert "This machine can trace" in jobs["doctor"].check().stdout
    assert "configured without 'ctl'" in jobs["ctl"].check(2).stderr


@pytest.mark.slow
def test_native_packages(trace, tmp_path):
    packages = build_packages(output("dpkg", "--print-architecture").strip(), tmp_path)
    assert set(packages) == PACKAGES | {"cstrace-doc"}
    root = unpack(packages, tmp_path / "root")
    ranges = output(root / "usr/bin/cstrace", "decode", "--format=ranges", trace.capture)
    assert flow_digest(ranges) == truth(trace)
    assert (root / "usr/share/man/man1/cstrace-record.1.gz").exists()
