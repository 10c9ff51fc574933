# SPDX-License-Identifier: Apache-2.0
"""`cstrace record -- COMMAND`, held against the board's log of what ran."""
import struct

import pytest

from tests.board import captures, flow, lister
from tests.board.captures import BACKENDS, assert_whole, record

PLUGINS = "/opt/bin/one.so /opt/bin/two.so /opt/bin/one.so"
FOR_EACH_BACKEND = {
    "static": "-- static",
    "etf": "--sink=etf -- bare",
    "pie": "-- pie",
    "migrate": "-- migrate",
    "exec": "-- sh -c 'exec /opt/bin/static'",
    "reload": f"-- reload {PLUGINS}",
    "features": "--cycles --return-stack --cpu=1 -- pie",
    "aarch32": "-- thumb",
    "range-static": "--filter='filter collatz' -- static",
    "range-pie": "--filter='filter collatz' -- pie",
    "range-library": "--filter='filter plugin_run @/opt/bin/two.so' -- reload /opt/bin/one.so /opt/bin/two.so",
    "start-static": "--cpu=0 --filter='start main, stop collatz' -- static",
    "start-pie": "--cpu=0 --filter='start main, stop collatz' -- pie",
    "start-library": "--cpu=0 --filter='start plugin_run @/opt/bin/two.so' -- reload /opt/bin/two.so",
}
SCRIPTS = {f"{name}-{backend}": record(backend, options)
           for name, options in FOR_EACH_BACKEND.items() for backend in BACKENDS} | {
    "defaults": "cstrace record -- static; mv cstrace.out cap",
    "exclude-static": record("auto", "--exclude=fib -- static"),
    "exclude-pie": record("auto", "--exclude=fib -- pie"),
    "exclude-library": record("auto", "--exclude='plugin_run @/opt/bin/two.so' -- reload /opt/bin/two.so"),
    "untimed": record("perf", "--no-timestamps -- taskset 1 sh -c '/opt/bin/static; exec /opt/bin/bare'"),
    "rewritten": record("auto", "-- sh -c 'for p in static bare; do cp /opt/bin/$p /tmp/p; /tmp/p; done; rm /tmp/p'"),
    "setuid": "cp /opt/bin/static /tmp/setuid; chown user /tmp/setuid; chmod u+s /tmp/setuid\n"
              + record("perf", "-- sh -c 'exec /tmp/setuid'"),
    "first-child": record("auto", "-- first-child"),
    "crowd": record("auto", "-- crowd static"),
    "unprivileged": "sysctl kernel.perf_event_paranoid=2\n"
                    "su user -c 'cstrace record -o /tmp/own -- /opt/bin/pie'; cp -r /tmp/own cap",
    "untimed-reload": record("auto", f"--no-timestamps -- sh -c 'exec /opt/bin/reload {PLUGINS}'"),
    "no-images": record("auto", "--no-images -- static"),
    "tpiu": record("auto", "--sink=tpiu -- static") + "; mv /host/tpiu.bin .",
}
each_backend = pytest.mark.parametrize("backend", BACKENDS)


@pytest.fixture(scope="module")
def jobs(board):
    bare = ["-ffreestanding", "-nostdlib", "-static"]
    board.compile("work.c", "-static", name="static")
    board.compile("work.c", "-pie", name="pie")
    board.compile("work.c", *bare, name="bare")
    board.compile("work.c", "-static", "-mthumb", name="thumb", target="arm-linux-gnueabihf")
    board.compile("first-child.c", *bare)
    board.compile("migrate.c", "-pthread")
    board.compile("crowd.c", "-pthread", "-static")
    board.compile("reload.c")
    board.compile("plugin.c", "-shared", "-fPIC", name="one.so")
    board.compile("plugin.c", "-shared", "-fPIC", "-DSTEP=3", name="two.so")
    return board.run(SCRIPTS, log=True)


def entry_point(path):
    return struct.unpack_from("<Q", path.read_bytes(), 24)[0]


def test_defaults_take_perf_and_the_etr(cstrace, jobs):
    job = jobs["defaults"]
    assert_whole(cstrace, job)
    assert captures.properties(job)["backend"] == "perf"
    assert captures.manifest(job, "buffers")[0]["name"] == "tmc_etr0"
    assert job.stdout == "work: 2635\n"
    assert "seconds=" in cstrace("decode", "--format=ranges", job.folder / "cap").stdout
    assert (job.folder / "cap").stat().st_mode & 0o077 == 0


@each_backend
@pytest.mark.parametrize("name, program", [("static", "static"), ("etf", "bare")])
def test_flow_runs_from_the_first_instruction_to_the_last(cstrace, board, jobs, backend, name, program):
    decoded = assert_whole(cstrace, jobs[f"{name}-{backend}"])
    last = "_exit" if program == "static" else "_start"
    assert decoded[0].start == entry_point(board.bin / program)
    assert decoded[-1].start in captures.function(board.bin / program, last)


@each_backend
def test_a_small_sink_is_announced(jobs, backend):
    assert "only the tail" in jobs[f"etf-{backend}"].stderr


def test_opencsd_reads_the_capture(cstrace, jobs):
    capture = jobs["static-perf"].check().folder / "cap"
    flow.assert_same_flow(lister.ranges(lister.run(capture)), flow.decode(cstrace, capture), by=["cpu"])


@each_backend
@pytest.mark.parametrize("name", ["pie", "aarch32"])
def test_other_kinds_of_program(cstrace, jobs, backend, name):
    assert_whole(cstrace, jobs[f"{name}-{backend}"])


@each_backend
def test_threads_and_children_are_followed_between_cpus(cstrace, jobs, backend):
    decoded = assert_whole(cstrace, jobs[f"migrate-{backend}"], thread_count=4)
    assert len({(item.tid, item.cpu) for item in decoded}) == 8


@each_backend
def test_exec_of_another_program_at_the_same_address(cstrace, jobs, backend):
    job = jobs[f"exec-{backend}"]
    assert_whole(cstrace, job)
    assert [event.get("address") for event in captures.manifest(job, "history")].count("0x400000") == 2


@each_backend
def test_another_library_at_the_same_address(cstrace, jobs, backend):
    job = jobs[f"reload-{backend}"]
    assert_whole(cstrace, job)
    assert len({int(address, 16) >> 12 for address in job.stdout.split()}) == 1
    assert "([vdso]" in cstrace("decode", job.folder / "cap").stdout


def test_a_set_user_id_program_is_still_followed(cstrace, jobs):
    assert_whole(cstrace, jobs["setuid"])


def test_threads_that_wake_each_other_and_an_exec_by_one_of_them(cstrace, jobs):
    assert_whole(cstrace, jobs["crowd"], thread_count=9)


def test_a_second_thread_is_traced_from_its_first_instruction(cstrace, jobs):
    assert captures.calls(cstrace, jobs["first-child"])["greet"] == 2


def test_a_user_without_root_records_through_perf(cstrace, jobs):
    assert_whole(cstrace, jobs["unprivileged"])


def test_generations_need_no_timestamps(cstrace, jobs):
    assert_whole(cstrace, jobs["untimed"], thread_count=2)
    assert_whole(cstrace, jobs["untimed-reload"])


def test_a_file_that_is_written_over_and_deleted_is_stored_in_each_version(cstrace, jobs):
    job = jobs["rewritten"]
    assert_whole(cstrace, job, thread_count=len(captures.threads(job)))
    assert [image["path"] for image in captures.manifest(job, "images")].count("/tmp/p") == 2


@each_backend
def test_a_filtered_trace_has_times_in_seconds(cstrace, jobs, backend):
    capture = jobs[f"range-pie-{backend}"].check().folder / "cap"
    assert "seconds=" in cstrace("decode", "--format=ranges", capture).stdout


@each_backend
def test_cycles_and_return_stack_on_one_cpu(cstrace, jobs, backend):
    job = jobs[f"features-{backend}"]
    assert {item.cpu for item in assert_whole(cstrace, job)} == {1}
    assert "# cycles" in cstrace("decode", "--format=ranges", job.folder / "cap").stdout


def test_no_images_leaves_build_ids_to_find_the_code_by(cstrace, board, jobs):
    job = jobs["no-images"].check()
    assert [path.name for path in (job.folder / "cap" / "images").iterdir()] == ["vdso"]
    flow.assert_same_flow(flow.decode(cstrace, job.folder / "cap", "--image-dir", board.bin),
                          captures.own_log(job))


def test_tpiu_capture_decodes_with_the_file_of_a_probe(cstrace, jobs):
    job = jobs["tpiu"].check()
    assert captures.trace_size(job) == 0 and "--trace" in job.stderr
    flow.assert_same_flow(flow.decode(cstrace, job.folder / "cap", "--trace", job.folder / "tpiu.bin"),
                          captures.own_log(job))


def offsets_in(ranges, addresses):
    return [address - addresses.start for address in flow.addresses(ranges) if address in addresses]


@each_backend
@pytest.mark.parametrize("kind, whole, file, name", [("static", "static", "static", "collatz"),
                                                     ("pie", "pie", "pie", "collatz"),
                                                     ("library", None, "two.so", "plugin_run")])
def test_range_filter_gives_the_function_and_no_more(cstrace, board, jobs, backend, kind, whole, file, name):
    job = jobs[f"range-{kind}-{backend}"]
    decoded = assert_whole(cstrace, job)
    inside = offsets_in(decoded, captures.loaded_function(job, board.bin / file, name))
    assert inside[0] == 0 and len(inside) == flow.count(decoded)
    if whole:
        whole = jobs[f"{whole}-{backend}"]
        assert inside == offsets_in(captures.own_log(whole),
                                    captures.loaded_function(whole, board.bin / file, name))
    else:
        assert inside.count(0) == 1


@each_backend
@pytest.mark.parametrize("kind, file, start, stop", [("static", "static", "main", "collatz"),
                                                     ("pie", "pie", "main", "collatz"),
                                                     ("library", "two.so", "plugin_run", None)])
def test_start_and_stop_filters(cstrace, board, jobs, backend, kind, file, start, stop):
    job = jobs[f"start-{kind}-{backend}"]
    decoded = assert_whole(cstrace, job)
    assert decoded[0].start == captures.loaded_function(job, board.bin / file, start).start
    assert not stop or decoded[-1].start == captures.loaded_function(job, board.bin / file, stop).start


@pytest.mark.parametrize("kind, file, name", [("static", "static", "fib"), ("pie", "pie", "fib"),
                                              ("library", "two.so", "plugin_run")])
def test_exclusion_leaves_out_the_function(cstrace, board, jobs, kind, file, name):
    job = jobs[f"exclude-{kind}"]
    decoded = assert_whole(cstrace, job)
    assert not offsets_in(decoded, captures.loaded_function(job, board.bin / file, name))
    assert flow.count(decoded) > 5000
