# SPDX-License-Identifier: Apache-2.0
"""Rows for what people record: kernel code, a TRBE, a JIT and the service's ring."""
import functools
import json
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import yaml

from tests.board.board import Board
from tests.tracer.snapshot import Core, Image

from . import captures, plan, tools
from .corpus_rows import read_ini
from .measure import best_of, best_time, expect, output, peak_megabytes, time_once
from .results import Result, duration, speedup

LUA = "local t = {} for i = 1, 6e5 do t[i % 997] = (t[i % 991] or 0) + #tostring(i) end"
# The machine, the options of ./run board, and a script that leaves /tmp/cap.
RECORDINGS = {
    "kernel": ("default", ["--timestamps=requested"],
               "cstrace record --user --kernel -o /tmp/cap -- /opt/bin/chatter 5000"),
    "trbe": ("server", [], "cstrace record -o /tmp/cap -- taskset 1 /opt/bin/chatter 8000"),
    "jit": ("default", [], f"cstrace record -o /tmp/cap -- luajit -e '{LUA}'"),
    "ring": ("default", ["--systemd"], "systemctl start cstraced; /opt/bin/chatter 5000\n"
                                       "ln -s $(cstrace ctl snapshot) /tmp/cap"),
}
COMMANDS = {"info": ["info"], "report": ["report"], "flamegraph": ["export", "--to=flamegraph"]}


def write_plan(folder):
    """OpenCSD knows no processes, so it gets the one address space that the snapshot describes."""
    trace, manifest = read_ini(folder / "trace.ini"), yaml.load(
        (folder / "cstrace.yaml").read_text(), yaml.CSafeLoader)
    devices = {ini["device"]["name"]: ini for ini in (
        read_ini(folder / name)
        for name in read_ini(folder / "snapshot.ini")["device_list"].values())}
    trees = []
    for number, section in enumerate(trace["trace_buffers"]["buffers"].split(",")):
        buffer, cores = trace[section.strip()], []
        for core, source in trace["core_trace_sources"].items():
            if trace["source_buffers"][source] == buffer["name"]:
                cores.append(Core(
                    buffer["file"],
                    {name: int(value, 0) for name, value in devices[source]["regs"].items()
                     if name != "TRCDEVARCH" or devices[source]["device"]["type"] == "ETE"},
                    [Image(dump["file"], *(int(dump[key], 0)
                                           for key in ("address", "length", "offset")))
                     for name, dump in devices[core].items() if name.startswith("dump")],
                    buffer["format"] == "coresight"))
        spans = [(each["offset"], each["size"]) for each in manifest["fragments"]
                 if each["buffer"] == number]
        trees += [plan.Tree(cores, cores[0].images, spans)] * bool(spans)
    plan.write(folder, trees)


def record(name, out):
    machine, options, script = RECORDINGS[name]
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        board = Board(Path(scratch), machine)
        board.compile("chatter.c", "-pthread")
        shutil.copy(tools.arm64_sysroot(("luajit",)) / "usr/bin/luajit", board.bin)
        # The shared folder is slow with small writes.
        job = board.run({name: f"{script}\ntar -C /tmp/cap -cf /tmp/cap.tar .\n"
                               "dd if=/tmp/cap.tar of=cap.tar bs=500k"}, *options)[name]
        shutil.unpack_archive(job.check().folder / "cap.tar", out)
    write_plan(out)


@functools.cache
def recorded(name):
    """Its folder and its instructions, on which info and report must agree."""
    folder = captures.cached(f"board-{name}", partial(record, name))
    info, report = (json.loads(output([tools.CSTRACE, command, "--json", folder]))
                    for command in ("info", "report"))
    expect("instructions", sum(row["self"] for row in report["rows"]), info["instructions"])
    return folder, info["instructions"]


@functools.cache
def time_of_opencsd(name):
    """None where it loses over a twentieth of the flow, since it then does less of the work."""
    folder, instructions = recorded(name)
    words = [tools.program("opencsd-count"), "instructions", folder, "1"]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    if result.returncode or abs(int(result.stdout.split()[0]) / instructions - 1) > 0.05:
        return None
    return min(best_of(partial(time_once, words))[0] for _ in range(3))


def cstrace(kind, name):
    return [tools.CSTRACE, *COMMANDS[kind], "--jobs=1", recorded(name)[0]]


def speed(kind, name):
    ours, theirs = best_time(cstrace(kind, name)), time_of_opencsd(name)
    if theirs:
        return speedup(ours, "opencsd-count", theirs, 45 if kind == "info" else None)
    return Result(recorded(name)[1] / ours / 1e6, " M/s", None, duration(ours),
                  "(OpenCSD cannot follow it)")


def memory(kind, name):
    return Result(peak_megabytes(cstrace(kind, name)), " MB", ("≤", 128))


ROWS = {
    **{f"recorded/{kind}/{name}": partial(speed, kind, name)
       for kind in COMMANDS for name in RECORDINGS},
    **{f"recorded/memory-of-flamegraph/{name}": partial(memory, "flamegraph", name)
       for name in RECORDINGS},
}
