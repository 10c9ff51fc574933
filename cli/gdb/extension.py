# SPDX-License-Identifier: Apache-2.0
"""Fits gdb to `cstrace gdbserver`. Load it before `target remote`.

It gives gdb the stacks from the trace, tells the server which command is stepping, and adds the
command `cstrace`. Without it, gdb can still step and run to breakpoints, in both directions.
"""
from __future__ import annotations

import struct
from typing import Any, Iterator, NamedTuple

import gdb  # type: ignore
import gdb.FrameDecorator  # type: ignore
import gdb.unwinder  # type: ignore

SETTINGS = [
    "set osabi none",  # the server lists the libraries, and there is no dynamic linker to ask
    "set sysroot",
    "set remote pid-to-exec-file-packet off",  # the program is one of them
    "set remoteaddresssize 64",  # the frames lie beyond the reach of 32-bit code
    "set remotetimeout 3600",
    "set breakpoint pending on",  # the code may be in a library that is not loaded at this moment
    "set print thread-events off",
    "set print entry-values no",  # looking for them reads the callers' registers
    "set print finish off",  # gdb takes an unavailable return value for 0
    "set displaced-stepping off",
]
MANNERS = {"step": "step", "next": "next", "until": "next", "advance": "next", "nexti": "nexti",
           "finish": "finish", "stepi": "stepi", "continue": "stepi"}
CALLEE_SAVED = {
    True: ["sp", *(f"x{n}" for n in range(19, 31)), *(f"v{n}" for n in range(8, 16))],
    False: ["sp", "lr", "cpsr", *(f"r{n}" for n in range(4, 12)), *(f"d{n}" for n in range(8, 16))],
}
MOST_REAL_FRAMES = 1000
NOWHERE = 4  # an address with no inlined function
RECORD = struct.Struct("<6Q")


class State(NamedTuple):
    thread: int
    is_64bit: int
    is_thumb: int
    has_core: int
    code_version: int


class Frame(NamedTuple):
    """A frame of the traced stack. The register trace_frame holds its address, its name."""
    stack_address: int
    function: int
    caller_pc: int
    caller: int  # 0 for the outermost
    is_main: int
    made_tail_call: int


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


class RealFrame(NamedTuple):
    """What gdb's own unwinder makes of a frame, from the core file."""
    stack_address: int
    caller: int
    caller_registers: dict[str, gdb.Value]


def exchange_state(manner: str = "") -> State | None:
    """Tells the server how gdb steps from now on. None if the target is not cstrace's."""
    connection = gdb.selected_inferior().connection
    if not isinstance(connection, gdb.RemoteTargetConnection):
        return None
    reply = connection.send_packet(f"qcstrace.state:{manner}")
    return State(*(int(field, 16) for field in reply.split(b","))) if reply else None


def traced_frame(name: int) -> Frame | None:
    try:
        return Frame(*RECORD.unpack(gdb.selected_inferior().read_memory(name, RECORD.size)))
    except gdb.error:
        return None


def run(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


def frames_from(frame: gdb.Frame | None) -> Iterator[gdb.Frame]:
    try:
        while frame:
            yield frame
            frame = frame.older()
    except gdb.error:
        return


def known_registers(frame: gdb.Frame, names: list[str]) -> dict[str, gdb.Value]:
    values = {name: frame.read_register(name) for name in names}
    return {name: value for name, value in values.items()
            if not value.is_optimized_out and "<unavailable>" not in str(value)}


class TraceUnwinder(gdb.unwinder.Unwinder):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("cstrace")
        self.is_stepping = False
        self.stops_at_main = True
        self.real_frames: dict[int, RealFrame] = {}

    def __call__(self, pending: gdb.PendingFrame) -> gdb.UnwindInfo | None:
        try:
            register = pending.read_register("trace_frame")
            name = int(register)
        except (ValueError, gdb.error):
            return None
        frame = traced_frame(name)
        if not frame:
            return None
        real = self.real_frames.get(name)
        caller, caller_pc, pc = frame.caller, frame.caller_pc, pending.read_register("pc")
        if real:
            caller, caller_pc = real.caller, int(real.caller_registers["pc"])
        # Python cannot say that a frame is the last, but gdb stops at one that repeats.
        if not caller or (frame.is_main and self.stops_at_main and not self.is_stepping):
            caller, caller_pc = name, NOWHERE
        number = register.type
        info = pending.create_unwind_info(FrameId(
            gdb.Value((real or frame).stack_address).cast(number),
            gdb.Value(frame.function).cast(number)))
        saved = {**(real.caller_registers if real else {}),
                 "pc": gdb.Value(caller_pc).cast(pc.type),
                 "trace_frame": gdb.Value(caller).cast(number)}
        for register_name, value in saved.items():
            info.add_saved_register(register_name, value)
        return info

    def read_core(self, is_64bit: bool) -> None:
        """Takes each thread's frames from the core file, as far as they agree with the trace."""
        selected, self.enabled = gdb.selected_thread(), False
        try:
            for thread in gdb.selected_inferior().threads():
                thread.switch()
                gdb.invalidate_cached_frames()
                self.read_core_thread(CALLEE_SAVED[is_64bit])
        finally:
            self.enabled = True
            selected.switch()

    def read_core_thread(self, registers: list[str]) -> None:
        name = int(gdb.newest_frame().read_register("trace_frame"))
        frames = (each for each in frames_from(gdb.newest_frame())
                  if each.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME))
        next(frames)
        for _, older in zip(range(MOST_REAL_FRAMES), frames):
            frame = traced_frame(name)
            while frame and frame.caller and (caller := traced_frame(frame.caller)) \
                    and caller.made_tail_call:
                frame = caller
            known = known_registers(older, ["pc", *registers])
            if not frame or "sp" not in known or "pc" not in known or older.pc() != frame.caller_pc:
                return
            self.real_frames[name] = RealFrame(int(known["sp"]), frame.caller, known)
            name = frame.caller


class NamedFrame(gdb.FrameDecorator.FrameDecorator):  # type: ignore[misc]
    """Names a frame as `bt` does without filters."""

    def function(self) -> str:
        return self.inferior_frame().name() or "??"


class QuietEnd:
    """With any frame filter, `bt` does not call the stack corrupt where its last frame repeats."""
    name, priority, enabled = "cstrace", 0, True

    def filter(self, frames: Iterator[Any]) -> Iterator[Any]:
        return map(NamedFrame, frames)


class Session:
    """Keeps gdb in line with the moment at which the server stands."""

    def __init__(self) -> None:
        self.unwinder = TraceUnwinder()
        self.state: State | None = None
        self.manner = "stepi"

    def connect(self, server: str) -> None:
        run(f"with suppress-cli-notifications on -- target remote | {server}")
        gdb.execute("cstrace now")
        self.show_jump()

    def start_command(self, manner: str) -> None:
        """While gdb steps, it gets a stack without tail calls, whose frames keep their identity."""
        unwinder = self.unwinder
        if (manner == "stepi" and not unwinder.is_stepping and not unwinder.real_frames) \
                or not self.state or not gdb.selected_thread():
            return
        selected = gdb.selected_frame()
        place = self.place_of(selected) if selected.level() else None
        exchange_state(manner)
        self.manner = manner
        unwinder.is_stepping, unwinder.real_frames = manner != "stepi", {}
        gdb.invalidate_cached_frames()
        if place:
            [each for each in frames_from(gdb.newest_frame())
             if self.place_of(each) <= place][-1].select()

    @staticmethod
    def place_of(frame: gdb.Frame) -> tuple[int, int]:
        """Orders the frames of a stack, whichever of them are shown."""
        inlined, newer = 0, frame.newer()
        while newer and newer.type() == gdb.INLINE_FRAME:
            inlined, newer = inlined + 1, newer.newer()
        return int(frame.read_register("trace_frame")), inlined

    def follow(self, _event: object = None) -> None:
        old, new, unwinder = self.state, exchange_state("stepi"), self.unwinder
        if not new:
            return
        if self.manner == "finish" and not new.has_core:  # so that `$` is not that false 0
            gdb.add_history(gdb.newest_frame().read_register("sp"))
        self.state, self.manner = new, "stepi"
        is_stale = unwinder.is_stepping or unwinder.real_frames or new.has_core
        unwinder.is_stepping, unwinder.real_frames = False, {}
        unwinder.stops_at_main = not gdb.parameter("backtrace past-main")
        if not old:
            run("set scheduler-locking step")  # or gdb would not say which thread steps back
            run("sharedlibrary")
        if old and old.is_64bit != new.is_64bit:
            run("unset tdesc filename")  # which asks the server for the registers again
            run("nosharedlibrary")
            run("sharedlibrary")
        if not new.is_64bit and (not old or old[1:3] != new[1:3]):
            run(f"set arm fallback-mode {'thumb' if new.is_thumb else 'arm'}")
        if not old or old[3:] != new[3:]:
            run("tfind 0")  # see answer_trace_frame() in the server
        if new.has_core:
            unwinder.read_core(bool(new.is_64bit))
        if is_stale:
            gdb.invalidate_cached_frames()

    def forget(self, _event: object = None) -> None:
        self.state = None
        self.unwinder.real_frames = {}

    def end_failed_command(self) -> None:
        if self.unwinder.is_stepping and (thread := gdb.selected_thread()) and thread.is_stopped():
            self.follow()

    def show_jump(self) -> None:
        """The server has moved without a run, so all that gdb remembers is out of date."""
        state = exchange_state()
        self.unwinder.real_frames = {}
        run("maintenance flush register-cache")
        run("maintenance flush dcache")
        run("info threads -gid 99999999")  # which reads the list of threads again
        for thread in gdb.selected_inferior().threads():
            if state and state.thread in thread.ptid[1:]:
                thread.switch()
        run("sharedlibrary")
        self.follow()
        gdb.execute("frame")


class Shortcuts(gdb.Command):  # type: ignore[misc]
    """Go straight to a moment of the trace, or list what lies around this one.
Usage: cstrace SHORTCUT [ARGUMENT...]
"cstrace help" lists the shortcuts."""

    def __init__(self) -> None:
        super().__init__("cstrace", gdb.COMMAND_RUNNING, gdb.COMPLETE_SYMBOL)

    def invoke(self, argument: str, _from_tty: bool) -> None:
        self.dont_repeat()
        if not exchange_state():
            raise gdb.GdbError("gdb is not connected to 'cstrace gdbserver'.")
        words = argument.split()
        run("maintenance flush register-cache")
        gdb.newest_frame().pc()  # reading a register tells the server which thread is selected
        output = run(f"monitor {' '.join(words)}")
        if output.startswith("cstrace: "):
            raise gdb.GdbError(output.strip())
        gdb.write(output)
        if words[:1] in (["start"], ["end"], ["crash"]) \
                or (words[1:] and words[0] in ("time", "call", "process")):
            cstrace_session.show_jump()


def install() -> Session:
    if not hasattr(gdb, "RemoteTargetConnection"):
        raise gdb.GdbError(f"cstrace needs gdb 12 or later, and this is {gdb.VERSION}.")
    if "aarch64" not in run("complete set architecture a"):
        raise gdb.GdbError("This gdb does not know Arm. Install gdb-multiarch.")
    session = Session()
    for setting in SETTINGS:
        run(setting)
    run("handle SIGHUP SIGQUIT SIGILL SIGABRT SIGBUS SIGFPE SIGKILL SIGSEGV SIGPIPE SIGTERM "
        "SIGXCPU SIGXFSZ SIGSYS nopass")
    for command, manner in MANNERS.items():
        run(f"define hook-{command}\npython cstrace_session.start_command('{manner}')\nend")
    gdb.unwinder.register_unwinder(None, session.unwinder, replace=True)
    gdb.frame_filters[QuietEnd.name] = QuietEnd()
    gdb.events.stop.connect(session.follow)
    gdb.events.exited.connect(session.forget)
    gdb.events.before_prompt.connect(session.end_failed_command)
    Shortcuts()
    return session


cstrace_session = install()
