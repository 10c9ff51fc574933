# SPDX-License-Identifier: Apache-2.0
"""Captures with a manifest: making them with `export --to=snapshot`, and reading them."""
import itertools
import os
import shutil
from pathlib import Path
from random import Random

import pytest

from tests.board import lister
from tests.cli import frames
from tests.cli.inputs import FLAGS, PROGRAM, copy_of, edit, files_of, flow, info, truth
from tests.conftest import ROOT
from tests.tracer.snapshot import Fragment, Process, write_manifest

VERSION_1 = Path(__file__).parent / "capture-v1"
VERSION_2 = Path(__file__).parent / "capture-v2"


@pytest.fixture(scope="module")
def trace(traced):
    return traced(PROGRAM, flags=FLAGS)


@pytest.fixture
def export(cstrace, tmp_path):
    def run(*arguments, to="out", **options):
        result = cstrace("export", "--to=snapshot", "-o", tmp_path / to, *arguments, **options)
        return tmp_path / to, result.stderr

    return run


def test_a_capture_of_version_1_opens_whole(cstrace):
    """Never remake this capture: it stands for those that users have kept."""
    found = info(cstrace, VERSION_1)
    assert flow(cstrace, "--pid=1000", VERSION_1) == (1418, 0x6919A76C8E0AB3FD)
    assert (found["fragments"], found["filtered"], found["warnings"]) == (2, True, [])
    assert {reason for reason, count in found["gaps"].items() if count} == {"truncated"}
    assert found["properties"]["command"] == "./program"
    assert [(each["id"], each["cpu"]) for each in found["sources"]] == [(0x10, 0)]
    assert [(each["path"], each["status"]) for each in found["images"]] == [("/program", "found")]


def test_a_capture_of_version_2_opens_whole_and_exports_so(cstrace, export):
    """From the virtual board, less its vDSO: a program forks, waits and crashes. Never remake it."""
    for capture in (VERSION_2, export(VERSION_2)[0]):
        found = info(cstrace, capture)
        assert (found["instructions"], found["fragments"], found["warnings"]) == (40, 2, [])
        assert not any(found["gaps"].values())
        assert "[paused by cstrace]" in cstrace("decode", "--format=calls", capture).stdout
        crash = cstrace("decode", "--crash", capture).stdout
        assert "SIGSEGV" in crash and "0x10" in crash and "fall" in crash


@pytest.fixture(scope="module")
def shattered(traced):
    made = traced(ROOT / "examples/slow-request.c", flags="-O1 -g", fragment=100)
    write_manifest(made.capture, [Process(1000, "server", made.core.images)],
                   [Fragment(start, end - start, 1000)
                    for start, end in itertools.pairwise((0, *made.fragment_ends))])
    return made


def test_many_fragments_are_stored_as_a_table(cstrace, export, shattered):
    out, _ = export(shattered.capture)
    count = info(cstrace, shattered.capture)["fragments"]
    assert info(cstrace, out)["fragments"] == count > 4096
    assert (out / "fragments.table").stat().st_size == 40 * count
    assert flow(cstrace, "--strict", out) == truth(shattered)
    assert files_of(export(out, to="again")[0]) == files_of(out)
    # A capture with a table can be written over.
    export(VERSION_2)


@pytest.mark.parametrize("damage, message", [
    (lambda table: table[:-40], "its size"),
    (lambda table: table[:36] + b"\7" + table[37:], "names a buffer")])
def test_a_damaged_table_of_fragments_is_refused(cstrace, export, shattered, damage, message):
    table = export(shattered.capture)[0] / "fragments.table"
    table.write_bytes(damage(table.read_bytes()))
    assert message in cstrace("info", table.parent, status=1).stderr
    table.unlink()
    assert "copy the capture again" in cstrace("info", table.parent, status=1).stderr


@pytest.mark.parametrize("kind", ["snapshot", "perf.data", "raw"])
def test_any_input_becomes_a_capture(cstrace, export, trace, kind):
    image = f"--image={trace.program}"
    out, _ = export(*{"snapshot": [trace.capture], "perf.data": [image, trace.capture / "perf.data"],
                      "raw": [image, "--protocol=etm4", trace.capture / "cstrace.bin"]}[kind])
    assert flow(cstrace, "--strict", out) == truth(trace)
    assert sum(each.count for each in lister.ranges(lister.run(out))) == trace.instructions
    assert out.stat().st_mode & 0o777 == 0o700
    assert files_of(export(out, to="again")[0]) == files_of(out)


def test_the_corpus_decodes_the_same_once_exported(cstrace, export, corpus):
    for case in sorted((corpus / "snapshots").iterdir()):
        before, after = (cstrace("decode", "--format=ranges", each, status=None)
                         for each in (case, export(case)[0]))
        assert before.returncode == after.returncode, case.name
        assert before.stdout.replace(f"{case}/", "") == after.stdout.replace(f"{case}/", ""), case.name


@pytest.mark.parametrize("name", ["../secret", "{}/secret", "link"])
def test_a_file_that_only_the_input_names_is_not_copied(export, trace, tmp_path, name):
    snapshot = copy_of(trace, tmp_path / "in")
    secret = shutil.copy(trace.program, tmp_path / "secret")
    (snapshot / "link").symlink_to(secret)
    edit(snapshot / "cpu_0.ini", "file=program", f"file={name.format(tmp_path)}")
    out, said = export(snapshot)
    assert "is left out" in said and not (out / "images").exists()
    assert not (export(out, to="again")[0] / "images").exists()
    assert secret.read_bytes() in files_of(export(f"--image={secret}", snapshot)[0]).values()


def test_a_recorded_build_id_vouches_for_a_file_on_the_host(cstrace, export, trace, tmp_path):
    capture, _ = export(trace.capture, to="in")
    shutil.rmtree(capture / "images")
    edit(capture / "cstrace.yaml", 'path: "program"', f'path: "{trace.program}"')
    assert (export(capture)[0] / "images/program").read_bytes() == trace.program.read_bytes()


def test_trace_from_outside_is_copied_only_if_supplied(cstrace, export, trace, tmp_path):
    snapshot = copy_of(trace, tmp_path / "in")
    (snapshot / "cstrace.bin").rename(tmp_path / "outside.bin")
    edit(snapshot / "trace.ini", "cstrace.bin", "../outside.bin")
    out, said = export(snapshot, status=1)
    assert "lies outside" in said and not out.exists()
    assert flow(cstrace, export("--trace", tmp_path / "outside.bin", snapshot)[0]) == truth(trace)


def test_no_name_leads_out_of_the_output(cstrace, export, trace, tmp_path):
    snapshot = copy_of(trace, tmp_path / "in")
    for file, name in ("trace.ini", "ETR_0"), ("trace.ini", "ETM_0"), ("etm_0.ini", "ETM_0"):
        edit(snapshot / file, name, f"../../{name} é")
    out, _ = export(snapshot)
    assert sorted(os.listdir(tmp_path)) == ["in", "out"]
    assert flow(cstrace, out) == truth(trace)


def test_an_input_or_another_directory_is_never_replaced(export, trace, tmp_path):
    out, _ = export(trace.capture)
    copy_of(trace, tmp_path / "plain")
    before = files_of(tmp_path)
    assert "overwrite the input" in export(out, status=2)[1]
    assert "overwrite the input" in export(f"--image={out}/images/program", trace.capture, status=2)[1]
    assert "not a capture" in export(out, to="plain", status=2)[1]
    assert files_of(tmp_path) == before


def test_a_capture_reads_nothing_outside_itself(cstrace, export, trace):
    out, _ = export(trace.capture)
    edit(out / "cstrace.yaml", "images/program", str(trace.program))
    assert "leads outside the capture" in cstrace("info", out, status=1).stderr


def test_loss_is_a_gap(cstrace, export, trace):
    out, _ = export(trace.capture)
    edit(out / "cstrace.yaml", "{buffer: 0,", "{wrapped: true, buffer: 0,")
    os.truncate(out / "trace0.bin", 4096)
    found = info(cstrace, out)
    assert found["gaps"]["wrapped"] and found["gaps"]["truncated"] and "cut short" in found["warnings"][0]


def test_a_recording_to_the_port_takes_the_probe_s_bytes(cstrace, export, trace, tmp_path):
    out, _ = export(trace.capture)
    data = (out / "trace0.bin").read_bytes()
    each = [data[at:at + 16] for at in range(0, len(data), 16)]
    (tmp_path / "probe").write_bytes(b"\x7f" + frames.port_bytes(each, Random(1), 0.1, 0.1))
    (out / "trace0.bin").write_bytes(b"")
    edit(out / "cstrace.yaml", "framing: memory", "framing: tpiu")
    edit(out / "cstrace.yaml", f"size: {len(data)}}}", "size: 0}")
    assert "--trace FILE" in cstrace("decode", out, status=3).stderr
    assert "--trace FILE" in export(out, to="joined", status=3)[1]
    assert flow(cstrace, "--trace", tmp_path / "probe", out) == truth(trace)
    assert flow(cstrace, export("--trace", tmp_path / "probe", out, to="joined")[0]) == truth(trace)
