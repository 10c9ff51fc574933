# SPDX-License-Identifier: Apache-2.0
"""Runs one target of build/fuzz/tests/fuzz/fuzzer."""
import os
import re
import subprocess
import tempfile
import time
from collections import namedtuple
from pathlib import Path

from tests.fuzz import seeds

BUILD = seeds.TESTS.parent / "build" / "fuzz"
# No input of this size has a reason to take longer, or to ask for more memory at once.
LIMITS = ["-max_len=4096", "-timeout=10", "-malloc_limit_mb=256", "-rss_limit_mb=2048"]
# A process keeps its peak of memory across an exec, so our own child would start with ours.
OWN_PEAK = ["sh", "-c", '"$@"; exit', "sh"]

Outcome = namedtuple("Outcome", "is_clean wall cpu executions edges")


def fuzz(target, results, *options):
    """Leaves the log and any finding in `results`, with the corpus for a later run."""
    (results / "corpus").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, open(results / "log", "wb") as log:
        seeds.furnish(target, Path(folder))
        begin = time.monotonic()
        child = subprocess.Popen(
            [*OWN_PEAK, BUILD / "tests/fuzz/fuzzer", f"--target={target}", *LIMITS,
             "-print_final_stats=1", f"-artifact_prefix={results}/", *options, results / "corpus",
             "seeds"],
            cwd=folder, stdin=subprocess.DEVNULL, stderr=log,
            env=os.environ | {"HOME": folder, "UBSAN_OPTIONS": "print_stacktrace=1"})
        _, status, usage = os.wait4(child.pid, 0)
    text = (results / "log").read_text(errors="replace")
    executions, edges = (int(["0", *re.findall(label + r": +(\d+)", text)][-1])
                         for label in ("number_of_executed_units", "cov"))
    return Outcome(status == 0, time.monotonic() - begin, usage.ru_utime + usage.ru_stime,
                   executions, edges)
