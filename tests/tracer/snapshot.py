"""Writes the ini files of an Arm snapshot."""
from collections import namedtuple

Image = namedtuple("Image", "file address length offset")
Core = namedtuple("Core", "buffer registers images")  # each has a trace file of its own


def section(title, values):
    return f"[{title}]\n" + "".join(f"{key}={value}\n" for key, value in values.items()) + "\n"


def core_ini(number, core):
    text = section("device", {"name": f"cpu_{number}", "class": "core", "type": "Cortex-A57"})
    text += section("regs", {"PC(size:64)": 0})
    for index, (file, address, length, offset) in enumerate(core.images):
        text += section(f"dump{index}", {"file": file, "address": hex(address),
                                         "length": hex(length), "offset": hex(offset)})
    return text


def source_ini(number, core):
    registers = core.registers | {f"TRCIDR{n}": 0 for n in range(9, 14)}
    return (section("device", {"name": f"ETM_{number}", "class": "trace_source", "type": "ETM4"})
            + section("regs", {name: f"{value:#010x}" for name, value in registers.items()}))


def write_snapshot(out, cores):
    numbers = range(len(cores))
    devices = {}
    trace = section("trace_buffers", {"buffers": ",".join(f"buffer{n}" for n in numbers)})
    for n, core in enumerate(cores):
        devices |= {f"cpu_{n}.ini": core_ini(n, core), f"etm_{n}.ini": source_ini(n, core)}
        trace += section(f"buffer{n}", {"name": f"ETR_{n}", "file": core.buffer,
                                        "format": "coresight"})
    trace += section("source_buffers", {f"ETM_{n}": f"ETR_{n}" for n in numbers})
    trace += section("core_trace_sources", {f"cpu_{n}": f"ETM_{n}" for n in numbers})
    index = (section("snapshot", {"version": "1.0"})
             + section("device_list", {f"device{n}": name for n, name in enumerate(devices)})
             + section("trace", {"metadata": "trace.ini"}))
    for name, text in (devices | {"trace.ini": trace, "snapshot.ini": index}).items():
        (out / name).write_text(text)
