# SPDX-License-Identifier: Apache-2.0
"""What is found for raw trace beyond its framing, and the options that state each thing."""
import json
import re
from random import Random

import pytest

from tests.cli import frames, streams
from tests.cli.inputs import info
from tests.cli.streams import LONG_SYNC, SHORT_SYNC, dwt, printed, stimulus

TEXT = b"Hello, world!\n"


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return streams.maze(streams.T32, tmp_path_factory.mktemp("firmware") / "firmware.elf")


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "trace.bin").write_bytes(data)
        return tmp_path / "trace.bin"

    return save


def records(cstrace, kind, *arguments):
    listing = cstrace("decode", "--format=jsonl", *arguments).stdout
    return [each for each in map(json.loads, listing.splitlines()) if each["kind"] == kind]


def text_of(cstrace, *arguments):
    return b"".join(int(each["value"], 16).to_bytes(each["bits"] // 8, "little")
                    for each in records(cstrace, "software", "--protocol=itm", *arguments))


def words(text):
    return b"".join(stimulus(0, int.from_bytes(text[at:at + 4], "little"), len(text[at:at + 4]))
                    for at in range(0, len(text), 4))


@pytest.mark.parametrize("data", [
    printed(TEXT), words(TEXT), printed(TEXT) + SHORT_SYNC, SHORT_SYNC + printed(TEXT),
    printed(TEXT, port=1), b"\xff" + printed(TEXT), bytes(3) + printed(TEXT),
    *(bytes([tail]) + printed(TEXT) for tail in b"Habcel"),
    b"".join(stimulus(0, byte) + b"\xc0\xff\x7f" for byte in TEXT),
], ids=lambda data: data[:6].hex())
def test_plain_itm_needs_no_option(cstrace, saved, data):
    assert text_of(cstrace, saved(data)) == TEXT


def test_a_byte_lost_from_plain_itm_does_not_move_the_text_to_another_port(cstrace, saved):
    data = printed(b"this is the first line\n") + b"\x01" + printed(b"hello again" * 9)
    found = records(cstrace, "software", "--protocol=itm", saved(data))
    assert {each["channel"] for each in found} == {0} and len(found) > 115


def test_noise_is_not_taken_for_itm(cstrace, saved):
    path = saved(Random(1).randbytes(3000))
    hint = cstrace("decode", "--protocol=itm", path, status=1).stderr
    assert "baud rate" in hint
    cstrace("decode", "--protocol=itm", *re.findall(r"--f\S+=\S+", hint), path)


def test_two_readings_are_refused_with_the_options_for_each(cstrace, saved):
    """Either byte 7 or byte 15 of these frames can be the one with the low bits."""
    path = saved(bytes(1) + bytes.fromhex("03 01 60 01 62 01 64 20 03 01 40 01 42 01 44 20") * 6 +
                 bytes.fromhex("03 01 60 01 62 01 64 20"))
    hint = cstrace("decode", "--protocol=itm", "--framing=memory", path, status=1).stderr
    choices = re.findall(r"(--framing=\w+) (--first-byte=\d+)", hint)
    assert len(choices) == 2
    assert len({text_of(cstrace, *choice, path) for choice in choices}) == 2


@pytest.fixture(scope="module")
def mixed():
    """ETMv3 and ITM on one SWO pin: the bytes, the instructions and the messages."""
    etm, addresses = streams.instruction_trace(streams.CortexM3(), Random(1), 300, 100)
    itm = printed(TEXT) * 10 + b"\x70" + dwt(2, streams.BASE, 4)
    return b"".join(frames.sparse_frames({1: itm, 2: etm}, Random(2))), len(addresses), 141


@pytest.mark.parametrize("options", [
    ["--protocol=etm3"], ["--protocol=itm"], ["--core-type=Cortex-M3"],
    ["--core-type=cortex-m4", "--protocol=itm"], ["--trace-id=1:itm", "--trace-id=2:etm3"],
])
def test_each_trace_id_has_its_own_protocol(cstrace, firmware, saved, mixed, options):
    found = info(cstrace, *options, "--image", firmware, saved(mixed[0]))
    assert [(each["id"], each["protocol"]) for each in found["sources"]] == \
        [(1, "itm"), (2, "etm3")]
    assert (found["instructions"], found["messages"]) == mixed[1:]
    assert not found["warnings"]


def test_a_copy_of_slipped_frames_reads_the_same(cstrace, firmware, saved, mixed, tmp_path):
    arguments = "--protocol=etm3", "--image", firmware, saved(mixed[0][:700] + mixed[0][701:])
    found = info(cstrace, *arguments)
    assert "slipped" in found["warnings"][0] and found["gaps"]["bad-packet"] == 2
    cstrace("export", "--to=snapshot", "-o", tmp_path / "copy", *arguments)
    copy = info(cstrace, tmp_path / "copy")
    assert (copy["instructions"], copy["messages"]) == (found["instructions"], found["messages"])
    assert "frames slipped" in cstrace("decode", "--format=packets", *arguments).stdout


@pytest.mark.parametrize("lost", [2, 6, 14])
def test_sparse_frames_may_slip_by_an_even_count(cstrace, saved, lost):
    text = bytes(range(32, 127)) * 4
    data = b"".join(frames.sparse_frames({1: printed(text)}, Random(lost)))
    found = text_of(cstrace, saved(data[:800] + data[800 + lost:]))
    same = next(at for at, byte in enumerate(found) if byte != text[at])
    assert text.endswith(found[same:]) and len(text) - 60 < len(found) < len(text)


@pytest.mark.parametrize("how", ["image", "bytes", "core-type"])
def test_a_cortex_m7_is_known_by_its_image_its_trace_or_its_name(cstrace, firmware, saved, how):
    unit = streams.CortexM7()
    interrupted = unit.sync(streams.BASE, True) + b"\x06\x1f\x9b" + unit.address(streams.BASE + 2)
    flat = firmware.with_suffix(".bin")
    options = {"image": ["--protocol=etm4", "--image", firmware],
               "bytes": ["--protocol=etm4", "--image", f"{flat}@{streams.BASE}"],
               "core-type": ["--core-type=cortex-m7", "--image", firmware]}[how]
    flat.write_bytes(b"\x00\xbf" * 8)
    found = records(cstrace, "exception", *options, saved(interrupted + b"\x0e\x01\x05"))
    assert [each["name"] for each in found] == ["systick"]


def test_cycle_counts_carry_commits(cstrace, firmware, saved):
    data, addresses = streams.instruction_trace(streams.CortexM7(), Random(3), 50, 100)
    arguments = "--protocol=etm4", "--image", firmware, saved(data)
    assert info(cstrace, *arguments)["instructions"] == len(addresses)
    assert len(records(cstrace, "cycles", *arguments)) == 50
    # A register that is stated holds, even with the value that it has by default.
    assert info(cstrace, "--reg=TRCIDR0=0x28000ea1", *arguments)["gaps"]["bad-packet"]


def test_the_code_shows_that_the_return_stack_was_on(cstrace, saved, tmp_path):
    program = streams.assemble(streams.A64, "bl leaf\nb _start\nleaf: ret", tmp_path / "calls.elf")
    path = saved(streams.Etm4().sync(streams.BASE, True) + b"\xf7" * 30)
    found = info(cstrace, "--protocol=etm4", "--image", program, path)
    assert found["instructions"] == 30 and "--reg TRCCONFIGR=0x1001" in found["warnings"][0]


@pytest.mark.parametrize("options, message", [
    (["--core-type=cortex-m9"], "choose among cortex-m3"),
    (["--core-type=cortex-m7", "--protocol=etm3"], "traces in the protocol etm4"),
    (["--protocol=itm", "--first-byte=99"], "past the end"),
    (["--protocol=itm", "--trace-id=1:swo"], "itm"),
    (["--first-byte=1"], "need --protocol"),
])
def test_a_statement_that_cannot_hold_is_refused(cstrace, saved, options, message):
    assert message in cstrace("info", *options, saved(LONG_SYNC), status=2).stderr
