# SPDX-License-Identifier: Apache-2.0
"""Traces a program into a snapshot: python3 -m tests.tracer OUT PROGRAM [ARGUMENT...]"""
import argparse
import sys
import tempfile
from pathlib import Path

from . import CROSS_SYSROOT, build_plugin, trace

parser = argparse.ArgumentParser(prog="python3 -m tests.tracer", description=__doc__)
parser.add_argument("--sysroot", default=CROSS_SYSROOT)
parser.add_argument("--timestamps", type=int, default=0, metavar="INSTRUCTIONS")
parser.add_argument("out", type=Path)
parser.add_argument("command", nargs=argparse.REMAINDER)
options = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    result = trace(build_plugin(Path(scratch)), options.out.resolve(), options.command,
                   sysroot=options.sysroot, timestamps=options.timestamps)
sys.stdout.buffer.write(result.stdout)
