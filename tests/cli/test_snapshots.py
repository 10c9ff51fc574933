# SPDX-License-Identifier: Apache-2.0
"""Arm snapshot directories, as tools write them and as people edit them."""
import re

import pytest

from tests.cli.inputs import FLAGS, PROGRAM, copy_of, edit, flow, info, truth


@pytest.fixture(scope="module")
def trace(traced):
    return traced(PROGRAM, flags=FLAGS)


@pytest.fixture
def snapshot(trace, tmp_path):
    return copy_of(trace, tmp_path / "snäp shot")


def upper_case_names(text):
    return re.sub(r"(?m)^(\[.*|[^=]*=)", lambda found: found[0].upper(), text)


@pytest.mark.parametrize("change", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.rstrip(),
    lambda text: text.replace("=", "\xa0=\xa0"),
    lambda text: "; é\n" + text.replace("\n", "  ; why\n\n# and\n"),
    lambda text: re.sub(r"(?m)^", "\t ", text.replace("=", " = ")),
    lambda text: re.sub(r"=(.+)", r'="\1"', text),
    lambda text: text + "[unknown]\nkey=" + "x" * 5000 + "\n",
    lambda text: re.sub(r"(TRC\w+)=", r"\1 (size:32,id:0x10)=", text),
    lambda text: re.sub(r"0x\w+", lambda found: f"0{int(found[0], 16)}", text),
    lambda text: text.replace("Cortex-A57", "Neoverse-Z9"),
    lambda text: text.replace("buffers=buffer0", "buffers=buffer0 ,"),
    lambda text: text.replace("[source_buffers]", "[left_out]"),
    lambda text: text.replace("ETM_0=ETR_0", "ETM_0(stream:0)=ETR_0"),
    lambda text: text.replace("cpu_0=ETM_0", "cpu_0=@address:0x1000").replace(
        "class=trace_source", "class=trace_source\nlocation=address:0x1000"),
    lambda text: text.replace("[dump0]", "[dump.text]\nspace=whatever"),
    upper_case_names,
])
def test_every_spelling_gives_the_same_flow(cstrace, trace, snapshot, change):
    for path in snapshot.glob("*.ini"):
        path.write_bytes(change(path.read_text()).encode())
    assert flow(cstrace, "--cpu=0", snapshot) == truth(trace)


def test_a_list_of_files_is_joined(cstrace, trace, snapshot):
    data = (snapshot / "cstrace.bin").read_bytes()
    (snapshot / "pärts").mkdir()
    (snapshot / "pärts/a").write_bytes(data[:1001])
    (snapshot / "pärts/b").write_bytes(data[1001:])
    edit(snapshot / "trace.ini", "file=cstrace.bin", "file=pärts/a, pärts\\b")
    assert flow(cstrace, snapshot / "snapshot.ini") == truth(trace)


def test_a_source_may_be_in_several_buffers(cstrace, trace, snapshot):
    edit(snapshot / "trace.ini", "buffers=buffer0", "buffers=buffer0,more\n[more]\nname=B\nfile=cstrace.bin")
    edit(snapshot / "trace.ini", "ETM_0=ETR_0", "ETM_0=ETR_0,B")
    assert info(cstrace, snapshot)["instructions"] == 2 * trace.instructions


def test_a_linked_program_at_address_0_is_loaded_by_its_headers(cstrace, trace, snapshot):
    core = snapshot / "cpu_0.ini"
    core.write_text(core.read_text().split("[dump0]")[0] + "[dump]\nfile=program\naddress=0\n")
    assert flow(cstrace, snapshot) == truth(trace)


def test_a_dump_is_seen_only_in_its_space(cstrace, trace, snapshot):
    edit(snapshot / "cpu_0.ini", "[dump0]", "[dump0]\nspace=EL3")
    assert info(cstrace, snapshot, status=3)["gaps"]["no-image"]
    edit(snapshot / "cpu_0.ini", "EL3", "el1n")
    assert flow(cstrace, snapshot) == truth(trace)


def test_a_missing_dump_is_named_and_can_be_supplied(cstrace, trace, snapshot):
    (snapshot / "program").unlink()
    assert "program is missing" in cstrace("decode", snapshot, status=3).stderr
    assert flow(cstrace, f"--image={trace.program}", snapshot) == truth(trace)


def test_data_trace_is_said_to_be_out_of_scope(cstrace, snapshot):
    edit(snapshot / "etm_0.ini", "TRCCONFIGR=0x00000001", "TRCCONFIGR=0x30007")
    edit(snapshot / "etm_0.ini", "TRCIDR0=0x28000ea1", "TRCIDR0=0x28000ebf")
    assert "data trace, which is out of scope" in cstrace("info", snapshot, status=None).stderr


@pytest.mark.parametrize("file, old, new, message", [
    ("snapshot.ini", "1.0", "2.0", r"snapshot.ini:2: .*version 2.0"),
    ("snapshot.ini", "etm_0.ini", "gone.ini", r"snapshot.ini:6: cannot open .*gone.ini"),
    ("etm_0.ini", "TRCIDR2=", "OTHER=", r"etm_0.ini:6: \[regs\] has no TRCIDR2"),
    ("etm_0.ini", "=0x00000010", "=10h", r"etm_0.ini:8: TRCTRACEIDR is '10h'"),
    ("etm_0.ini", "type=ETM4", "ETM4", r"etm_0.ini:4: expected"),
    ("etm_0.ini", "ETM4", "\0", r"etm_0.ini:4: a zero byte"),
    ("etm_0.ini", "ETM4", "x" * 140_000, r"etm_0.ini:4: .*limit"),
    ("cpu_0.ini", "address=", "x=", r"cpu_0.ini:9: \[dump0\] has no address"),
    ("cpu_0.ini", "offset=", "ofset=", r"cpu_0.ini:13: unknown key(?s:.*)did you mean .offset"),
    ("trace.ini", "=coresight", "=frames", r"trace.ini:7: the buffer format 'frames'"),
    ("trace.ini", "cstrace.bin", "gone.bin", r"trace.ini:6: cannot open .*gone.bin"),
    ("trace.ini", "cstrace.bin", ".", r"trace.ini:6: .* not a regular file"),
], ids=lambda value: value[:16])
def test_a_mistake_is_located(cstrace, snapshot, file, old, new, message):
    edit(snapshot / file, old, new)
    assert re.search(message, cstrace("info", snapshot, status=1).stderr)
