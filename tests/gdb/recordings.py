# SPDX-License-Identifier: Apache-2.0
"""The captures that gdb is tried on, all from one boot of the virtual board."""
import lzma
import struct
import subprocess
from pathlib import Path

from tests.board import service
from tests.conftest import ROOT

PROGRAMS = Path(__file__).parent / "programs"
RECORD = "cstrace record --buffer-size=4M -o cap"
WITH_CORE = "ulimit -c unlimited; echo /tmp/core >/proc/sys/kernel/core_pattern\n"
SCRIPTS = {
    "freed": f"{WITH_CORE}{RECORD} -- use-after-free || true; cp /tmp/core* core; rm /tmp/core*",
    "smashed": f"{WITH_CORE}{RECORD} -- smash || true; cp /tmp/core* core; rm /tmp/core*",
    "shapes": f"{RECORD} -- shapes",
    "threads": f"{RECORD} -- relay",
    "relay": f"{RECORD} -- relay /opt/bin/reload /opt/bin/one.so /opt/bin/two.so",
    "narrow": f"{RECORD} -- relay /opt/bin/shapes32",
    "service": """
        configure 'buffer-size: 256K'
        systemctl start cstraced
        taskset 2 crash thread >pid || true
        await has crash
        take crash cap
        systemctl stop cstraced
    """,
    "oops": f"insmod /opt/bin/broken.ko; {RECORD} --kernel -- rmmod nls_koi8_r || true",
}


def break_module(board):
    """Makes one of Debian's kernel modules read address 0 when it is removed."""
    kernel = subprocess.run(
        ["bash", "-ec", '. tests/packages.sh; . tests/board/lib/kernel.sh; arm64_kernel "$0"',
         board.kernel],
        cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    module = board.bin / "broken.ko"
    module.write_bytes(lzma.decompress(next(Path(kernel).rglob("nls_koi8-r.ko.xz")).read_bytes()))
    code = board.folder / "exit-text"
    objcopy = "aarch64-linux-gnu-objcopy"
    subprocess.run([objcopy, f"--dump-section=.exit.text={code}", module], check=True)
    read_null = struct.pack("<II", 0xd2800000, 0xf9400000)  # mov x0, #0; ldr x0, [x0]
    code.write_bytes(read_null + code.read_bytes()[len(read_null):])
    subprocess.run([objcopy, f"--update-section=.exit.text={code}", module], check=True)


def record(board):
    one = board.compile("plugin.c", "-O2", "-shared", "-fPIC", "-Wl,-soname,one.so", name="one.so")
    board.compile("plugin.c", "-shared", "-fPIC", "-DSTEP=3", name="two.so")
    board.compile("reload.c")
    board.compile(ROOT / "examples/use-after-free.cc", "-static", "-pthread")
    board.compile(PROGRAMS / "smash.c", "-static", "-fno-stack-protector")
    board.compile(PROGRAMS / "shapes.c", "-O2", "-fPIE", "-pie", one, "-Wl,-rpath,/opt/bin,-z,lazy")
    board.compile(PROGRAMS / "shapes.c", "-static", "-marm", ROOT / "tests/board/programs/plugin.c",
                  name="shapes32", target="arm-linux-gnueabihf")
    board.compile(PROGRAMS / "relay.c", "-pthread")
    break_module(board)
    return service.run(board, {name: f"{script}\ntake-log ran.log"
                               for name, script in SCRIPTS.items()}, log=True)
