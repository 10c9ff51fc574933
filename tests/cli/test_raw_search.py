# SPDX-License-Identifier: Apache-2.0
"""With only --protocol and the image, a raw stream gives its true records or a refusal.

CSTRACE_SEEDS sets how many streams each test makes. `-s` shows the shares refused and recovered.
"""
import json
import os
from dataclasses import dataclass
from random import Random

import pytest

from tests.cli import frames, streams

SEEDS = int(os.environ.get("CSTRACE_SEEDS", 20))
UNITS = {"etm4": streams.Etm4, "ete": streams.Etm4, "etm4-m7": streams.CortexM7,
         "etm3-m3": streams.CortexM3, "ptm": streams.Ptm}
FRAMINGS = ["none", "memory", "sparse", "tpiu", "half-syncs", "dstream"]


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mazes")
    return {isa: streams.maze(isa, folder / f"{number}.elf")
            for number, isa in enumerate([streams.A64, streams.A32, streams.T32])}


def source_of(kind, random):
    count, period = random.choice([150, 400, 1200]), random.choice([40, 130])
    first_sync = random.choice([0, 0, random.randrange(100)])
    if kind == "itm":
        return streams.itm_trace(random, count, random.choice([0, 0, period]), first_sync)
    if kind == "stm":
        return streams.stm_trace(random, count, period, first_sync)
    return streams.instruction_trace(UNITS[kind](), random, count, period, first_sync)


def framed(framing, sources, random):
    each = (frames.sparse_frames if framing == "sparse" else frames.memory_frames)(sources, random)
    if framing in ("memory", "sparse"):
        return b"".join(each)
    if framing == "half-syncs":
        return frames.port_bytes(each, random, half=0.2)
    data = frames.port_bytes(each, random, full=random.choice([0.03, 0.5]), half=0.05)
    return frames.dstream_blocks(data) if framing == "dstream" else data


def slipped(data, count, random):
    """Two slips within a few frames can undo each other, and leave only a changed byte."""
    while True:
        places = sorted(random.sample(range(len(data)), count), reverse=True)
        if all(later - earlier > 100 for later, earlier in zip(places, places[1:])):
            break
    for at in places:
        data = data[:at] + random.choice([data[at + 1:], random.randbytes(1) + data[at:]])
    return data


def passes_for_itm(noise):
    """Whether these are whole packets, or a start of one, by the architecture's table of headers.

    Such noise is trace that an ITM could have sent, so that no reader can tell it from any.
    """
    at = 0
    while at < len(noise):
        header, at = noise[at], at + 1
        size, discriminator = [0, 1, 2, 4][header & 3], header >> 3
        if size and header & 4 and not 8 <= discriminator < 24 and header not in b"\5\16\25\27\35":
            return False
        if not size and header & 0x8F != 8 and header & 0xCF != 0xC0 and header not in b"\x94\xb4" \
                and (not header or header & 0x8F):
            return False
        while not size and header & 0x80 and at < len(noise):
            header, at = noise[at], at + 1
        at += size
    return True


@dataclass
class Stream:
    data: bytes
    truths: dict  # by trace ID, which is None without frames
    is_intact: bool


def stream_of(kind, framing, random):
    data, truth = source_of(kind, random)
    noise = random.randbytes(random.choice([0, 0, random.randint(1, 15), random.randint(16, 300)]))
    if framing == "none":
        noise = b"" if kind == "itm" and passes_for_itm(noise) else noise
        return Stream(noise + data, {None: truth}, not noise)
    sources = {1 if kind == "itm" else random.choice([2, 0x10, 0x6F]): (data, truth)}
    if "-m" in kind and random.random() < 0.5:
        sources[1] = source_of("itm", random)
    data = framed(framing, {key: source[0] for key, source in sources.items()}, random)
    # A DSTREAM's blocks come whole over USB.
    noise, slips = (b"", 0) if framing == "dstream" else (noise, random.choice([0, 0, 1, 2]))
    data = slipped(data, slips, random)
    return Stream(noise + data, {key: source[1] for key, source in sources.items()},
                  not noise and not slips)


def pieces_of(listing, width, is_framed):
    """By trace ID, the runs of instructions or messages between gaps."""
    pieces = {}
    for record in map(json.loads, listing.splitlines()):
        runs = pieces.setdefault(record["id"] if is_framed else None, [[]])
        if record["kind"] == "gap":
            runs.append([])
        elif record["kind"] == "range":
            runs[-1] += range(int(record["start"], 16), int(record["end"], 16), width)
        elif record["kind"] == "software":
            runs[-1].append((record["channel"], int(record["value"], 16)))
    return {key: [run for run in runs if run] for key, runs in pieces.items() if any(runs)}


def are_parts_in_order(runs, truth):
    text, at = f"{truth}".replace("[", " ").replace("]", ","), 0
    for run in runs:
        part = f"{run}".replace("[", " ").replace("]", ",")
        at = text.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return True


def test_a_few_frames_among_damage_are_read_only_on_request(cstrace, tmp_path):
    path = tmp_path / "trace"
    path.write_bytes(stream_of("stm", "memory", Random("stm memory 29")).data)
    refusal = cstrace("info", "--protocol=stm", path, status=1).stderr
    assert "messages" in cstrace("info", "--protocol=stm", *refusal.split()[-2:], path).stdout


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("kind", [*UNITS, "stm", "itm"])
def test_true_records_or_a_refusal(cstrace, images, tmp_path, kind, framing):
    isa = UNITS[kind].isa if kind in UNITS else streams.T32
    refused, wrong, found, total = [], [], 0, 0
    for seed in range(SEEDS):
        stream = stream_of(kind, framing, Random(f"{kind} {framing} {seed}"))
        (path := tmp_path / f"{seed}.bin").write_bytes(stream.data)
        result = cstrace("decode", "--format=jsonl", f"--protocol={kind.split('-')[0]}",
                         "--image", images[isa], path, status=None)
        if result.returncode:
            assert result.returncode in (1, 3) and "hint" in result.stderr, result.stderr
            refused.append(seed)
            continue
        pieces = pieces_of(result.stdout, isa.width, framing != "none")
        whole = {key: [truth] for key, truth in stream.truths.items()}
        if not all(are_parts_in_order(runs, stream.truths.get(key, []))
                   for key, runs in pieces.items()) or stream.is_intact and pieces != whole:
            wrong.append(seed)
        found += sum(len(run) for runs in pieces.values() for run in runs)
        total += sum(map(len, stream.truths.values()))
    print(f"\n{kind} {framing}: {SEEDS} streams, {len(refused)} refused, {len(wrong)} wrong; "
          f"found {found} of {total} records")
    assert not wrong
    # A slip costs the trace up to the next sync, which in a short stream can be all of it.
    assert len(refused) <= SEEDS / 5 and found >= 0.8 * total
