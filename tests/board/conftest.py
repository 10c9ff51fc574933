# SPDX-License-Identifier: Apache-2.0
"""Fixtures for tests that run on the virtual board."""
import pytest

from tests.board.board import Board


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """A shared folder for one module. Run all its jobs in one boot, from one fixture."""
    return Board(tmp_path_factory.mktemp("board"))
