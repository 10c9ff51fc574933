# SPDX-License-Identifier: Apache-2.0
"""Runs commands, to time them or to read what they print."""
import argparse
import os
import shlex
import subprocess
import tempfile
import time

from . import tools

MOST_RUNS = 15
options = argparse.Namespace(cpu=False, whole=False, seconds=1)


class WrongResult(Exception):
    verdict = "WRONG"


def expect(what, found, right):
    if found != right:
        raise WrongResult(f"{what}: {found!s:.200}, and should be {right!s:.200}")


def expect_between(what, found, least, most):
    if not least <= found <= most:
        raise WrongResult(f"{what}: {found}, and should be from {least} to {most}")


def start(command, **streams):
    """No settings or caches of the user's take part."""
    return subprocess.Popen(list(map(str, command)), cwd=tools.scratch(), stdin=subprocess.DEVNULL,
                            env={"PATH": os.environ["PATH"], "HOME": str(tools.scratch())},
                            **streams)


def expect_success(process, errors):
    if process.returncode:
        errors.seek(0)
        raise WrongResult(f"{shlex.join(process.args)} ended with status {process.returncode}: "
                          + errors.read().decode(errors="replace")[-400:].strip())


def output(command, reader=("cat",)):
    """What `reader` makes of the command's output."""
    with tempfile.TemporaryFile() as errors:
        with start(command, stdout=subprocess.PIPE, stderr=errors) as process:
            read = subprocess.run(reader, stdin=process.stdout, stdout=subprocess.PIPE, check=False)
        expect_success(process, errors)
    expect(f"the status of {reader[0]}", read.returncode, 0)
    return read.stdout.decode(errors="surrogateescape")


def time_once(command, elapsed=False, stdout=subprocess.DEVNULL):
    """Seconds for the whole process."""
    with tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        process = start(command, stdout=stdout, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        expect_success(process, errors)
    return usage.ru_utime + usage.ru_stime if options.cpu and not elapsed else seconds


def best_of(*measures):
    """The least value of each. They take turns, so that a slow spell hits all alike."""
    began, rounds = time.perf_counter(), []
    while not rounds or (len(rounds) < MOST_RUNS
                         and time.perf_counter() - began < options.seconds * len(measures)):
        rounds.append([measure() for measure in measures])
    return [min(values) for values in zip(*rounds)]


def best_times(*commands, elapsed=False):
    return best_of(*(lambda command=command: time_once(command, elapsed) for command in commands))


def best_time(command):
    return best_times(command)[0]


def time_to_first_line(command):
    """Seconds until the command has printed a line, and that line."""
    began = time.perf_counter()
    with start(command, stdout=subprocess.PIPE) as process:
        line = process.stdout.readline()
        seconds = time.perf_counter() - began
        process.kill()
    return seconds, line.decode()


def peak_megabytes(command):
    """Asks time(1), since a child of this program would inherit its peak."""
    report = tools.scratch() / "memory"
    time_once(["time", "-f", "%M", "-o", report, *command])
    return int(report.read_text()) / 1024


def in_process(program, *arguments):
    """The count and the best seconds, as opencsd-count and drive-library print them."""
    count, seconds = output([tools.program(program), *arguments]).split()
    return int(count), float(seconds)
