# SPDX-License-Identifier: Apache-2.0
"""Raw buffers: the framing and the trace IDs are found from the bytes."""
from random import Random

import pytest

from tests.cli import frames
from tests.cli.inputs import FLAGS, PROGRAM, copy_of, flow, info, truth


@pytest.fixture(scope="module")
def trace(traced):
    return traced(PROGRAM, flags=FLAGS)


@pytest.fixture(scope="module")
def plain(trace):
    return frames.source_bytes((trace.capture / "cstrace.bin").read_bytes())


@pytest.fixture
def raw(trace, tmp_path):
    """Saves the bytes, and gives the arguments that read them."""

    def save(data):
        (tmp_path / "raw.bin").write_bytes(data)
        return "--protocol=etm4", f"--image={trace.program}", tmp_path / "raw.bin"

    return save


def wrap(kind, plain, random):
    each = frames.memory_frames({0x10: plain}, random)
    return {
        "none": lambda: plain,
        "memory": lambda: b"".join(each),
        "tpiu full": lambda: frames.FULL_SYNC + frames.port_bytes(each, random, full=0.1),
        "tpiu half": lambda: frames.port_bytes(each, random, half=0.2),
        "tpiu late": lambda: frames.port_bytes(each, random, full=0.02, half=0.2),
        "dstream": lambda: frames.dstream_blocks(frames.port_bytes(each, random, 0.1, 0.1)),
    }[kind]()


@pytest.mark.parametrize("kind", ["none", "memory", "tpiu full", "tpiu half", "tpiu late", "dstream"])
def test_each_framing_is_found_or_stated(cstrace, trace, plain, raw, kind):
    arguments = raw(wrap(kind, plain, Random(1)))
    framing = kind.split()[0]
    assert info(cstrace, *arguments)["properties"]["framing"] == framing
    assert flow(cstrace, *arguments) == truth(trace)
    assert flow(cstrace, f"--framing={framing}", *arguments) == truth(trace)


@pytest.mark.parametrize("kind", ["memory", "tpiu half", "tpiu late"])
def test_frames_may_start_at_any_byte(cstrace, trace, plain, raw, kind):
    lost = frames.frame(0x10, b"\xf6" * 14)
    for count in range(1, 16):
        assert flow(cstrace, *raw(lost[-count:] + wrap(kind, plain, Random(count)))) == truth(trace)


@pytest.mark.parametrize("kind, idle", [("memory", bytes(4)), ("tpiu full", frames.HALF_SYNC * 2)])
def test_trace_is_found_after_a_long_silence(cstrace, trace, plain, raw, kind, idle):
    assert flow(cstrace, *raw(idle * 100_001 + wrap(kind, plain, Random(2)))) == truth(trace)


def test_every_trace_id_is_read_unless_one_is_named(cstrace, trace, plain, raw):
    arguments = raw(b"".join(frames.memory_frames(dict.fromkeys([1, 0x22, 0x6F], plain), Random(3))))

    def counts(*options):
        return {each["id"]: each["instructions"] for each in info(cstrace, *options, *arguments)["sources"]}

    assert counts() == dict.fromkeys([1, 0x22, 0x6F], trace.instructions)
    assert counts("--trace-id=0x22") == {0x22: trace.instructions}
    assert "0x6f" in cstrace("info", "--trace-id=5", *arguments, status=3).stderr


def test_damage_makes_no_sources(cstrace, trace, plain, raw):
    found = info(cstrace, *raw(wrap("memory", plain, Random(4)) + Random(5).randbytes(65536)))
    assert [each["id"] for each in found["sources"]] == [0x10]
    assert "damaged" in " ".join(found["warnings"])


def test_a_part_of_a_frame_at_the_end_loses_only_itself(cstrace, trace, plain, raw):
    found = info(cstrace, *raw(wrap("memory", plain, Random(6))[:-5]))
    assert trace.instructions - 500 < found["instructions"] < trace.instructions
    assert found["gaps"]["truncated"] == 1


def test_a_pipe_is_read(cstrace, trace, plain):
    result = cstrace("info", "--json", "--protocol=etm4", f"--image={trace.program}", "-", input=plain, text=False)
    assert f'"instructions": {trace.instructions},'.encode() in result.stdout


def test_bytes_that_are_no_trace_say_so(cstrace, raw):
    arguments = raw(Random(7).randbytes(20000))
    assert "sync" in cstrace("decode", *arguments, status=3).stderr
    assert "--protocol" in cstrace("decode", arguments[-1], status=1).stderr


def test_a_snapshot_may_hold_a_port_s_bytes(cstrace, trace, plain, tmp_path):
    snapshot = copy_of(trace, tmp_path / "snapshot")
    (snapshot / "cstrace.bin").write_bytes(wrap("tpiu late", plain, Random(8)))
    assert flow(cstrace, snapshot) == truth(trace)


@pytest.mark.parametrize("registers", [[], ["ETMCR=0x880", "ETMCCER=0x18541800", "ETMIDR=0x4114f253"]])
def test_a_cortex_m3_s_swo_pin(cstrace, corpus, registers):
    result = cstrace("decode", "--format=packets", "--protocol=etm3",
                     *(f"--reg={each}" for each in registers), corpus / "raw/lpc1769-swo.bin")
    packets = [line.split("\t") for line in result.stdout.splitlines() if line[0] != "#"]
    assert len(packets) > 30000 and {packet[1] for packet in packets} == {"0x2"}
    assert "bad-packet" not in result.stdout
    assert ("Cortex-M3" in result.stderr) == (not registers)
