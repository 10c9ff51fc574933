# SPDX-License-Identifier: Apache-2.0
"""Rows for the commands and formats, beside their peers and on two jobs."""
import os
import shutil
from functools import partial

from . import captures, tools
from .formats import FORMATS, check_info, checked_command, command
from .measure import best_of, best_time, best_times, expect, output, time_once
from .peers import OPENCSD, time_beside
from .results import Skipped, slowdown, speedup

ON_EVERY_PROGRAM = ("listing", "branches", "packets", "report", "durations", "lcov", "autofdo")
PROFILES = ("report", "folded", "flamegraph", "callgrind", "lcov", "autofdo", "llvm", "bolt")


def beside_peer(format_name, name, has_target=True):
    kind, capture = FORMATS[format_name], captures.get(name)
    ours = best_time(checked_command(format_name, capture))
    return speedup(ours, *time_beside(kind.peer, capture), kind.target if has_target else None)


def beside_opencsd(format_name, name):
    """A profile does far more than OpenCSD's count, which is still the fastest peer."""
    capture = captures.get(name)
    return speedup(best_time(checked_command(format_name, capture)),
                   *time_beside(OPENCSD, capture), 45)


def snapshot_export(name):
    """Nothing else writes one, so it is held against copying the same input."""
    capture, out = captures.get(name), tools.scratch() / "exported"

    def afresh(words):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        return time_once(words)

    files = [capture.folder / "perf.data",
             *{capture.folder / image.file for image in capture.images}]
    export = [tools.CSTRACE, "export", "--to=snapshot", "-o", out, *capture.arguments("perf.data")]
    copy = ["sh", "-c", 'cp "$@" "$0" && sync "$0"/*', out, *files]
    theirs, ours = best_of(partial(afresh, copy), partial(afresh, export))
    check_info([tools.CSTRACE, "info", "--json", "--strict", out], capture)
    return slowdown(ours, "cp and sync", theirs)


def two_jobs(format_name, name):
    if len(os.sched_getaffinity(0)) < 2:
        raise Skipped("there is only one CPU")
    capture = captures.get(name)
    one, two = checked_command(format_name, capture), command(format_name, capture, jobs=2)
    expect("the digest of two jobs' output", output(two, ["cksum"]), output(one, ["cksum"]))
    ours, theirs = best_times(two, one, elapsed=True)
    return speedup(ours, "one job", theirs, 1.8)


def programs_for(format_name):
    return (*captures.PROGRAMS, "small") if format_name in ON_EVERY_PROGRAM else ("cc1", "sqlite")


ROWS = {
    **{f"format/{kind}/{name}": partial(beside_peer, kind, name, name != "64k")
       for kind in FORMATS if kind != "info" for name in (*programs_for(kind), "64k")},
    **{f"format/snapshot/{name}": partial(snapshot_export, name) for name in ("sqlite", "64k")},
    **{f"profile/{kind}/{name}": partial(beside_opencsd, kind, name)
       for kind in ("report", "folded", "llvm", "bolt") for name in captures.PROGRAMS},
    **{f"jobs/info/{name}": partial(two_jobs, "info", name)
       for name in ("gzip", "cc1", "sqlite", "timed", "ete", "eight", "fragments")},
    **{f"jobs/{kind}/{name}": partial(two_jobs, kind, name)
       for kind in PROFILES
       for name in (("cc1", "sqlite", "eight") if kind == "report" else ["sqlite"])},
}
