# SPDX-License-Identifier: Apache-2.0
"""./run fuzz [TARGET] [SECONDS]"""
import sys

from tests.fuzz.campaign import BUILD, fuzz
from tests.fuzz.seeds import TARGETS


def main(words):
    seconds = int(words.pop()) if words and words[-1].isdigit() else 600
    if not seconds or set(words) - set(TARGETS):
        print("Usage: ./run fuzz [TARGET] [SECONDS]\nTargets:", *TARGETS, file=sys.stderr)
        return 2
    is_clean = True
    for target in words or TARGETS:
        results = BUILD / "results" / target
        found = fuzz(target, results, f"-max_total_time={seconds}")
        verdict = "no finding" if found.is_clean else f"FOUND: see {results}/log"
        print(f"{target}: {found.wall:.0f} s, {found.cpu:.0f} s of CPU, {found.executions} inputs,",
              f"{found.edges} edges,", verdict, flush=True)
        is_clean &= found.is_clean
    return not is_clean


sys.exit(main(sys.argv[1:]))
