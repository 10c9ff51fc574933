# SPDX-License-Identifier: Apache-2.0
"""Writes the ini files of an Arm snapshot, and a manifest for one of several processes."""
import json
from collections import namedtuple

Image = namedtuple("Image", "file address length offset")
Core = namedtuple("Core", "buffer registers images framed", defaults=[True])
Process = namedtuple("Process", "pid name images")
Fragment = namedtuple("Fragment", "offset size pid")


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
    kind = "ETE" if "TRCDEVARCH" in registers else "ETM4"
    return (section("device", {"name": f"ETM_{number}", "class": "trace_source", "type": kind})
            + section("regs", {name: f"{value:#010x}" for name, value in registers.items()}))


def write_snapshot(out, cores):
    numbers = range(len(cores))
    devices = {}
    framed = {core.buffer: core.framed for core in cores}
    buffers = {file: n for n, file in enumerate(framed)}
    trace = section("trace_buffers", {"buffers": ",".join(f"buffer{n}" for n in buffers.values())})
    for file, n in buffers.items():
        trace += section(f"buffer{n}", {"name": f"ETR_{n}", "file": file,
                                        "format": "coresight" if framed[file] else "source_data"})
    for n, core in enumerate(cores):
        devices |= {f"cpu_{n}.ini": core_ini(n, core), f"etm_{n}.ini": source_ini(n, core)}
    trace += section("source_buffers",
                     {f"ETM_{n}": f"ETR_{buffers[cores[n].buffer]}" for n in numbers})
    trace += section("core_trace_sources", {f"cpu_{n}": f"ETM_{n}" for n in numbers})
    index = (section("snapshot", {"version": "1.0"})
             + section("device_list", {f"device{n}": name for n, name in enumerate(devices)})
             + section("trace", {"metadata": "trace.ini"}))
    for name, text in (devices | {"trace.ini": trace, "snapshot.ini": index}).items():
        (out / name).write_text(text)


def write_manifest(out, processes, fragments, **keys):
    """For a snapshot with one framed buffer. JSON is YAML too."""
    files = sorted({image.file for process in processes for image in process.images})
    history = []
    for pid, name, images in processes:
        history.append({"kind": "exec", "pid": pid, "tid": pid, "name": name})
        history += [{"kind": "map", "pid": pid, "tid": pid, "address": address, "size": length,
                     "offset": offset, "image": files.index(file)}
                    for file, address, length, offset in images]
    (out / "cstrace.yaml").write_text(json.dumps({
        "version": 1,
        "buffers": [{"name": "ETR_0", "framing": "memory"}],
        "images": [{"path": f"/{file}", "file": file} for file in files],
        "history": [event | {"at": at} for at, event in enumerate(history, 1)],
        "fragments": [{"buffer": 0, "offset": offset, "size": size, "tid": pid, "begin": at,
                       "end": at}
                      for at, (offset, size, pid) in enumerate(fragments, len(history) + 1)],
        **keys,
    }))
