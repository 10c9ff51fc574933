# SPDX-License-Identifier: Apache-2.0
"""Rows for trace from real boards. It is short, so both libraries are timed in process."""
import configparser
import lzma
import re
import shutil
from functools import partial

from tests.tracer.snapshot import Core, Image

from . import plan, tools
from .measure import expect, expect_between, in_process
from .results import Skipped, speedup

BARRIER = b"\xff\xff\xff\x7f" * 4  # as Linux parts one run of a sink from the next


def read_ini(path):
    parser = configparser.ConfigParser(delimiters="=", strict=False, interpolation=None)
    parser.optionxform = str
    parser.read(path)
    return parser


def images_of(folder, core):
    for dump in (core[name] for name in core.sections() if name.startswith("dump")):
        yield Image(dump["file"], int(dump["address"], 0), (folder / dump["file"]).stat().st_size,
                    0)


def read_snapshot(folder, prefix):
    """Leaves only the sources whose names start with `prefix`, and gives them as cores."""
    trace = read_ini(folder / "trace.ini")
    devices = {ini["device"]["name"]: ini for ini in (
        read_ini(folder / name)
        for name in read_ini(folder / "snapshot.ini")["device_list"].values())}
    sources = {name: buffer for name, buffer in trace["source_buffers"].items()
               if name.startswith(prefix)}
    trace["source_buffers"] = sources
    with open(folder / "trace.ini", "w") as file:
        trace.write(file, space_around_delimiters=False)
    buffer = trace["buffer0"]
    return [Core(buffer["file"],
                 {re.match(r"\w+", name)[0]: int(value, 0)
                  for name, value in devices[source]["regs"].items()},
                 list(images_of(folder, devices[core])), buffer["format"] == "coresight")
            for core, source in trace["core_trace_sources"].items() if source in sources]


def true_instructions(folder, cores):
    ids = {core.registers.get("TRCTRACEIDR", core.registers.get("ETMTRACEIDR")) for core in cores}
    with lzma.open(folder / "expected.flow.xz", "rt") as lines:
        return sum(int(fields[3]) for fields in map(str.split, lines) if int(fields[0], 0) in ids)


def beside_opencsd(case, prefix, copies, target):
    """Each run starts cold. With several copies of the trace, most of the code has been seen."""
    if not tools.CORPUS.is_dir():
        raise Skipped("no corpus in ../shared")
    folder = tools.scratch() / f"{case}-{prefix}-{copies}"
    folder.mkdir()
    for file in (tools.CORPUS / "snapshots" / case).glob("*.*"):
        shutil.copyfile(file, folder / file.name)
    cores = read_snapshot(folder, prefix)
    trace = folder / cores[0].buffer
    trace.write_bytes((BARRIER if cores[0].framed else b"").join([trace.read_bytes()] * copies))
    plan.write(folder, [plan.Tree(cores, cores[0].images)])
    count, ours = in_process("drive-library", "decoder", folder, 10 if copies > 1 else 30)
    peer_count, theirs = in_process("opencsd-count", "instructions", folder, 1 if copies > 1 else 5)
    right = true_instructions(folder, cores) * copies
    expect("instructions", count, right)
    # It drops the last ETMv3 instruction before a barrier.
    expect_between("OpenCSD's instructions", peer_count, right - (copies - 1), right)
    return speedup(ours, "OpenCSD", theirs, target)


ROWS = {
    "corpus/etm4/bugfix-exact-match": partial(beside_opencsd, "bugfix-exact-match", "etm", 1, None),
    "corpus/etm3/TC2": partial(beside_opencsd, "TC2", "ETM", 1, 10),
    "corpus/etm3/TC2-x200": partial(beside_opencsd, "TC2", "ETM", 200, 10),
    "corpus/ptm/TC2": partial(beside_opencsd, "TC2", "PTM", 1, 10),
    "corpus/ptm/TC2-x200": partial(beside_opencsd, "TC2", "PTM", 200, 10),
    "corpus/ptm/tc2-ptm-rstk-t32": partial(beside_opencsd, "tc2-ptm-rstk-t32", "PTM", 1, 10),
}
