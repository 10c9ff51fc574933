# SPDX-License-Identifier: Apache-2.0
"""Checks the board itself: its trace against OpenCSD, its log against qemu-user."""
import os
import re
import shutil
import subprocess

import pytest

from tests.board import flow, lister
from tests.board.board import HERE
from tests.tracer.qemu import qemu_user

BASE = 0x10000000  # clear of busybox
FREESTANDING = ["-static", "-nostdlib", "-ffreestanding", f"-Wl,-Ttext-segment={BASE:#x}"]
BROADCAST, CYCLES, CONTEXT_ID, VMID, TIMESTAMPS, RETURN_STACK, STARTED = (
    1 << bit for bit in (4, 5, 6, 7, 11, 12, 27))  # in the driver's `mode`
ALL_FEATURES = STARTED | CYCLES | CONTEXT_ID | VMID | TIMESTAMPS | RETURN_STACK
THRESHOLD = 5
TICKS_PER_SECOND = 62_500_000

SCRIPTS = {
    "etr": f"user_mode {STARTED}; capture work",
    "etf": f"sink=tmc_etf0; user_mode {STARTED}; capture work",
    "tpiu": f"sink=tpiu0; user_mode {STARTED}; capture work",
    "two_cpus": f"""
        units='etm0 etm1'; user_mode {STARTED | TIMESTAMPS}
        set_all addr_range '0 ffffffff'  # all but the vDSO
        cat /proc/uptime; capture sleep 0.3; cat /proc/uptime""",
    "etr_wrapped": f"echo 0x2000 >$devices/tmc_etr0/buffer_size; user_mode {STARTED}; capture work",
    "etf_wrapped": f"sink=tmc_etf0; user_mode {STARTED | BROADCAST}\n"
                   "capture sh -c 'work; work; work'",
    "broadcast": f"user_mode {STARTED | BROADCAST}; capture work",
    "return_stack": f"user_mode {STARTED | RETURN_STACK}; capture work",
    "a32": f"user_mode {STARTED}; capture work-a32",
    "t32": f"user_mode {STARTED | RETURN_STACK}; capture work-t32",
    "interworking": f"user_mode {STARTED | RETURN_STACK}; capture work-mixed",
    "include": f'user_mode {STARTED}; set_all addr_range "$collatz"; capture work',
    "exclude": f'user_mode {STARTED}; set_all addr_range "$collatz 1"; capture work',
    "start_stop": "user_mode 0; set_all addr_start ${work% *}; set_all addr_idx 1\n"
                  "set_all addr_stop ${collatz% *}; capture work",
    "kernel": f"""
        set -- $(grep -m2 -E ' _[se]text$' /proc/kallsyms | cut -d' ' -f1)
        set_all reset 1; set_all mode {ALL_FEATURES:x}; set_all syncfreq c
        set_all cyc_threshold {THRESHOLD}
        set_all addr_range "$1 $2"; set_all addr_idx 2; set_all addr_range "0 ffffffff"
        capture work
        read-kernel $1 $2 >kernel.bin; echo $1""",
    "pointers": f"""
        echo 0x20000 >$devices/tmc_etr0/buffer_size; user_mode {STARTED}
        capture sh -c 'for runs in 0 1 8; do
            for i in $(seq $runs); do work; done
            read pointer <$0/rwp; read status <$0/sts; echo $pointer $status
        done' $devices/tmc_etr0/mgmt""",
}
CAPTURES = [name for name in SCRIPTS if name != "pointers"]
PROGRAMS = {"a32": "work-a32", "t32": "work-t32", "interworking": "work-mixed"}


def function(program, name):
    """The addresses of a function's instructions."""
    symbols = subprocess.check_output(["nm", "-S", program], text=True)
    start, size = (int(n, 16) for n in re.search(rf"(\w+) (\w+) t {name}$", symbols, re.M).groups())
    return range(start, start + size, 4)


@pytest.fixture(scope="module")
def jobs(board):
    work = board.compile("work.c", *FREESTANDING)
    for name, flags in (("a32", ["-marm"]), ("t32", ["-mthumb"]), ("mixed", ["-DINTERWORK"])):
        board.compile("work.c", *FREESTANDING, *flags, name=f"work-{name}",
                      target="arm-linux-gnueabihf")
    board.compile("read-kernel.c", "-static")
    shutil.copy(HERE / "programs" / "raw-capture.sh", board.bin)
    start = ". /opt/bin/raw-capture.sh\n"
    for name in ("collatz", "work"):
        start += f"{name}='{function(work, name)[0]:x} {function(work, name)[-1]:x}'\n"
    scripts = {name: start + script for name, script in SCRIPTS.items()}
    return board.run({"busybox": "cp /bin/busybox ."} | scripts, "--no-cstrace", log=True)


@pytest.fixture(scope="module")
def listing(board, jobs):
    """Gives what OpenCSD makes of a job's trace. A static program's file is its code as mapped."""
    texts = {}

    def decode(name):
        if name not in texts:
            job = jobs[name].check()
            code = [(0x400000, "../busybox/busybox"),
                    (BASE, f"../bin/{PROGRAMS.get(name, 'work')}")]
            if name == "kernel":
                code.append((int(job.stdout, 16), "kernel.bin"))
            lister.write_snapshot(job.folder, code)
            texts[name] = lister.run(job.folder, *["-tpiu"] * (name == "tpiu"))
        return texts[name]

    return decode


def in_program(job):
    return [item for item in flow.read_log(job.log) if BASE <= item.start < 2 * BASE]


@pytest.mark.parametrize("name", CAPTURES)
def test_opencsd_decodes_the_trace_to_the_log(jobs, listing, name):
    decoded, logged = lister.ranges(listing(name)), flow.read_log(jobs[name].log)
    wrapped = name.endswith("_wrapped")
    flow.assert_same_flow(decoded, logged, by=["cpu"] if name == "two_cpus" else ["cpu", "tid"],
                          tail=wrapped)
    assert (flow.count(decoded) < flow.count(logged)) == wrapped
    assert {item.cpu for item in decoded} == ({0, 1} if name == "two_cpus" else {0})


@pytest.mark.parametrize("name", CAPTURES)
def test_cstrace_agrees_with_opencsd(cstrace, jobs, listing, name):
    expected = lister.ranges(listing(name))
    output = cstrace("decode", "--format=ranges", jobs[name].folder).stdout
    decoded, gaps = flow.parse_ranges(output)
    flow.assert_same_flow(decoded, expected, by=["cpu"] if name == "two_cpus" else ["cpu", "tid"])
    assert not gaps or name.endswith("_wrapped")


@pytest.mark.parametrize("name", ["etr", "kernel", *PROGRAMS])
def test_log_equals_a_single_stepped_run(board, jobs, name):
    emulator = "qemu-arm" if name in PROGRAMS else "qemu-aarch64"
    steps = subprocess.run([*qemu_user(emulator), "-singlestep", "-d", "exec,nochain",
                            board.bin / PROGRAMS.get(name, "work")],
                           capture_output=True, text=True, check=True).stderr
    stepped = [int(address, 16) for address in re.findall(r"\[\w+/(\w+)/", steps)]
    at = 0
    for item in in_program(jobs[name]):
        assert stepped[at] == item.start
        at += item.count
        assert item.end - stepped[at - 1] in (2, 4)
    assert at == len(stepped) > 10000


def test_interworking_changes_instruction_set(listing):
    used = re.findall(r"exec range=0x1000.*ISA=(\w+)", listing("interworking"))
    assert set(used) == {"A32", "T32"}


def test_ranges_include_and_exclude(board, jobs):
    whole = flow.addresses(in_program(jobs["etr"]))
    collatz = function(board.bin / "work", "collatz")
    assert flow.addresses(flow.read_log(jobs["include"].log)) == [a for a in whole if a in collatz]
    assert flow.addresses(in_program(jobs["exclude"])) == [a for a in whole if a not in collatz]


def test_start_and_stop_points_bound_the_trace(board, jobs):
    whole = flow.addresses(in_program(jobs["etr"]))
    start, stop = (function(board.bin / "work", name)[0] for name in ("work", "collatz"))
    *before, last = flow.read_log(jobs["start_stop"].log)
    assert flow.addresses(before) == whole[whole.index(start):whole.index(stop)]
    assert last.start == stop


def test_kernel_is_traced_only_on_request_and_is_randomised(jobs):
    assert all(item.start < flow.KERNEL_START for item in flow.read_log(jobs["etr"].log))
    assert any(item.start >= flow.KERNEL_START for item in flow.read_log(jobs["kernel"].log))
    assert int(jobs["kernel"].stdout, 16) >> 32 != 0xffff8000


def test_exceptions_have_their_numbers(listing):
    system_call, data_fault = "0x02", "0x0c"
    for name in ("etr", "t32"):
        numbers = re.findall(r"pref ret addr:0x1000\w+.*excep num \((\w+)\)", listing(name))
        assert numbers.count(system_call) == 2 and data_fault in numbers


def test_return_stack_drops_addresses_and_broadcast_adds_them(listing):
    fewer, usual, more = (listing(name).count("I_ADDR_")
                          for name in ("return_stack", "etr", "broadcast"))
    assert 2 * fewer < usual < more / 2


def test_cycle_counts_add_up_to_the_instructions(listing):
    text, uncounted, counts = listing("kernel"), 0, 0
    for _, kind, details in lister.elements(text):
        if kind == "INSTR_RANGE":
            uncounted += int(re.search(r"num_i\((\d+)\)", details)[1])
        elif kind == "CYCLE_COUNT":
            assert int(re.search(r"CC=(\d+)", details)[1]) == uncounted >= THRESHOLD
            uncounted, counts = 0, counts + 1
    assert counts > 1000 and uncounted < THRESHOLD
    assert set(re.findall(r"I_CCNT_F(\d)", text)) == {"1", "2", "3"}


def test_timestamps_follow_the_kernels_clock(jobs, listing):
    before, after = (float(line.split()[0]) for line in jobs["two_cpus"].stdout.splitlines())
    for cpu in (0, 1):
        times = [int(re.search(r"TS=0x(\w+)", details)[1], 16)
                 for owner, kind, details in lister.elements(listing("two_cpus"))
                 if (owner, kind) == (cpu, "TIMESTAMP")]
        assert times == sorted(times)
        assert 0.3 <= (times[-1] - times[0]) / TICKS_PER_SECOND <= after - before + 0.01


def test_etr_pointer_moves_and_wraps_while_tracing(jobs):
    start, moved, wrapped = ([int(word, 16) for word in line.split()]
                             for line in jobs["pointers"].check().stdout.splitlines())
    assert start[0] < moved[0] < start[0] + 0x10000
    assert [status & 1 for _, status in (start, moved, wrapped)] == [0, 0, 1]


def run(folder, command, *options):
    return subprocess.run([HERE / "run", *options, folder, command], capture_output=True, text=True,
                          check=False)


def test_output_status_and_files_come_back(tmp_path):
    folder = tmp_path / "a, b é"
    folder.mkdir()
    result = run(folder, "ls /sys/class/net; echo 'it'\\''s' >&2; perf --version >file; exit 7",
                 "--no-cstrace")
    assert (result.returncode, result.stdout) == (7, "lo\n")
    assert result.stderr.endswith("it's\n")
    assert os.listdir(folder) == ["file"] and "perf version" in (folder / "file").read_text()


def test_a_panic_is_the_boards_failure(tmp_path):
    result = run(tmp_path, "echo c >/proc/sysrq-trigger", "--no-cstrace")
    assert result.returncode == 255 and "Kernel panic" in result.stderr


def test_a_bare_board_has_only_the_given_program(board, tmp_path):
    program = board.compile("work.c", "-static", name="alone")
    result = run(tmp_path, "alone && ! which perf && ! ls /lib/ld-*", "--bare", program)
    assert result.returncode == 0 and result.stdout.startswith("work: "), result.stderr


def test_a_packaged_service_starts_under_systemd(tmp_path):
    for name, text in {
        "DEBIAN/control": "Package: probe\nVersion: 1\nArchitecture: arm64\n",
        "usr/lib/sysusers.d/probe.conf": "g probe\n",
        "lib/systemd/system/probe.service": "[Service]\nType=oneshot\nGroup=probe\n"
                                            "ExecStart=/bin/sh -c 'id -gn >/tmp/group'\n",
    }.items():
        (tmp_path / "root" / name).parent.mkdir(0o755, parents=True)
        (tmp_path / "root" / name).write_text(text)
    subprocess.run(["dpkg-deb", "-b", "root", "probe.deb"], cwd=tmp_path, check=True)
    result = run(tmp_path, "systemctl start probe && cat /tmp/group /proc/1/comm && busctl",
                 "--systemd", "--deb", tmp_path / "probe.deb")
    assert result.stdout.startswith("probe\nsystemd\n"), result.stderr
    assert "org.freedesktop.systemd1" in result.stdout


def test_the_comparison_notices_a_difference():
    logged = [flow.Range(0, 7, 0x10, 0x20, 4), flow.Range(1, 7, 0x40, 0x48, 2)]
    flow.assert_same_flow([flow.Range(0, 7, 0x10, 0x14, 1), flow.Range(0, 7, 0x14, 0x20, 3),
                           logged[1]], logged)
    for wrong in ([], logged[:1], logged[1:], logged[::-1], logged + logged[1:],
                  [logged[0], logged[1]._replace(tid=8)], [logged[0], logged[1]._replace(cpu=0)]):
        with pytest.raises(AssertionError):
            flow.assert_same_flow(wrong, logged)
