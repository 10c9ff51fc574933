# SPDX-License-Identifier: Apache-2.0
"""Where code comes from, and which files are refused."""
import shutil
import struct
import sys

import pytest

from tests.cli import perf_file as perf
from tests.cli.perf_file import ENTRY, PerfFile, build_id, framed, lengths, run
from tests.cli.perf_fixtures import decode, program  # noqa: F401

PATH = "/opt/traced/app"
LINKED, SLIDE = 0xFFFF800080000000, 0x2400000
MODULE = LINKED - 0x100000
KERNEL = """asm(".globl _text, _stext, helper; _text: nop; _stext: nop; nop; b .;"
    ".type helper, %function; helper: nop; nop; nop; nop; ret");
void *sourced(void *pointer) { return pointer; }
"""


def place(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def recording(path=PATH, identity=None):
    file = PerfFile()
    file.exec(path)
    file.trace(framed(run()))
    if identity:
        file.build_id(path, identity)
    return file


@pytest.mark.parametrize("location, option", [
    ("root/renamed", "--image=root/renamed"), ("root/deep/er/renamed", "--image-dir=root"),
    (f"root{PATH}", "--symfs=root"), (".debug/.build-id/{link}", None),
    (".debug/.build-id/{link}/elf", None), (f".debug{PATH}/{{id}}/elf", None),
    ("root/.build-id/{link}/elf", "--image-dir=root")])
def test_places_searched_by_build_id(decode, program, tmp_path, location, option):
    identity = build_id(program(3))
    text = identity.hex()
    place(program(3), tmp_path / location.format(id=text, link=f"{text[:2]}/{text[2:]}"))
    place(program(5), tmp_path / "root" / "app")
    options = [option.replace("root", str(tmp_path / "root"))] if option else []
    assert lengths(decode(recording(identity=identity), *options).stdout) == [3]


def test_without_a_build_id_the_name_decides(decode, program, tmp_path):
    place(program(3), tmp_path / "root/deep/app")
    assert lengths(decode(recording(), "--image-dir", tmp_path / "root").stdout) == [3]


@pytest.mark.parametrize("form", ["feature", "pipe", "mapping"])
def test_another_build_at_the_recorded_path_is_refused(decode, program, form):
    identity = build_id(program(5))
    file = recording(program(3), identity)
    if form == "mapping":
        file = PerfFile()
        file.map(program(3), build=identity)
        file.trace(framed(run()))
    result = decode(file.as_pipe() if form == "pipe" else file, status=3)
    assert "another build" in result.stderr and identity.hex() in result.stderr


def test_a_program_of_another_machine_is_refused(decode, program, tmp_path):
    content = bytearray(program(3).read_bytes())
    struct.pack_into("<H", content, 18, 62)  # x86-64
    (tmp_path / "app").write_bytes(content)
    assert "not an Arm" in decode(recording(), "--image-dir", tmp_path, status=3).stderr
    assert "not an Arm" in decode(recording(), "--image", tmp_path / "app", status=1).stderr
    assert lengths(decode(recording(tmp_path / "app"), status=3).stdout) == ["no-image"]


@pytest.mark.parametrize("path", ["/usr/aarch64-linux-gnu/lib/libc.so.6", "[vdso]", sys.executable])
def test_the_hosts_own_files_do_not_stand_in(decode, path):
    assert lengths(decode(recording(path), status=3).stdout) == ["no-image"]


def test_a_32_bit_process_does_not_get_the_64_bit_vdso(decode, program):
    file = recording("[vdso]", build_id(program(3)))
    assert lengths(decode(file, "--image-dir", program(3).parent).stdout) == [3]
    file.features[6] = struct.pack("<I8s", 8, b"aarch64")
    assert "[vdso32]" in decode(file, "--image-dir", program(3).parent, status=3).stderr


def test_a_path_with_two_builds_needs_to_be_told(decode, program):
    file = recording(program(3), build_id(program(3)))
    file.build_id(program(3), build_id(program(5)))
    assert "several builds" in decode(file, status=3).stderr
    assert lengths(decode(file, "--image", program(5)).stdout) == [5]


def test_a_missing_image_is_named_once_and_the_rest_decodes(decode, program):
    file = PerfFile()
    file.exec(program(3))
    file.map("/lib/libgone.so", 0x900000, build=b"\xab" * 20)
    file.trace(framed((run(0x900000) + run()) * 2))
    result = decode(file)
    assert lengths(result.stdout) == ["no-image", 3, "no-image", 3]
    assert result.stderr.count("libgone.so") == 1
    assert "ab" * 20 in result.stderr and "--symfs" in result.stderr


def test_calls_through_the_plt_are_named(cstrace, traced):
    trace = traced('#include <stdio.h>\nint main(void) { return puts("") < 0; }', flags="-O1")
    assert "puts@plt+0x0" in cstrace("decode", "--function=puts@plt", trace.capture).stdout


@pytest.fixture(scope="module")
def vmlinux(compiled):
    return compiled(KERNEL, f"-O1 -g -nostdlib -static -Wl,--build-id,-e,_text,-Ttext={LINKED:#x}")


def kernel_recording(vmlinux, trace, name="_text", offset=LINKED + SLIDE, units=None):
    file = PerfFile(units)
    file.map_kernel(f"[kernel.kallsyms]{name}", LINKED + SLIDE + 4 * (name == "_stext"), 1 << 24,
                    offset)
    file.build_id("[kernel.kallsyms]", build_id(vmlinux))
    file.trace(framed(trace))
    return file


@pytest.mark.parametrize("name, offset", [("_text", LINKED + SLIDE), ("_stext", 0)])
def test_vmlinux_is_moved_by_the_slide(decode, vmlinux, name, offset):
    file = kernel_recording(vmlinux, run(LINKED + SLIDE + 16, level=1), name, offset)
    assert lengths(decode(file, "--vmlinux", vmlinux).stdout) == [5]
    assert "helper+0x0" in decode(file, "--vmlinux", vmlinux, command=["decode"]).stdout
    assert "--vmlinux" in decode(file, status=3).stderr


def test_a_guest_does_not_run_the_hosts_kernel(decode, vmlinux):
    trace = run(LINKED + SLIDE, level=2, vmid=100) + run(LINKED + SLIDE, level=1, vmid=100)
    file = kernel_recording(vmlinux, trace, units=[perf.etm4(0, perf.VMID_AS_THREAD)])
    assert lengths(decode(file, "--vmlinux", vmlinux).stdout) == [4, "no-image"]


def test_another_kernel_is_refused(decode, vmlinux, program):
    file = kernel_recording(vmlinux, run(LINKED + SLIDE, level=1))
    assert "another build" in decode(file, "--vmlinux", program(3), status=3).stderr
    assert "not an ELF file" in decode(file, "--vmlinux", __file__, status=1).stderr


def test_kcore_outranks_vmlinux_which_gives_it_source_lines(cstrace, vmlinux, tmp_path):
    sourced = LINKED + SLIDE + 36
    code = struct.pack("<I", 0xD503201F) * 10 + struct.pack("<I", 0xD65F03C0)
    header = b"\x7fELF\2\1\1" + bytes(9)
    header += struct.pack("<HHI3QI6H", 4, 183, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    segment = struct.pack("<II6Q", 1, 7, 120, LINKED + SLIDE, 0, len(code), len(code), 4)
    (tmp_path / "kcore_dir").mkdir()
    (tmp_path / "kcore_dir/kcore").write_bytes(header + segment + code)
    (tmp_path / "kcore_dir/kallsyms").write_text(
        f"{LINKED + SLIDE:x} T _text\n{sourced:x} t live\n")
    (tmp_path / "data").write_bytes(kernel_recording(vmlinux, run(sourced, level=1)).as_file())
    assert "live+0x0" in cstrace("decode", tmp_path).stdout
    both = cstrace("decode", "--format=ranges", "--vmlinux", vmlinux, tmp_path)
    assert lengths(both.stdout) == [2]
    assert "program.c:3" in cstrace("decode", "--source", "--vmlinux", vmlinux, tmp_path).stdout


def test_a_module_is_laid_out_and_its_branches_relocated(decode, compiled, vmlinux, tmp_path):
    source = """asm(".globl cold, _start; _start: b cold;"
        ".section .init.text, \\"ax\\"; nop; .section .text.cold, \\"ax\\"; .balign 64;"
        "cold: nop; bl helper");\n"""
    place(compiled(source, "-r -nostdlib -Wl,--unique"), tmp_path / "modules/driver.ko")
    file = kernel_recording(vmlinux, run(MODULE, level=1) + perf.TAKEN * 2)
    file.map_kernel("/lib/modules/driver.ko", MODULE, 0x4000)
    found = perf.ranges(decode(file, "--vmlinux", vmlinux, "--image-dir", tmp_path).stdout)
    assert [item[2:] for item in found] == [(MODULE, 1), (MODULE + 64, 2), (LINKED + SLIDE + 16, 5)]
    assert lengths(decode(file, "--image-dir", tmp_path).stdout) == [1, 1, "no-image"]
    assert "cold+0x0" in decode(file, "--image-dir", tmp_path, command=["decode"]).stdout


@pytest.mark.parametrize("as_module", [False, True])
@pytest.mark.parametrize("table, expected", [
    ('.section __jump_table, \\"a\\"; .globl __start___jump_table, __stop___jump_table;'
     "__start___jump_table: .long 1b - ., 2b - ., 0, 0; __stop___jump_table:", [1, "no-image"]),
    (".long 1b - ., 2b - .; .byte 0, 0, 4, 4", [1, "no-image"]),
    (".long 1b - ., _text - .; .byte 0, 0, 4, 4", [3])], ids=["key", "branch", "plain"])
def test_flow_stops_where_the_kernel_may_have_patched_in_a_branch(decode, compiled, as_module,
                                                                  table, expected):
    source = ('asm(".globl _text; _text: nop; 1: nop; 2: b .; .section .altinstructions, \\"a\\";'
              f' .long _text - ., _text - ., 0; {table}");\n')
    flags = "-r" if as_module else f"-static -Wl,-e,_text,-Ttext={LINKED:#x}"
    binary = compiled(source, f"-nostdlib {flags}")
    file = PerfFile()
    file.map_kernel("/program" if as_module else "[kernel.kallsyms]_text", LINKED, 0x1000)
    file.trace(framed(run(LINKED, level=1)))
    result = decode(file, "--image" if as_module else "--vmlinux", binary)
    assert lengths(result.stdout) == expected
    assert ("--kcore" in result.stderr) == ("no-image" in expected)


def test_a_saved_maps_file_as_users_save_it(decode, program, tmp_path):
    line = f"00400000-00410000 r-xp 00000000 08:01 42   {program(3)}"
    (tmp_path / "maps").write_bytes(f"\ufeff# saved\r\n{line}\r\n".encode())
    assert lengths(decode(recording(), "--maps", tmp_path / "maps").stdout) == [3]
    (tmp_path / "maps").write_text(f"{line}\nnonsense\n")
    assert "maps:2" in decode(recording(), "--maps", tmp_path / "maps", status=1).stderr


def test_a_dump_supplies_code_made_at_run_time(decode, tmp_path):
    (tmp_path / "dump").write_bytes(struct.pack("<2I", 0xD503201F, 0xD65F03C0))
    assert "FILE@ADDRESS" in decode(recording("//anon"), status=3).stderr
    assert lengths(decode(recording("//anon"), f"--image={tmp_path}/dump@{ENTRY:#x}").stdout) == [2]
