# SPDX-License-Identifier: Apache-2.0
"""Prints how often each function was called: count-calls.py CAPTURE"""
import sys
from collections import Counter

import cstrace

counts = Counter(call.function for call in cstrace.open(sys.argv[1]).calls())
for function, count in counts.most_common():
    print(count, function)
