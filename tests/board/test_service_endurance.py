# SPDX-License-Identifier: Apache-2.0
"""cstraced under real systemd when things go wrong: bad files, a full disk, hangs and kills."""
import random
import re

import pytest

from tests.board import service
from tests.board.service import events, status, text

SMALL = "buffer-size: 16K, images: no"
KILL_DELAYS = random.Random(5).choices(range(100), k=20)

SCRIPTS = {
    "reload": f"""
        configure '{SMALL}, cpu: 1'
        systemctl start cstraced
        configure '{SMALL}, retention: {{count: 3}}'
        systemctl reload cstraced
        cstrace ctl status >good
        printf 'profiles:\\n  test:\\n    bufer-size: 1M\\n' >$CONFIG
        note typo systemctl reload cstraced
        kill -HUP "$(main_pid)"
        configure 'sink: tmc_etr7'
        note unfit cstrace ctl reload
        cstrace ctl status >kept
        journal
    """,
    "retention": """
        mv "$(cstrace ctl snapshot)" $STORE/precious
        mkdir $STORE/capture-000000-20200101T000000Z-manual
        for i in 1 2 3 4; do cstrace ctl snapshot; done >made
        cstrace ctl list >list
        ls $STORE >names
    """,
    "sharing_the_hardware": """
        cstrace ctl stop
        note stopped cstrace ctl snapshot
        mkfifo /tmp/gate
        cstrace record --buffer-size 1M --no-images -o /tmp/own -- sh -c 'read -r x </tmp/gate' &
        exec 3>/tmp/gate
        note busy cstrace ctl start
        configure 'buffer-size: 16K, images: no, retention: {count: 3}'
        systemctl restart cstraced
        cstrace ctl status >waiting
        echo >&3
        wait $!
        await is_recording
    """,
    "many": """
        for i in $(seq 200); do
            cstrace ctl snapshot >>/tmp/paths
            case $i in 20 | 200) usage >>usage ;; esac
        done
        cp /tmp/paths .
    """,
    "kills": f"""
        configure '{SMALL}, retention: {{count: 100}}'
        rm -r $STORE/capture-* $STORE/precious
        # The filter and the second process are most of what a restart costs here.
        override RestartSec=0 SystemCallFilter= ExecStopPost=
        cstrace ctl reload
        now() {{ read -r seconds _ </proc/uptime; echo "${{seconds%.*}}${{seconds#*.}}"; }}
        begun=$(now); cstrace ctl snapshot; took=$(($(now) - begun))
        is_back() {{ cstrace ctl snapshot >/dev/null 2>&1; }}
        for percent in {" ".join(map(str, KILL_DELAYS))}; do
            pid=$(main_pid)
            cstrace ctl snapshot >>answered 2>/dev/null &
            usleep $((took * percent * 120))
            kill -KILL "$pid"
            wait
            await is_back
        done
        cstrace ctl list >list
        systemctl show -p NRestarts cstraced >restarts
        send $STORE store
    """,
    "watchdog": """
        override WatchdogSec=5 RestartSec=0 LimitCORE=0
        systemctl restart cstraced
        pid=$(main_pid)
        kill -STOP "$pid"
        has_gone() { [ ! -e "/proc/$pid" ]; }
        await has_gone
        await is_recording
        journal
    """,
    "full_disk": """
        override Restart=no
        kill -KILL "$(main_pid)"
        has_failed() { systemctl -q is-failed cstraced; }
        await has_failed
        attributes >restored
        mount -t tmpfs -o size=1M tmpfs $STORE
        note fill dd if=/dev/zero of=$STORE/filler bs=4K
        systemctl start cstraced
        note full cstrace ctl snapshot
        ls -A $STORE >names
        rm $STORE/filler
        cstrace ctl snapshot
        cstrace ctl status >status
        journal
    """,
    "no_coresight": """
        override
        systemctl stop cstraced
        rmmod coresight_etm4x coresight_tmc coresight_tpiu coresight_replicator coresight_funnel
        note start systemctl start cstraced
        systemctl show -p NRestarts,ActiveState,ExecMainStatus,StatusText cstraced >shown
    """,
}


@pytest.fixture(scope="module")
def jobs(board):
    return service.run(board, SCRIPTS)


def test_a_good_reload_applies(jobs):
    assert "on CPU 0-1" in status(jobs["reload"], "good")["status"]


def test_a_bad_reload_fails_and_keeps_the_running_configuration(jobs):
    job = jobs["reload"]
    assert text(job, "typo").endswith("exit 1\n")
    assert re.search(r"there is no sink 'tmc_etr7'.*exit 1", text(job, "unfit"), re.S)
    assert status(job, "kept") == status(job, "good")
    failures = [event["MESSAGE"] for event in events(job, "reload-failed")]
    assert len(failures) == 3
    assert "cstraced.yaml:3:5: unknown key 'bufer-size'; did you mean 'buffer-size'?" in failures[0]


def test_retention_removes_the_oldest_and_only_its_own(jobs):
    job = jobs["retention"]
    listed = [line.split("\t")[0] for line in text(job, "list").splitlines()]
    assert listed == text(job, "made").split()[1:]
    assert {"precious", "capture-000000-20200101T000000Z-manual"} <= set(text(job, "names").split())


def test_it_lends_the_hardware_and_waits_for_it(jobs):
    job = jobs["sharing_the_hardware"]
    assert re.search(r"cstrace ctl start.*exit 1", text(job, "stopped"), re.S)
    assert re.search(r"another cstrace .*exit 1", text(job, "busy"), re.S)
    assert status(job, "waiting")["state"] == "waiting"


def test_memory_and_descriptors_are_flat_over_200_snapshots(jobs):
    assert len(set(text(jobs["many"], "paths").split())) == 200
    early, late = (list(map(int, line.split())) for line in text(jobs["many"], "usage").splitlines())
    assert late[2] <= early[2] + 384 and late[2] < 10 * 1024
    # A program's file stays open for a while after it has run.
    assert late[3] <= early[3] + 2


def test_kills_leave_no_partial_capture(jobs, cstrace):
    job = jobs["kills"]
    assert text(job, "restarts") == "NRestarts=20\n"
    listed = {line.split("\t")[0] for line in text(job, "list").splitlines()}
    assert len(listed) > 20 and set(text(job, "answered").split()) <= listed
    found = {path.name for path in (job.folder / "store").iterdir()
             if path.name != "baseline" and any(path.iterdir())}
    assert found == {path.split("/")[-1] for path in listed}
    for name in found:
        assert cstrace("decode", "--format=packets", job.folder / "store" / name).stdout


def test_the_watchdog_restarts_a_hung_service(jobs):
    assert "Watchdog timeout" in text(jobs["watchdog"], "journal.json")


def test_a_kill_without_a_restart_still_frees_the_hardware(jobs):
    assert not re.search(r"enable_\w+:1", text(jobs["full_disk"], "restored"))


def test_a_full_disk_is_logged_and_survived(jobs):
    job = jobs["full_disk"]
    assert re.search(r"No space left on device.*exit 1", text(job, "full"), re.S)
    assert text(job, "names") == "filler\n"
    assert "No space left" in events(job, "save-failed")[-1]["MESSAGE"]
    counts = status(job, "status")
    assert (counts["state"], counts["saved"], counts["failed"]) == ("recording", "1", "1")


def test_without_coresight_it_fails_once(jobs):
    shown = set(text(jobs["no_coresight"], "shown").splitlines())
    assert {"NRestarts=0", "ActiveState=failed", "ExecMainStatus=69"} <= shown
    assert any("no CoreSight" in line for line in shown)
