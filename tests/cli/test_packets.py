# SPDX-License-Identifier: Apache-2.0
"""decode --format=packets."""
import re
from collections import Counter

import pytest

from tests.cli import opencsd_listing
from tests.cli.test_corpus import CASES

SYNC = "00 00 00 00 00 80 "
I_SYNC = "08 21 00 10 00 80 "
BARRIER = bytes.fromhex("ff ff ff 7f") * 4
NOT_PACKETS = {"unsynchronised", "padding", "incomplete", "lost"}


def rows(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


def frames(trace_id, data):
    """Formatter frames that each start with the ID, filled up with ETMv3's ignore packets."""
    framed = bytearray()
    for start in range(0, len(data), 14):
        frame = bytearray([trace_id << 1 | 1, *data[start:start + 14].ljust(14, b"\x66"), 0])
        for at in range(2, 15, 2):
            frame[15] |= (frame[at] & 1) << at // 2
            frame[at] &= 0xfe
        framed += frame
    return bytes(framed)


@pytest.fixture
def listing(cstrace, tmp_path):
    def run(data, *options, framing="none", protocol="etm3", status=0):
        (tmp_path / "trace.bin").write_bytes(bytes.fromhex(data) if isinstance(data, str) else data)
        return cstrace("decode", "--format=packets", f"--protocol={protocol}",
                       f"--framing={framing}", *options, tmp_path / "trace.bin", status=status)

    return run


def test_a_line_has_offset_id_bytes_name_and_meaning(listing):
    assert rows(listing(SYNC + I_SYNC + "c8 c8 81 41 66").stdout) == [
        ["0x0", "0x10", SYNC.strip(), "a-sync"],
        ["0x6", "0x10", I_SYNC.strip(), "i-sync", "trace-on security=secure address=0x80001000"],
        ["0xc", "0x10", "c8", "p-header", "atoms=EEN"],
        ["0xd", "0x10", "c8", "p-header", "atoms=EEN"],
        ["0xe", "0x10", "81 41", "branch", "address=0x80004100"],
        ["0x10", "0x10", "66", "ignore"],
    ]


def test_every_byte_of_damaged_trace_is_accounted_for(listing):
    result = listing("84 " * 40 + SYNC + "2e 84 84 " + SYNC + "00 " * 9 + SYNC + "08 21")
    assert [(int(row[0], 16), row[3]) for row in rows(result.stdout)] == [
        (0, "unsynchronised"), (40, "a-sync"), (46, "bad-packet"), (47, "unsynchronised"),
        (49, "a-sync"), (55, "padding"), (64, "a-sync"), (70, "incomplete")]
    assert rows(result.stdout)[0][2].endswith("84 ...")
    assert all(reason in result.stderr for reason in ("wrapped", "bad-packet", "truncated"))
    listing(SYNC + "2e", "--strict", status=1)


def test_packets_may_straddle_reads(listing):
    count = 20000
    listed = rows(listing(SYNC + I_SYNC + "83 80 80 80 1c " * count).stdout)[2:]
    assert [int(row[0], 16) for row in listed] == list(range(12, 12 + 5 * count, 5))
    assert {row[4] for row in listed} == {"address=0xc0000002 isa=t32"}


def test_sources_are_listed_apart_and_a_barrier_is_a_loss(listing):
    start = bytes.fromhex(SYNC + I_SYNC)
    data = b"".join(frames(trace_id, start) for trace_id in (1, 2, 3)) + BARRIER + frames(1, start)
    listed = [(row[1], row[3]) for row in rows(listing(data, framing="memory").stdout)
              if row[3] in ("i-sync", "lost")]
    assert listed == [("0x1", "i-sync"), ("0x1", "lost"), ("0x1", "i-sync"),
                      ("0x2", "i-sync"), ("0x2", "lost"), ("0x3", "i-sync"), ("0x3", "lost")]


def test_no_packet_is_status_3_with_the_reason(listing):
    assert "sync" in listing("84 " * 100, status=3).stderr


@pytest.mark.parametrize("options", [[], ["--reg=ITMTCR=0x1"], ["--reg=ITMTCR=0x1000f"]])
def test_itm_needs_no_sync(listing, options):
    assert len(rows(listing("01 68 01 69", *options, protocol="itm").stdout)) == 2


def test_a_probe_capture_needs_no_hint_about_framing(cstrace, corpus):
    listed = rows(cstrace("decode", "--format=packets", "--protocol=etm3",
                          "--reg=ETMCR=0x880", "--reg=ETMCCER=0x18541800", "--reg=ETMIDR=0x4114f253",
                          corpus / "raw" / "lpc1769-swo.bin").stdout)
    etm = [row for row in listed if row[1] == "0x2"]
    names = Counter(row[3] for row in etm)
    assert names["i-sync"] and names["p-header"] and names["branch"] and not names["bad-packet"]
    addresses = re.findall(r"address=(\w+) isa=t32", " ".join(row[-1] for row in etm))
    assert addresses and all(int(address, 16) < 512 * 1024 for address in addresses)  # its flash


# After a bad packet OpenCSD lists what it cannot trust, and it joins a failed transaction's two.
@pytest.mark.parametrize("name", sorted(set(CASES) - {"a55-test-tpiu", "tme_tcancel"}))
def test_there_are_as_many_packets_as_opencsd_finds(cstrace, corpus, name):
    case = corpus / "snapshots" / name
    listed = rows(cstrace("decode", "--format=packets", case).stdout)
    assert sum(row[3] not in NOT_PACKETS for row in listed) == opencsd_listing.packet_count(case)
