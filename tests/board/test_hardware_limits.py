# SPDX-License-Identifier: Apache-2.0
"""What the hardware really grants, CPUs that come and go, and hints that must work."""
import re

import pytest

from tests.board import captures, digests, flow
from tests.board.digests import own_code

RECORD = "cstrace record -o cap"
ETR_SIZE = "cat /sys/bus/coresight/devices/tmc_etr0/mgmt/rsz"
REPLUG = "c=/sys/devices/system/cpu/cpu1/online; /bin/true; echo 0 >$c; echo 1 >$c; sleep 0.1;" \
         "taskset 2 work"
# The board cannot sleep, so the kernel only freezes and thaws every process, the recorder included.
SUSPEND = "echo 0 >/sys/module/suspend/parameters/pm_test_delay;" \
    " echo freezer >/sys/power/pm_test;" \
          "echo freeze >/sys/power/state && taskset 2 work"
SIZES = {
    "default": ("", "32 MiB"),
    "granted": ("--buffer-size=16M", "16 MiB"),
    "too-large": ("--buffer-size=128M", "32 MiB, where 128 MiB was asked for"),
}
REPLUGGED = {"command": "", "command-sysfs": "--backend=sysfs", "all-perf": "--all --backend=perf",
             "all-sysfs": "--all --backend=sysfs"}
SCRIPTS = {
    **{f"{name}-{backend}": f"{RECORD} --backend={backend} {options} -- {ETR_SIZE}"
       for name, (options, _) in SIZES.items() for backend in captures.BACKENDS},
    **{f"replug-{name}": f"{RECORD} {options} -- sh -c '{REPLUG}'"
       for name, options in REPLUGGED.items()},
    **{f"suspend-{name}": f"{RECORD} {options} -- sh -c '{SUSPEND}'"
       for name, options in REPLUGGED.items()},
    "pause": f"""
        {RECORD} --all --buffer-size=2M -- work 1000 2>first
        take-log earlier.log
        {RECORD} --all --buffer-size=2M --pause -- work 1000""",
    "larger-buffer": """
        sysctl -q kernel.perf_event_paranoid=2
        record() { su user -c "cstrace record --buffer-size=$1 -o /tmp/own -- /opt/bin/work 300"; }
        record 128K 2>first
        take-log earlier.log
        record 4M; cp -r /tmp/own cap""",
    "small-sink": f"""
        {RECORD} --sink=etf -- work 100 2>first
        take-log earlier.log
        {RECORD} --sink=etr -- work 100""",
    "other-back-end": f"""
        ! {RECORD} --backend=perf --exclude=fib -- work 2>first
        {RECORD} $(grep -o -- '--backend=[a-z]*' first) --exclude=fib -- work""",
    "taken-unit": f"""
        echo 1 >/sys/bus/coresight/devices/tmc_etr0/enable_sink
        echo 1 >/sys/bus/coresight/devices/etm0/enable_source
        ! {RECORD} -- work 2>first
        eval "$(grep -o 'echo 0 > .*' first)"
        take-log earlier.log
        {RECORD} -- work""",
    "hidden-kernel": f"""
        sysctl kernel.kptr_restrict=2
        ! {RECORD} --user --kernel -- work 2>first
        eval "$(grep -o 'sysctl [a-z_.=0-9]*' first)"
        {RECORD} --user --kernel -- work""",
    "read-only-run": f"""
        mount -t tmpfs -o ro tmpfs /run
        {RECORD} -- sh -c '! cstrace record -o second -- true 2>first; work'
        umount /run""",
}
# What each job's first run says, before the job does as it is told.
HINTS = {
    "pause": "without --pause",
    "larger-buffer": "a larger --buffer-size helps",
    "small-sink": "use an ETR",
    "other-back-end": "use --backend=sysfs",
    "taken-unit": "enable_source",
    "hidden-kernel": "kptr_restrict",
}
# Jobs on a board with a switch thrown: its options, and its scripts.
IDLER = "sh -c 'work; sleep 1; work & work; wait'"
SWITCHED = {
    "frozen": (["--timestamps=frozen"], {
        "frozen": f"{RECORD} -- migrate",
        "frozen-doctor": "cstrace doctor"}),
    "idle": (["--idle-loses-state"], {
        "idle-sysfs": f"{RECORD} --backend=sysfs -- {IDLER}",
        "idle-user": "sysctl kernel.perf_event_paranoid=0\n"
        "su user -c 'cstrace record -o /tmp/own -- /opt/bin/work'; cp -r /tmp/own cap"}),
    "etb": (["--etb"], {
        f"etb-{backend}": f"{RECORD} --backend={backend} --sink=etb --filter=collatz -- work 2"
        for backend in captures.BACKENDS}),
    "fixed-ids": (["--cpus=50", "--kernel=6.1"], {
        "fixed-ids": f"{RECORD} --buffer-size=1M -- taskset -c 47 work"}),
    "crowded": (["--cpus=113"], {
        "crowded": f"{RECORD} --buffer-size=1M -- taskset -c 110 work",
        "crowded-others": f"{RECORD} --cpu=111-112 -- work"}),
    "latest": (["--kernel=latest", "--timestamps=requested"], {
        "stamped": f"{RECORD} --cpu=0 -- work 50",
        "unstamped": f"{RECORD} --cpu=0 --no-timestamps -- work 50",
        "replug-latest": f"{RECORD} --backend=sysfs -- sh -c '{REPLUG}'"}),
    "scattered": (["--machine=juno"], {
        "scattered": f"{RECORD} --all --buffer-size=4M -- sh -c 'work; sleep 1; work'"}),
}


@pytest.fixture(scope="module")
def built(board):
    digests.compile_apart(board, "work.c")
    board.compile("migrate.c", "-pthread")
    return board


@pytest.fixture(scope="module")
def jobs(built):
    return built.run(SCRIPTS, log=True)


def switched(board, name):
    options, scripts = SWITCHED[name]
    return board.run(scripts, *options, log=True)


def assert_work_is_whole(cstrace, job):
    decoded = flow.decode(cstrace, job.check().folder / "cap")
    flow.assert_same_flow(own_code(decoded), own_code(flow.read_log(job.log)), by=["tid"])


@pytest.mark.parametrize("backend", captures.BACKENDS)
@pytest.mark.parametrize("name", SIZES)
def test_the_size_that_is_stated_is_the_one_in_the_register(cstrace, jobs, name, backend):
    job, words = jobs[f"{name}-{backend}"].check(), SIZES[name][1]
    assert int(job.stdout, 16) * 4 == int(words.split()[0]) << 20
    assert f"tmc_etr0 ({words})" in job.stderr
    assert f"tmc_etr0 ({words})" in cstrace("info", job.folder / "cap").stdout


@pytest.mark.parametrize("name", REPLUGGED)
def test_a_cpu_that_comes_back_is_traced_again(cstrace, jobs, name):
    job = jobs[f"replug-{name}"].check()
    decoded, gaps = captures.decode_with_gaps(cstrace, job)
    flow.assert_same_flow(own_code(decoded), own_code(flow.read_log(job.log)))
    assert {item.cpu for item in own_code(decoded)} == {1}
    # Events for a whole CPU miss the moment before the recorder hears of its return.
    assert gaps or name != "all-perf"
    assert ("came back online" in job.stderr) == bool(gaps)


@pytest.mark.parametrize("name", REPLUGGED)
def test_tracing_goes_on_after_a_suspend(cstrace, jobs, name):
    assert_work_is_whole(cstrace, jobs[f"suspend-{name}"])


@pytest.mark.parametrize("name", HINTS)
def test_following_a_hint_works(cstrace, jobs, name):
    assert HINTS[name] in (jobs[name].check().folder / "first").read_text()
    assert_work_is_whole(cstrace, jobs[name])


def test_the_lock_holds_without_a_writable_run(cstrace, jobs):
    assert "another cstrace" in (jobs["read-only-run"].check().folder / "first").read_text()
    assert_work_is_whole(cstrace, jobs["read-only-run"])


def test_timestamps_that_never_tick_are_found_out(cstrace, built):
    jobs = switched(built, "frozen")
    assert "no timestamps: they stood still" in jobs["frozen"].stderr
    flow.assert_same_flow(flow.decode(cstrace, jobs["frozen"].check().folder / "cap"),
                          captures.own_log(jobs["frozen"]), by=["cpu"])
    assert re.search(r"warn .* no timestamps", jobs["frozen-doctor"].check().stdout)


def test_a_core_that_forgets_its_unit_in_idle(cstrace, built):
    jobs = switched(built, "idle")
    for job in jobs.values():
        assert_work_is_whole(cstrace, job)
    assert len({item.tid for item in own_code(flow.read_log(jobs["idle-sysfs"].log))}) == 3


def test_an_etb(cstrace, built):
    for job in switched(built, "etb").values():
        assert_work_is_whole(cstrace, job)


def test_an_etr_with_no_fill_level_is_not_drained_on_a_timer(cstrace, built):
    job = switched(built, "scattered")["scattered"]
    assert_work_is_whole(cstrace, job)
    assert len(captures.manifest(job, "fragments")) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name, left_out", [("fixed-ids", "48-49"), ("crowded", "111-112")])
def test_more_cpus_than_trace_ids(cstrace, built, name, left_out):
    jobs = switched(built, name)
    assert f"CPU {left_out} is not traced" in jobs[name].stderr
    for job in jobs.values():
        assert_work_is_whole(cstrace, job)


@pytest.mark.slow
def test_the_latest_kernel_spaces_timestamps_and_needs_units_restarted(cstrace, built):
    jobs = switched(built, "latest")
    listing = cstrace("decode", "--format=ranges", jobs["stamped"].check().folder / "cap").stdout
    times = [float(word) for word in re.findall(r"seconds=([\d.]+)", listing)]
    steps = sorted(later - earlier for earlier, later in zip(times, times[1:]))
    # The longest steps are the times in the kernel, which is not traced.
    assert steps[len(steps) * 9 // 10] < 1e-6
    assert captures.trace_size(jobs["stamped"]) < 1.2 * captures.trace_size(jobs["unstamped"])
    job = jobs["replug-latest"].check()
    decoded, gaps = captures.decode_with_gaps(cstrace, job)
    assert gaps and {item.cpu for item in own_code(decoded)} == {1}
