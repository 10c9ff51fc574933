# SPDX-License-Identifier: Apache-2.0
"""What a capture gives. Each value stays valid for as long as it is kept."""
import os
import weakref
from ctypes import byref
from typing import NamedTuple

from ._library import (NAME_SHORT, checked, cst_line, cst_symbol, lib, source_lib, take_text)


class Line(NamedTuple):
    file: str
    line: int


class Handle:
    """Owns an open capture, and frees it when nothing refers to it any more."""

    def __init__(self, pointer: int) -> None:
        self.pointer = pointer
        self._lines: list[int] = []
        weakref.finalize(self, self._free, pointer, self._lines).atexit = False

    @staticmethod
    def _free(pointer: int, lines: list[int]) -> None:
        for each in lines:
            source_lib().cst_lines_free(each)
        lib.cst_capture_free(pointer)

    def lines(self) -> int:
        if not self._lines:
            self._lines.append(checked(source_lib().cst_lines_new))
        return self._lines[0]


class Image:
    """A file that holds traced code. `path` is where the traced machine had it."""

    def __init__(self, capture: Handle, pointer: int) -> None:
        self._capture, self._pointer = capture, pointer
        self.path = os.fsdecode(lib.cst_image_path(pointer))
        self.name = os.fsdecode(lib.cst_image_name(pointer))

    def __repr__(self) -> str:
        return f"<Image {self.path!r}>"

    def link_address(self, offset: int) -> int:
        """The address that objdump shows."""
        return int(lib.cst_image_link_address(self._pointer, offset))

    def symbol(self, offset: int) -> str | None:
        found = cst_symbol()
        if not lib.cst_image_symbol(self._pointer, offset, byref(found)):
            return None
        return take_text(lib.cst_demangle(found.name, NAME_SHORT))

    def line(self, offset: int) -> Line | None:
        found = cst_line()
        if not source_lib().cst_lines_find(self._capture.lines(), self._pointer, offset,
                                           byref(found)) or not found.file:
            return None
        return Line(os.fsdecode(found.file), found.line)


class Frame(NamedTuple):
    """A caller. `offset` is that of its call instruction, within `image`."""
    function: str
    image: Image | None
    offset: int


class Thread(NamedTuple):
    """An ID is -1 where it is unknown."""
    pid: int
    tid: int
    name: str | None


class Call(NamedTuple):
    number: int  # from 1, in the order of the calls' starts, as --call takes it
    function: str  # as report names it
    image: Image | None
    thread: Thread
    start: int
    duration: int  # asleep or not, less the recorder's pauses; 0 without timestamps
    instructions: int  # this and cycles include all that it called
    cycles: int
    has_returned: bool
    stack: tuple[Frame, ...]  # its callers, the nearest first


class Instruction(NamedTuple):
    address: int
    code: bytes
    image: Image | None
    offset: int  # within the image
    time: int  # of the last timestamp before it, or 0
    tid: int
    follows_gap: bool


class Mapping(NamedTuple):
    start: int
    end: int
    image: Image | None
    offset: int  # of start, within the image
