"""Wraps a trace in a per-thread perf.data, whose images are found with --symfs."""
import struct

PID = 1000


def record(kind, body, misc=0, event_id=None):
    body += bytes(-len(body) % 8)
    if event_id is not None:
        body += struct.pack("<IIQ", PID, PID, event_id)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def write_perf_data(out, registers, images, program):
    pmu, trace = 8, (out / "cstrace.bin").read_bytes()
    header = [1, pmu << 32 | 1, 0, 0x4040404040404040, 0, len(registers), *registers.values()]
    data = record(70, struct.pack(f"<II{len(header)}Q", 3, 0, *header))
    data += record(3, struct.pack("<II", PID, PID) + program.encode()[:15] + b"\0", 0x2000, 2)
    for name, address, length, offset in images:
        mapping = struct.pack("<IIQQQ24xII", PID, PID, address, length, offset, 5, 2)
        data += record(10, mapping + f"/{name}\0".encode(), 2, 2)
    data += record(11, struct.pack("<QQQ", 0, len(trace), 0), 0, 1)
    data += record(4, struct.pack("<IIIIQ", PID, PID, PID, PID, 0), 0, 2)
    auxtrace_at = len(data)
    data += record(71, struct.pack("<QQQIIiI", len(trace), 0, 1, 0, PID, -1, 0)) + trace
    data += record(68, b"")

    def attribute(kind, config, flags, ids_at):
        sample_type = 1 | 2 | 1 << 16  # IP, TID, IDENTIFIER
        user_only_with_ids = 1 | 1 << 5 | 1 << 6 | 1 << 18
        fields = struct.pack("<IIQQQQQ", kind, 128, config, 1, sample_type, 4, user_only_with_ids | flags)
        return fields.ljust(128, b"\0") + struct.pack("<QQ", ids_at, 8)

    side_band = 1 << 8 | 1 << 9 | 1 << 13 | 1 << 23  # mmap, comm, task, mmap2
    attributes = attribute(pmu, 0, 0, 104) + attribute(1, 9, side_band, 112)
    data_at = 120 + len(attributes)
    arch = struct.pack("<I", 64) + b"aarch64".ljust(64, b"\0")
    index = struct.pack("<QQQ", 1, data_at + auxtrace_at, 48)
    features_at = data_at + len(data) + 32
    (out / "perf.data").write_bytes(
        b"PERFILE2" + struct.pack("<8Q", 104, 144, 120, len(attributes), data_at, len(data), 0, 0)
        + struct.pack("<4Q", 1 << 6 | 1 << 18, 0, 0, 0) + struct.pack("<QQ", 1, 2) + attributes + data
        + struct.pack("<4Q", features_at, len(arch), features_at + len(arch), len(index)) + arch + index)
