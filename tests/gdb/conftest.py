# SPDX-License-Identifier: Apache-2.0
"""Fixtures that drive real gdb."""
import json
import os
import re
import subprocess
from dataclasses import dataclass

import pytest

from tests.cli.conftest import compiled, trace_program, traced  # noqa: F401
from tests.conftest import BUILD

# Runs inside gdb, after each command.
DESCRIBE = """
import json
def describe():
    frames = list(frames_from(gdb.newest_frame()))
    print("\\n@@", json.dumps([max(gdb.selected_thread().ptid[1:]),
                              [frame.name() for frame in frames],
                              [frame.pc() for frame in frames
                               if frame.type() != gdb.INLINE_FRAME],
                              gdb.selected_frame().find_sal().line]))
def read_code(addresses):
    read = gdb.selected_inferior().read_memory
    print("\\n@@", json.dumps([int.from_bytes(read(each, 4), "little") for each in addresses]))
"""


@dataclass
class Stop:
    """Where gdb stood after a command, and what the command printed."""
    text: str
    tid: int
    names: list
    pcs: list
    line: int

    @property
    def pc(self):
        return self.pcs[0]


class Debugger:
    def __init__(self, folder):
        self.cache, self.script = folder / "cache", folder / "script.py"

    def _parts(self, capture, options, script, commands):
        self.script.write_text(DESCRIBE + script)
        words = ["-nx", "-batch", "-x", self.script]
        for command in commands:
            words += "-ex", command, "-ex", "python describe()"
        text = subprocess.run([BUILD / "cstrace", "gdb", capture, *options, "--", *words],
                              env=os.environ | {"XDG_CACHE_HOME": str(self.cache)}, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, timeout=120, check=False).stdout
        assert "Python Exception" not in text and "Traceback" not in text, text
        return re.split(r"\n@@ (.*)\n", text)

    def __call__(self, capture, *commands, options=()):
        """The Stop at the start, and one for each command."""
        parts = self._parts(capture, options, "describe()", commands)
        assert len(parts) == 2 * len(commands) + 3, parts[-1]
        return [Stop(text, *json.loads(state)) for text, state in zip(parts[::2], parts[1::2])]

    def code(self, capture, addresses):
        """{address: A64 instruction}"""
        addresses = sorted(set(addresses))
        parts = self._parts(capture, (), f"read_code({addresses})", ())
        return dict(zip(addresses, json.loads(parts[1])))


@pytest.fixture(scope="module")
def debug(tmp_path_factory):
    return Debugger(tmp_path_factory.mktemp("gdb"))
