# SPDX-License-Identifier: Apache-2.0
"""ITM, DWT and STM messages as text, as a profile and as a timeline."""
import json
import re
from random import Random

import pytest

from tests.cli import firmware, frames, streams
from tests.cli.firmware import ENTER, EXIT, RETURN, exception
from tests.cli.streams import dwt, printed, stimulus
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return firmware.build(tmp_path_factory.mktemp("firmware") / "mcu.elf")


@pytest.fixture
def run(cstrace, image, tmp_path):
    def run(data, *arguments, protocol="itm", **options):
        (tmp_path / "swo.bin").write_bytes(data)
        return cstrace(*arguments, f"--protocol={protocol}", "--image", image, tmp_path / "swo.bin",
                       **options)

    return run


@pytest.mark.parametrize("data, text", [
    (printed(b"one\r\ntwo\n\nthree"), "one\ntwo\n\nthree\n"),
    (stimulus(0, 0x0A6948, 4) + stimulus(0, 0x0A21, 2), "Hi\n!\n"),
    (b"".join(stimulus(0, a) + stimulus(5, b) for a, b in zip(b"left!\n", b"rig\nh\n")),
     "port 5: rig\nleft!\nport 5: h\n"),
    (printed(b"\x1b[2J\ta\rb\x00\xff\xc3\xa9\xc2\x9b\n"), "\\x1b[2J\ta\\x0db\\x00\\xffé\\u009b\n"),
    (printed(b"On") + b"\x70" + printed(b"Off\nOn\n") + b"\x70",
     "OnOff  [gap: overflow]\nOn\n[gap: overflow]\n"),
    (printed(b"x" * 5000), "x" * 4096 + "\n" + "x" * 904 + "\n"),
], ids=["lines", "words", "ports", "controls", "gaps", "long"])
def test_text_is_what_was_printed(run, data, text):
    assert run(data, "decode", "--format=text").stdout == text


def test_an_stm_s_lines_name_their_channel(run):
    data = streams.stm_bytes(streams.STM_SYNC + "141" "307" "56948" "fe" "302" "421" "40a")
    assert run(data, "decode", "--format=text", protocol="stm").stdout == \
        "master 65 channel 7: Hi\nmaster 65 channel 2: !\n"


def test_an_etm_beside_the_itm_adds_no_text(cstrace, tmp_path):
    (tmp_path / "swo.bin").write_bytes(firmware.swo())
    result = cstrace("decode", "--format=text", "--protocol=itm", "--strict", tmp_path / "swo.bin")
    assert len(result.stdout.splitlines()) == 2 and not result.stderr


def test_trace_with_no_text_says_so(run):
    assert "cstrace report" in run(firmware.samples(), "decode", "--format=text", status=3).stderr


@pytest.mark.parametrize("arguments", [["decode", "--format=text"], ["report"]])
def test_the_manual_shows_what_comes(run, arguments):
    page = (ROOT / "docs/microcontrollers.md").read_text()
    shown = re.findall(r"(?s)```text\n(.*?)```", page)
    for data in firmware.itm(), firmware.swo():
        assert run(data, *arguments, "--strict").stdout in shown


def test_samples_and_interrupts_in_json(run):
    found = json.loads(run(firmware.itm(), "report", "--json").stdout)
    assert found["sampled"] and not found["exact"] and found["samples"] == 10
    assert [(row["name"], row["samples"]) for row in found["rows"]] == \
        [("filter", 6), ("[sleeping]", 3), ("main", 1)]
    assert [(row["handler"], row["count"], row["self"], row["total"], row["longest"])
            for row in found["interrupts"]] == \
        [("SysTick_Handler", 2, 500, 580, 380), ("Uart_Handler", 1, 80, 80, 80)]


def test_samples_make_a_flame_graph(run):
    assert run(firmware.swo(), "export", "--to=folded").stdout == \
        "[sampled];[sleeping] 3\n[sampled];filter 6\n[sampled];main 1\n"
    assert "filter (6 samples, 60.00%)" in run(firmware.itm(), "export", "--to=flamegraph").stdout


def test_interrupts_make_a_timeline(run):
    timeline = run(firmware.interrupts(), "export", "--to=trace-event").stdout
    events = json.loads(timeline)["traceEvents"]
    assert [(each["name"], each["ts"], each["dur"]) for each in events if each["ph"] == "X"] == \
        [("SysTick_Handler", 1.0, 0.2), ("Uart_Handler", 2.31, 0.08),
         ("SysTick_Handler", 2.21, 0.38)]


def test_a_run_that_a_gap_cuts_is_counted_and_not_timed(run):
    data = exception(ENTER, 15, 10) + b"\x70" + exception(EXIT, 15, 9000) + \
        exception(RETURN, 0, 5) + exception(ENTER, 15, 10) + exception(EXIT, 15, 30)
    found = json.loads(run(data, "report", "--json").stdout)
    assert not found["exact"]
    assert [(row["count"], row["total"]) for row in found["interrupts"]] == [(2, 30)]


def test_interrupts_with_no_timestamps_have_no_times(run):
    data = b"".join(dwt(1, action << 12 | 21, 2) for action in [ENTER, EXIT] * 4)
    assert run(data, "report").stdout.splitlines()[-1].split() == ["4", "irq", "5"]


def test_an_itm_s_losses_are_no_gap_in_the_instructions(run):
    etm = streams.CortexM3().sync(firmware.address_of("filter"), True) + b"\x8c"
    data = b"".join(frames.sparse_frames({1: firmware.itm() + b"\x70", 2: etm}, Random(1)))
    result = run(data, "report", "--strict", protocol="etm3")
    assert result.stdout.startswith("# 3 instructions") and "lower bounds" not in result.stdout
    assert "48 messages" in result.stderr
    run(data, "export", "--to=folded", "--strict", protocol="etm3")
    run(data, "report", "--dwt", "--strict", protocol="etm3", status=1)
    run(data, "info", "--strict", protocol="etm3", status=1)


@pytest.mark.parametrize("form", ["listing", "ranges", "branches", "jsonl"])
def test_every_format_names_the_messages(run, form):
    text = run(firmware.itm(), "decode", f"--format={form}").stdout
    assert re.search(r"dwt-pc-sample.*address.*0x800014c.*filter", text)
    assert re.search(r"dwt-exception.*systick.*15.*enter", text)
