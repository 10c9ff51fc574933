# SPDX-License-Identifier: Apache-2.0
"""Writes the files and tables that describe code."""
import struct

KINDS = ["bytes", "first", "unknown", "as-mapped", "clock", "writable", "sealed", "look"]


def code_log(entries):
    """Each entry is (at, since, address, bytes or size, pid, kind)."""
    log = b"CSTCODE1"
    for at, since, address, content, pid, kind in entries:
        size, body = (content, b"") if isinstance(content, int) else (len(content), content)
        log += struct.pack("<4QiI", at, since, address, size, pid, KINDS.index(kind)) + body
    return log


def jitdump(records):
    """Each is (time, address, name, code), or (time, address, index) to move an earlier one."""
    dump = struct.pack("<6I2Q", 0x4A695444, 1, 40, 183, 0, 1, 0, 0)
    for index, (time, address, *rest) in enumerate(records):
        if len(rest) == 1:
            body = struct.pack("<2I5Q", 1, 1, address, 0, address, 0, *rest)
        else:
            body = struct.pack("<2I4Q", 1, 1, address, address, len(rest[1]), index)
            body += rest[0].encode() + b"\0" + rest[1]
        dump += struct.pack("<2IQ", len(rest) == 1, 16 + len(body), time) + body
    return dump


def go_table(magic, address, name="main.main"):
    """A .gopclntab with one function, of 4 bytes."""
    names = f"\0{name}\0".encode().ljust(32, b"\0")
    if magic == 0xFFFFFFFA:
        header = struct.pack("<I4B7Q", magic, 0, 0, 4, 8, 1, 0, 64, 0, 0, 0, 96)
        return header + names + struct.pack("<4Qi", address, 24, address + 4, address, 1)
    header = struct.pack("<I4B8Q", magic, 0, 0, 4, 8, 1, 0, address - 16, 72, 0, 0, 0, 104)
    return header + names + struct.pack("<4Ii", 16, 12, 20, 16, 1)
