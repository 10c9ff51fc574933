# SPDX-License-Identifier: Apache-2.0
"""Runs the commands that the README and the manual show, each page in a folder of its own.

One run of the board does every page's share, and keeps the folder after each group of commands.
The host then goes through the page in order, taking those files where the board's commands stand.
"""
import os
import re
import shutil
import subprocess
from itertools import groupby, takewhile
from pathlib import Path

import pytest

from tests.board.board import Board
from tests.cli import firmware
from tests.conftest import BUILD, ROOT
from tests.docs.pages import PAGES, commands_of

PROGRAMS = Path(__file__).parent / "programs"

NOT_RUN_HERE = [
    r"(sudo )?apt(-get)? ",  # would change this machine
    r"scp ",  # the two machines share the folder
    r"\./run (test|bench|fuzz|lint)\b",  # the suite itself, or as long
    r"\./run (dist|deb|small)\b",  # tests/release runs these
    r"cc examples/print-instructions",  # and this
    r"python3 examples/",  # tests/cli runs these
    r"cstrace record -- (luajit|node) ",  # tests/board brings these runtimes and records them
]
RUN_BY_RELEASE_TESTS = {"From a clone", "From a tarball", "Cross-building"}
SLOW = {"docs/migrating.md"}  # two dozen recordings, half of them by perf
ON_BOARD = re.compile(r"(?!\./run).*(cstrace (record|doctor|ctl|topology(?!.*--dtb))|cstraced|"
                      r"perf (record|archive)|systemctl|journalctl|busctl|/dev/tmc|/sys/|"
                      r"/(etc|var/lib)/cstrace)")
COMPILER = re.compile(r"(aarch64-linux-gnu-g(cc|\+\+)|clang(-\d+)?) ")
# Nothing else is let loose on the host.
PROFILE_READER = r"(genhtml|lcov|llvm-profgen-19|(create|dump)_gcov|\S*/perf2bolt|llvm-bolt-19|perf report) "
ON_HOST = re.compile(rf"{COMPILER.pattern}|{PROFILE_READER}|"
                     r"(cstrace|trc_pkt_lister|\./run|export|mkdir|tar|cat) ")
STAND_INS = {
    r"\bsudo ": "",
    r"\b(812|1234)\b": "$PID",
    r"--duration[ =]\d+s": "--duration 1.2s",
    r"/srv/rootfs|/tmp/shared": lambda match: Path(match[0]).name,
    r"(--trace probe\.bin.*) cstrace\.out": r"\1 probe.out",
    r"^perf archive": "perf_archive",
    r"^dd if=/dev/": r"(dd() { :; }; trace_by_hand) && \g<0>",
    r"^cstrace diff .*": r"\g<0> || test $? = 1",
}


def steps_of(page):
    """Yields (is for the board, text)."""
    for command in commands_of(page):
        text = command.text
        if command.heading == "Straight to the moment":  # tests/board checks their output too
            continue
        if command.heading in RUN_BY_RELEASE_TESTS or any(re.match(p, text) for p in NOT_RUN_HERE):
            continue
        if remote := re.match(r"ssh \S+ '(.*)'( \| .*)", text):
            yield True, f"{remote[1]} >ssh.out"
            text = f"cat ssh.out{remote[2]}"
        for pattern, replacement in STAND_INS.items():
            text = re.sub(pattern, replacement, text)
        yield bool(ON_BOARD.match(text) or text == "perf_archive"), text


def groups_of(page):
    return [(on_board, [text for _, text in steps])
            for on_board, steps in groupby(steps_of(page), key=lambda step: step[0])]


def name_of(page):
    return page.replace("/", "-").removesuffix(".md")


def run_on_host(lines, folder, **variables):
    environment = os.environ | variables | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-exo", "pipefail", "-c", "\n".join(lines)], cwd=folder,
                            env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, text=True, errors="replace", check=False)
    assert result.returncode == 0, result.stderr[-2000:]


def board_script(name, lines):
    """perf cannot record into the shared folder, so each page works in /tmp."""
    return "\n".join([". /opt/bin/stage.sh", f"cp -a /host/sources/{name} /tmp/", f"cd /tmp/{name}",
                      "set -x -o pipefail", *lines])


def with_kernel_symbols(text):
    """They are hidden unless the command needs them, which saves perf many seconds."""
    if not re.search("--kernel|--kcore", text):
        return text
    return f"sysctl -w kernel.kptr_restrict=0\n{text}\nsysctl -w kernel.kptr_restrict=2"


def prepare_sources(folder, program, groups):
    """The board's copy of a page's folder, with what the page compiles before it goes there."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copy(program, folder)
    shutil.copy(PROGRAMS / "program.c", folder)
    for _, texts in takewhile(lambda group: not group[0], groups):
        run_on_host(filter(COMPILER.match, texts), folder)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    return Board(tmp_path_factory.mktemp("board"))


@pytest.fixture(scope="module")
def jobs(board, request):
    program = board.compile(PROGRAMS / "program.c", "-static", "-Wl,--build-id")
    shutil.copy(PROGRAMS / "stage.sh", board.bin)
    shutil.copy(ROOT / "tests/board/programs/raw-capture.sh", board.bin)
    prepare_sources(board.folder / "sources/stage", program, [])
    scripts = {"stage": board_script("stage", ["sysctl -w kernel.kptr_restrict=2", "make_stage",
                                               "hand_over /host/stage/files.tar"])}
    for page in (item.callspec.params["page"] for item in request.session.items
                 if item.function is test_page):
        name, groups, lines = name_of(page), groups_of(page), []
        for number, (on_board, texts) in enumerate(groups):
            for text in texts * on_board:
                lines += ["start_process"] * ("$PID" in text and "start_process" not in lines)
                lines.append(with_kernel_symbols(text))
            lines += [f"hand_over /host/{name}/{number}.tar"] * on_board
        if lines:
            prepare_sources(board.folder / "sources" / name, program, groups)
            scripts[name] = board_script(name, lines)
        if any("systemctl" in line for line in lines):
            scripts[f"after-{name}"] = "systemctl stop cstraced"
    return board.run(scripts, "--systemd", timeout=1800)


@pytest.fixture(scope="module")
def stage(jobs):
    """Every file that an example may read without having made it."""
    folder = jobs["stage"].check().folder
    subprocess.run(["tar", "-xf", "files.tar"], cwd=folder, check=True)
    for name in ("root/tmp/stage", "rootfs/tmp/docs-perf-data", "build", "linux"):
        (folder / name).mkdir(parents=True)
        shutil.copy(folder / "program", folder / name)
    for name in ("firmware.elf", "jit.bin", "linux/vmlinux"):
        shutil.copy(folder / "program", folder / name)
    shutil.copy(folder / "trace.bin", folder / "etr.bin")
    shutil.copytree(folder / "cstrace.out", folder / "snapshot")
    (folder / "swo.bin").write_bytes(firmware.swo())
    firmware.build(folder / "mcu.elf")
    (folder / "run").symlink_to(ROOT / "run")
    return folder


def with_traced_thread(text):
    """On the host, $PID is the first thread of the capture that the command reads."""
    capture = "perf.data" if "perf.data" in text else "cstrace.out"
    return text.replace("$PID", f"$(cstrace decode --format=jsonl {capture} | "
                                "jq -n 'first(inputs.tid | values)')")


@pytest.mark.parametrize("page", [pytest.param(page, marks=[pytest.mark.slow] * (page in SLOW))
                                  for page in PAGES if groups_of(page)])
def test_page(page, jobs, stage, tmp_path):
    folder = shutil.copytree(stage, tmp_path / "page", symlinks=True)
    groups, lines = groups_of(page), []
    for number, (on_board, texts) in enumerate(groups):
        if not on_board:
            unknown = [text for text in texts if not ON_HOST.match(text)]
            assert not unknown, "say in this file which machine runs these"
            lines += [with_traced_thread(text) for text in texts]
        else:
            made = jobs[name_of(page)].check().folder / f"{number}.tar"
            lines.append(f"rm -rf $(tar -tf {made} | cut -d/ -f2) && tar -xf {made}")
    # ./run needs the real home, for its caches.
    home = {} if any(line.startswith("./run") for line in lines) else {"HOME": str(folder)}
    run_on_host(lines, folder, **home)
