# SPDX-License-Identifier: Apache-2.0
"""Traces a single-threaded AArch64 program under qemu-user, as an ETMv4 would.

The result is an Arm snapshot directory. It also holds perf.data, the same trace, and truth.txt,
the count and digest of the instructions that QEMU ran. The program must end by exiting, and may
take a signal only in a system call, as raise() does.
"""
import shutil
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

from .perf_data import write_perf_data
from .qemu import qemu_user
from .snapshot import Core, Image, write_snapshot

CROSS_SYSROOT = "/usr/aarch64-linux-gnu"
PAGE = 4096
CYCLES_ON, TIMESTAMPS_ON, RETURN_STACK_ON = 1 << 4, 1 << 11, 1 << 12
REGISTERS = {  # a Cortex-A57's trace unit, in the order of perf's header
    "TRCCONFIGR": 0x1, "TRCTRACEIDR": 0x10, "TRCIDR0": 0x28000EA1, "TRCIDR1": 0x4100F400,
    "TRCIDR2": 0x488, "TRCIDR8": 0, "TRCAUTHSTATUS": 0xCC,
}
SPECULATIVE_ETE = {"TRCIDR1": 0x4100FFF0, "TRCIDR2": 0xC0001088, "TRCIDR8": 32,
                   "TRCDEVARCH": 0x47705A13}


@dataclass(frozen=True)
class Settings:
    """What the trace unit does. A number that is 0 switches its feature off."""
    trace_id: int = 0x10
    framed: bool = True
    timestamps: int = 0  # about this many instructions apart
    cycles: int = 0  # the threshold; an instruction takes one cycle
    return_stack: bool = False
    speculation: bool = False  # which makes the unit an ETE
    fragment: int = 0  # start afresh after about this many bytes
    limit: int = 0  # end the program after about this many bytes

    def registers(self):
        configuration = (REGISTERS["TRCCONFIGR"] | CYCLES_ON * bool(self.cycles)
                         | TIMESTAMPS_ON * bool(self.timestamps)
                         | RETURN_STACK_ON * self.return_stack)
        return (REGISTERS | {"TRCCONFIGR": configuration, "TRCTRACEIDR": self.trace_id}
                | (SPECULATIVE_ETE if self.speculation else {}))


@dataclass(frozen=True)
class Trace:
    capture: Path
    program: Path
    core: Core
    instructions: int
    digest: int
    stdout: bytes
    jumps: int  # how often the next instruction was not the one that follows in memory
    fragment_ends: tuple


def flow_digest(ranges):
    """The (instructions, digest) of one source's `--format=ranges` text, as a Trace has them."""
    edges, instructions, digest = [], 0, 0xCBF29CE484222325
    for line in ranges.splitlines():
        if not line.startswith("#"):
            start, end, count = (int(field, 0) for field in line.split("\t")[1:4])
            instructions += count
            if edges and edges[-1] == start:
                edges[-1] = end
            else:
                edges += start, end
    for edge in edges:
        digest = (digest ^ edge) * 0x100000001B3 % 2**64
    return instructions, digest


def build_plugin(folder):
    plugin = folder / "tracer.so"
    sources = sorted(Path(__file__).parent.glob("*.c"))
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", plugin, *sources],
                   check=True)
    return plugin


def save_anonymous_code(out, blocks):
    """Rebuilds code that no file holds, such as the return from a signal handler."""
    start = min(blocks) // PAGE * PAGE
    code = bytearray(max(address + len(text) // 2 for address, text in blocks.items()) - start)
    for address, text in blocks.items():
        code[address - start:address - start + len(text) // 2] = bytes.fromhex(text)
    name = f"anonymous-{start:x}.bin"
    (out / name).write_bytes(code)
    return Image(name, start, len(code), 0)


def collect_images(out):
    """Copies each file that held executed code into the capture."""
    lines = map(str.split, (out / "code.tmp").read_text().splitlines())
    blocks = {int(address, 16): text for address, text in lines}
    pages = {address // PAGE * PAGE for address in blocks}
    for line in (out / "maps.tmp").read_text().splitlines():
        span, _, offset, _, _, *path = line.split(maxsplit=5)
        start, end = (int(edge, 16) for edge in span.split("-"))
        if not any(start <= page < end for page in pages):
            continue
        if path:
            file, offset = Path(path[0]), int(offset, 16)
            shutil.copy(file, out / file.name)
            yield Image(file.name, start, min(end - start, file.stat().st_size - offset), offset)
        else:
            yield save_anonymous_code(out, {address: text for address, text in blocks.items()
                                            if start <= address < end})
    (out / "code.tmp").unlink()
    (out / "maps.tmp").unlink()


def take_numbers(path):
    numbers = tuple(map(int, path.read_text().split()))
    path.unlink()
    return numbers


def trace(plugin, out, command, *, sysroot=CROSS_SYSROOT, status=0, stack=8 << 20, **options):
    """Runs `command` into `out`, with the options of Settings. The stack's size moves libraries."""
    out.mkdir(parents=True, exist_ok=True)
    settings = Settings(**options)
    arguments = "".join(f",{name}={value:d}" for name, value in asdict(settings).items())
    # An empty environment keeps the instruction count the same from one machine to the next.
    result = subprocess.run([*qemu_user(), "-cpu", "cortex-a57",
                             "-L", sysroot, "-s", str(stack), "-seed", "1",
                             "-plugin", f"{plugin},out={out}{arguments}", *map(str, command)],
                            env={}, stdout=subprocess.PIPE, check=False)
    if result.returncode != status:
        raise subprocess.CalledProcessError(result.returncode, command)
    core = Core("cstrace.bin", settings.registers(), list(collect_images(out)), settings.framed)
    write_snapshot(out, [core])
    write_perf_data(out, [core], Path(command[0]).name)
    _, instructions, digest = (out / "truth.txt").read_text().split()
    return Trace(out, Path(command[0]), core, int(instructions), int(digest, 16), result.stdout,
                 *take_numbers(out / "jumps.tmp"), take_numbers(out / "fragments.tmp"))


def combine(out, traces):
    """One snapshot in which each of `traces` ran on a CPU of its own."""
    cores = []
    for number, each in enumerate(traces):
        folder = f"cpu{number}"
        shutil.copytree(each.capture, out / folder, ignore=shutil.ignore_patterns("*.ini"))
        images = [image._replace(file=f"{folder}/{image.file}") for image in each.core.images]
        cores.append(each.core._replace(buffer=f"{folder}/{each.core.buffer}", images=images))
    write_snapshot(out, cores)
    return out
