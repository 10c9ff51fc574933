# SPDX-License-Identifier: Apache-2.0
"""Files as other tools write them are read, or named along with a command that converts them."""
import gzip
import re
import subprocess
import zipfile
from random import Random

import pytest

from tests.cli import frames, streams
from tests.cli.inputs import FLAGS, PROGRAM, copy_of, edit, flow, info, truth


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return streams.maze(streams.T32, tmp_path_factory.mktemp("firmware") / "firmware.elf")


@pytest.fixture(scope="module")
def sample():
    data, addresses = streams.instruction_trace(streams.CortexM3(), Random(1), 100, 40)
    return bytes(64) + data + b"\x66" * (-len(data) % 4), len(addresses)


def in_words(data):
    return [int.from_bytes(data[at:at + 4], "little") for at in range(0, len(data), 4)]


def in_rows(data, size):
    return [(at, data[at:at + size]) for at in range(0, len(data), size)]


def hexdump(data):
    """As `hexdump -C` writes it, with a star for rows that repeat."""
    lines, last = [], None
    for at, row in in_rows(data, 16):
        if row != last:
            lines.append(f"{at:08x}  {row[:8].hex(' '):23}  {row[8:].hex(' '):23}  "
                         f"|{'.' * len(row)}|")
        elif lines[-1] != "*":
            lines.append("*")
        last = row
    return "\n".join([*lines, f"{len(data):08x}\n"])


TEXTS = {
    "words": lambda data: "".join(f"{word:08x}\n" for word in in_words(data)),
    "windows": lambda data: "\ufeff" + "".join(f"0x{word:08X}\r\n" for word in in_words(data)),
    "openocd": lambda data: "".join(
        f"0x{0x20000000 + at:08x}: {' '.join(f'{word:08x}' for word in in_words(row))} \n"
        for at, row in in_rows(data, 32)),
    "bytes": lambda data: data.hex(" "),
    "array": lambda data: "".join(f"0x{byte:02x}, " for byte in data),
    "digits": bytes.hex,
    "xxd": lambda data: "".join(f"{at:08x}: {row.hex(' ', -2):39}  {'.' * len(row)}\n"
                                for at, row in in_rows(data, 16)),
    "hexdump": hexdump,
}


def follow_hint(stderr, folder):
    subprocess.run(re.search("`(.*)`", stderr)[1], shell=True, cwd=folder, check=True)


@pytest.mark.parametrize("kind", [*TEXTS, "gzip"])
def test_the_hint_converts_the_trace(cstrace, firmware, sample, tmp_path, kind):
    path = tmp_path / "it's a trace"
    data = sample[0]
    path.write_bytes(gzip.compress(data) if kind == "gzip" else TEXTS[kind](data).encode())
    arguments = "--protocol=etm3", "--image", firmware
    follow_hint(cstrace("info", *arguments, path, status=1).stderr, tmp_path)
    assert (tmp_path / "converted.bin").read_bytes() == sample[0]
    assert info(cstrace, *arguments, tmp_path / "converted.bin")["instructions"] == sample[1]


@pytest.mark.parametrize("options", [[], ["--framing=none"]])
@pytest.mark.parametrize("data", [
    b"Time [s],Value\n0.1,0x01\n0.2,0x48\n", b"Hello, world!\n",
    "Grüße aus der Firmware\n".encode(), "01 48 01 65".encode("utf-16")])
def test_text_is_never_trace(cstrace, tmp_path, data, options):
    (tmp_path / "log").write_bytes(data)
    result = cstrace("decode", "--protocol=itm", *options, "log", status=1, cwd=tmp_path)
    assert "text" in result.stderr


def test_a_sigrok_archive_is_named(cstrace, tmp_path):
    with zipfile.ZipFile(tmp_path / "swo.sr", "w") as archive:
        archive.writestr("version", "2")
        archive.writestr("metadata", "[global]\n")
    stderr = cstrace("decode", "--protocol=itm", tmp_path / "swo.sr", status=1).stderr
    assert "sigrok archive" in stderr and "sigrok-cli -i" in stderr


@pytest.mark.parametrize("kind, name", [("ihex", "Intel HEX"), ("srec", "S-record")])
def test_the_hint_converts_the_image(cstrace, firmware, sample, tmp_path, kind, name):
    (tmp_path / "trace.bin").write_bytes(sample[0])
    subprocess.run(["arm-linux-gnueabihf-objcopy", "-O", kind, firmware, tmp_path / "fw"],
                   check=True)
    stderr = cstrace("info", "--protocol=etm3", "--image=fw", "trace.bin", status=1,
                     cwd=tmp_path).stderr
    assert name in stderr
    follow_hint(stderr, tmp_path)
    image = tmp_path / re.search(r"pass --image (\S+)", stderr)[1]
    assert info(cstrace, "--protocol=etm3", "--image", image,
                tmp_path / "trace.bin")["instructions"] == sample[1]


@pytest.mark.parametrize("size", [20, 100, 300, -10])
def test_a_truncated_elf_file_is_named(cstrace, firmware, sample, tmp_path, size):
    (tmp_path / "trace.bin").write_bytes(sample[0])
    (tmp_path / "cut.elf").write_bytes(firmware.read_bytes()[:size])
    assert "truncated" in cstrace("info", "--protocol=etm3", "--image=cut.elf", "trace.bin",
                                  status=1, cwd=tmp_path).stderr


@pytest.fixture(scope="module")
def trace(traced):
    return traced(PROGRAM, flags=FLAGS)


def test_a_maps_file_may_have_trailing_spaces(cstrace, trace, tmp_path):
    (tmp_path / "maps").write_text(
        f"00400000-00401000 r-xp 00000000 fe:00 12   {trace.program} \t \r\n")
    assert flow(cstrace, "--protocol=etm4", "--maps", tmp_path / "maps", "--symfs=/",
                trace.capture / "cstrace.bin") == truth(trace)


def with_device(trace, folder, text):
    snapshot = copy_of(trace, folder)
    (snapshot / "other.ini").write_text(text)
    edit(snapshot / "snapshot.ini", "[device_list]\n", "[device_list]\nother=other.ini\n")
    return snapshot


@pytest.mark.parametrize("device", [
    "name=UNKNOWN32\nclass=trace_source\nformat=UNKNOWN\n",
    "[device]\nname=STM_0\nclass=trace_source\ntype=STM\n[regs]\nSTMCR=1\n",
    "[device]\nname=STM_0\nclass=trace_source\ntype=STM\n[regs]\nSTMTCSR=none\n",
    "[device]\nname=HTM_0\nclass=trace_source\n",
])
def test_a_source_that_cannot_be_read_leaves_the_rest(cstrace, trace, tmp_path, device):
    found = info(cstrace, with_device(trace, tmp_path / "snapshot", device))
    assert found["instructions"] == trace.instructions and "other.ini" in found["warnings"][0]


def test_the_itm_of_a_csal_snapshot_needs_no_sync(cstrace, trace, tmp_path):
    snapshot = with_device(trace, tmp_path / "snapshot",
                           "[device]\nname=ITM_2\nclass=trace_source\n"
                           "type=ITM\n\n[regs]\nITM_CTRL(0x3A0)=0x00200006\n")
    buffer = re.search(r"\[source_buffers\]\n.*=(.*)", (snapshot / "trace.ini").read_text())[1]
    edit(snapshot / "trace.ini", "[source_buffers]\n", f"[source_buffers]\nITM_2={buffer}\n")
    with open(snapshot / "cstrace.bin", "ab") as file:
        file.write(frames.frame(0x20, streams.printed(b"Hello\n")))
    found = info(cstrace, snapshot)
    assert (found["instructions"], found["messages"]) == (trace.instructions, 6)


@pytest.mark.parametrize("name", ["", "contents.ini"])
def test_a_trace_dump_of_arm_development_studio(cstrace, firmware, sample, tmp_path, name):
    (tmp_path / "contents.ini").write_text(
        "; dump\n\n[trace]\nmetadata=trace.ini\nbuffer0=ETM_0_2_0.bin\nbuffer1=ITM_1_0.bin\n")
    (tmp_path / "trace.ini").write_text(
        "[trace_2]\nname=ETM_0_2\nformat=ETM3.5\ncore=Cortex-M4\nETMCR(0x0)=0x00000C00\n"
        "ETMCCER(0x7A)=0x18541800\nETMIDR(0x79)=0x4114F250\nETMTRACEIDR(0x80)=0x00000002\n"
        "[trace_1]\nname=ITM\nformat=ITM\nCONTROL_REGISTER(0x3A0)=0x00010005\n"
        "[buffer0]\ncomponent=ETB\nformat=source_data\nsources=trace_2\n"
        "[buffer1]\ncomponent=ETB\nformat=source_data\nsources=trace_1\n[cti]\nname=CTI\n")
    (tmp_path / "ETM_0_2_0.bin").write_bytes(sample[0])
    (tmp_path / "ITM_1_0.bin").write_bytes(streams.printed(b"Hello\n"))
    found = info(cstrace, "--image", firmware, tmp_path / name)
    assert (found["instructions"], found["messages"], found["warnings"]) == (sample[1], 6, [])
