# SPDX-License-Identifier: Apache-2.0
"""Records with Debian's perf on the board, and holds our decode against the board's log."""
import os
import tarfile

import pytest

from tests.board import flow

LIBRARIES = "/usr/lib/aarch64-linux-gnu"
EVENT = "-m,8M -e cs_etm/@tmc_etr0/"
RECORDINGS = {
    "per_thread": f"{EVENT}u --per-thread -- work-pie",
    "exec": f"{EVENT}u --per-thread -- sh -c 'exec work'",
    "two_cpus": f"{EVENT}u -- sh -c 'taskset 1 work 6 & taskset 2 work-pie 7; wait'",
    # With no build IDs there is no vDSO, which a newer C library's loader calls.
    "compressed": f"-z {EVENT}u -- work",
    "pipe": f"-o - {EVENT}u -- work >perf.data",
    "snapshot": f"-Se {EVENT}u --per-thread -- work",
    "cpu_wide": f"-a {EVENT}u -- work 1",
    "small_buffer": "-m,4 -e cs_etm/@tmc_etr0/u --per-thread -- work 8",
    "kcore": f"-N --kcore {EVENT} --per-thread -- work 1",
}


def script(name, arguments):
    """perf cannot map its output in the shared folder, and is slow to cache visible symbols."""
    return f"""
        export HOME=/tmp/home; job=$PWD; mkdir -p $HOME /tmp/{name}; cd /tmp/{name}
        echo {0 if name == "kcore" else 2} >/proc/sys/kernel/kptr_restrict
        # The driver loses trace when two CPUs switch at once, and the log would then not match.
        for try in 1 2 3 4 5; do
            perf record {arguments}
            cstrace info perf.data 2>&1 | grep 'saved old trace again' >/dev/null || break
            take-log $job/collided.log
        done
        cstrace decode --format=ranges perf.data >ranges.txt
        cstrace decode --last 2000 perf.data >listing.txt
        cp -r * $job"""


@pytest.fixture(scope="module")
def jobs(board):
    board.compile("work.c", "-static")
    board.compile("work.c", name="work-pie")
    scripts = {name: script(name, arguments) for name, arguments in RECORDINGS.items()}
    scripts["files"] = f"""
        tar -cf home.tar -C /tmp/home .debug; mkdir modules; cp /lib/modules/coresight*.ko modules
        cp {LIBRARIES}/libc.so.6 {LIBRARIES}/ld-linux-aarch64.so.1 ../bin"""
    return board.run(scripts, log=True)


@pytest.fixture(scope="module")
def decode(cstrace, board, jobs):
    """Decodes on the host, with the board's build ID cache as ~/.debug.

    With -z or a pipe there are no build IDs, and the files are found by name in bin/. The board
    has no LLVM, so the host does without too.
    """
    home = jobs["files"].check().folder
    with tarfile.open(home / "home.tar") as archive:
        archive.extractall(home)

    def run(name, *options, capture="perf.data"):
        return cstrace("decode", "--image-dir", board.bin, *options,
                       jobs[name].check().folder / capture,
                       env=os.environ | {"HOME": str(home), "CSTRACE_LLVM": os.devnull}).stdout

    return run


@pytest.mark.parametrize("name", sorted(RECORDINGS.keys() - {"small_buffer"}))
def test_the_decode_is_what_ran(decode, jobs, name):
    ranges, gaps = flow.parse_ranges(decode(name, "--format=ranges"))
    assert not gaps
    flow.assert_same_flow(ranges, flow.read_log(jobs[name].log), by=("cpu", "tid"))


@pytest.mark.parametrize("name", RECORDINGS)
def test_the_arm64_build_prints_the_same_bytes(decode, jobs, name):
    assert decode(name, "--format=ranges") == (jobs[name].folder / "ranges.txt").read_text()
    assert decode(name, "--last", 2000) == (jobs[name].folder / "listing.txt").read_text()


def test_both_cpus_were_busy(decode):
    for cpu in (0, 1):
        ranges, _ = flow.parse_ranges(decode("two_cpus", "--format=ranges", "--cpu", cpu))
        assert {item.cpu for item in ranges} == {cpu} and flow.count(ranges) > 200_000


def test_a_full_buffer_is_a_gap(decode, jobs):
    ranges, gaps = flow.parse_ranges(decode("small_buffer", "--format=ranges"))
    assert any("truncated" in gap for gap in gaps)
    assert 0 < flow.count(ranges) < flow.count(flow.read_log(jobs["small_buffer"].log))


def test_kernel_code_has_its_names(decode):
    assert "el0_svc" in decode("kcore", "--function", "el0_svc")


def test_without_kcore_the_modules_come_from_their_files(decode, jobs):
    text = decode("kcore", "--format=ranges", "--image-dir", jobs["files"].folder / "modules",
                  capture="perf.data/data")
    ranges, gaps = flow.parse_ranges(text)
    in_modules = [item for item in ranges if item.start >= flow.KERNEL_START]
    logged = iter(flow.addresses(flow.read_log(jobs["kcore"].log)))
    assert flow.count(in_modules) > 100
    assert all(address in logged for address in flow.addresses(in_modules))
    assert not [gap for gap in gaps if "no-image" not in gap]
