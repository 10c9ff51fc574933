# SPDX-License-Identifier: Apache-2.0
"""Writes perf.data files record by record, with ETMv4 trace made by hand."""
import re
import struct
import subprocess

from tests.cli.frames import frame

PMU = 8
TID, TIME, CPU, IDENTIFIER = 1 << 1, 1 << 2, 1 << 7, 1 << 16  # in sample_type
CONTEXT_ID, TIMESTAMPS, VMID_AS_THREAD = 1 << 6, 1 << 11, 1 << 7 | 1 << 15  # in TRCCONFIGR
TRUNCATED, OVERWRITE, COLLISION, RAW = 1, 2, 8, 0x100
ETM3, ETM4, ETE = (int(digits * 8, 16) for digits in ("30", "40", "50"))
BASE, ENTRY = 0x400000, 0x401000
SYNC = bytes(11) + b"\x80\x01\x01\x00"
TAKEN = b"\xf7"


def words(*values):
    return struct.pack(f"<{len(values)}Q", *(value % 2**64 for value in values))


def padded(data):
    return data + bytes(-len(data) % 8)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def address_bytes(address):
    return bytes([address >> 2 & 0x7F, address >> 9 & 0x7F]) + (address >> 16).to_bytes(6, "little")


def start(address, tid=None, vmid=None, ticks=None, level=0):
    """Tracing starts at an address. A thread takes four bytes, whichever field holds it."""
    context = bytes([0x30 | level | (vmid is not None) << 6 | (tid is not None) << 7])
    context += b"".join(struct.pack("<I", value) for value in (vmid, tid) if value is not None)
    stamp = b"" if ticks is None else bytes([2, ticks & 0x7F | 0x80, ticks >> 7])
    return b"\x04\x85" + address_bytes(address) + context + stamp


def system_call(return_address):
    return b"\x06\x05\x9d" + address_bytes(return_address)


def run(address=ENTRY, **context):
    """One range, from a sync point to the first branch."""
    return SYNC + start(address, **context) + TAKEN


def framed(data, trace_id=0x10):
    return b"".join(frame(trace_id, data[at:at + 14]) for at in range(0, len(data), 14))


def etm4(cpu, configuration=0, time_source=()):
    values = [configuration, 0x10 + 2 * cpu, 0x28000EA1, 0x4100F421, 0x20001088, 0, 0xCC]
    return ETM4, cpu, values + list(time_source)


def ete(cpu, architecture=0x47705A13):
    return ETE, cpu, [0, 0x10 + 2 * cpu, 0x28000AA1, 0x4100FFF0, 0xC0001088, 0, 0xCC, architecture]


def zstd_block(data, kind=0, size=None, last=False):
    """A raw block; or, of kind 1, one byte that is repeated."""
    return ((size or len(data)) << 3 | kind << 1 | last).to_bytes(3, "little") + data


ZSTD_HEADER = b"\x28\xb5\x2f\xfd\x00\x58"


def build_id(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True, check=True)
    return bytes.fromhex(re.search(r"Build ID: (\w+)", notes.stdout)[1])


def ranges(text):
    """(trace ID, thread, start, instructions) for each range, and the reason for each gap."""
    found, threads = [], {}
    for line in text.splitlines():
        parts = line.split()
        if parts[0] != "#":
            found.append((int(parts[0], 0), threads.get(parts[0]), int(parts[1], 0), int(parts[3])))
        elif parts[1] == "gap":
            found.append(parts[3])
        elif parts[1] == "context":
            tid = re.search(r"\btid=(\d+)", line)
            threads[parts[2]] = int(tid[1]) if tid else None
    return found


def lengths(text):
    return [item if isinstance(item, str) else item[3] for item in ranges(text)]


class PerfFile:
    """Per-thread by default. With per_cpu, records carry their CPU and a time that rises by 10."""

    def __init__(self, units=None, *, per_cpu=False, version=1, snapshot=False, config=0):
        self.fields = TID | IDENTIFIER | (TIME | CPU if per_cpu else 0)
        self.per_cpu, self.config, self.attribute_size = per_cpu, config, 128
        self.starts_at_exec = False
        self.records, self.features, self.heads, self.now = [], {}, {}, 1000
        self.units = units = [etm4(0)] if units is None else units
        blocks = [word for magic, cpu, values in units
                  for word in (magic, cpu, *[len(values)] * bool(version), *values)]
        if units:
            self.add(70, words(3, version, PMU << 32 | len(units), snapshot, *blocks))

    def add(self, kind, body, misc=0):
        self.records.append(record(kind, padded(body), misc))

    def kernel(self, kind, body, misc=0, tid=100, cpu=0):
        self.now += 10
        trailer = struct.pack("<ii", tid, tid) + (words(self.now, cpu) if self.per_cpu else b"")
        self.add(kind, padded(body) + trailer + words(1), misc)

    def map(self, path, address=BASE, size=0x10000, offset=0, *, pid=100, build=None, protection=5):
        identity = bytes(24) if build is None else struct.pack("<I20s", len(build), build)
        self.kernel(10, struct.pack("<ii", pid, pid) + words(address, size, offset) + identity
                    + struct.pack("<II", protection, 2) + f"{path}\0".encode(),
                    2 | (build is not None) << 14, pid)

    def map_kernel(self, name, address, size, offset=0):
        self.kernel(1, struct.pack("<ii", -1, 0) + words(address, size, offset)
                    + f"{name}\0".encode(), 1)

    def exec(self, path, pid=100):
        self.kernel(3, struct.pack("<ii", pid, pid) + b"program\0", 0x2000, pid)
        self.map(path, pid=pid)

    def fork(self, pid, tid, parent=100):
        self.kernel(7, struct.pack("<iiiiQ", pid, parent, tid, parent, 0), tid=parent)

    def hardware_id(self, cpu, trace_id, sink=None, major=0):
        per_sink = 1 << 56 | sink << 8 if sink else 0
        self.kernel(21, words(major << 60 | per_sink | trace_id), cpu=cpu)

    def aux(self, offset, size, flags=0, tid=100, cpu=0):
        self.kernel(11, words(offset, size, flags), tid=tid, cpu=cpu)

    def payload(self, offset, data, tid=100, cpu=0):
        data = padded(data)
        ring = struct.pack("<IiiI", 0, tid, cpu if self.per_cpu else -1, 0)
        self.records.append(record(71, words(len(data), offset, 0) + ring) + data)

    def trace(self, data, flags=0, tid=100, cpu=0):
        """One run of the hardware, after the ring's last."""
        ring = cpu if self.per_cpu else tid
        head = self.heads.get(ring, 0)
        self.heads[ring] = head + len(data)
        self.aux(head, len(data), flags, tid, cpu)
        self.payload(head, data, tid, cpu)

    def build_id(self, path, identity):
        body = padded(struct.pack("<i20sI", -1, identity, len(identity)) + f"{path}\0".encode())
        self.features[2] = self.features.get(2, b"") + record(67, body, 0x8002)

    def attribute(self):
        fields = struct.pack("<II", PMU, self.attribute_size)
        fields += words(self.config, 1, self.fields | 1, 0, 1 << 18 | self.starts_at_exec << 12)
        return fields.ljust(self.attribute_size, b"\0")

    def as_pipe(self):
        return (b"PERFILE2" + words(16) + record(64, self.attribute() + words(1))
                + record(66, words(16)) + b"\xff" * 16
                + b"".join(self.records) + self.features.get(2, b""))

    def as_file(self):
        attribute, data = self.attribute() + words(104, 8), b"".join(self.records)
        data_at = 112 + len(attribute)
        table, sections = b"", b""
        for _, section in sorted(self.features.items()):
            at = data_at + len(data) + 16 * len(self.features) + len(sections)
            table, sections = table + words(at, len(section)), sections + section
        bits = sum(1 << feature for feature in self.features).to_bytes(32, "little")
        header = words(104, len(attribute), 112, len(attribute), data_at, len(data), 0, 0)
        return b"PERFILE2" + header + bits + words(1) + attribute + data + table + sections
