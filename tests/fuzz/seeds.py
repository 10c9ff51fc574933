# SPDX-License-Identifier: Apache-2.0
"""Makes each target's first inputs, and the files that the targets expect around them."""
import re
import shutil
import struct
import subprocess
from pathlib import Path
from random import Random

from tests.cli import frames
from tests.cli import perf_file as perf
from tests.fuzz import code_seeds
from tests.tracer import REGISTERS
from tests.tracer.snapshot import Core, Image, write_snapshot

TESTS = Path(__file__).resolve().parent.parent
RECORDING = TESTS / "cli" / "capture-v1"
FRAMED = (RECORDING / "trace0.bin").read_bytes()
PLAIN = frames.source_bytes(FRAMED)
BUILD_ID = bytes.fromhex("ca139f27b08946fc395f0eb1f33570711c189ddb")
TRCCONFIGR, TRCIDR0, TRCIDR2, TRCIDR8 = 0, 4, 6, 12  # enum cst_register
ETMCR, ETMCCER, ETMIDR, STMTCSR, ITMTCR = 18, 19, 20, 22, 23
A_SYNC = "0000000000 80"

# For each protocol: what starts a trace, packets to mix, and the register bits worth flipping.
PROTOCOLS = {
    "etm4": ("0000000000000000000000 80 01 00 04 85 10 20 40 00 00 00 00 00 31",
             "f7,f6,db,fd,c5,e3,d6,f5,95 13,96 21,9a 01 02 03 00,9b 11 02 00 00,90,91,"
             "81 c0 01 02 03 04 05,82 00 01 00 00 20,06 1d 95 07,07,02 85 01,03 01 05,2d 01,2e 01,"
             "2f 01,30,34,38,0e 01 02,0c 11,11,71,00 05,00 03,04,0a,0b,88,a0 03 04,ac 02,b4 05,"
             "01 0f 01 02 03 04",
             {TRCCONFIGR: [0x1000, 0x810, 0xC8], TRCIDR0: [1 << 29, 1 << 15], TRCIDR2: [1 << 31],
              TRCIDR8: [4, 32]}),
    "etm3": (A_SYNC + "08 21 00 10 00 80",
             "84,c8 86,7f,81 21,83 80 80 80 1c,8d 80 80 80 48 3d,42 85 01,76,7e,04 05,0c,3c 01,66,"
             "6e 01 02 03 04,70 05 21 01 20 00 00,2a 01 02,50,62",
             {ETMCR: [0x1000, 0xC, 0xC000], ETMCCER: [3 << 28], ETMIDR: [0x180003, 1 << 20]}),
    "ptm": (A_SYNC + "08 00 10 00 80 01",
            "84,8a 98,c6 05,7f 05,81 21 05,8d 40 1c 05,42 85 01 05,72 09,76,0c,3c 01,66,"
            "6e 01 02 03 04,08 01 20 00 00 21",
            {ETMCR: [0x1000, 1 << 29, 0xC000], ETMCCER: [3 << 28, 1 << 24]}),
    "stm": ("ff ff ff ff ff ff ff ff ff ff 0f 0f 30",
            "41 01,7c,14 52 43 65,58 2a cb,ef,00,3f 21 43,02 00,ee 21 43 65 87 09 00 00 00,"
            "0f 06 03,0f 08 f5 e5 01 00,2f 00,1f 10 20", {STMTCSR: [2]}),
    "itm": (A_SYNC, "01 41,0b 00 00 00 80,28,70,c0 81 01,94 05,b4 81 80 80 00,30,05 20,0e 0f 10,"
            "17 80 10 00 08,57 00 10 00 00,b5 44", {ITMTCR: [4, 0x200]}),
}


def packets(protocol, random, count):
    start, mix, _ = PROTOCOLS[protocol]
    choices = mix.split(",") * 2 + [start] * 3
    return bytes.fromhex(start + "".join(random.choices(choices, k=count)))


def protocol_seeds(protocol):
    random, bits = Random(1), PROTOCOLS[protocol][2]
    for number in range(24):
        flips = b"".join(struct.pack("<BI", register, random.choice([0, *values]))
                         for register, values in bits.items())
        preamble = bytes([number, number % 4, random.randrange(40)]) + flips.ljust(20, b"\0")
        yield preamble + packets(protocol, random, 60)


def frame_seeds():
    random = Random(1)
    for number, protocol in enumerate(["etm4", "etm4", "etm3", "ptm", "stm", "itm"]):
        data = packets(protocol, random, 80) if number else PLAIN
        each = frames.memory_frames({0x10: data, 0x12: data[:100]}, random)
        port = frames.FULL_SYNC + frames.port_bytes(each, random, 0.1, 0.1)
        for buffer in data, b"".join(each), port, frames.dstream_blocks(port):
            yield bytes([number, 0]) + buffer


def snapshot_seeds(folder):
    image = Image("program", 0x400000, 0x760, 0)
    write_snapshot(folder, [Core("cstrace.bin", REGISTERS, [image])] * 2)
    names = "snapshot", "trace", "cpu_0", "etm_0", "cpu_1", "etm_1"
    text = "\n----\n".join((folder / f"{name}.ini").read_text() for name in names)
    yield text.encode()
    for old, new in [
            ("\n[", "\r\n; é\n [ "), ("=coresight", "=source_data"),
            ("=coresight", "=dstream_coresight"),
            ("file=cstrace.bin", 'file=cstrace.bin, "recording\\trace0.bin"'),
            ("[dump0]", "[dump]\nfile=program\naddress=0\nspace=EL1N\n[dump1]\nspace=H"),
            ("ETM_1=ETR_1", "ETM_1(stream:0)=ETR_1,ETR_0"),
            ("cpu_1=ETM_1", "cpu_1=@address:0x1000"),
            ("ETM4\n\n[regs]", "PTM1.1\nlocation=address:0x1000\n[regs]\nETMCR(id:0,size:32)=0\n"
             "ETMCCER=0\nETMIDR=0x411cf312\nETMTRACEIDR=16"),
            ("ETM4\n\n[regs]", "STM\n[regs]\nSTMTCSR=0x100005"), ("Cortex-A57", "Cortex-M4")]:
        yield text.replace(old, new).encode()


def trace_dump_seeds():
    registers = "".join(f"{name}(0x0)={value:#x}\n" for name, value in REGISTERS.items())
    for kind in "coresight", "source_data":
        yield ("[trace]\nmetadata=trace.ini\nbuffer0=trace.bin\n\n----\n"
               f"[trace_6]\nname=ETM_0\nformat=ETM4.0\ncore=Cortex-A53_0\n{registers}"
               "[trace_1]\nname=ITM\nformat=ITM\nITM_CTRL=0x10005\n"
               f"[buffer0]\nformat={kind}\nsources=trace_6,trace_1\n\n----\n").encode() + FRAMED


def manifest_seeds():
    text = (RECORDING / "cstrace.yaml").read_text()
    yield text.encode()
    yield ("\ufeff# é\n" + text.replace("\n", "\r\n").replace("memory", "tpiu")).encode()
    yield text.replace("- {at: 4,", """\
- {at: 2, kind: fork, pid: 7, tid: 7, parent: 1000}
- {at: 3, kind: exec, pid: 1000, tid: 1000, name: "other"}
- {at: 3, kind: map, pid: -1, tid: 0, address: 0x400100, size: 0x760, offset: 0x10, image: 1}
- {at: 4,""").replace("filters:", """\
- path: "[kernel]"
  file: trace0.bin
  symbols: kallsyms
  address: 0xffff800080000000
filters:""").encode()


def perf_seeds():
    for per_cpu, version, snapshot in (False, 0, False), (True, 1, True), (True, 2, False):
        units = [perf.etm4(0, perf.CONTEXT_ID | perf.TIMESTAMPS, [1] * bool(version)),
                 perf.ete(1) if version else (perf.ETM3, 1, [0, 0x12, 0x34C01AC2, 0x411CF312])]
        file = perf.PerfFile(units, per_cpu=per_cpu, version=version, snapshot=snapshot)
        file.add(79, perf.words(32, 1, 2, 0, 0, 0))
        file.map_kernel("[kernel.kallsyms]_text", 1 << 63, 1 << 20, 1 << 63)
        file.exec("/program")
        file.hardware_id(0, 0x10, sink=version)
        file.trace(FRAMED[:160], perf.OVERWRITE * snapshot)
        file.fork(200, 200)
        file.exec("/program", 200)
        file.map("/other", build=BUILD_ID, pid=200)
        file.kernel(15, perf.words(200 << 32 | 200), tid=200)
        file.trace(perf.framed(perf.run(0x400120, tid=200, ticks=1090)), perf.TRUNCATED, tid=200)
        file.trace(perf.run(0x400120), perf.RAW, cpu=1)
        file.kernel(2, perf.words(1, 17))
        file.build_id("/program", BUILD_ID)
        yield file.as_file()
        yield file.as_pipe()
        packed = perf.ZSTD_HEADER + perf.zstd_block(b"".join(file.records[1:5]))
        file.records[1:5] = [perf.record(81, packed)]
        yield file.as_file()


DEVICE_TREE = """/dts-v1/; / {
    #address-cells = <2>; #size-cells = <2>;
    apb-pclk { }; cpus { cpu@0 { device_type = "cpu"; }; first: cpu@1 { device_type = "cpu"; }; };
    ete { compatible = "arm,embedded-trace-extension"; cpu = <&first>; };
    trbe { compatible = "arm,trace-buffer-extension"; status = "okay"; };
    bus { #address-cells = <1>; #size-cells = <1>; ranges = <0 1 0x80000000 0x100000>;
        ptm@1000 { compatible = "arm,coresight-etm3x"; reg = <0x1000 0x1000>;
            port { endpoint { remote-endpoint = <&legacy>; }; }; };
        etb@2000 { compatible = "arm,coresight-etb10"; reg = <0x2000 0x1000>;
            ports { port@0 { legacy: endpoint { slave-mode; }; }; }; };
    };
};"""
CURRENT_BINDING = """/ {
    etm@3000 { compatible = "arm,coresight-etm4x"; reg = <0 0x3000 0 0x1000>; cpu = <&first>;
        out-ports { port { unit: endpoint { remote-endpoint = <&fifo_in>; }; }; }; };
    etf@4000 { compatible = "arm,coresight-tmc"; reg = <0 0x4000 0 0x1000>;
        in-ports { port { fifo_in: endpoint { remote-endpoint = <&unit>; }; }; };
        out-ports { port@0 { reg = <0>; fifo: endpoint { remote-endpoint = <&ram>; }; }; }; };
    etr@5000 { compatible = "arm,coresight-tmc"; reg = <0 0x5000 0 0x1000>;
        in-ports { port { ram: endpoint { remote-endpoint = <&fifo>; }; }; }; };
};"""


def device_tree_seeds():
    for source in DEVICE_TREE, DEVICE_TREE + CURRENT_BINDING:
        yield subprocess.run(["dtc", "-q", "-O", "dtb"], input=source.encode(), check=True,
                             stdout=subprocess.PIPE).stdout


FILTERS = [
    b"filter=filter odd, start 0x120 @program,stop even #1\nexclude=odd / even",
    b"kernel\nuser=yes\nfilter=tracestop schedule, filter 0xffff800080000000/4K\n"
    b"exclude=* @ program",
    b"cpu=0,2-3\nduration=1.5s\nwindow=2ms\nevery=1m\nbuffer-size=16 MB\nsync-period=0x100\n"
    b"sink=tmc_etr0/\nbackend=perf\npid=7\nno-cycles=off\nfilter=0x400120/0x10",
]
KALLSYMS = """\
ffff800080000000 T _text
ffff800080000100 t schedule
ffff800080000200 t fill\t[module]
"""


def configuration_seeds():
    for path in sorted((TESTS.parent / "etc").rglob("*.yaml")):
        text = re.sub(r"(?m)^ *# .*\n", "", path.read_text())
        yield text.replace("#", "").encode()
    yield b"profiles: {a: {cpu: [0, 2-3], filter: [odd, 'stop 0x10 @x'], pid: 7}}"


def remote_seeds():
    """One packet on each line."""
    documents = ["features:read:target.xml", "threads:read:", "libraries:read:", "exec-file:read:",
                 "libraries-svr4:read:", "traceframe-info:read:"]
    shortcuts = ["start", "calls 3", "call odd 2", "call even slowest", "stack", "now", "time 1.5",
                 "process", "process 1000", "crash", "end", "help"]
    for packets in (
            ["qSupported:swbreak+", "QStartNoAckMode", "?", "qC", "Hg0", "g", "T3e8", "qOffsets",
             *(f"qXfer:{name}:0,40" for name in documents), "QTFrame:0", "m400120,10", "D"],
            ["Z0,400120,4", "bc", "g", "m7f00000000000000,30", "z0,400120,4", "Hc3e8", "bs",
             "vCont;s:3e8;c", "vCont;r400000,400200:3e8", "vCont;C0b", "$?#3f-\3"],
            ["bc", *(packet for manner in ("step", "next", "nexti", "finish") for packet in
                     (f"qcstrace.state:{manner}", *["s"] * 12, *["bs"] * 4))],
            [f"qRcmd,{text.encode().hex()}" for text in shortcuts]):
        yield "\n".join(packets).encode()


# Each takes the folder in which the target will run.
TARGETS = {name: lambda _, name=name: protocol_seeds(name) for name in PROTOCOLS} | {
    "frames": lambda _: frame_seeds(),
    "snapshot": snapshot_seeds,
    "trace-dump": lambda _: trace_dump_seeds(),
    "manifest": lambda _: manifest_seeds(),
    "perf-data": lambda _: perf_seeds(),
    "code-log": lambda _: code_seeds.code_log_seeds(),
    "jitdump": lambda _: code_seeds.jitdump_seeds(),
    "perf-map": lambda _: code_seeds.perf_map_seeds(),
    "elf": code_seeds.elf_seeds,
    "dwarf": code_seeds.dwarf_seeds,
    "device-tree": lambda _: device_tree_seeds(),
    "filters": lambda _: FILTERS,
    "configuration": lambda _: configuration_seeds(),
    "gdb-remote": lambda _: remote_seeds(),
}


def furnish(target, folder):
    """Fills an empty folder for a run. The seeds go in seeds/."""
    shutil.copytree(RECORDING, folder / "recording")
    shutil.copy(RECORDING / "images" / "program", folder)
    (folder / "cstrace.bin").write_bytes(FRAMED)
    for name in "seeds", "proc":
        (folder / name).mkdir()
    for name in "proc", "recording":
        (folder / name / "kallsyms").write_text(KALLSYMS)
    code_seeds.furnish(folder)
    for number, seed in enumerate(TARGETS[target](folder)):
        (folder / "seeds" / str(number)).write_bytes(seed)
