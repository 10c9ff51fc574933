version: 2
properties:
- {name: "command", value: "/program"}
- {name: "kernel", value: "6.12.122+deb12-arm64"}
- {name: "backend", value: "perf"}
- {name: "buffer", value: "tmc_etr0 (32 MiB)"}
- {name: "scope", value: "command"}
- {name: "end", value: "killed by SIGSEGV"}
- {name: "crash", value: "program (pid 190, thread 190) died of SIGSEGV at 0x40012c, accessing 0x10"}
- {name: "drain-time", value: "0.000035 s"}
main-pid: 190
clock: {zero: 18446744073629425424, multiplier: 17592186044416, shift: 40}
crash: {at: 29994208288, signal: 11, pid: 190, tid: 190, pc: 0x40012c, address: 0x10}
sources:
- {name: "etm0", cpu: 0}
- {name: "etm1", cpu: 1}
images:
- {path: "/program", build-id: "da440c339dacee911b610ab0ba4cf93cd5ca1c1a", file: "images/program"}
- {path: "[vdso]", build-id: "c55a5e54c0068a00a458f45efb2e0cd4f23c234c"}
filters: []
history:
- {at: 29970677264, kind: exec, pid: 190, tid: 190, name: "program"}
- {at: 29970699904, kind: map, pid: 190, tid: 190, address: 0x400000, size: 0x1000, image: 0}
- {at: 29970709488, kind: map, pid: 190, tid: 190, address: 0xffffa958e000, size: 0x1000, image: 1}
- {at: 29970767152, kind: fork, pid: 200, tid: 200, parent: 190, name: "program"}
- {at: 29994158272, kind: exit, pid: 200, tid: 200}
- {at: 29994218544, kind: exit, pid: 190, tid: 190}
pauses:
- {begin: 29970784272, end: 29993854032}
- {begin: 29993868000, end: 29994132960}
fragments:
- {buffer: 0, offset: 0, size: 48, begin: 29970238368, end: 29970780656}
- {buffer: 0, offset: 48, size: 144, begin: 29993791168, end: 29994374464}
buffers:
- {name: "tmc_etr0", framing: memory}
