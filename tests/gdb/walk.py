# SPDX-License-Identifier: Apache-2.0
"""A random walk of gdb's commands, with the moment at which each must end."""
from random import Random

from tests.gdb.model import is_exclusive_load


class Walk:
    def __init__(self, run, seed):
        self.run, self.random = run, Random(seed)
        self.moment, self.steps = len(run.pcs) - 1, []

    def do(self, command, direction, moment):
        self.moment = moment
        self.steps.append((f"{'reverse-' * (direction < 0)}{command}", moment))

    def next_of_thread(self, moment, direction, test=lambda _: True):
        tids = self.run.tids
        return self.run.find(moment, direction,
                             lambda each: tids[each] == tids[moment] and test(each))

    def can_step(self, moment, direction):
        return direction < 0 or not is_exclusive_load(self.run.code[self.run.pcs[moment]])

    def stepi(self, direction):
        moment, count = self.moment, 0
        for _ in range(self.random.choice([1, 1, 3, 25])):
            after = self.next_of_thread(moment, direction)
            if after is None or not self.can_step(moment, direction):
                break
            moment, count = after, count + 1
        if count:
            self.do(f"stepi {count}", direction, moment)

    def nexti(self, direction):
        def depth(moment):
            return len(self.run.return_addresses(moment))

        own = depth(self.moment)
        after = self.next_of_thread(self.moment, direction, lambda each: depth(each) <= own)
        if after is not None and self.can_step(self.moment, direction):
            self.do("nexti", direction, after)

    def run_to_breakpoint(self, direction):
        """The address is that of an instruction anywhere, so the run can also reach an end."""
        pcs = self.run.pcs
        reach = self.random.choice([50, 5000, len(pcs)])
        pc = pcs[(self.moment + direction * self.random.randrange(reach)) % len(pcs)]
        ignored = self.random.choice([0, 0, 2, 20])
        if is_exclusive_load(self.run.code[pc]):
            return
        self.do(f"break *{pc:#x}", 1, self.moment)
        self.do(f"ignore $bpnum {ignored}", 1, self.moment)
        moment = self.moment
        for _ in range(ignored + 1):
            if moment is not None:
                moment = self.run.find(moment, direction, lambda each: pcs[each] == pc)
        self.do("continue", direction,
                (len(pcs) - 1) * (direction > 0) if moment is None else moment)
        self.do("delete", 1, self.moment)


def check_walk(debug, capture, run, seed, length):
    walk = Walk(run, seed)
    while len(walk.steps) < length:
        move = walk.random.choice([walk.stepi, walk.stepi, walk.nexti, walk.run_to_breakpoint])
        move(walk.random.choice([1, -1]))
    stops = debug(capture, *(command for command, _ in walk.steps))
    for number, (stop, (command, moment)) in enumerate(zip(stops[1:], walk.steps)):
        try:
            run.check(stop, moment)
        except AssertionError as failure:
            raise AssertionError(f"{walk.steps[:number + 1][-6:]}: {stop}") from failure
    assert len({moment for _, moment in walk.steps}) > length / 5
