# SPDX-License-Identifier: Apache-2.0
"""Checks the board's clock, machines and switches, with captures made by hand or by perf."""
import json
import re
import shutil
import subprocess

import pytest

from tests.board import flow, lister
from tests.board.board import HERE, Board
from tests.board.machines.layouts import BOARDS

BASE = 0x10000000
BROADCAST, TIMESTAMPS, STALL, STARTED = (1 << bit for bit in (4, 11, 21, 27))  # in `mode`
SLOW = pytest.mark.slow


def run(folder, scripts, *options, machine="default"):
    """Runs scripts that may use raw-capture.sh, `speed`, and a `work` that needs no library."""
    board = Board(folder, machine)
    board.compile("work.c", "-static", "-nostdlib", "-ffreestanding",
                  f"-Wl,-Ttext-segment={BASE:#x}")
    board.compile("speed.c", "-static")
    shutil.copy(HERE / "programs" / "raw-capture.sh", board.bin)
    start = "" if machine.startswith("server") else ". /opt/bin/raw-capture.sh\n"
    return board.run({name: start + script for name, script in scripts.items()}, *options, log=True)


def only_work(mode=0):
    return f"user_mode {STARTED | mode}; set_all addr_range '{BASE:x} {2 * BASE:x}'\n"


def listing(job):
    lister.write_snapshot(job.check().folder, [(BASE, "../bin/work")])
    return lister.run(job.folder)


def assert_opencsd_decodes_the_log(job, **options):
    flow.assert_same_flow(lister.ranges(listing(job)), flow.read_log(job.log), by=(), **options)


def timestamps(job):
    return [int(time, 16) for time in re.findall(r"ELEM_TIMESTAMP.*TS=0x(\w+)", listing(job))]


@pytest.fixture(scope="module", params=["juno", pytest.param("hikey620", marks=SLOW),
                                        pytest.param("dragonboard410c", marks=SLOW)])
def real_board(request, tmp_path_factory):
    last = "last=$(($(nproc --all) - 1))\n"
    return request.param, run(tmp_path_factory.mktemp("board"), {
        "facts": "cstrace topology --format=json >topology.json; nproc --all; dmesg >dmesg",
        "one_busy": "speed",
        "all_busy": last + "for cpu in $(seq 0 $last); do taskset -c $cpu speed & done; wait",
        "etr": only_work() + "capture work",
        "beside_registers": only_work(BROADCAST) + """
            sink=tmc_etf0
            echo 1 >$devices/$sink/enable_sink; set_all enable_source 1
            (while :; do taskset 1 work; dd if=/dev/$sink of=/dev/null bs=64k; done) 2>/dev/null &
            taskset 8 speed; kill $!; sleep 1
            set_all enable_source 0; echo 0 >$devices/$sink/enable_sink""",
    }, machine=request.param)


def graph(document):
    """Each device that has an address, with its kind and the addresses that it feeds."""
    devices = {device["name"]: device for device in json.loads(document)["devices"]}
    return {(device["address"], device["kind"],
             frozenset(devices[name]["address"] for name in device["outputs"]))
            for device in devices.values() if device["address"] and device["kind"] != "other"}


def test_a_board_has_the_graph_and_cpus_of_its_device_tree(cstrace, real_board):
    name, jobs = real_board
    kernel = subprocess.check_output(["bash", "-c", '. "$0" && arm64_kernel',
                                      HERE.parent / "packages.sh"], text=True).strip()
    tree = next((HERE / kernel).glob(f"usr/lib/linux-image-*/{BOARDS[name]}"))
    expected = graph(cstrace("topology", "--format=json", "--dtb", tree).stdout)
    assert graph((jobs["facts"].check().folder / "topology.json").read_text()) == expected
    assert int(jobs["facts"].stdout) == sum(kind == "etm" for _, kind, _ in expected) >= 4


def test_a_board_has_kpti(real_board):
    assert "isolation forced ON by KASLR" in (real_board[1]["facts"].folder / "dmesg").read_text()


def test_each_busy_cpu_runs_at_a_gigahertz(real_board):
    """A CPU may also have the kernel and the shell to run."""
    _, jobs = real_board
    speeds = [word for name in ("one_busy", "all_busy", "beside_registers")
              for word in jobs[name].check().stdout.split()]
    assert len(speeds) == 2 + int(jobs["facts"].stdout)
    assert all(900 <= int(megahertz) <= 1100 for megahertz in speeds), speeds


def test_opencsd_decodes_a_boards_trace_to_the_log(real_board):
    assert_opencsd_decodes_the_log(real_board[1]["etr"])


def test_juno_has_two_kinds_of_unit_and_scatters_its_buffer(tmp_path):
    jobs = run(tmp_path, {
        "units": "cat $devices/etm?/trcidr/trcidr3",
        "scattered": only_work() + "capture sh -c 'work; cat $0/tmc_etr0/mgmt/axictl' $devices",
        "wrapped": only_work(BROADCAST) + """
            echo tmc-sg >$devices/tmc_etr0/buf_mode_preferred
            echo 0x3000 >$devices/tmc_etr0/buffer_size; capture work""",
    }, machine="juno")
    assert len(set(jobs["units"].check().stdout.split())) == 2
    assert int(jobs["scattered"].check().stdout, 16) & 0x80
    assert_opencsd_decodes_the_log(jobs["scattered"])
    assert (jobs["wrapped"].folder / "trace.bin").stat().st_size == 0x3000
    assert_opencsd_decodes_the_log(jobs["wrapped"], tail=True)


@pytest.mark.parametrize("machine, part", [("server", "0xd49"),
                                           pytest.param("server-n1", "0xd0c", marks=SLOW)])
def test_a_server_traces_through_a_trbe_under_vhe(cstrace, tmp_path, machine, part):
    job = run(tmp_path, {"perf": """
        dmesg | grep VHE; grep part /proc/cpuinfo; ls /sys/bus/coresight/devices
        # Such a file does not say on which CPU each run was, so there must be only one.
        taskset 2 perf record -N -o /tmp/perf.data -e cs_etm//u --per-thread -- work
        cp /tmp/perf.data .; cp /bin/busybox ../bin"""}, "--no-cstrace", machine=machine)["perf"]
    assert {"VHE", part, "ete1", "trbe1"} <= set(job.check().stdout.split())
    decoded, _ = flow.parse_ranges(cstrace("decode", "--format=ranges", "--image-dir",
                                           tmp_path / "bin", job.folder / "perf.data").stdout)
    flow.assert_same_flow(*([item for item in ranges if BASE <= item.start < 2 * BASE]
                            for ranges in (decoded, flow.read_log(job.log))))


def test_a_slow_fifo_overflows_unless_the_unit_stalls(tmp_path):
    jobs = run(tmp_path, {"free": only_work() + "capture work",
                          "stalled": only_work(STALL) + "capture work"},
               "--no-cstrace", "--overflow")
    assert_opencsd_decodes_the_log(jobs["stalled"])
    text = listing(jobs["free"])
    decoded, logged = (flow.addresses(ranges)
                       for ranges in (lister.ranges(text), flow.read_log(jobs["free"].log)))
    assert text.count("I_OVERFLOW") > 5 and len(logged) / 10 < len(decoded) < len(logged)
    remaining = iter(logged)
    assert all(address in remaining for address in decoded)


def every(cycles):
    """Has a counter ask for a timestamp at this interval."""
    return only_work(TIMESTAMPS) + f"""
        set_all cntrldvr {cycles - 1:x}; set_all cntr_val {cycles - 1:x}; set_all cntr_ctrl 10001
        set_all res_idx 2; set_all res_ctrl 20001; set_all event_ts 2; set_all syncfreq 14
        capture work"""


def test_timestamps_come_as_often_as_the_registers_ask(tmp_path):
    jobs = run(tmp_path, {"always": every(2), "seldom": every(1000)},
               "--no-cstrace", "--timestamps=requested")
    for job in jobs.values():
        assert_opencsd_decodes_the_log(job)
    logged = flow.read_log(jobs["always"].log)
    assert len(timestamps(jobs["always"])) > 0.8 * len(logged)
    assert len(timestamps(jobs["seldom"])) == pytest.approx(flow.count(logged) / 1000, abs=25)


def test_frozen_timestamps_never_tick(tmp_path):
    jobs = run(tmp_path, {"frozen": every(2)}, "--no-cstrace", "--timestamps=frozen")
    assert set(timestamps(jobs["frozen"])) == {0}


@pytest.fixture(scope="module")
def old_board(tmp_path_factory):
    """Each other kind of hardware costs a boot, so these two share one."""
    start, hold = "sink=etb0\n" + only_work(), "exec 3>/dev/cpu_dma_latency; echo 0x00000000 >&3\n"
    nap = "capture sh -c 'sleep 0.1; work'"
    return run(tmp_path_factory.mktemp("board"), {
        "held": start + hold + nap,
        "wrapped": start + hold + "capture sh -c 'work; work; work'",
        "idle": start + nap,
    }, "--no-cstrace", "--etb", "--idle-loses-state")


def test_an_etb_holds_the_trace_and_wraps(old_board):
    assert_opencsd_decodes_the_log(old_board["held"])
    wrapped = old_board["wrapped"]
    assert_opencsd_decodes_the_log(wrapped, tail=True)
    assert flow.count(lister.ranges(listing(wrapped))) < flow.count(flow.read_log(wrapped.log))


def test_deep_idle_wipes_a_unit(old_board):
    assert flow.read_log(old_board["held"].log)
    assert not flow.read_log(old_board["idle"].check().log)


@SLOW
def test_the_dragonboards_driver_restores_a_unit_after_idle(tmp_path):
    job = run(tmp_path, {"idle": only_work() + """
        capture sh -c 'sleep 0.1; work'; cat /sys/devices/system/cpu/cpu0/cpuidle/state1/rejected
        """}, "--no-cstrace", machine="dragonboard410c")["idle"]
    assert int(job.check().stdout) > 0
    assert_opencsd_decodes_the_log(job)


@SLOW
def test_there_can_be_more_cpus_than_trace_ids(tmp_path):
    job = run(tmp_path, {"all": """
        echo 1 >$devices/tmc_etr0/enable_sink
        for unit in $devices/etm*; do echo 1 >$unit/enable_source || true; done
        cat $devices/etm*/enable_source"""}, "--no-cstrace", "--cpus=120")["all"]
    assert sorted(job.check().stdout.split()) == ["0"] * 9 + ["1"] * 111


@pytest.mark.parametrize("options, message", [
    (["--machine=pi"], "--machine takes one of default juno"),
    (["--kernel=6"], "--kernel takes one of 5.10"),
    (["--timestamps=fast"], "--timestamps takes one of"),
    (["--cpus=121"], "from 1 to 120"),
    (["--machine=juno", "--cpus=2"], "juno has the CPUs of its device tree"),
    (["--machine=server", "--kernel=5.10"], "use 6.1 or later"),
])
def test_hardware_that_cannot_be_had_is_refused(tmp_path, options, message):
    result = subprocess.run([HERE / "run", *options, tmp_path, "true"], capture_output=True,
                            text=True, check=False)
    assert result.returncode == 255 and message in result.stderr
