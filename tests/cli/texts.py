# SPDX-License-Identifier: Apache-2.0
"""Reads the output of `cstrace decode`, and of the binutils that it is held against."""
import re
import subprocess
from collections import namedtuple

Instruction = namedtuple("Instruction", "address opcode text heading source")
HEADING = re.compile(r"(.+)\+(0x[0-9a-f]+) \((.+)\) loaded at (0x[0-9a-f]+)")


def binutil(name, *arguments, **options):
    return subprocess.run([f"aarch64-linux-gnu-{name}", *map(str, arguments)], check=True,
                          text=True, stdout=subprocess.PIPE, **options).stdout


def symbols(program):
    """The (start, end) of each sized symbol, by name."""
    rows = (line.split() for line in binutil("nm", "-S", program).splitlines())
    return {row[3]: (int(row[0], 16), int(row[0], 16) + int(row[1], 16))
            for row in rows if len(row) == 4}


def rows(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


def addresses(ranges):
    """Every A64 instruction of a range listing."""
    return [address for row in rows(ranges) for address in range(int(row[1], 0), int(row[2], 0), 4)]


def instructions(listing):
    """Each has the heading directly above it, if any, and the source position that holds."""
    found, heading, source = [], None, None
    for line in listing.splitlines():
        if line.startswith("  0x"):
            address, opcode, text = line.split(maxsplit=2)
            found.append(Instruction(int(address, 0), opcode, text, heading, source))
            heading = None
        elif line.startswith("  ; ") and not line.startswith("  ;  "):
            source = line[4:]
        elif not line.startswith(("#", "  ;")):
            name, offset, image, load = HEADING.fullmatch(line).groups()
            heading, source = (name, int(offset, 0), image, int(load, 0)), None
    return found


def stack(text):
    """The functions of the call stack after --last, innermost first."""
    return re.findall(r"^# +\d+  (\S+)\+0x", text, re.MULTILINE)
