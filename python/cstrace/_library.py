# SPDX-License-Identifier: Apache-2.0
"""The structures and functions of libcstrace that this module uses, as ctypes sees them."""
import ctypes
import functools
import os
from ctypes import (POINTER, Structure, c_bool, c_char, c_char_p, c_int, c_int32, c_size_t,
                    c_ssize_t, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p)
from typing import Any

TIME_END = 2**64 - 1
NAME_SHORT = 0


class Error(Exception):
    """A failure of the library. `hint` is what to do next, or None."""

    def __init__(self, message: str, hint: str | None) -> None:
        super().__init__(f"{message}\n{hint}" if hint else message)
        self.message, self.hint = message, hint


def members(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class cst_image_option(Structure):
    _fields_ = [("path", c_char_p), ("has_address", c_bool), ("address", c_uint64)]


class cst_capture_options(Structure):
    _fields_ = [("size", c_size_t),
                ("images", POINTER(cst_image_option)), ("image_count", c_size_t),
                ("image_dirs", POINTER(c_char_p)), ("image_dir_count", c_size_t),
                *members(c_char_p, "maps symfs vmlinux"),
                ("unit", c_void_p), ("has_trace_id", c_bool), ("framing", c_int),
                *members(POINTER(c_int32), "pids tids cpus"),
                *members(c_size_t, "pid_count tid_count cpu_count"),
                *members(c_uint64, "time_begin time_end")]


class cst_cost(Structure):
    _fields_ = members(c_uint64, "instructions cycles time")


class cst_function(Structure):
    _fields_ = [("name", c_char_p), ("image", c_void_p)]


class cst_thread(Structure):
    _fields_ = [*members(c_uint32, "index capture"), *members(c_int32, "pid tid"),
                ("name", c_char_p)]


class cst_call(Structure):
    _fields_ = [("number", c_uint64), *members(c_void_p, "function thread"),
                *members(c_uint64, "begin end start finish duration instructions_before "
                                   "cycles_before"),
                ("cost", cst_cost), ("depth", c_uint32), ("has_returned", c_bool)]


class cst_frame(Structure):
    _fields_ = [*members(c_void_p, "function image"),
                *members(c_uint64, "offset address resume_address"), ("made_tail_call", c_bool)]


class cst_instruction(Structure):
    _fields_ = [("address", c_uint64), ("image", c_void_p), ("offset", c_uint64),
                ("code", c_void_p), ("time", c_uint64), *members(c_int32, "pid tid"),
                ("source", c_uint16), *members(c_uint8, "size isa flags"),
                ("follows_gap", c_bool)]


class cst_symbol(Structure):
    _fields_ = [("name", c_char_p), *members(c_uint64, "offset size")]


class cst_line(Structure):
    _fields_ = [*members(c_char_p, "function file"),
                *members(c_uint32, "line function_line discriminator")]


class cst_recorded_thread(Structure):
    _fields_ = [*members(c_int32, "pid tid"), ("name", c_char * 16),
                *members(c_uint64, "first_time last_time")]


class cst_mapping(Structure):
    _fields_ = [*members(c_uint64, "start end"), ("image", c_void_p), ("offset", c_uint64)]


def declare(library: ctypes.CDLL, prototypes: dict[str, tuple[Any, ...]]) -> ctypes.CDLL:
    for name, (result, *parameters) in prototypes.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


P = c_void_p
lib = declare(ctypes.CDLL("libcstrace.so.1"), {
    "cst_error_message": (c_char_p, P),
    "cst_error_hint": (c_char_p, P),
    "cst_error_free": (None, P),
    "cst_capture_open": (P, c_char_p, P, P),
    "cst_capture_free": (None, P),
    "cst_capture_has_clock": (c_bool, P),
    "cst_capture_threads": (c_ssize_t, P, P, P),
    "cst_capture_mappings": (c_ssize_t, P, c_int32, c_uint64, P, P),
    "cst_decoder_new": (P, P, P, P),
    "cst_decoder_free": (None, P),
    "cst_decoder_explain_empty": (c_int, P, c_size_t, P),
    "cst_function_set_new": (P, P, c_char_p, P),
    "cst_function_set_free": (None, P),
    "cst_function_label": (P, P, c_int),
    "cst_call_reader_new": (P, P, P, P),
    "cst_call_reader_free": (None, P),
    "cst_call_reader_next": (c_int, P, P, P),
    "cst_call_reader_callers": (None, P, P, c_size_t),
    "cst_instruction_reader_new": (P, P, P),
    "cst_instruction_reader_free": (None, P),
    "cst_instruction_reader_next": (c_int, P, P, P),
    "cst_image_path": (c_char_p, P),
    "cst_image_name": (c_char_p, P),
    "cst_image_link_address": (c_uint64, P, c_uint64),
    "cst_image_symbol": (c_bool, P, c_uint64, P),
    "cst_demangle": (P, c_char_p, c_int),
})
free = declare(ctypes.CDLL(None), {"free": (None, P)}).free


@functools.cache
def source_lib() -> ctypes.CDLL:
    """It brings in libdw, so it is loaded only for a script that asks for a source line."""
    return declare(ctypes.CDLL("libcstrace-source.so.1"), {
        "cst_lines_new": (P, P),
        "cst_lines_free": (None, P),
        "cst_lines_find": (c_bool, P, P, c_uint64, P),
    })


def text(value: bytes | None) -> str | None:
    return None if value is None else os.fsdecode(value)


def take_text(pointer: int | None) -> str:
    """Frees a string that the library made."""
    if not pointer:
        raise MemoryError
    value = ctypes.string_at(pointer)
    free(pointer)
    return os.fsdecode(value)


def raise_if_set(error: c_void_p) -> None:
    if error:
        failure = Error(os.fsdecode(lib.cst_error_message(error)), text(lib.cst_error_hint(error)))
        lib.cst_error_free(error)
        raise failure


def checked(function: Any, *arguments: Any) -> Any:
    """Calls a function whose last parameter is for its error."""
    error = c_void_p()
    result = function(*arguments, ctypes.byref(error))
    raise_if_set(error)
    return result
