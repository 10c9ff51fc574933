# SPDX-License-Identifier: Apache-2.0
"""Writes the file that tells opencsd-count what to decode. opencsd-count.c has its format."""
from collections import namedtuple

# The cores share one buffer. Spans are (offset, size), each decoded afresh; None is all of it.
Tree = namedtuple("Tree", "cores images spans", defaults=[None])

REGISTERS = {
    "ete": ("TRCTRACEIDR", "TRCCONFIGR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8", "TRCDEVARCH"),
    "etm4": ("TRCTRACEIDR", "TRCCONFIGR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8"),
    "etm3": ("ETMTRACEIDR", "ETMCR", "ETMIDR", "ETMCCER"),
}


def unit_line(registers):
    protocol = next(name for name, needed in REGISTERS.items() if set(needed) <= set(registers))
    values = " ".join(f"{registers[name]:x}" for name in REGISTERS[protocol])
    if protocol == "etm3" and registers["ETMIDR"] >> 8 & 0xF == 3:
        protocol = "ptm"
    return f"unit {protocol} {values}\n"


def write(out, trees):
    with open(out / "plan", "w") as file:
        for cores, images, spans in trees:
            file.write(f"tree {cores[0].framed:d} {cores[0].buffer}\n")
            file.writelines(unit_line(core.registers) for core in cores)
            file.writelines(f"image {address:x} {length:x} {offset:x} {name}\n"
                            for name, address, length, offset in images)
            file.writelines(f"span {offset:x} {size:x}\n"
                            for offset,
                            size in spans or [(0, (out / cores[0].buffer).stat().st_size)])
