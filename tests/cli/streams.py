# SPDX-License-Identifier: Apache-2.0
"""Random trace in every protocol, with the instructions or messages that it stands for."""
import subprocess
from dataclasses import dataclass

BASE = 0x8000100
SHORT_SYNC = bytes(5) + b"\x80"
LONG_SYNC = bytes(11) + b"\x80"
BLOCKS = 24


@dataclass(frozen=True)
class Isa:
    compiler: str
    width: int
    conditional: str
    indirect: str
    directives: str = ""


A64 = Isa("aarch64-linux-gnu-gcc", 4, "b.eq", "br x0")
A32 = Isa("arm-linux-gnueabihf-gcc -marm -mcpu=cortex-a15+nofp -mfloat-abi=soft", 4, "beq", "bx r0")
T32 = Isa("arm-linux-gnueabihf-gcc -mthumb -mcpu=cortex-m4 -mfloat-abi=soft", 2, "beq.n", "bx r0",
          ".syntax unified\n.thumb")


def assemble(isa, text, path, *flags):
    path.with_suffix(".s").write_text(f"{isa.directives}\n.global _start\n_start:\n{text}\n")
    subprocess.run([*isa.compiler.split(), "-nostdlib", "-static", "-Wl,--build-id=none", *flags,
                    f"-Wl,-Ttext={BASE:#x}", "-o", path, path.with_suffix(".s")], check=True)
    return path


def length_of(block):
    return 2 + block % 4


def target_of(block):
    """Of the block's conditional branch, or None if it ends in an indirect one."""
    return None if block % 3 == 2 else (7 * block + 3) % BLOCKS


def maze(isa, path):
    """Builds the program that walk() runs."""
    return assemble(isa, "\n".join(
        f"b{block}:\n" + "nop\n" * (length_of(block) - 1) +
        (isa.indirect if target_of(block) is None else f"{isa.conditional} b{target_of(block)}")
        for block in range(BLOCKS)), path)


def start_of(block, isa):
    return BASE + isa.width * sum(map(length_of, range(block)))


def walk(random, isa, steps):
    """Yields each block's addresses, whether it branched, and where to if that must be traced."""
    block = 0
    for _ in range(steps):
        target = target_of(block)
        taken = target is None or random.random() < 0.5
        following = random.randrange(BLOCKS) if target is None else target if taken else block + 1
        addresses = range(start_of(block, isa), start_of(block + 1, isa), isa.width)
        yield addresses, taken, start_of(following, isa) if target is None else None
        block = following


class Etm4:
    isa = A64

    def sync(self, address, is_first):
        return LONG_SYNC + b"\x01\x01\x00" + b"\x04" * is_first + self.context(address)

    def context(self, address):
        return b"\x85" + self.address(address) + bytes(4) + b"\x30"

    def address(self, address):
        low = bytes([address >> 2 & 0x7F, address >> 9 & 0x7F])
        return low + (address >> 16).to_bytes(2, "little")

    def step(self, random, count, taken, target):
        atom = bytes([0xF6 | taken])
        if target is None:
            return atom
        short = b"\x95" + bytes([self.address(target)[0] | 0x80, target >> 9 & 0xFF])
        return atom + (short if random.random() < 0.7 else b"\x9a" + self.address(target))


class CortexM7(Etm4):
    """Every branch has a cycle count, which commits it."""
    isa = T32

    def context(self, address):
        return b"\x83" + self.address(address) + b"\x00"

    def address(self, address):
        return bytes([address >> 1 & 0x7F]) + (address >> 8).to_bytes(3, "little")

    def step(self, random, count, taken, target):
        address = b"" if target is None else b"\x9b" + self.address(target)
        return bytes([0xF6 | taken]) + address + bytes([0x0E, 1, random.randrange(128)])


class CortexM3:
    isa = T32

    def sync(self, address, is_first):
        return SHORT_SYNC + bytes([8, is_first << 5 | 1]) + (address | 1).to_bytes(4, "little")

    def step(self, random, count, taken, target):
        atoms = bytes([0x80 | count << 2 if taken else 0xC0 | count - 1 << 2])
        if target is None:
            return atoms
        return atoms + bytes([0x81 | target & 0x7E, target >> 7 & 0x3F])


class Ptm:
    isa = A32

    def sync(self, address, is_first):
        return SHORT_SYNC + b"\x08" + address.to_bytes(4, "little") + bytes([is_first << 5 | 1])

    def step(self, random, count, taken, target):
        if target is None:
            return b"\x84" if taken else b"\x86"
        return bytes([0x81 | target >> 1 & 0x7E, target >> 8 & 0x3F])


def instruction_trace(unit, random, steps, period, first_sync=0):
    """Gives the bytes, and the addresses of what ran from the first sync on."""
    data, truth = bytearray(), []
    for number, (addresses, taken, target) in enumerate(walk(random, unit.isa, steps)):
        if number >= first_sync and (number - first_sync) % period == 0:
            data += unit.sync(addresses[0], number == 0)
        data += unit.step(random, len(addresses), taken, target)
        truth += addresses if number >= first_sync else []
    return bytes(data), truth


def stimulus(port, value, size=1):
    return bytes([port << 3 | size.bit_length()]) + value.to_bytes(size, "little")


def dwt(discriminator, value, size):
    return bytes([discriminator << 3 | 4 | size.bit_length()]) + value.to_bytes(size, "little")


def local_time(cycles):
    groups = [cycles >> shift & 0x7F for shift in range(0, cycles.bit_length(), 7)]
    return bytes([0xC0, *(group | 0x80 for group in groups[:-1]), groups[-1]])


def printed(text, port=0):
    return b"".join(stimulus(port, byte) for byte in text)


def itm_trace(random, count, period, first_sync=0):
    """Gives the bytes, and each message's channel and value. A period of 0 sends no syncs."""
    port = random.randrange(32)
    kinds = random.sample([
        lambda: (stimulus, 0, random.choice(b"the quick brown fox, 0123456789\n"), 1),
        lambda: (stimulus, port, random.getrandbits(32), 4),
        lambda: (stimulus, port, random.randrange(1000), 2),
        lambda: (dwt, 2, BASE + 2 * random.randrange(2000), 4),
        lambda: (dwt, 1, random.randrange(1, 4) << 12 | random.randrange(11, 60), 2),
    ], random.randint(1, 4))
    has_time = random.random() < 0.5
    data, truth = bytearray(), []
    for number in range(count):
        if period and number >= first_sync and (number - first_sync) % period == 0:
            data += SHORT_SYNC
        encode, channel, value, size = random.choice(kinds)()
        data += encode(channel, value, size)
        data += local_time(random.randrange(1, 30000)) if has_time else b""
        truth.append((channel, value))
    return bytes(data), truth


def stm_bytes(nibbles):
    nibbles += "0" * (len(nibbles) % 2)
    return bytes.fromhex("".join(high + low for low, high in zip(nibbles[::2], nibbles[1::2])))


STM_SYNC = "f" * 21 + "0" + "f003"


def stm_trace(random, count, period, first_sync=0):
    nibbles, truth = "", []
    for number in range(count):
        if number >= first_sync and (number - first_sync) % period == 0:
            nibbles += STM_SYNC
        channel, digits = random.randrange(8), random.choice([2, 4, 8])
        value = random.getrandbits(4 * digits)
        nibbles += f"3{channel:02x}{digits.bit_length() + 2}{value:0{digits}x}"
        truth += [(channel, value)] * (number >= first_sync)
    return stm_bytes(nibbles), truth
