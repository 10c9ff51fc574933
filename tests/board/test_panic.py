# SPDX-License-Identifier: Apache-2.0
"""The trace of a panic outlives a warm reset, and the service makes a capture of it."""
import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.board import flow
from tests.board.board import HERE

pytestmark = pytest.mark.slow
LOG_TAIL = 24 * 2_000_000

# The board's root is in memory, so the shared folder stands in for its disk. The module comes after
# the service has started, and so is not in the first baseline.
BEFORE = """set -e; . bin/service.sh; configure 'kernel: true, user: false'
    cstrace doctor >doctor
    systemctl start cstraced; cstrace ctl status >status
    insmod bin/late.ko; await grep -q nls_koi8_r $STORE/baseline/cstrace.yaml
    tar -c -f /tmp/disk.tar -C $STORE baseline; dd if=/tmp/disk.tar of=disk.tar bs=512K status=none
    grep ' _text$' /proc/kallsyms >text-before
    echo c >/proc/sysrq-trigger"""
AFTER = """set -e; . bin/service.sh; configure 'kernel: true, user: false'
    mv board.log panic.log; grep ' _text$' /proc/kallsyms >text-after
    mkdir -p $STORE; tar -x -f disk.tar -C $STORE
    systemctl start cstraced; systemctl restart cstraced; cstrace ctl list >list
    systemctl stop cstraced; cat /sys/bus/coresight/devices/tmc_etr0/buf_mode_preferred >mode
    send $STORE/capture-*-panic cap; journal"""


@pytest.fixture(scope="module")
def folder(board):
    shutil.copy(HERE / "programs" / "service.sh", board.bin)
    script = '. "$0" && arm64_kernel latest'
    kernel = subprocess.check_output(["bash", "-c", script, HERE.parent / "packages.sh"], text=True)
    subprocess.run(f"xz -dc $(find {kernel.strip()}/lib/modules/ -name nls_koi8-r.ko.xz) >late.ko",
                   shell=True, cwd=board.bin, check=True)
    subprocess.run([HERE / "run", "--kernel=latest", "--systemd", "--log", "--after-panic", AFTER,
                    board.folder, BEFORE], check=True)
    shutil.unpack_archive(board.folder / "cap.tar", board.folder / "cap")
    return board.folder


def test_the_board_says_that_it_can(folder):
    assert "tmc_etr0 can keep its trace" in (folder / "doctor").read_text()
    assert re.search(r"tmc_etr0 \(16 MiB\).*, panic", (folder / "status").read_text())


def test_it_is_saved_once_and_the_sink_is_left_as_found(folder):
    assert [line.split("\t")[2] for line in (folder / "list").read_text().splitlines()] == ["panic"]
    entries = map(json.loads, (folder / "journal.json").read_text().splitlines())
    saved = [entry["CSTRACE_TRIGGER"] for entry in entries if "CSTRACE_CAPTURE" in entry]
    assert saved == ["panic"]
    assert (folder / "mode").read_text() == "auto\n"


def test_the_capture_has_the_code_of_the_boot_that_panicked(folder):
    assert (folder / "text-before").read_text() != (folder / "text-after").read_text()
    images = yaml.safe_load((folder / "cap" / "cstrace.yaml").read_text())["images"]
    assert any(image["path"] == "[nls_koi8_r]" and "file" in image for image in images)


def test_crash_shows_the_way_to_the_panic(cstrace, folder):
    text = cstrace("decode", "--crash", folder / "cap").stdout
    assert re.search(r"(?s)panic.*sysrq_handle_crash.*write_sysrq_trigger.*el0_svc", text), text


def test_the_flow_is_what_ran(cstrace, folder):
    """The log takes gigabytes, and goes on after the sink has stopped, as far as the reset."""
    with open(folder / "panic.log", "rb") as log:
        log.seek(-LOG_TAIL, 2)
        (folder / "tail.log").write_bytes(log.read())
    (folder / "panic.log").unlink()
    logged = flow.read_log(folder / "tail.log")
    cpu = logged[-1].cpu
    text = cstrace("decode", "--format=ranges", f"--cpu={cpu}", "--last=300000",
                   folder / "cap").stdout
    ranges, gaps = flow.parse_ranges(text)
    got, want = ("".join(f"{start:x}-{end:x} " for start, end, _ in runs) for runs in (
        flow.join(ranges)[1:-1], flow.join(item for item in logged if item.cpu == cpu)))
    is_in_log = got in want
    assert is_in_log and not gaps and flow.count(ranges) >= 300_000
