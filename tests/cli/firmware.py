# SPDX-License-Identifier: Apache-2.0
"""A small Cortex-M firmware, and what its SWO pin says."""
from random import Random

from tests.cli import frames, streams
from tests.cli.streams import BASE, dwt, local_time, printed

FUNCTIONS = ["main", "filter", "SysTick_Handler", "Uart_Handler"]
VECTORS = {1: "main", 15: "SysTick_Handler", 16: "Uart_Handler"}
ENTER, EXIT, RETURN = 1, 2, 3


def address_of(function):
    """The functions follow 17 vectors, and each has four instructions."""
    return BASE + 4 * 17 + 8 * FUNCTIONS.index(function)


def build(path):
    table = [".word 0x20001000", *(f".word {VECTORS.get(number, 0)}" for number in range(1, 17))]
    code = [f".type {name}, %function\n.thumb_func\n{name}: nop; nop; nop; bx lr\n.size {name}, 8"
            for name in FUNCTIONS]
    return streams.assemble(streams.T32, "\n".join(table + code), path, "-Wl,-N")


def exception(action, number, cycles_later):
    return dwt(1, action << 12 | number, 2) + local_time(cycles_later)


def samples():
    places = ["filter"] * 6 + ["main"]
    awake = (dwt(2, address_of(name) + 2 * (at % 4), 4) for at, name in enumerate(places))
    return b"".join(awake) + dwt(2, 0, 1) * 3


def interrupts():
    """SysTick runs for 200 cycles, and then for 380 with the UART's 80 inside."""
    return b"".join(exception(*each) for each in [
        (ENTER, 15, 1000), (EXIT, 15, 200), (RETURN, 0, 10),
        (ENTER, 15, 1000), (ENTER, 16, 100), (EXIT, 16, 80), (RETURN, 15, 10), (EXIT, 15, 190),
        (RETURN, 0, 10)])


def itm():
    return (printed(b"s") + local_time(1200) + printed(b"ensor ready\r\n") + local_time(100) +
            printed(b"t", 1) + local_time(4000) + printed(b"emperature 21\n", 1) + local_time(100) +
            samples() + interrupts())


def swo():
    """The same in frames, beside an ETM's trace of filter() in a loop."""
    unit, start = streams.CortexM3(), address_of("filter")
    etm = unit.sync(start, True) + unit.step(None, 4, True, start) * 40
    return b"".join(frames.sparse_frames({1: itm(), 2: etm}, Random(1)))
