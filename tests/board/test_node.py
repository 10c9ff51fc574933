# SPDX-License-Identifier: Apache-2.0
"""Node.js, whose compiler lists its code in a jitdump."""
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.board import digests
from tests.board.changed_code import cached, stacks

pytestmark = pytest.mark.slow

SETUP = """
    mkdir -p /usr/share && ln -sfn  /host/node/usr/share/nodejs /usr/share/
    cd /tmp
    echo 'function hot(n) { let s = 0; for (let i = 0; i < n; i++) s += i & 7; return s; }
        function outer() { let s = 0; for (let i = 0; i < 300; i++) s += hot(10000); return s; }
        console.log(outer());' >hot.js
    export LD_LIBRARY_PATH=/host/node/usr/lib/aarch64-linux-gnu:/host/node/lib/aarch64-linux-gnu
"""
SCRIPTS = {
    name: f"{SETUP} cstrace record -o /host/{name}/capture --"
          f" /host/node/usr/bin/node {flags} hot.js"
    for name, flags in [("listed", "--perf-prof"), ("unhelped", "")]}


@pytest.fixture(scope="module")
def jobs(board):
    shutil.copytree(Path(cached("arm64_sysroot nodejs")), board.folder / "node", symlinks=True)
    return board.run(SCRIPTS, log=True, timeout=1800)


@pytest.fixture(scope="module")
def job(jobs):
    return jobs["listed"].check()


def test_flow_is_what_ran(job, tmp_path):
    tool = digests.build(tmp_path)
    decoded, logged = (subprocess.run([tool, "0", str(1 << 63), kind, path], text=True, check=True,
                                      stdout=subprocess.PIPE).stdout.splitlines()
                       for kind, path in (("capture", job.folder / "capture"), ("log", job.log)))
    *threads, gaps = decoded
    assert gaps == "0" and threads and set(threads) <= set(logged)


def test_the_hot_function_is_named_under_its_callers(job, cstrace):
    found = {stack: count for stack, count in stacks(cstrace, job.folder / "capture").items()
             if "hot /tmp/hot.js" in stack.rpartition(";")[2]}
    assert sum(found.values()) > 10_000_000
    assert "node::Start" in max(found, key=found.get)


def test_with_no_jitdump_the_flow_is_right_or_a_gap(jobs, tmp_path):
    job = jobs["unhelped"].check()
    tool = digests.build(tmp_path, "flow-within.c")
    share = subprocess.check_output([tool, job.folder / "capture", job.log], text=True)
    print("share decoded:", share)
    assert float(share) > 0.5
