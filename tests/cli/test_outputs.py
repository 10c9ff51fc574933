# SPDX-License-Identifier: Apache-2.0
"""What every export promises of the file system."""
import os
import re
import resource
import shutil
import signal
import subprocess

import pytest

from tests.cli.inputs import FLAGS, PROGRAM, copy_of, edit, export_formats, files_of

ANOTHER_USER = 65534


@pytest.fixture(scope="module")
def trace(traced):
    return traced(PROGRAM, flags=FLAGS + " -g")


@pytest.fixture(scope="module")
def formats(cstrace):
    found = export_formats(cstrace)
    assert {"folded", "snapshot"} < set(found)
    return found


def room_for(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def test_a_full_disk_leaves_what_was_there(cstrace, formats, trace, tmp_path):
    for to in formats:
        folder = tmp_path / to
        folder.mkdir()
        command = "export", f"--to={to}", trace.capture, "-o"
        cstrace(*command, folder / "old")
        before = files_of(folder)
        for room in 0, max(map(len, before.values())) - 1:
            for name in "old", "new":
                said = cstrace(*command, folder / name, status=1, preexec_fn=room_for(room)).stderr
                assert "File too large" in said, to
                assert os.listdir(folder) == ["old"] and files_of(folder) == before, to


def test_a_full_standard_output_is_a_failure(cstrace, formats, trace):
    commands = [["report"], ["info", "--json"], ["decode", "--last=3"],
                ["decode", "--format=calls"], ["decode", "--format=packets"], ["decode", "--help"]]
    commands += (["export", f"--to={to}"] for to in formats if to != "snapshot")
    with open("/dev/full", "wb") as full:
        for command in commands:
            assert "No space left" in cstrace(*command, trace.capture, status=1, stdout=full).stderr


@pytest.fixture
def scattered(trace, tmp_path):
    """A snapshot whose trace, code and one ini file lie beside it, and links to those."""
    snapshot = copy_of(trace, tmp_path / "in")
    for name, listed_in in [("cstrace.bin", "trace.ini"), ("program", "cpu_0.ini"),
                            ("etm_0.ini", "snapshot.ini")]:
        (snapshot / name).rename(tmp_path / name)
        edit(snapshot / listed_in, f"={name}", f"=../{name}")
    (tmp_path / "link").symlink_to("program")
    os.link(tmp_path / "cstrace.bin", tmp_path / "twin")
    return snapshot


def test_no_output_overwrites_an_input(cstrace, formats, scattered, tmp_path):
    before = files_of(tmp_path)
    for to in formats:
        for name in "in/trace.ini", "cstrace.bin", "program", "etm_0.ini", "link", "twin":
            result = cstrace("export", f"--to={to}", "-o", tmp_path / name, scattered, status=None)
            assert result.returncode in (1, 2) and files_of(tmp_path) == before, (to, name)


def test_a_debug_file_is_an_input(cstrace, trace, tmp_path):
    snapshot = copy_of(trace, tmp_path / "in")
    (tmp_path / "debug").mkdir()
    debug = tmp_path / "debug" / "symbols"
    for arguments in ["--only-keep-debug", trace.program, debug], ["-S", snapshot / "program"]:
        subprocess.run(["aarch64-linux-gnu-objcopy", *arguments], check=True)
    said = cstrace("export", "--to=callgrind", f"--image-dir={debug.parent}", "-o", debug, snapshot,
                   status=2)
    assert "would overwrite the input" in said.stderr


def test_a_root_gives_only_programs_to_a_snapshot(cstrace, trace, tmp_path):
    capture, root = tmp_path / "in", tmp_path / "root"
    cstrace("export", "--to=snapshot", "-o", capture, trace.capture)
    shutil.rmtree(capture / "images")
    manifest = capture / "cstrace.yaml"
    edit(manifest, re.search(r'"program", build-id: "\w+"', manifest.read_text())[0], "/private")
    root.mkdir()
    (root / "private").write_text("not a program")
    said = cstrace("export", "--to=snapshot", f"--symfs={root}", "-o", tmp_path / "out",
                   capture).stderr
    assert "private is left out" in said and not (tmp_path / "out" / "images").exists()


def test_a_link_in_a_folder_of_perf_brings_no_trace_from_outside(cstrace, trace, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "data").symlink_to(trace.capture / "perf.data")
    said = cstrace("export", "--to=snapshot", "-o", tmp_path / "out", tmp_path / "in",
                   status=1).stderr
    assert "lies outside" in said and os.listdir(tmp_path) == ["in"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a link to another user")
def test_another_user_s_link_is_not_followed(cstrace, formats, trace, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private" / "file").write_text("kept")
    links = {"to-file": "private/file", "to-nothing": "private/new", "to-folder": "private"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
        os.lchown(tmp_path / name, ANOTHER_USER, ANOTHER_USER)
    (tmp_path / "own").symlink_to("to-nothing")
    for to in formats:
        for name in *links, "to-folder/new", "own":
            said = cstrace("export", f"--to={to}", "-o", tmp_path / name, trace.capture,
                           status=2).stderr
            assert "belongs to another user" in said
    assert os.listdir(tmp_path / "private") == ["file"]
    assert (tmp_path / "to-file").read_text() == "kept"
