# SPDX-License-Identifier: Apache-2.0
"""The benchmark's captures. Each is made on first use and kept in the cache.

A capture's folder is a snapshot. It also holds perf.data, `maps` for reading cstrace.bin as a raw
buffer, `plan` for opencsd-count, and truth.json, which has what QEMU ran.
"""
import fcntl
import functools
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests import tracer
from tests.tracer.fragment_table import move_to_table
from tests.tracer.perf_data import PID, write_perf_data, write_processes
from tests.tracer.snapshot import Fragment, Image, Process, write_manifest, write_snapshot

from . import plan, programs, tools

GENERATION = 1  # raise it when a recipe or the tracer's output changes
KB, MB = 1 << 10, 1 << 20
PROGRAMS = ("gzip", "lua", "cc1", "xz", "sqlite", "perl", "bzip2", "awk", "jq")
DENSE = ("gzip", "xz", "bzip2")  # many instructions to a byte of trace
PREFIXES = {name: f"{name}-prefix" for name in PROGRAMS} | {"1g": "x1"}
TRACE = "cstrace.bin"


@dataclass(frozen=True, eq=False)
class Capture:
    name: str
    folder: Path
    flows: list  # "INSTRUCTIONS DIGEST", for each source, process or repeat
    jumps: int
    registers: dict
    period: int = 0  # the instructions of one repeat

    @property
    def instructions(self):
        return sum(int(flow.split()[0]) for flow in self.flows)

    @property
    def trace(self):
        return self.folder / TRACE

    @property
    def images(self):
        for line in (self.folder / "maps").read_text().splitlines():
            span, _, offset, _, _, path = line.split()
            start, end = (int(edge, 16) for edge in span.split("-"))
            yield Image(path[1:], start, end - start, int(offset, 16))

    def arguments(self, form="snapshot"):
        """What names it on cstrace's command line."""
        if form == "snapshot":
            return [self.folder]
        if form == "perf.data":
            return [self.folder / form, "--symfs", self.folder]
        protocol = "ete" if "TRCDEVARCH" in self.registers else "etm4"
        return [self.trace, f"--protocol={protocol}", "--maps", self.folder / "maps",
                "--symfs", self.folder, *(f"--reg={name}={value:#x}" for name, value in
                                          self.registers.items() if name != "TRCTRACEIDR")]


def run(out, program, *arguments, **options):
    root = tools.arm64_sysroot(programs.PACKAGES)
    out.mkdir(exist_ok=True)
    command = getattr(programs, program)(root, out, *arguments)
    return tracer.trace(tools.plugin(), out, command, sysroot=root, **options)


def write_truth(out, traces, period=0):
    images = traces[0].core.images
    (out / "maps").write_text("".join(
        f"{address:x}-{address + length:x} r-xp {offset:08x} 00:00 1 /{file}\n"
        for file, address, length, offset in images))
    (out / "truth.json").write_text(json.dumps({
        "flows": [f"{each.instructions} {each.digest:016x}" for each in traces],
        "jumps": sum(each.jumps for each in traces),
        "registers": traces[0].core.registers, "period": period}))


def single(out, *command, repeats=1, **options):
    traced = run(out, *command, **options)
    if repeats > 1:
        once = (out / TRACE).read_bytes()
        with open(out / TRACE, "ab") as file:
            file.writelines(itertools.repeat(once, repeats - 1))
        write_perf_data(out, [traced.core], traced.program.name)
        (out / "truth.txt").unlink()
    plan.write(out, [plan.Tree([traced.core], traced.core.images)])
    write_truth(out, [traced] * repeats, traced.instructions if repeats > 1 else 0)


def aborted(out, *command, **options):
    """One long run with timestamps, which is recorded as ending in SIGABRT."""
    traced = run(out, *command, timestamps=10000, **options)
    (out / "perf.data").unlink()
    write_manifest(out, [Process(PID, traced.program.name, traced.core.images)],
                   [Fragment(0, (out / TRACE).stat().st_size, PID)], version=2,
                   crash={"signal": 6, "pid": PID, "tid": PID, "at": 1000})
    write_truth(out, [traced])


def copy_images(traces, out):
    for each in traces:
        for image in each.core.images:
            shutil.copy(each.capture / image.file, out)


def interleaved(out, count, sources=8):
    """Runs of one program, as threads would share it: each on its own CPU, into one sink."""
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        traces = [run(Path(scratch, str(n)), "perl", count + n * count // 20, trace_id=0x10 + n,
                      framed=False, timestamps=10000) for n in range(sources)]
        with open(out / TRACE, "wb") as file:
            subprocess.run([tools.program("funnel"), "0x10",
                            *(each.capture / TRACE for each in traces)],
                           stdout=file, check=True)
        copy_images(traces[:1], out)
    cores = [each.core._replace(framed=True) for each in traces]
    write_snapshot(out, cores)
    write_perf_data(out, cores, "perl")
    plan.write(out, [plan.Tree(cores, cores[0].images)])
    write_truth(out, traces)


def take_turns(out, traces):
    """Writes a fragment of each trace in turn, and yields where it went."""
    data = {each.capture: (each.capture / TRACE).read_bytes() for each in traces}
    spans = [itertools.pairwise((0, *each.fragment_ends)) for each in traces]
    with open(out / TRACE, "wb") as file:
        for turn in itertools.zip_longest(*spans):
            for number, span in enumerate(turn):
                if span:
                    yield Fragment(file.tell(), span[1] - span[0], PID + number)
                    file.write(data[traces[number].capture][slice(*span)])


def crowd(out, copies, cpus=4):
    """Short processes that take turns. Each of a program's runs has its libraries elsewhere."""
    jobs = itertools.product((("lua", 60), ("sqlite", 1), ("perl", 20)), range(cpus))
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        runs = [run(Path(scratch, str(n)), *command, trace_id=0x10 + cpu, fragment=KB,
                    stack=(8 + n) * MB) for n, (command, cpu) in enumerate(jobs)]
        traces = runs * copies
        fragments = list(take_turns(out, traces))
        copy_images(runs, out)
    cores = [each.core for each in runs[:cpus]]
    processes = [Process(PID + n, each.program.name, each.core.images)
                 for n, each in enumerate(traces)]
    write_snapshot(out, cores)
    write_manifest(out, processes, fragments)
    move_to_table(out)
    write_processes(out, cores, processes, fragments)
    plan.write(out, [plan.Tree([each.core], each.core.images,
                               [part[:2] for part in fragments
                                if (part.pid - PID) % len(runs) == n])
                     for n, each in enumerate(runs)])
    write_truth(out, traces)


def recipe(make, *arguments, **options):
    return lambda out: make(out, *arguments, **options)


OPTIONS = {"timed": {"timestamps": 1000, "cycles": 64}, "return-stack": {"return_stack": True},
           "ete": {"speculation": True, "framed": False}}
TINY = {  # to try each kind of trace quickly
    **{f"tiny-{name}": recipe(single, "lua", limit=64 * KB, **options)
       for name, options in OPTIONS.items()},
    "tiny-interleaved": recipe(interleaved, 1, 2),
    "tiny-fragments": recipe(crowd, 2, 1),
}
RECIPES = {
    **{name: recipe(single, name, limit=24 * MB if name in ("xz", "bzip2") else 64 * MB)
       for name in PROGRAMS},
    **{f"{name}-prefix": recipe(single, name, limit=MB // 2 if name in DENSE else MB)
       for name in PROGRAMS},
    **{name: recipe(single, "sqlite", **options) for name, options in OPTIONS.items()},
    "eight": recipe(interleaved, 3000),
    "fragments": recipe(crowd, 20),
    "small": recipe(single, "lua", 1500),
    "4k": recipe(single, "lua", limit=1),
    "64k": recipe(single, "lua", limit=64 * KB),
    "x1": recipe(single, "sqlite", limit=28 * MB),
    "x10": recipe(single, "sqlite", limit=28 * MB, repeats=10),
    "1g": recipe(single, "sqlite", limit=28 * MB, repeats=37),
    "1g-timed": recipe(aborted, "sqlite", 400000, limit=1024 * MB),
    "1m-timed": recipe(aborted, "sqlite", limit=MB),
    **TINY,
}


def cached(name, make):
    folder = tools.cache() / f"bench-{GENERATION}" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.with_name(f".{name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            print(f"Making {folder}", file=sys.stderr)
            partial = folder.with_name(f".{name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            make(partial)
            partial.rename(folder)
    return folder


@functools.cache
def get(name):
    folder = cached(name, RECIPES[name])
    return Capture(name, folder, **json.loads((folder / "truth.json").read_text()))
