# SPDX-License-Identifier: Apache-2.0
"""Prints a function's three slowest calls with their callers: slowest-calls.py CAPTURE FUNCTION"""
import heapq
import sys

import cstrace

capture = cstrace.open(sys.argv[1])
unit = "ns" if capture.has_clock else "ticks"
for call in heapq.nlargest(3, capture.calls(sys.argv[2]), key=lambda call: call.duration):
    print(f"call {call.number} took {call.duration} {unit} from {call.start}")
    for frame in call.stack:
        line = frame.image.line(frame.offset) if frame.image else None
        print("   ", frame.function, f"{line.file}:{line.line}" if line else "")
