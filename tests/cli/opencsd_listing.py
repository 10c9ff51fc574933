# SPDX-License-Identifier: Apache-2.0
"""Reads OpenCSD's listing of a corpus case into the shape of `decode --format=jsonl`."""
import lzma
import re
from collections import defaultdict

ELEMENT = re.compile(r"ID:(\w+); OCSD_GEN_TRC_ELEM_(\w+)\((.*)\)$", re.MULTILINE)
PACKET = re.compile(r"Idx:\d+; ID:\w+; \[0x[^\t]*\t(?!\w*(?:NOT_?SYNC|INCOMPLETE))")
STATES = {"S": "secure", "N": "non-secure", "Root": "root", "Realm": "realm"}


def number(pattern, text):
    found = re.search(pattern, text)
    return int(found[1], 0) if found else None


def context(text):
    level, security, bits = re.search(r"\) (?:EL(\d))?(\w+); (\d+)-bit", text).groups()
    return {"kind": "context", "el": level and int(level), "security": STATES[security],
            "state": f"aarch{bits}", "context_id": number(r"CTXTID=(\w+)", text),
            "vmid": number(r"VMID=(\w+)", text)}


def stm_message(text):
    value = number(r"\) (0x\w+);", text)
    if "Freq" in text:
        return {"kind": "software", "type": "frequency", "value": value}
    return {"kind": "software", "type": "flag" if value is None else "data", "value": value,
            "master": number(r"Ma:(\w+)", text), "channel": number(r"Ch:(\w+)", text),
            "marked": "+Mrk" in text and value is not None}


def itm_record(text):
    if "TS_GLOBAL" in text:
        return {"kind": "timestamp", "ticks": number(r"TS: (\w+)", text)}
    if "TS_LOCAL" in text:
        return {"kind": "cycles", "cycles": number(r"delta: (\w+)", text)}
    return {"kind": "software", "type": "dwt" if "DWT" in text else "data", "master": 0,
            "channel": number(r"(?:ch|desc): (\w+)", text), "value": number(r"Data: (\w+)", text)}


def records_of(name, text):
    """One element can be several records, since it may carry a time and a cycle count."""
    if name == "INSTR_RANGE":
        yield {"kind": "range", "instructions": number(r"num_i\((\d+)", text)}
    elif name == "PE_CONTEXT":
        yield context(text)
    elif name == "EXCEPTION":
        yield {"kind": "exception", "number": int(re.search(r"num \((\w+)", text)[1], 16),
               "return_address": number(r"ret addr:(\w+)", text)}
    elif name == "EXCEPTION_RET":
        yield {"kind": "exception-return"}
    elif name == "MEMTRANS":
        yield {"kind": "transaction", "state": text.lower()}
    elif name == "INSTRUMENTATION":
        yield {"kind": "instrumentation", "value": number(r"; (\w+)", text)}
    elif name == "SYNC_MARKER":
        yield {"kind": "timestamp-marker"}
    elif name == "SWTRACE":
        yield stm_message(text)
    elif name == "ITMTRACE":
        yield itm_record(text)
    if "TS=" in text:
        yield {"kind": "timestamp", "ticks": number(r"TS=(\w+)", text)}
    if (cycles := number(r"CC=(\d+)", text)) is not None:
        yield {"kind": "cycles", "cycles": cycles}


def text_of(case):
    return lzma.decompress((case / "opencsd.txt.xz").read_bytes()).decode(errors="replace")


def records(case):
    """By trace ID."""
    sources = defaultdict(list)
    for trace_id, name, text in ELEMENT.findall(text_of(case)):
        sources[int(trace_id, 16)] += records_of(name, text)
    return sources


def packet_count(case):
    return len(PACKET.findall(text_of(case)))
