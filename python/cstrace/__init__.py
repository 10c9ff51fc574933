# SPDX-License-Identifier: Apache-2.0
"""Reads Arm CoreSight trace with libcstrace.

    for call in cstrace.open("cstrace.out").calls("parse"):
        print(call.start, call.duration, call.stack)
"""
from ._capture import Capture, open
from ._library import Error
from ._values import Call, Frame, Image, Instruction, Line, Mapping, Thread

__all__ = ["Call", "Capture", "Error", "Frame", "Image", "Instruction", "Line", "Mapping", "Thread",
           "open"]
