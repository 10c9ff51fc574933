# SPDX-License-Identifier: Apache-2.0
"""The benchmark's smallest rows run and check their results. No speed is asserted."""
import os
import shlex
import subprocess
import sys

import pytest

from tests.bench import corpus_rows, tools
from tests.bench.formats import FORMATS
from tests.bench.results import Skipped, as_markdown, slowdown, speedup


def bench(*arguments, **environment):
    return subprocess.run([sys.executable, "-m", "tests.bench", "--seconds=0", *arguments],
                          text=True,
                          cwd=tools.ROOT, env=os.environ | environment, capture_output=True,
                          check=False)


def test_the_smallest_rows_give_right_results():
    patterns = "*/64k", "*/4k", "decode/tiny-*", "corpus/*/TC2", "seek/*/1m-timed"
    names = bench("--list", *patterns).stdout.split()
    assert {f"format/{name}/64k" for name in FORMATS.keys() - {"info"}} < set(names)
    result = bench("--markdown", *patterns)
    assert result.returncode == 0, result.stderr
    for name in names:
        assert f"\n| {name.split('/', 1)[1]} | " in result.stdout


def test_lost_lines_fail_the_run(tmp_path):
    real = shlex.quote(str(tools.CSTRACE))
    (tmp_path / "cstrace").write_text(f'#!/bin/sh\n{real} "$@" | sed 6,7d\n')
    (tmp_path / "cstrace").chmod(0o755)
    rows = [f"format/{name}/64k" for name in ("listing", "ranges", "branches", "jsonl", "folded")]
    result = bench(*rows, CSTRACE_BUILD=str(tmp_path))
    assert result.returncode == 1
    assert result.stdout.count("and should be") == len(rows), result.stdout + result.stderr


def test_corpus_rows_are_skipped_without_the_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(tools, "CORPUS", tmp_path / "absent")
    for row in corpus_rows.ROWS.values():
        with pytest.raises(Skipped):
            row()


def test_a_table_has_each_verdict():
    table = as_markdown({"decode/a": speedup(0.2, "peer", 8, 35),
                         "decode/b": speedup(0.4, "peer", 8, 35),
                         "decode/c": slowdown(2, "peer", 1, 1.1), "decode/d": Skipped("absent")})
    assert table.splitlines()[-4:] == ["| a | 200 ms | peer | 8.00 s | 40.0× | ≥ 35× | met |",
                                       "| b | 400 ms | peer | 8.00 s | 20.0× | ≥ 35× | missed |",
                                       "| c | 2.00 s | peer | 1.00 s | 2.00× | ≤ 1.1× | missed |",
                                       "| d |  |  |  |  |  | skipped |"]
