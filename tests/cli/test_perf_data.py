# SPDX-License-Identifier: Apache-2.0
"""The forms that a sound perf.data takes."""
import json
import random
import struct

import pytest

from tests import tracer
from tests.cli import perf_file as perf
from tests.cli.perf_file import ENTRY, PerfFile, etm4, framed, lengths, ranges, run, start, words
from tests.cli.perf_fixtures import decode, program  # noqa: F401

INFO = ("info", "--json")
TWO_CPUS = [etm4(cpu, perf.CONTEXT_ID | perf.TIMESTAMPS) for cpu in (0, 1)]


def simple(program, **options):
    file = PerfFile(**options)
    file.exec(program(3))
    file.trace(framed(run()))
    return file


def test_a_real_program_decodes_as_it_ran(cstrace, traced):
    trace = traced('#include <stdio.h>\nint main(void) { return printf("%f", 1.5) < 0; }')
    text = cstrace("decode", "--format=ranges", "--symfs", trace.capture,
                   trace.capture / "perf.data").stdout
    assert tracer.flow_digest(text) == (trace.instructions, trace.digest)


@pytest.mark.parametrize("version", [0, 1, 2])
def test_header_versions(decode, program, version):
    assert ranges(decode(simple(program, version=version)).stdout) == [(0x10, 100, ENTRY, 3)]


def test_units_of_every_kind_on_sparse_cpus(decode, program):
    units = [etm4(0, time_source=[1, 7, 7]), perf.ete(2), perf.ete(3, 0x47724A13),
             (perf.ETM3, 8, [0, 0x80000020, 0x344008F2, 0x410CF250]),
             (perf.ETM3, 9, [0, 0x22, 0x34C01AC2, 0x411CF312])]
    sources = json.loads(decode(simple(program, units=units), command=INFO).stdout)["sources"]
    assert [(each["cpu"], each["id"], each["protocol"]) for each in sources] == [
        (0, 0x10, "etm4"), (2, 0x14, "ete"), (3, 0x16, "etm4"), (8, 0x20, "etm3"), (9, 0x22, "ptm")]


@pytest.mark.parametrize("identity, after_sync", [
    (0x410CF250, struct.pack("<BIB", 0x21, ENTRY, 0x88)),
    (0x411CF312, struct.pack("<IBB", ENTRY, 0x21, 0x84))])
def test_etm3_and_ptm(decode, tmp_path, identity, after_sync):
    (tmp_path / "code").write_bytes(struct.pack("<2I", 0xE1A00000, 0xEAFFFFFE))  # nop; b .
    file = PerfFile([(perf.ETM3, 0, [0, 0x10, 0x344008F2, identity])])
    file.trace(framed(bytes(5) + b"\x80\x08" + after_sync))
    assert sum(lengths(decode(file, f"--image={tmp_path}/code@{ENTRY:#x}").stdout)) == 2


def test_an_old_perf_stored_its_request_as_the_configuration(decode, program):
    file = PerfFile([etm4(0, 1 << 28), etm4(1, 1 << 28)], version=0, config=1 << 28)
    file.exec(program(3))
    file.trace(framed(run(ticks=9)) + framed(run(ticks=5), 0x12))
    assert [item[0] for item in ranges(decode(file).stdout)] == [0x12, 0x10]


def test_what_is_unknown_is_skipped_by_its_size(decode, program):
    file = simple(program)
    file.attribute_size = 512
    file.features = {30: b"\xff" * 21, 200: b"new"}
    huge = struct.pack("<IHH", 32769, 2, 8) + b"\xff" * 0x20000
    file.records[1:1] = [perf.record(50, b"\xff" * 40), perf.record(99, b""), huge]
    result = decode(file)
    assert lengths(result.stdout) == [3] and not result.stderr


def test_pipe_mode_from_a_file_and_from_standard_input(cstrace, decode, program):
    content = simple(program).as_pipe()
    piped = cstrace("decode", "--format=ranges", "-", input=content, text=False).stdout.decode()
    assert lengths(piped) == [3] and piped == decode(content).stdout


def compressed(records, kind, step):
    stream = perf.ZSTD_HEADER + b"".join(perf.zstd_block(records[at:at + 13])
                                         for at in range(0, len(records), 13))
    pieces = [stream[at:at + step] for at in range(0, len(stream), step)]
    return [perf.record(81, piece) if kind == 81 else
            perf.record(83, perf.padded(words(len(piece)) + piece)) for piece in pieces]


@pytest.mark.parametrize("kind", [81, 83])
@pytest.mark.parametrize("step", [5, 1000])
def test_records_straddle_the_pieces_of_a_zstd_stream(decode, program, kind, step):
    file = simple(program)
    file.records[1:-1] = compressed(b"".join(file.records[1:-1]), kind, step)
    result = decode(file)
    assert lengths(result.stdout) == [3] and not result.stderr


def test_simpleperf_compresses_its_trace_and_keeps_mappings_in_a_feature(decode, program):
    file = PerfFile([etm4(0, perf.CONTEXT_ID)], per_cpu=True)
    file.map(program(3))
    file.map(program(5), protection=1)
    file.features = {129: b"a\0b\0", 134: file.records.pop(1) + file.records.pop(1)}
    trace = framed(run(tid=100))
    file.aux(0, len(trace))
    file.records += compressed(file.records.pop(), 81, 1000)
    file.payload(0, perf.ZSTD_HEADER + perf.zstd_block(trace, last=True), tid=0)
    assert ranges(decode(file).stdout) == [(0x10, 100, ENTRY, 3)]


def test_decoding_starts_afresh_in_each_slice(decode, program):
    file = PerfFile()
    file.exec(program(3))
    first, second = framed(run()), framed(perf.TAKEN * 3 + run())
    file.aux(0, len(first))
    file.aux(len(first), len(second))
    file.payload(0, first + second)
    assert lengths(decode(file).stdout) == [3, "wrapped", 3]


def test_slices_and_payloads_pair_however_they_are_cut_and_ordered(decode, program):
    for seed in range(8):
        generator, file, stream = random.Random(seed), PerfFile([perf.ete(0)]), b""
        file.exec(program(3))
        counts = [generator.randrange(1, 9) for _ in range(20)]
        for count in counts:
            data = perf.SYNC + (start(ENTRY) + perf.TAKEN) * count
            file.aux(len(stream), len(data), perf.RAW)
            stream += data
        edges = [0, *sorted(generator.sample(range(1, len(stream)), 30)), len(stream)]
        for begin, end in zip(edges, edges[1:]):
            file.payload(begin, stream[begin:end])
        slices, payloads = file.records[3:23], file.records[23:]
        order = generator.sample([slices] * 20 + [payloads] * 31, 51)
        file.records[3:] = [queue.pop(0) for queue in order]
        result = decode(file)
        assert lengths(result.stdout) == [3] * sum(counts) and not result.stderr


def test_snapshot_mode_keeps_the_end_of_a_slice(decode, program):
    file = PerfFile(snapshot=True)
    file.exec(program(3))
    one = framed(run())
    file.aux(5 * len(one), 5 * len(one), perf.OVERWRITE)
    file.payload(3 * len(one), one * 2)
    file.aux(6 * len(one), len(one), perf.OVERWRITE)
    file.payload(4 * len(one), one * 2)
    file.aux(7 * len(one), len(one), perf.OVERWRITE)
    assert lengths(decode(file).stdout) == ["wrapped", 3, 3, 3]


def test_raw_trace_belongs_to_the_cpu_of_its_ring(decode, program):
    file = PerfFile([perf.ete(0), perf.ete(1)], per_cpu=True)
    file.exec(program(3))
    file.fork(100, 101)
    file.payload(0, b"", cpu=1)
    file.trace(run() + b"\x70" * 5, perf.RAW, tid=101, cpu=1)
    file.trace(run(), perf.RAW, cpu=0)
    assert ranges(decode(file).stdout) == [(0x12, 101, ENTRY, 3), (0x10, 100, ENTRY, 3)]


def cpus_and_instructions(result):
    return {each["cpu"]: each["instructions"] for each in json.loads(result.stdout)["sources"]}


def test_hardware_ids_override_the_header_wherever_they_stand(decode, program):
    file = PerfFile([*TWO_CPUS, etm4(2)], per_cpu=True, version=2)
    file.exec(program(3))
    file.trace(framed(run(tid=100), 0x12) + framed(run(tid=100) * 2, 0x03))
    file.hardware_id(0, 0x12)
    file.hardware_id(1, 0x03)
    assert cpus_and_instructions(decode(file, command=INFO)) == {0: 3, 1: 6}


def test_one_id_names_another_cpu_in_each_sink(decode, program):
    file = PerfFile(TWO_CPUS, per_cpu=True, version=2)
    file.exec(program(3))
    for cpu in (0, 1):
        file.hardware_id(cpu, 1, sink=0xAA + cpu)
        file.trace(framed(run(tid=100) * (cpu + 1), 1), cpu=cpu)
    assert cpus_and_instructions(decode(file, command=INFO)) == {0: 3, 1: 6}


def test_a_hardware_id_that_names_no_cpu(decode, program):
    file = PerfFile([etm4(0), etm4(1)])
    file.exec(program(3))
    file.hardware_id(None, 0x12)
    file.hardware_id(None, 0x05)
    file.trace(framed(run(), 0x12) + framed(run() * 2, 0x05))
    assert cpus_and_instructions(decode(file, command=INFO)) == {1: 3, None: 6}


def test_each_thread_has_a_ring(decode, program):
    file = PerfFile()
    for pid, length in ((100, 3), (200, 5)):
        file.exec(program(length), pid)
    for pid in (200, 100):
        file.trace(framed(run()), tid=pid)
    assert ranges(decode(file).stdout) == [(0x10, 200, ENTRY, 5), (0x10, 100, ENTRY, 3)]


def family(program, field="tid"):
    """Process 100 has thread 101, and child 200, which inherits its code; 300 has other code."""
    configuration = perf.CONTEXT_ID if field == "tid" else perf.VMID_AS_THREAD
    file = PerfFile([etm4(cpu, configuration | perf.TIMESTAMPS) for cpu in (0, 1)], per_cpu=True)
    file.exec(program(3))
    file.fork(100, 101)
    file.fork(200, 200)
    file.exec(program(5), 300)
    runs = ((0x10, 101, 20), (0x10, 300, 40), (0x12, 200, 10), (0x12, 100, 30))
    file.trace(b"".join(framed(run(ticks=ticks, **{field: tid}), trace_id)
                        for trace_id, tid, ticks in runs))
    return file


@pytest.mark.parametrize("field", ["tid", "vmid"])
def test_threads_are_attributed_and_merged_by_time(decode, program, field):
    assert ranges(decode(family(program, field)).stdout) == [
        (0x12, 200, ENTRY, 3), (0x10, 101, ENTRY, 3), (0x12, 100, ENTRY, 3), (0x10, 300, ENTRY, 5)]


def test_slices_give_the_order_where_timestamps_never_tick(decode, program):
    configuration = perf.CONTEXT_ID | perf.TIMESTAMPS
    file = PerfFile([etm4(cpu, configuration) for cpu in (0, 1)], per_cpu=True)
    file.exec(program(3))
    for trace_id in (0x12, 0x10, 0x12, 0x10):
        file.trace(framed(run(tid=100, ticks=7), trace_id))
    assert [item[0] for item in ranges(decode(file).stdout)] == [0x12, 0x10, 0x12, 0x10]


@pytest.mark.parametrize("option, threads", [
    ("--pid=100", [101, 100]), ("--tid=101,300", [101, 300]), ("--cpu=1", [200, 100]),
    ("--time=15,35", [101, 100])])
def test_selection(decode, program, option, threads):
    assert [item[1] for item in ranges(decode(family(program), option).stdout)] == threads


@pytest.mark.parametrize("time_source, expected", [(1, [3, 5]), (-1, ["no-image"])])
def test_the_kernels_clock_orders_trace_against_mappings(decode, program, time_source, expected):
    file = PerfFile([etm4(0, perf.CONTEXT_ID | perf.TIMESTAMPS, [time_source])], per_cpu=True)
    file.add(79, words(1, 4, 1000, 0, 0, 1))  # 1000 + 2 * ticks
    file.exec(program(3))
    file.now = 1100
    file.map(program(5))
    file.now = 1200
    file.trace(framed(run(tid=100, ticks=50) + run(tid=100, ticks=60)))
    assert lengths(decode(file, status=None).stdout) == expected


def test_a_mapping_holds_from_the_slice_after_it(decode, program):
    file = simple(program)
    file.map(program(5))
    file.trace(framed(perf.SYNC))
    file.trace(framed(run()))
    assert lengths(decode(file).stdout) == [3, 5]


def test_the_command_line_tells_of_a_filter(decode, program):
    file = simple(program)
    file.features[11] = struct.pack("<I", 2) + b"".join(
        struct.pack("<I16s", 16, word) for word in (b"perf", b"--filter=x"))
    info = json.loads(decode(file, command=INFO).stdout)
    assert info["filtered"] and info["properties"]["command"] == "perf --filter=x"


@pytest.mark.parametrize("name, packets, gaps", [
    ("perf_header_v0", 351907, "overflow"), ("perf_kernel", 23609, "truncated"),
    ("perf_with_unformatted_trace", 21, "")])
def test_simpleperf_corpus(cstrace, corpus, name, packets, gaps):
    result = cstrace("decode", "--format=packets", corpus / "simpleperf" / f"{name}.data")
    lines = [line for line in result.stdout.splitlines() if not line.startswith("#")]
    assert sum("unsynchronised" not in line for line in lines) == packets and gaps in result.stderr
