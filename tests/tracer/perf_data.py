# SPDX-License-Identifier: Apache-2.0
"""Wraps a trace in a per-thread perf.data, whose images are found with --symfs."""
import os
import struct
from collections import Counter

from .snapshot import Fragment, Process

PID = 1000
PMU = 8
ETM4, ETE = 0x4040404040404040, 0x5050505050505050
UNFRAMED = 0x100
IDS_AT, ATTRIBUTES_AT, ATTRIBUTE_SIZE = 104, 120, 144
DATA_AT = ATTRIBUTES_AT + 2 * ATTRIBUTE_SIZE


def record(kind, body, misc=0, event_id=None, pid=PID):
    body += bytes(-len(body) % 8)
    if event_id is not None:
        body += struct.pack("<IIQ", pid, pid, event_id)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def units_record(cores):
    words = [1, PMU << 32 | len(cores), 0]
    for cpu, core in enumerate(cores):
        magic = ETE if "TRCDEVARCH" in core.registers else ETM4
        words += magic, cpu, len(core.registers), *core.registers.values()
    return record(70, struct.pack(f"<II{len(words)}Q", 3, 0, *words))


def process_records(pid, name, images):
    data = record(3, struct.pack("<II", pid, pid) + name.encode()[:15] + b"\0", 0x2000, 2, pid)
    for file, address, length, offset in images:
        mapping = struct.pack("<IIQQQ24xII", pid, pid, address, length, offset, 5, 2)
        data += record(10, mapping + f"/{file}\0".encode(), 2, 2, pid)
    return data


def attribute(kind, config, flags, ids_at):
    sample_type = 1 | 2 | 1 << 16  # IP, TID, IDENTIFIER
    user_only_with_ids = 1 | 1 << 5 | 1 << 6 | 1 << 18
    fields = struct.pack("<IIQQQQQ", kind, 128, config, 1, sample_type, 4,
                         user_only_with_ids | flags)
    return fields.ljust(128, b"\0") + struct.pack("<QQ", ids_at, 8)


def file_header(data_size):
    side_band = 1 << 8 | 1 << 9 | 1 << 13 | 1 << 23  # mmap, comm, task, mmap2
    attributes = attribute(PMU, 0, 0, IDS_AT) + attribute(1, 9, side_band, IDS_AT + 8)
    return (b"PERFILE2" + struct.pack("<8Q", IDS_AT, ATTRIBUTE_SIZE, ATTRIBUTES_AT, len(attributes),
                                      DATA_AT, data_size, 0, 0)
            + struct.pack("<4Q", 1 << 6 | 1 << 18, 0, 0, 0) + struct.pack("<QQ", 1, 2) + attributes)


def features(at, payloads):
    arch = struct.pack("<I", 64) + b"aarch64".ljust(64, b"\0")
    index = struct.pack("<Q", len(payloads)) + b"".join(struct.pack("<QQ", each, 48)
                                                        for each in payloads)
    return struct.pack("<4Q", at + 32, len(arch), at + 32 + len(arch), len(index)) + arch + index


def write_processes(out, cores, processes, fragments):
    """The cores share one buffer, and each process has a ring of its own."""
    rings = {process.pid: ring for ring, process in enumerate(processes)}
    flags = 0 if cores[0].framed else UNFRAMED
    heads, payloads = Counter(), []
    with open(out / cores[0].buffer, "rb") as trace, open(out / "perf.data", "wb") as file:
        file.seek(DATA_AT)
        file.write(units_record(cores))
        file.writelines(process_records(*process) for process in processes)
        for offset, size, pid in fragments:
            padding = bytes(-size % 8)
            file.write(record(11, struct.pack("<QQQ", heads[pid], size, flags), 0, 1, pid))
            payloads.append(file.tell())
            file.write(record(71, struct.pack("<QQQIIiI", size + len(padding), heads[pid], 1,
                                              rings[pid], pid, -1, 0)))
            file.writelines((os.pread(trace.fileno(), size, offset), padding))
            heads[pid] += size
        file.writelines(record(4, struct.pack("<IIIIQ", *[pid] * 4, 0), 0, 2, pid) for pid in rings)
        file.write(record(68, b""))
        end = file.tell()
        file.write(features(end, payloads))
        file.seek(0)
        file.write(file_header(end - DATA_AT))


def write_perf_data(out, cores, program):
    """One process, in one fragment."""
    size = (out / cores[0].buffer).stat().st_size
    write_processes(out, cores, [Process(PID, program, cores[0].images)], [Fragment(0, size, PID)])
