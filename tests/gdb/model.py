# SPDX-License-Identifier: Apache-2.0
"""What gdb should show, worked out from a straight list of the A64 instructions that ran."""
from array import array


def is_call(word):
    return word >> 26 == 0b100101 or word & 0xFFFFFC1F == 0xD63F0000  # bl, blr


def is_return(word):
    return word & 0xFFFFFC1F == 0xD65F0000


def is_exclusive_load(word):
    """gdb steps from one of these to past its store, as it must on a live core."""
    return word & 0x3FC00000 == 0x08400000


class Run:
    """Each instruction's address and thread, in order. An index into them is a moment."""

    def __init__(self, ranges):
        self.pcs, self.tids = array("Q"), array("i")
        for item in ranges:
            self.pcs.extend(range(item.start, item.end, 4))
            self.tids.extend([item.tid or 0] * item.count)
        self.code, self.callers = {}, []

    def follow_calls(self, code):
        """Gives each moment its thread's open calls, as a chain of (return address, the rest)."""
        self.code, chains = code, {}
        calls = {pc for pc, word in code.items() if is_call(word)}
        returns = {pc for pc, word in code.items() if is_return(word)}
        for pc, tid in zip(self.pcs, self.tids):
            chain = chains.get(tid)
            self.callers.append(chain)
            if pc in calls:
                chains[tid] = pc + 4, chain
            elif pc in returns and chain:
                chains[tid] = chain[1]
        return self

    def return_addresses(self, moment):
        chain, found = self.callers[moment], []
        while chain:
            found.append(chain[0])
            chain = chain[1]
        return found

    def calls_among(self, pcs):
        """Leaves out the frames that stand after a tail call or an exception."""
        return [pc for pc in pcs if is_call(self.code.get(pc - 4, 0))]

    def find(self, moment, direction, test):
        """The next moment that passes @test, or None."""
        end = len(self.pcs) if direction > 0 else -1
        return next(filter(test, range(moment + direction, end, direction)), None)

    def last_at(self, pc, before=None):
        return self.find(len(self.pcs) if before is None else before, -1,
                         lambda each: self.pcs[each] == pc)

    def check(self, stop, moment):
        """gdb ends a stack at main()."""
        assert (stop.pc, self.tids[moment] and stop.tid) == (self.pcs[moment], self.tids[moment])
        shown, right = self.calls_among(stop.pcs[1:]), self.return_addresses(moment)
        assert shown == (right[:len(shown)] if stop.names[-1] == "main" else right), stop
