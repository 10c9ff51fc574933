# SPDX-License-Identifier: Apache-2.0
"""ETMv4 packets, for tests that spell their trace out."""
SYNC = bytes(11) + b"\x80\x01\x09\x01\x00"
TAKEN, OVERFLOW, EXCEPTION_RETURN = b"\xf7", b"\x00\x05", b"\x07"


def address_bytes(address):
    return bytes([address >> 2 & 0x7F, address >> 9 & 0x7F]) + (address >> 16).to_bytes(6, "little")


def at(address):
    return b"\x9d" + address_bytes(address)


def on(address, tid):
    """Tracing starts, or starts again, in a thread."""
    return b"\x04\x85" + address_bytes(address) + b"\xb0" + tid.to_bytes(4, "little")


def interrupt(address):
    return b"\x06\x1d" + at(address)


def time(value):
    return b"\x02" + bytes([value & 0x7F | 0x80, value >> 7])


def cycles(count):
    return b"\x0e" + bytes([count])
