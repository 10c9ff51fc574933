# SPDX-License-Identifier: Apache-2.0
"""cstraced under real systemd: its triggers, what their captures hold, and who may ask for one."""
import re

import pytest
import yaml

from tests.board import flow, service
from tests.board.service import events, milliseconds, properties, status, text

SCRIPTS = {
    "unedited": """
        attributes >/tmp/attributes
        note verify systemd-analyze verify cstraced.service
        systemd-analyze security --no-pager cstraced | tail -n 1 >security
        systemctl start cstraced
        systemctl show -p StatusText cstraced >shown
        path=$(cstrace ctl snapshot)
        send "$path" manual
        stat -c '%a %U:%G' $STORE "$path" "$path/cstrace.yaml" "$path/images/libc.so.6" >modes
        usage >before; sleep 2; usage >after
        note record cstrace record -o /tmp/refused -- true
    """,
    "crash": """
        cp /opt/bin/crash /tmp/victim
        cut_log board.log
        taskset 1 sh -c 'while :; do :; done' &
        usleep 30000
        taskset 2 /tmp/victim unlink >pid || true
        kill $!
        await has crash
        cut_log crash.log
        stat -c %i $STORE/capture-*/images/libc.so.6 >inodes
        take crash capture
        journal
    """,
    "rights": """
        reconfigure 'buffer-size: 256K, images: no, rate-limit: {burst: 50}'
        bus="org.cstrace.Recorder1 /org/cstrace/Recorder1"
        note introspection busctl introspect $bus
        note busctl busctl call $bus org.cstrace.Recorder1 Snapshot
        note outsider su user -c "cstrace ctl snapshot; cstrace ctl status; ls $STORE;
            busctl call $bus org.cstrace.Recorder1 Stop"
        sed -i 's/^cstrace:.*/&nobody/' /etc/group
        note member su -s /bin/sh nobody -c 'cat "$(cstrace ctl snapshot)/snapshot.ini"'
    """,
    "deaths": """
        crash handled
        sleep 100 & kill -TERM $!
        cstrace ctl list >none
        for manner in abort thread rename; do
            crash $manner >$manner.pid || true
            await has crash
            cstrace ctl list >$manner.list
            take_manifest crash $manner
        done
    """,
    "overwritten": """
        kill -STOP "$(main_pid)"
        crash || true
        work 1000 >/dev/null
        kill -CONT "$(main_pid)"
        take_manifest crash capture
    """,
    "signal_and_timer": """
        kill -USR1 "$(main_pid)"
        take_manifest signal signal
        reconfigure 'buffer-size: 64K, images: no, triggers: {timer: 300ms}'
        has_two() { set -- $STORE/capture-*-timer; [ $# -ge 2 ]; }
        await has_two
    """,
    "storm": """
        reconfigure 'buffer-size: 64K, images: no, rate-limit: {burst: 2, interval: 1h}'
        for i in $(seq 8); do crash >/dev/null || true; sleep 1; cstrace ctl status >status; done
        cstrace ctl list >list
        pid=$(main_pid)
        kill -STOP "$pid"
        for i in 1 2 3; do cstrace ctl snapshot >caller$i & done
        sleep 2
        kill -CONT "$pid"
        wait
        kill -USR1 "$pid"
        take_manifest signal signal
        journal
    """,
    "hotplug": """
        echo 0 >/sys/devices/system/cpu/cpu1/online
        cstrace ctl snapshot
        reconfigure 'buffer-size: 1M'
        cut_log board.log
        is_recording '0 '
        echo 1 >/sys/devices/system/cpu/cpu1/online
        await is_recording 0-1
        rm -r $STORE/capture-*
        taskset 2 crash >pid || true
        await has crash
        cut_log crash.log
        take crash capture
    """,
    "process": """
        sh -c 'while :; do usleep 100000; done' &
        reconfigure "pid: $!, buffer-size: 256K"
        crash >/dev/null || true
        sleep 0.3
        kill -SEGV $!
        take crash capture
        has_stopped() { cstrace ctl status | grep -q 'process has ended'; }
        await has_stopped
    """,
    "unit": """
        cstrace ctl stop
        systemd-run -q --unit=victim -p Restart=always -p RestartSec=100ms -p StartLimitBurst=99 \\
            sh -c 'until rm /tmp/fall 2>/dev/null; do usleep 50000; done; exec /opt/bin/crash'
        cstrace record --unit victim --duration 200ms -o /tmp/unit
        send /tmp/unit recorded
        reconfigure "unit: victim, buffer-size: 1M"
        cstrace ctl start
        for life in first second; do
            crash >/dev/null || true
            sleep 0.3
            touch /tmp/fall
            take crash $life
        done
        systemctl stop victim
        cstrace ctl stop
    """,
    "kernel": """
        sed 's/buffer-size: .*/buffer-size: 4M\\n    cpu: 0/' \\
            /usr/share/cstrace/profiles/kernel-hang.yaml >$CONFIG
        sed -i '/name: "boot"/s/value: .*}/value: earlier}/' $STORE/baseline/cstrace.yaml
        cstrace ctl reload
        cstrace ctl start
        echo 'Warning: this is no report' >/dev/kmsg
        # The driver warns of a unit that is to trace neither the kernel nor user code.
        mode=/sys/bus/coresight/devices/etm1/mode
        taskset 1 sh -c "echo 0xc8000000 >$mode"
        await has kernel
        cstrace ctl status >/dev/null
        mkdir /var/tmp/both
        mv $STORE/capture-*-kernel /var/tmp/both/capture
        cp -rl $STORE/baseline /var/tmp/both
        echo 1 >${mode%mode}reset
        ls $STORE >names
        echo 'watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [spin:42]' >/dev/kmsg
        take_manifest kernel lockup
        echo 'Internal error: Oops: 0000000096000004 [#1] SMP' >/dev/kmsg
        take_manifest kernel oops
        cstrace ctl stop
        send /var/tmp/both both
    """,
    "stop": """
        reconfigure 'buffer-size: 64K, images: no, triggers: {stop: yes}'
        cstrace ctl start
        systemctl stop cstraced
        send $STORE/capture-*-stop capture
        note absent cstrace ctl status
        attributes | grep -v ^etm1 >after
        grep -v ^etm1 /tmp/attributes >before
        sysctl -q kernel.kptr_restrict=2
        perf record -q -N -e cs_etm//u -o /tmp/perf.data work 100 >/dev/null
        cp /tmp/perf.data .
    """,
}


@pytest.fixture(scope="module")
def jobs(board):
    board.compile("work.c", "-static")
    return service.run(board, SCRIPTS, log=True)


def decode(cstrace, capture, *options):
    """The ranges of a ring. It lacks its beginning, and code that ended over a minute before."""
    ranges, gaps = flow.parse_ranges(cstrace("decode", "--format=ranges", *options, capture).stdout)
    assert ranges and all(re.search(" wrapped|no code is mapped", gap) for gap in gaps), gaps[:5]
    return ranges


def assert_ends_at_the_fault(cstrace, job):
    pid = int(text(job, "pid"))
    decoded = flow.of_threads(decode(cstrace, job.folder / "capture"), {pid})
    logged = flow.read_log(job.folder / "crash.log", pid)
    flow.assert_same_flow(decoded, logged, by=(), tail=True)
    said = properties(job, "capture")
    assert flow.count(decoded) > 50000 and said["fault"] == "in the trace"
    address = re.search(rf"pid {pid}, thread {pid}\) died of SIGSEGV at (\w+) on CPU 1",
                        said["cause"])[1]
    assert re.search(rf"data-fault .*return_address={address} fatal SIGSEGV\n",
                     cstrace("decode", "--format=ranges", job.folder / "capture").stdout)
    return said


def test_a_snapshot_of_the_unedited_service_decodes(jobs, cstrace):
    job = jobs["unedited"].check()
    assert flow.count(decode(cstrace, job.folder / "manual")) > 10000
    assert "recording: user code on CPU 0-1 into tmc_etr0" in text(job, "shown")
    assert text(job, "modes").splitlines() == ["750 root:cstrace"] * 2 + ["640 root:cstrace"] * 2


def test_the_unit_verifies_and_has_the_documented_score(jobs):
    assert text(jobs["unedited"], "verify") == "exit 0\n"
    score = re.search(r": (\d\.\d) ", text(jobs["unedited"], "security"))[1]
    assert f"**{score}**" in (service.HERE.parents[1] / "docs" / "service.md").read_text()


def test_idle_it_is_small_and_sleeps(jobs):
    before, after = (list(map(int, text(jobs["unedited"], name).split()))
                     for name in ("before", "after"))
    assert after[2] < 10 * 1024
    # It wakes for each program that the test starts. Polling would be thousands.
    assert after[1] - before[1] < 100


def test_record_names_the_command_that_frees_the_hardware(jobs):
    assert re.search(r"cstraced .*cstrace ctl stop.*exit 125", text(jobs["unedited"], "record"), re.S)


def test_a_deleted_program_decodes_up_to_its_fault_beside_a_busy_cpu(jobs, cstrace):
    job = jobs["crash"].check()
    said = assert_ends_at_the_fault(cstrace, job)
    assert said["cause"].startswith("victim ")
    assert 0 < milliseconds(said["stop-delay"]) < milliseconds(said["covers"])
    logged = events(job, "capture")[-1]
    assert logged["CSTRACE_TRIGGER"] == "crash" and logged["CSTRACE_CAPTURE"].endswith("-crash")
    assert logged["CSTRACE_STOP_DELAY"] == said["stop-delay"]


def test_captures_share_an_image(jobs):
    inodes = text(jobs["crash"], "inodes").split()
    assert len(inodes) == 2 and len(set(inodes)) == 1


def test_busctl_sees_and_calls_the_interface(jobs):
    for member in ("Start", "Stop", "Snapshot", "List", "State"):
        assert f".{member} " in text(jobs["rights"], "introspection")
    assert re.fullmatch(r's "/var/lib/cstrace/capture-.*-manual"\nexit 0\n', text(jobs["rights"], "busctl"))


def test_only_the_group_may_call_or_read(jobs):
    refused = text(jobs["rights"], "outsider")
    assert refused.count("only root and the group cstrace") == 2
    assert "Permission denied" in refused and "Call failed: Access denied" in refused
    assert re.search(r"\[snapshot\].*exit 0", text(jobs["rights"], "member"), re.S)


def test_only_a_death_by_a_core_signal_is_a_crash(jobs):
    job = jobs["deaths"]
    assert "crash" not in text(job, "none")
    assert "died of SIGABRT" in properties(job, "abort")["cause"]
    pid, tid = re.search(r"pid (\d+), thread (\d+)", properties(job, "thread")["cause"]).groups()
    assert pid == text(job, "thread.pid").strip() != tid
    assert properties(job, "thread")["fault"] == "in the trace"


def test_a_hostile_name_stays_text(jobs):
    assert r"a\x0a\x1b[2J\xff\ufdd0 (pid" in text(jobs["deaths"], "rename.list")


def test_an_overwritten_fault_is_owned_up_to(jobs):
    said = properties(jobs["overwritten"], "capture")
    assert said["fault"].startswith("already overwritten")
    assert milliseconds(said["stop-delay"]) > milliseconds(said["covers"])


def test_signal_and_timer(jobs):
    assert properties(jobs["signal_and_timer"], "signal")["trigger"] == "signal"


def test_a_storm_is_limited_and_hides_no_other_kind(jobs):
    job = jobs["storm"]
    counts = status(job, "status")
    assert text(job, "list").count("\tcrash\t") == 2
    assert int(counts["suppressed"]) == 6
    assert len(events(job, "suppressed")) == 1
    assert properties(job, "signal")["trigger"] == "signal"


def test_callers_who_wait_together_share_a_capture(jobs):
    paths = [text(jobs["storm"], f"caller{number}") for number in (1, 2, 3)]
    assert all(path.endswith("-manual\n") for path in paths) and len(set(paths)) < 3


def test_a_cpu_that_comes_online_is_traced_and_watched(jobs, cstrace):
    assert_ends_at_the_fault(cstrace, jobs["hotplug"].check())


def test_a_profile_of_one_process_waits_for_that_one(jobs, cstrace):
    job = jobs["process"]
    said = properties(job, "capture")
    assert said["cause"].startswith("sh ") and said["fault"] == "in the trace"
    assert status(job, "capture.status")["saved"] and decode(cstrace, job.folder / "capture")


def test_a_unit_is_followed_through_its_restarts_and_no_other_crash_counts(jobs, cstrace):
    job = jobs["unit"]
    assert properties(job, "recorded")["cgroup"] == "/system.slice/victim.service"
    assert decode(cstrace, job.folder / "recorded")
    for life in ("first", "second"):
        manifest = yaml.safe_load(text(job, f"{life}/cstrace.yaml"))
        crash = manifest["crash"]
        assert (crash["signal"], crash["address"]) == (11, 0)
        assert properties(job, life)["fault"] == "in the trace"
        traced = {item.tid for item in decode(cstrace, job.folder / life)}
        assert crash["tid"] in traced and traced <= {event["tid"] for event in manifest["history"]}
        assert [event.get("name") for event in manifest["history"]].count("crash") == 1


def test_a_real_warning_is_in_the_kernel_trace(jobs, cstrace):
    job = jobs["kernel"]
    said = properties(job, "both/capture")
    assert re.match(r"WARNING: CPU: 0 .*etm4", said["cause"]) and said["fault"] == "in the trace"
    assert milliseconds(said["stop-delay"]) < milliseconds(said["covers"])
    assert "etm4_config_trace_mode" in cstrace("decode", "--format=branches", job.folder / "both/capture").stdout


def test_lockups_and_oopses_trigger_too(jobs):
    assert "soft lockup" in properties(jobs["kernel"], "lockup")["cause"]
    assert "Oops" in properties(jobs["kernel"], "oops")["cause"]


def test_the_baseline_decodes_a_bare_buffer_and_outlives_a_reboot(jobs, cstrace):
    folder = jobs["kernel"].check().folder / "both"
    from_probe, whole = (
        flow.parse_ranges(cstrace("decode", "--format=ranges", *arguments).stdout)[0]
        for arguments in (["--trace", folder / "capture/tmc_etr0.bin", folder / "baseline"],
                          [folder / "capture"]))
    flow.assert_same_flow(from_probe, whole, by=("cpu",))
    assert {"baseline", "baseline-previous"} <= set(text(jobs["kernel"], "names").split())


def test_stopping_saves_and_leaves_the_hardware_to_perf(jobs, cstrace):
    job = jobs["stop"]
    assert properties(job, "capture")["trigger"] == "stop"
    assert text(job, "after") == text(job, "before")
    assert "cstraced is not running" in text(job, "absent")
    assert "instructions" in cstrace("info", "--image-dir", job.folder.parent / "bin",
                                     job.folder / "perf.data").stdout
