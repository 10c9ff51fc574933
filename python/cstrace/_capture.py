# SPDX-License-Identifier: Apache-2.0
"""Opens a capture, and turns what the library lends into values that can be kept."""
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from ctypes import (POINTER, byref, c_char_p, c_int32, c_size_t, c_void_p, sizeof, string_at)
from typing import Any

from ._library import (NAME_SHORT, TIME_END, checked, cst_call, cst_capture_options, cst_frame,
                       cst_function, cst_image_option, cst_instruction, cst_mapping,
                       cst_recorded_thread, cst_thread, free, lib, raise_if_set, take_text, text)
from ._values import Call, Frame, Handle, Image, Instruction, Mapping, Thread

Path = str | os.PathLike[str]
ALL_SOURCES = c_size_t(-1)
MAX_DEPTH = 65535
REMEMBERED_STACKS = 4096


def owned(scope: ExitStack, kind: str, *arguments: Any) -> Any:
    """A new object of the library's, which is freed when `scope` ends."""
    pointer = checked(getattr(lib, f"cst_{kind}_new"), *arguments)
    scope.callback(getattr(lib, f"cst_{kind}_free"), pointer)
    return pointer


def lent(read: Any, reader: int, kind: Any) -> Iterator[Any]:
    item, error = POINTER(kind)(), c_void_p()
    arguments = reader, byref(item), byref(error)
    while read(*arguments) > 0:
        yield item.contents
    raise_if_set(error)


def listed(read: Any, kind: Any, convert: Callable[[Any], Any], *arguments: Any) -> list[Any]:
    items = POINTER(kind)()
    count = checked(read, *arguments, byref(items))
    values = [convert(items[i]) for i in range(count)]
    free(items)
    return values


class Capture:
    """An open capture. Times are nanoseconds if `has_clock` holds, and otherwise trace ticks."""

    def __init__(self, pointer: int) -> None:
        handle = self._handle = Handle(pointer)
        self._image = functools.cache(lambda image: Image(handle, image) if image else None)
        self.has_clock = bool(lib.cst_capture_has_clock(pointer))

    def calls(self, function: str | None = None) -> Iterator[Call]:
        """The calls that report counts, each once it has ended. `function` is as --function."""
        label = functools.cache(lambda at: take_text(lib.cst_function_label(at, NAME_SHORT)))
        home = functools.cache(lambda at: self._image(cst_function.from_address(at).image))
        frames = (cst_frame * MAX_DEPTH)()

        @functools.lru_cache(REMEMBERED_STACKS)
        def stack_of(callers: bytes) -> tuple[Frame, ...]:
            return tuple(Frame(label(frame.function), self._image(frame.image), frame.offset)
                         for frame in frames[:len(callers) // sizeof(cst_frame)])

        with ExitStack() as scope:
            functions = None if function is None else owned(
                scope, "function_set", self._handle.pointer, os.fsencode(function))
            decoder = owned(scope, "decoder", self._handle.pointer, None)
            reader = owned(scope, "call_reader", decoder, functions)
            thread_of = functools.cache(Thread)
            for call in lent(lib.cst_call_reader_next, reader, cst_call):
                thread, cost = cst_thread.from_address(call.thread), call.cost
                lib.cst_call_reader_callers(reader, frames, call.depth)
                yield Call(call.number, label(call.function), home(call.function),
                           thread_of(thread.pid, thread.tid, text(thread.name)), call.start,
                           call.duration, cost.instructions, cost.cycles, call.has_returned,
                           stack_of(string_at(frames, call.depth * sizeof(cst_frame))))
            checked(lib.cst_decoder_explain_empty, decoder, ALL_SOURCES)

    def instructions(self) -> Iterator[Instruction]:
        """Every instruction, in the order in which decode lists them."""
        with ExitStack() as scope:
            decoder = owned(scope, "decoder", self._handle.pointer, None)
            reader = owned(scope, "instruction_reader", decoder)
            for each in lent(lib.cst_instruction_reader_next, reader, cst_instruction):
                yield Instruction(each.address, string_at(each.code, each.size),
                                  self._image(each.image), each.offset, each.time, each.tid,
                                  each.follows_gap)
            checked(lib.cst_decoder_explain_empty, decoder, ALL_SOURCES)

    def threads(self) -> list[Thread]:
        """Those that the capture recorded, in order of birth."""
        return listed(lib.cst_capture_threads, cst_recorded_thread,
                      lambda each: Thread(each.pid, each.tid, text(each.name) or None),
                      self._handle.pointer)

    def mappings(self, tid: int = -1, time: int = TIME_END) -> list[Mapping]:
        """The code that a thread had mapped: by default, that of the only process at its end."""
        return listed(lib.cst_capture_mappings, cst_mapping,
                      lambda each: Mapping(each.start, each.end, self._image(each.image),
                                           each.offset),
                      self._handle.pointer, tid, time)


def array(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


def open(path: Path, *, images: Sequence[Path] = (), image_dirs: Sequence[Path] = (),
         maps: Path | None = None, symfs: Path | None = None, vmlinux: Path | None = None,
         pids: Sequence[int] = (), tids: Sequence[int] = (), cpus: Sequence[int] = (),
         time: tuple[int, int] = (0, 0)) -> Capture:
    """Opens a capture, a snapshot or a perf.data. The options are those of the reading commands."""
    if isinstance(images, str) or isinstance(image_dirs, str):
        raise TypeError("images and image_dirs take a list of paths")
    files = {"maps": maps, "symfs": symfs, "vmlinux": vmlinux}
    options = cst_capture_options(
        size=sizeof(cst_capture_options),
        images=array(cst_image_option, [cst_image_option(os.fsencode(each)) for each in images]),
        image_dirs=array(c_char_p, [os.fsencode(each) for each in image_dirs]),
        pids=array(c_int32, pids), tids=array(c_int32, tids), cpus=array(c_int32, cpus),
        image_count=len(images), image_dir_count=len(image_dirs), pid_count=len(pids),
        tid_count=len(tids), cpu_count=len(cpus), time_begin=time[0], time_end=time[1],
        **{name: os.fsencode(file) for name, file in files.items() if file is not None})
    return Capture(checked(lib.cst_capture_open, os.fsencode(path), byref(options)))
