# SPDX-License-Identifier: Apache-2.0
"""First inputs for the readers of programs, and of what describes changed code."""
import lzma
import re
import shutil
import struct
import subprocess

from tests.cli.code_files import code_log, go_table, jitdump

PID, START = 1000, 0x400120
RET = struct.pack("<I", 0xD65F03C0)
SOURCE = """int outside(int);
static inline int twice(int n) { return outside(n) * 2; }
int inside(int n) { return n ? twice(n) : outside(1); }
"""


def _compiled(folder, flags):
    subprocess.run(["aarch64-linux-gnu-gcc", "-O1", "-g", "-nostdlib", "-xc", "-", "-o", "seed",
                    "-Wl,-z,max-page-size=16", *flags.split()],
                   input=SOURCE, text=True, cwd=folder, check=True)
    return (folder / "seed").read_bytes()


def dwarf_seeds(folder):
    for flags in "-shared", "-shared -gdwarf-4", "-shared -gsplit-dwarf", "-c", "-c -gz":
        yield _compiled(folder, flags)


def elf_seeds(folder):
    yield _compiled(folder, "-c -g0")
    whole = _compiled(folder, "-shared -g0 -fasynchronous-unwind-tables")
    yield whole
    sections = {".gnu_debugdata": lzma.compress(whole), ".gopclntab": go_table(0xFFFFFFF1, 0x240),
                ".gnu_debuglink": b"seed\0\0\0\0\1\2\3\4"}
    for name, content in sections.items():
        (folder / "section").write_bytes(content)
        subprocess.run(["aarch64-linux-gnu-objcopy", "-S", f"--add-section={name}=section", "seed",
                        "stripped"], cwd=folder, check=True)
        yield (folder / "stripped").read_bytes()


def code_log_seeds():
    yield code_log([(2, 0, START, 8, PID, "unknown"), (3, 2, START, RET * 2, PID, "bytes"),
                    (3, 1, 0x500000, RET, PID, "first"), (4, 0, START, 4, PID, "as-mapped"),
                    (1, 0, 1 << 63, RET, -1, "bytes"), (9, 0, 8, 0, -1, "clock"),
                    (1, 0, START, 4096, PID, "writable"), (3, 2, 0, 0, PID, "look"),
                    (8, 0, START, 8, PID, "sealed")])


def jitdump_seeds():
    yield jitdump([(1, START, "one", RET * 2), (2, 0x500000, "two", RET), (3, START, 1)])


def perf_map_seeds():
    yield b"500000 10 one\n0x500008 0x20 two words\r\n501000 4 three"


def furnish(folder):
    """Adds changed/, a recording with a file of each kind."""
    changed = shutil.copytree(folder / "recording", folder / "changed")
    text = (changed / "cstrace.yaml").read_text()
    text = re.sub(r"filters:\n.*\n", f"""\
- {{path: "[code log]", file: code-log}}
- {{path: jit-{PID}.dump, file: jitdump}}
- {{path: perf-{PID}.map, file: perf-map}}
""", text)
    (changed / "cstrace.yaml").write_text(text)
    (changed / "code-log").write_bytes(next(code_log_seeds()))
    (changed / "jitdump").write_bytes(next(jitdump_seeds()))
    (changed / "perf-map").write_bytes(next(perf_map_seeds()))
