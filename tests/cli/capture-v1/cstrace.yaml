version: 1
properties:
- {name: "command", value: "./program"}
main-pid: 1000
only-known-threads: true
clock: {zero: 2, multiplier: 1, shift: 32}
sources:
- {name: "etm0", cpu: 0}
images:
- {path: "/program", build-id: "ca139f27b08946fc395f0eb1f33570711c189ddb", file: "images/program"}
filters:
- {kind: include, image: 0, offset: 0x100, size: 0x200}
history:
- {at: 1, kind: exec, pid: 1000, tid: 1000, name: "program"}
- {at: 2, kind: map, pid: 1000, tid: 1000, address: 0x400000, size: 0x760, image: 0}
- {at: 4, kind: exit, pid: 1000, tid: 1000, parent: 1000}
fragments:
- {buffer: 0, offset: 0, size: 560, end: 3, tid: 1000}
- {buffer: 0, offset: 560, size: 0, begin: 3, end: 4, truncated: true}
buffers:
- {name: "sink", framing: memory}
