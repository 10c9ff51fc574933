# SPDX-License-Identifier: Apache-2.0
"""Writes a machine's `board.dtb` for the kernel, and its `hardware` for the plugin."""
import argparse
import os
import subprocess
from pathlib import Path

from tests.board.machines import fdt, hardware, layouts


def layout(options):
    if options.machine in layouts.BOARDS:
        path = next(options.kernel.glob(f"usr/lib/**/{layouts.BOARDS[options.machine]}"))
        return layouts.board(path.read_bytes())
    if options.machine in layouts.SERVERS:
        return layouts.server(layouts.SERVERS[options.machine], options.cpus,
                              options.idle_loses_state)
    return layouts.default(options.cpus, options.etb, options.idle_loses_state)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("kernel", type=Path)
    parser.add_argument("--machine")
    parser.add_argument("--cpus", type=int, default=2)
    parser.add_argument("--etb", action="store_true")
    parser.add_argument("--idle-loses-state", action="store_true")
    parser.add_argument("--panic-memory", action="store_true")
    options = parser.parse_args()
    seeds = f"kaslr-seed = [{os.urandom(8).hex()}]; rng-seed = [{os.urandom(64).hex()}];"
    source = (Path(__file__).with_name("virt.dts").read_text()
              + f"/ {{ {layout(options)} chosen {{ {seeds} }}; }};"
              + f"/ {{ {layouts.panic_memory() if options.panic_memory else ''} }};")
    subprocess.run(["dtc", "-q", "-o", "board.dtb"], input=source, text=True, check=True)
    tree = fdt.read(Path("board.dtb").read_bytes())
    Path("hardware").write_text("".join(hardware.describe(tree, options.idle_loses_state)))


main()
