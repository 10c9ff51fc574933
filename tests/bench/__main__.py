# SPDX-License-Identifier: Apache-2.0
"""Times cstrace beside OpenCSD and perf, and checks every result."""
import argparse
import fnmatch
import signal
import sys
import time

from . import (arm64_rows, board_rows, corpus_rows, decoding_rows, format_rows, gdb_rows, recorded_rows,
               scale_rows, seeking_rows)
from .measure import WrongResult, options
from .results import Skipped, as_line, as_markdown

ROWS = {**decoding_rows.ROWS, **corpus_rows.ROWS, **format_rows.ROWS, **scale_rows.ROWS,
        **seeking_rows.ROWS, **recorded_rows.ROWS, **arm64_rows.ROWS, **gdb_rows.ROWS,
        **board_rows.ROWS}
EXAMPLES = """\
Examples:
  ./run bench                        every row
  ./run bench decode format/report   two groups of rows
  ./run bench --cpu '*/sqlite'       one program, on a busy machine

A wrong result gives exit status 1. A missed target does not."""


def matches(name, pattern):
    return fnmatch.fnmatchcase(name, pattern) or fnmatch.fnmatchcase(name, f"{pattern}/*")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__, epilog=EXAMPLES,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", metavar="ROW", help="a row, a group or a wildcard")
    parser.add_argument("--list", action="store_true", help="print the rows' names")
    parser.add_argument("--markdown", action="store_true",
                        help="print the rows as tables")
    parser.add_argument("--cpu", action="store_true",
                        help="compare CPU time, not elapsed time, where a row has one job")
    parser.add_argument("--whole", action="store_true",
                        help="give the peers whole captures, not prefixes; this takes hours")
    parser.add_argument("--seconds", type=float, default=1, metavar="S",
                        help="take the best time of repeats for this long (default: 1)")
    parser.parse_args(namespace=options)
    for pattern in options.patterns:
        if not any(matches(name, pattern) for name in ROWS):
            parser.error(f"no row matches {pattern}; --list shows them")
    return [name for name in ROWS if any(matches(name, each) for each in options.patterns or ["*"])]


def outcome(name):
    try:
        return ROWS[name]()
    except (Skipped, WrongResult) as reason:
        return reason


def main():
    names = parse_arguments()
    if options.list:
        print(*names, sep="\n")
        return 0
    progress = sys.stderr if options.markdown else sys.stdout
    outcomes, began = {}, time.monotonic()
    for name in names:
        outcomes[name] = outcome(name)
        print(as_line(name, outcomes[name]), file=progress, flush=True)
    verdicts = [each.verdict for each in outcomes.values()]
    counts = ", ".join(f"{verdicts.count(word)} {word.lower()}"
                       for word in ("met", "missed", "skipped", "WRONG"))
    print(f"{counts} in {time.monotonic() - began:.0f} s", file=progress)
    if options.markdown:
        print(as_markdown(outcomes))
    return int("WRONG" in verdicts)


signal.signal(signal.SIGPIPE, signal.SIG_DFL)
sys.exit(main())
