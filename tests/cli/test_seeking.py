# SPDX-License-Identifier: Apache-2.0
"""Seeks, reading backwards, --time and the cached index give what a straight read does."""
import os
import random
import re
import shutil

import pytest

from tests import tracer
from tests.cli.inputs import copy_of
from tests.cli.seeks import check_paths, check_seeks
from tests.conftest import ROOT

SERVER = ROOT / "examples/slow-request.c"
ONE_CALL = "decode", "--format=calls", "--function=handle", "--call=3000"
SETTINGS = [
    {"timestamps": 300, "cycles": 8},
    {"return_stack": True, "framed": False},
    {"speculation": True, "timestamps": 5000},
    {"fragment": 3000, "timestamps": 1000},
]


@pytest.fixture(name="served")
def slow_request(traced):
    return traced(SERVER, flags="-O1 -g", timestamps=300)


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: "-".join(settings))
def test_seeks_on_one_source(traced, settings, tmp_path):
    records, calls = check_seeks(traced(SERVER, flags="-O1 -g", **settings).capture, tmp_path)
    assert records > 1_000_000 and calls


@pytest.mark.parametrize("settings", [{}, {"timestamps": 3}, *SETTINGS], ids=str)
def test_paths_stand_for_the_same_ranges(traced, settings):
    paths = check_paths(traced(SERVER, flags="-O1 -g", **settings).capture)
    assert paths > 10_000 or settings.get("return_stack")


def test_seeks_on_merged_sources(traced, served, tmp_path):
    others = [traced(name, timestamps=700) for name in ("unusual-calls.c", "known-calls.c")]
    assert all(check_seeks(tracer.combine(tmp_path / "all", [served, *others]), tmp_path))
    assert check_paths(tmp_path / "all")


@pytest.mark.parametrize("seed", range(2))
def test_seeks_in_damaged_trace(served, seed, tmp_path):
    path, choices = copy_of(served, tmp_path / "damaged") / "cstrace.bin", random.Random(seed)
    trace = bytearray(path.read_bytes())
    for _ in range(200):
        trace[choices.randrange(len(trace))] = choices.randrange(256)
    path.write_bytes(trace)
    assert all(check_seeks(path.parent, tmp_path, seed)) and check_paths(path.parent)


def test_seeks_in_the_corpus(corpus, tmp_path):
    captures = [path.parent for path in corpus.glob("snapshots/*/snapshot.ini")]
    captures += corpus.glob("perf/*/perf.data")
    assert sum(check_seeks(capture, tmp_path)[0] for capture in captures) > 100_000


@pytest.mark.parametrize("seed", range(4))
def test_a_span_of_time_is_that_part_of_the_whole(cstrace, served, seed):
    """A range belongs to the last timestamp before it."""
    begin = random.Random(seed).randrange(served.instructions)
    end, time, expected = begin + 20_000, 0, []
    for line in cstrace("decode", "--format=ranges", served.capture).stdout.splitlines():
        if line.startswith("# timestamp"):
            time = int(re.search(r"=(\w+)", line)[1], 0)
        elif not line.startswith("#") and begin <= time < end:
            expected.append(line)
    span = cstrace("decode", "--format=ranges", f"--time={begin},{end}", served.capture).stdout
    assert [line for line in span.splitlines() if not line.startswith("#")] == expected != []


def indexes(cache):
    return list(cache.glob("cstrace/index/*"))


def test_the_index_is_built_once(cstrace, served, tmp_path):
    first = cstrace(*ONE_CALL, served.capture, cache=tmp_path).stdout
    (index,) = indexes(tmp_path)
    identity = index.stat().st_ino
    assert cstrace(*ONE_CALL, served.capture, cache=tmp_path).stdout == first
    assert [path.stat().st_ino for path in indexes(tmp_path)] == [identity]
    assert index.stat().st_mode & 0o077 == 0


def test_a_damaged_or_unwritable_cache_costs_only_time(cstrace, served, tmp_path):
    right = cstrace(*ONE_CALL, served.capture, cache=tmp_path)
    (index,) = indexes(tmp_path)
    whole, choices = index.read_bytes(), random.Random(1)
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:]
               for at in choices.sample(range(len(whole)), 5)]
    for content in b"", whole[:len(whole) // 2], whole + b"x", *flipped:
        index.write_bytes(content)
        again = cstrace(*ONE_CALL, served.capture, cache=tmp_path)
        assert (again.stdout, again.stderr) == (right.stdout, right.stderr)
        assert index.read_bytes() != content
    again = cstrace(*ONE_CALL, served.capture, cache=index)
    assert (again.stdout, again.stderr) == (right.stdout, right.stderr)


def test_another_image_or_trace_never_uses_a_stale_index(cstrace, served, traced, tmp_path):
    capture = copy_of(served, tmp_path / "capture")

    def change(name, replace):
        before = (capture / name).stat()
        (capture / name).write_bytes(replace((capture / name).read_bytes()))
        os.utime(capture / name, ns=(before.st_atime_ns, before.st_mtime_ns))
        shutil.rmtree(tmp_path / "empty", ignore_errors=True)
        stale, fresh = (cstrace(*ONE_CALL, capture, cache=tmp_path / cache).stdout
                        for cache in ("used", "empty"))
        assert stale == fresh and indexes(tmp_path / "used")
        return stale

    first = change("cstrace.bin", bytes)
    renamed = change("slow-request", lambda file: file.replace(b"\0main\0", b"\0mbin\0"))
    assert "mbin" in renamed and "mbin" not in first
    cut = change("cstrace.bin", lambda trace: trace[:99_984] + bytes(16_000) + trace[115_984:])
    assert cut != renamed


def test_the_cache_is_bounded(cstrace, served, tmp_path):
    folder = tmp_path / "cstrace/index"
    cstrace(*ONE_CALL, served.capture, cache=tmp_path)
    (index,) = indexes(tmp_path)
    for number in range(300):
        old = shutil.copy(index, folder / (f"{number:04x}" + index.name[4:]))
        os.utime(old, (number, number))
    index.unlink()
    cstrace(*ONE_CALL, served.capture, cache=tmp_path)
    assert index.exists() and len(indexes(tmp_path)) <= 256
