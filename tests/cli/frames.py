# SPDX-License-Identifier: Apache-2.0
"""Wraps sources' bytes as a CoreSight formatter, a trace port and a DSTREAM probe do."""
FULL_SYNC = b"\xff\xff\xff\x7f"
HALF_SYNC = b"\xff\x7f"


def memory_frames(sources, random):
    """Interleaves {trace ID: bytes}. Each frame names its source, and padding fills the last."""
    left = {trace_id: memoryview(data) for trace_id, data in sources.items()}
    frames, current = [], None
    while left:
        trace_id = current if current in left and random.random() < 0.8 else random.choice([*left])
        names_source = trace_id != current or random.random() < 0.1 or len(left[trace_id]) < 15
        room = 15 - names_source
        data, left[trace_id] = bytes(left[trace_id][:room]), left[trace_id][room:]
        frames.append(frame(trace_id if names_source else None, data))
        current = trace_id
        if not left[trace_id]:
            del left[trace_id]
    return frames


def sparse_frames(sources, random):
    """As on an SWO pin: a few bytes at a time, each in a frame that is otherwise padding."""
    left, frames = dict(sources), []
    while left:
        trace_id, size = random.choice([*left]), random.randint(1, 14)
        frames.append(frame(trace_id, left[trace_id][:size]))
        left[trace_id] = left[trace_id][size:]
        if not left[trace_id]:
            del left[trace_id]
    return frames


def frame(trace_id, data):
    slots = bytearray((b"" if trace_id is None else b"\0") + data)
    used, flags = len(slots), 0
    slots = slots.ljust(15, b"\0")
    if used < 15 and used % 2:  # the padding's ID needs an even place, so it takes effect late
        slots[used], slots[used - 1] = slots[used - 1], 0
    for at in range(0, 15, 2):
        flags |= (slots[at] & 1) << at // 2
        slots[at] &= 0xFE
    if trace_id is not None:
        slots[0] = trace_id << 1 | 1
    if used < 15:
        slots[used - used % 2] = 1
        flags |= used % 2 << used // 2
    return bytes(slots) + bytes([flags])


def port_bytes(frames, random, full=0.0, half=0.0):
    """Full syncs come between frames, and half-word syncs anywhere, with these chances."""
    out = bytearray()
    for each in frames:
        out += FULL_SYNC if random.random() < full else b""
        for at in range(0, 16, 2):
            out += (HALF_SYNC if random.random() < half else b"") + each[at:at + 2]
    return bytes(out)


def dstream_blocks(data):
    data = FULL_SYNC + data
    return b"".join((data[at:at + 504] + HALF_SYNC * 252)[:504] + b"\x91\x35\x07\x00\x53\x01\xc4\x2b"
                    for at in range(0, len(data), 504))


def source_bytes(frames):
    """The data of memory frames that carry one source, without the padding."""
    data, current = bytearray(), 0
    for start in range(0, len(frames), 16):
        each = frames[start:start + 16]
        for at in range(0, 15, 2):
            flag, pair = each[15] >> at // 2 & 1, each[at + 1:min(at + 2, 15)]
            if each[at] & 1:
                data += pair if (current if flag else each[at] >> 1) else b""
                current = each[at] >> 1
            elif current:
                data += bytes([each[at] | flag]) + pair
    return bytes(data)
