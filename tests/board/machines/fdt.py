# SPDX-License-Identifier: Apache-2.0
"""A compiled device tree as plain objects, and back again as source."""
import struct
from dataclasses import dataclass, field

import libfdt


@dataclass(eq=False)
class Node:
    name: str
    properties: dict = field(default_factory=dict)
    children: list = field(default_factory=list)

    def cells(self, name):
        value = self.properties.get(name, b"")
        return struct.unpack(f">{len(value) // 4}I", value)

    def cell(self, name, default=None):
        return next(iter(self.cells(name)), default)

    def strings(self, name):
        return self.properties.get(name, b"").decode().split("\0")[:-1]

    def child(self, name):
        return next((node for node in self.children if node.name == name), Node(name))

    def walk(self):
        """This node and all below it, each with its parent."""
        for child in self.children:
            yield child, self
            yield from child.walk()

    def source(self, extra=""):
        """The node in the compiler's syntax. @extra is further properties in that syntax."""
        lines = [f"{name} = [{value.hex()}];" for name, value in self.properties.items()]
        lines += [extra, *(child.source() for child in self.children)]
        return f"{self.name} {{\n" + "\n".join(lines) + "\n};"


def _offsets(first, following):
    while first >= 0:
        yield first
        first = following(first, libfdt.QUIET_NOTFOUND)


def _node_at(tree, offset):
    properties = map(tree.get_property_by_offset, _offsets(
        tree.first_property_offset(offset, libfdt.QUIET_NOTFOUND), tree.next_property_offset))
    children = _offsets(tree.first_subnode(offset, libfdt.QUIET_NOTFOUND), tree.next_subnode)
    return Node(tree.get_name(offset), {item.name: bytes(item) for item in properties},
                [_node_at(tree, child) for child in children])


def read(blob):
    return _node_at(libfdt.Fdt(blob), 0)
