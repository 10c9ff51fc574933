# SPDX-License-Identifier: Apache-2.0
"""Fixtures for every test that runs the built programs.

CSTRACE_BUILD names the build directory (build/host by default).
"""
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CSTRACE_BUILD", ROOT / "build" / "host")).resolve()
SHARED = ROOT.parent / "shared"


@pytest.fixture(scope="session")
def cstrace(tmp_path_factory):
    """Runs the command with these arguments, and asserts its exit status unless that is None."""
    own_cache = tmp_path_factory.mktemp("cache")

    def run(*arguments, status=0, cache=own_cache, **options):
        options["env"] = options.get("env", os.environ) | {"XDG_CACHE_HOME": str(cache)}
        options = {"text": True, "errors": "surrogateescape", "timeout": 120} | options
        if not options["text"]:
            del options["errors"]
        options.setdefault("stdout", subprocess.PIPE)
        result = subprocess.run([BUILD / "cstrace", *map(str, arguments)], stderr=subprocess.PIPE,
                                check=False, **options)
        assert status is None or result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def corpus():
    """Public captures with their right answers, which live outside the project."""
    if not (SHARED / "corpus").is_dir():
        pytest.skip("no corpus in ../shared")
    return SHARED / "corpus"


def pytest_unconfigure(config):
    """The last line of a run has one form, whatever happened."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, skipped, *failed = (len(reporter.stats.get(kind, ()))
                                    for kind in ("passed", "skipped", "failed", "error"))
        print(f"{passed} passed, {sum(failed)} failed" + f", {skipped} skipped" * (skipped > 0))
