# SPDX-License-Identifier: Apache-2.0
"""export --to=trace-event, folded, flamegraph and callgrind, each through what reads it."""
import base64
import html
import json
import re
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest

from tests.cli.browser import open_page, speedscope_page
from tests.cli.inputs import copy_of
from tests.cli.profiles import folded, report, slices

FORMATS = ["trace-event", "folded", "flamegraph", "callgrind"]
HOSTILE = b'(1)</title><script>document.title="x"</script>]]>&;\x1b[31m\n\\\xff'

# Clicks on fib, and reports what is then drawn.
PROBE = """<body><object data="flame.svg" width="1000"></object><script>onload = () => {
  const page = document.querySelector('object').contentDocument;
  const frames = [...page.querySelectorAll('g')];
  const width = name => frames.find(g => g.textContent.startsWith(name + ' ('))
                              .querySelector('rect').getBoundingClientRect().width;
  const seen = {all: width('all'), fib: width('fib'), scripts: page.querySelectorAll('script').length};
  frames.find(g => g.textContent.startsWith('fib (')).dispatchEvent(new Event('click'));
  document.title = JSON.stringify({...seen, zoomed: width('fib'), hidden: width('choose')});
}</script>"""


@pytest.fixture(name="known")
def known_calls(traced):
    return traced("known-calls.c")


@pytest.fixture(name="hostile", scope="module")
def hostile_names(compiled, trace_program, tmp_path_factory):
    """The same program, with a new name and one for leaf()."""
    program = tmp_path_factory.mktemp("hostile") / 'a<b>&"c'
    subprocess.run([b"aarch64-linux-gnu-objcopy", b"--redefine-sym", b"leaf=" + HOSTILE,
                    compiled("known-calls.c", "-O1 -g -static"), program], check=True)
    return trace_program(program)


def annotate(path, *options):
    result = subprocess.run(["callgrind_annotate", "--threshold=100", "--show-percs=no", *options, path],
                            capture_output=True, text=True, check=True, cwd=path.parent)
    assert not result.stderr
    return result.stdout


def test_callgrind_annotate_agrees_with_report(cstrace, traced, tmp_path):
    trace = traced("known-calls.c", timestamps=300)
    cstrace("export", "--to=callgrind", "-o", tmp_path / "out", trace.capture)
    rows = report(cstrace, trace.capture)["rows"]
    for option, column in ("--inclusive=no", "self"), ("--inclusive=yes", "total"):
        text = annotate(tmp_path / "out", option).replace(",", "")
        assert re.search(rf"^ *{trace.instructions} +\d+ +PROGRAM TOTALS", text, re.M)
        for name in "main", "choose", "leaf", "fib", "spin":
            assert re.search(rf"^ *{rows[name][column]} +{rows[name][column]} +\S+:{name}\b", text, re.M), name
    assert re.search(r"^ *2000 +2000 +\s*spin\(10\);.*\n *22000 +22000 +=> \S+:spin \(1000x\)", text, re.M)


def test_speedscope_loads_the_timeline(cstrace, hostile, tmp_path):
    data = cstrace("export", "--to=trace-event", hostile.capture, text=False).stdout
    (tmp_path / "load.js").write_text(f"speedscope.loadFileFromBase64('run.json', '{base64.b64encode(data).decode()}')")
    page, log = open_page(f"{speedscope_page().as_uri()}#localProfilePath={tmp_path}/load.js", tmp_path)
    assert "<title>run.json - speedscope</title>" in page
    assert "ETM_0 (clock: instructions)" in page
    assert any("Importing as Trace Event" in line for line in log)
    assert not [line for line in log if re.search("Tried to|still open|Uncaught|Failed", line)]


def test_the_flame_graph_renders_and_zooms(cstrace, hostile, tmp_path):
    cstrace("export", "--to=flamegraph", "-o", tmp_path / "flame.svg", hostile.capture)
    (tmp_path / "page.html").write_text(PROBE)
    page, log = open_page((tmp_path / "page.html").as_uri(), tmp_path)
    seen = json.loads(html.unescape(re.search("<title>(.*)</title>", page)[1]))
    share = report(cstrace, hostile.capture)["rows"]["fib"]["total"] / hostile.instructions
    assert seen == pytest.approx({"all": 980, "fib": 980 * share, "scripts": 1, "zoomed": 980, "hidden": 0}, abs=0.1)
    assert not log
    assert not re.search(r"href|src=|url\(", (tmp_path / "flame.svg").read_text())


def test_names_stay_text(cstrace, hostile, tmp_path):
    outputs = {name: cstrace("export", f"--to={name}", hostile.capture, text=False).stdout for name in FORMATS}
    for command in ["report"], ["report", "--json"], ["report", "--by=line"], ["decode", "--format=calls"]:
        outputs[" ".join(command)] = cstrace(*command, hostile.capture, text=False).stdout
    for name, data in outputs.items():
        assert "document.title" in data.decode() and b"\x1b" not in data, name
    assert any(event["name"].startswith(HOSTILE[:-1].decode()) for event in json.loads(outputs["trace-event"])["traceEvents"])
    titles = ElementTree.fromstring(outputs["flamegraph"]).iter("{http://www.w3.org/2000/svg}title")
    assert any(title.text.startswith("(1)</title><script>") for title in titles)
    assert any(re.search(r";choose;\(1\)[^;]+;spin$", stack) for stack in folded(cstrace, hostile.capture))
    (tmp_path / "out").write_bytes(outputs["callgrind"])
    assert ":(1)</title>" in annotate(tmp_path / "out")


def test_instructions_are_the_clock_without_timestamps(cstrace, known):
    result = cstrace("export", "--to=trace-event", known.capture)
    timeline = json.loads(result.stdout)
    assert "instructions are the clock" in result.stderr
    assert timeline["otherData"]["clock"] == "instructions" and not timeline["otherData"]["folded_calls"]
    assert Counter(length for _, name, _, length in slices(timeline) if name == "spin") == {22: 1000, 10002: 1}


def test_the_timeline_keeps_the_longest_calls(cstrace, known):
    def timeline(limit):
        return json.loads(cstrace("export", "--to=trace-event", f"--max-calls={limit}", known.capture).stdout)

    whole, cut = timeline(0), timeline(100)
    kept = slices(cut)
    shortest = min(length for *_, length in kept)
    assert 50 < len(kept) <= 100 and kept == [each for each in slices(whole) if each[3] >= shortest]
    everything = sum(event["ph"] in "Bi" and event["cat"] != "note" for event in whole["traceEvents"])
    assert cut["otherData"]["folded_calls"] == everything - len(kept)
    assert any("folded into their callers" in note for note in cut["otherData"]["notes"])


def test_captures_merge_by_build_id(cstrace, traced, known, hostile, tmp_path):
    once = folded(cstrace, known.capture)
    assert folded(cstrace, known.capture, copy_of(known, tmp_path / "copy")) == {stack: 2 * cost for stack, cost in once.items()}
    renamed = folded(cstrace, known.capture, hostile.capture)
    assert sum(cost for stack, cost in renamed.items() if stack.endswith(";leaf;spin")) == 2 * 22000
    cstrace("export", "--to=callgrind", "-o", tmp_path / "out", known.capture, traced("known-calls.c", "b").capture)
    assert ":spin (1,999x)" in annotate(tmp_path / "out")
    timeline = json.loads(cstrace("export", "--to=trace-event", known.capture, known.capture).stdout)
    assert len({tid for tid, *_ in slices(timeline)}) == 2


def test_another_build_is_named_and_kept_apart(cstrace, traced, known):
    other = traced("known-calls.c", flags="-O0 -g")
    result = cstrace("export", "--to=folded", known.capture, other.capture)
    assert f"{other.capture} ran another build of known-calls" in result.stderr
    assert re.search(r";leaf;spin 22000$", result.stdout, re.M)
    assert re.search(r";spin \[build \w{8}] 22000$", result.stdout, re.M)


def test_an_empty_capture_among_others_is_named(cstrace, known, tmp_path):
    empty = copy_of(known, tmp_path / "copy")
    (empty / "cstrace.bin").write_bytes(bytes(4096))
    assert str(empty) in cstrace("export", "--to=folded", empty, known.capture).stderr
    cstrace("export", "--to=folded", "--strict", "-o", tmp_path / "out", empty, known.capture, status=1)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", FORMATS)
def test_output_is_the_same_on_any_number_of_jobs(cstrace, traced, name):
    capture = traced("thrown-calls.cc", flags="-O2 -g -static").capture
    assert len({cstrace("export", f"--to={name}", f"--jobs={jobs}", capture).stdout for jobs in (1, 3)}) == 1


def test_bad_requests(cstrace, known, tmp_path):
    capture = copy_of(known, tmp_path / "copy")
    before = (capture / "cstrace.bin").read_bytes()
    for arguments, message in [([], "choose a format"), (["--to=flame"], "flamegraph"),
                               (["--to=callgrind", "--weight=time"], "does not apply"),
                               (["--to=folded", "-o", capture / "cstrace.bin"], "would overwrite")]:
        assert message in cstrace("export", *arguments, capture, status=2).stderr
    assert (capture / "cstrace.bin").read_bytes() == before
    assert "No space left" in cstrace("export", "--to=folded", "-o", "/dev/full", capture, status=1).stderr


def test_a_deep_flame_graph_opens_on_its_roots(cstrace, traced):
    deep = traced("""
        volatile int sink;
        void dive(int depth) { if (depth) dive(depth - 1); for (int i = 0; i < 99; i++) sink++; }
        int main(void) { dive(200); }""", flags="-O0 -static")
    picture = ElementTree.fromstring(cstrace("export", "--to=flamegraph", deep.capture).stdout)
    heights = {group[0].text.split()[0]: int(group[1].get("y")) for group in picture.iterfind("{*}g")}
    assert int(picture.get("height")) > 2000 and heights["all"] < heights["main"] < 300
