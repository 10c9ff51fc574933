# SPDX-License-Identifier: Apache-2.0
"""Decodes a capture with OpenCSD's trc_pkt_lister, as an independent witness."""
import re
import subprocess
import tempfile

from tests.board.flow import Range, cpu_of_trace_id

_ELEMENT = re.compile(r"ID:(\w+); OCSD_GEN_TRC_ELEM_(\w+)\((.*)")
_RANGE = re.compile(r"exec range=0x(\w+):\[0x(\w+)\] num_i\((\d+)\)")


def run(snapshot, *options):
    """The lister's output: packets, and the elements that they decode to. It must hold no error."""
    with tempfile.TemporaryDirectory() as scratch:  # for the log that it always writes
        text = subprocess.run(["trc_pkt_lister", "-ss_dir", snapshot, "-decode", "-logstdout",
                               *options], cwd=scratch, capture_output=True, text=True,
                              errors="replace", check=True).stdout
    errors = [line for line in text.splitlines() if "OCSD_ERR" in line or "ADDR_NACC" in line]
    assert not errors, errors[:5]
    return text


def elements(text):
    """(cpu, kind, details) of each element in the lister's output."""
    return [(cpu_of_trace_id(int(trace_id, 16)), kind, details)
            for trace_id, kind, details in _ELEMENT.findall(text)]


def ranges(text):
    """The ranges in the lister's output, for flow.assert_same_flow."""
    result, threads = [], {}
    for cpu, kind, details in elements(text):
        if kind == "PE_CONTEXT" and (found := re.search(r"CTXTID=0x(\w+)", details)):
            threads[cpu] = int(found[1], 16)
        elif kind == "INSTR_RANGE":
            start, end, count = _RANGE.search(details).groups()
            result.append(Range(cpu, threads.get(cpu), int(start, 16), int(end, 16), int(count)))
    return result


def write_snapshot(folder, code):
    """Describes what raw-capture.sh left in @folder. @code is [(address, file)]."""
    dumps = "".join(f"[dump{index}]\nfile={file}\naddress={address:#x}\n"
                    for index, (address, file) in enumerate(code))
    units = sorted(path.stem for path in folder.glob("*.regs"))
    for unit in units:
        values = re.findall(r"/(\w+):(\w+)", (folder / f"{unit}.regs").read_text())
        registers = "".join(f"{name.upper()}{'' if 'idr' in name else 'R'}={value}\n"
                            for name, value in values)
        (folder / f"{unit}.ini").write_text(
            f"[device]\nname={unit}\nclass=trace_source\ntype=ETM4\n[regs]\n{registers}")
        (folder / f"core-{unit}.ini").write_text(
            f"[device]\nname=core-{unit}\nclass=core\ntype=Cortex-A53\n[regs]\n{dumps}")

    def each(line):
        return "".join(line.format(unit) + "\n" for unit in units)

    (folder / "snapshot.ini").write_text(
        "[snapshot]\nversion=1.0\n[trace]\nmetadata=trace.ini\n[device_list]\n"
        + each("{0}={0}.ini\ncore-{0}=core-{0}.ini"))
    (folder / "trace.ini").write_text(
        "[trace_buffers]\nbuffers=sink\n[sink]\nname=sink\nfile=trace.bin\nformat=coresight\n"
        f"[source_buffers]\n{each('{0}=sink')}[core_trace_sources]\n{each('core-{0}={0}')}")
