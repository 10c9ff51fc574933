# SPDX-License-Identifier: Apache-2.0
"""A kernel that loads a module, sets probes and compiles a filter while it is traced."""
import lzma
from pathlib import Path

import pytest

from tests.board.changed_code import cached, calls, share_decoded, stacks

PROBED = "__arm64_sys_getppid"
SCRIPT = f"""
    tracing=/sys/kernel/tracing
    mount -t tracefs tracefs $tracing
    echo 'r:returned {PROBED}' >$tracing/kprobe_events
    cstrace record --user --kernel --cpu 1 -o capture -- live-kernel /opt/bin/dummy.ko
"""


@pytest.fixture(scope="module")
def job(board):
    board.compile("live-kernel.c", "-static")
    kernel = Path(cached(f'echo "$CSTRACE_CACHE/linux-{board.kernel}"'))
    if not kernel.exists():
        board.run({})  # which fetches it
    module = next(kernel.glob("usr/lib/modules/*/kernel/drivers/net/dummy.ko.xz"))
    # Checking its signature would make most of the trace.
    unsigned = lzma.decompress(module.read_bytes()).removesuffix(b"~Module signature appended~\n")
    (board.bin / "dummy.ko").write_bytes(unsigned)
    return board.run({"changes": SCRIPT}, log=True)["changes"].check()


def test_there_is_no_false_flow(job, cstrace):
    assert share_decoded(cstrace, job.folder / "capture", job.log) > 0.999


def test_calls_are_exact_with_and_without_the_probe(job, cstrace):
    found = calls(cstrace, job.folder / "capture")
    assert found[PROBED] == 40
    assert found["dummy_setup"] == 1 and found["bpf_program"] > 20
    assert found["alloc_netdev_mqs@plt"] == 1


def test_the_probed_function_stays_under_its_callers(job, cstrace):
    found = [stack for stack in stacks(cstrace, job.folder / "capture") if PROBED in stack]
    assert found and all(";main;" in stack and ";invoke_syscall" in stack for stack in found)


def test_a_context_switch_is_whole(job, cstrace):
    found = calls(cstrace, job.folder / "capture")
    assert found["cpu_switch_to"] > 0 and found["__switch_to"] > 0


def test_no_hint_asks_for_vmlinux(job, cstrace):
    assert "--vmlinux" not in cstrace("report", job.folder / "capture").stderr
