# SPDX-License-Identifier: Apache-2.0
"""Stores a capture's fragments as cstrace does when there are many."""
import json
import struct


def move_to_table(folder):
    """The capture's manifest must be JSON."""
    manifest = json.loads((folder / "cstrace.yaml").read_text())
    fragments = manifest.pop("fragments")
    (folder / "fragments.table").write_bytes(b"".join(
        struct.pack("<4QiHH", each["offset"], each["size"], each.get("begin", 0),
                    each.get("end", 2**64 - 1), each.get("tid", -1), each["buffer"],
                    each.get("wrapped", 0) | each.get("truncated", 0) << 1) for each in fragments))
    manifest |= {"version": 2, "tabled-fragments": len(fragments)}
    (folder / "cstrace.yaml").write_text(json.dumps(manifest))
