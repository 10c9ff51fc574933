# SPDX-License-Identifier: Apache-2.0
"""Fixtures for tests that run on the virtual board."""
import os

import pytest

from tests.board.board import Board

# tests/board/matrix names others, as MACHINE:KERNEL.
PAIRS = os.environ.get("CSTRACE_BOARDS", "default:6.12 juno:6.12 server:6.12").split()


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """A shared folder for one module. Run all its jobs in one boot, from one fixture."""
    return Board(tmp_path_factory.mktemp("board"))


@pytest.fixture(scope="module", params=PAIRS)
def each_board(request, tmp_path_factory):
    """The same, once for each machine that is tested. It knows its machine, kernel and cpus."""
    return Board(tmp_path_factory.mktemp("board"), *request.param.split(":"))
