# SPDX-License-Identifier: Apache-2.0
"""Where the names and source lines of stripped programs and of kernel modules come from."""
import http.server
import lzma
import os
import shutil
import subprocess
import threading

import pytest

from tests.cli import perf_file as perf
from tests.cli.code_files import go_table
from tests.cli.perf_file import ENTRY, PerfFile, build_id, framed, run
from tests.cli.perf_fixtures import decode  # noqa: F401

SOURCE = "static void hidden(void)\n{\n\tfor (;;)\n\t\t;\n}\nvoid *kept = hidden;\n"
FLAGS = f"-O1 -g -nostdlib -static -Wl,-e,{ENTRY:#x},-Ttext={ENTRY:#x}"
MODULE = 0xFFFF80007FF00000


def objcopy(*arguments):
    subprocess.run(["aarch64-linux-gnu-objcopy", *map(str, arguments)], check=True)


def recording(path, identity=None):
    file = PerfFile()
    file.exec(path)
    file.trace(framed(run()))
    if identity:
        file.build_id(path, identity)
    return file


@pytest.fixture
def listing(decode):  # noqa: F811
    return lambda file, *options: decode(file, *options, command=["decode", "--source"]).stdout


@pytest.mark.parametrize("identity", ["sha1", "none"])
@pytest.mark.parametrize("folder", [".", ".debug"])
def test_a_debug_link_leads_to_names_and_lines(listing, compiled, tmp_path, identity, folder):
    whole = compiled(SOURCE, f"{FLAGS},--build-id={identity}")
    debug = tmp_path / folder / "app.dbg"
    debug.parent.mkdir(exist_ok=True)
    objcopy("--only-keep-debug", whole, debug)
    objcopy("--strip-all", f"--add-gnu-debuglink={debug}", whole, tmp_path / "app")
    text = listing(recording(tmp_path / "app"))
    assert "hidden" in text and "program.c:3" in text

    objcopy("--only-keep-debug", compiled(SOURCE + "int more = 1;\n", FLAGS), debug)
    assert "hidden" not in listing(recording(tmp_path / "app"))


def test_mini_debug_info_gives_names(listing, compiled, tmp_path):
    whole, app, packed = compiled(SOURCE, FLAGS), tmp_path / "app", tmp_path / "packed"
    objcopy("--only-keep-debug", whole, packed)
    objcopy("--strip-debug", packed)
    content = lzma.compress(packed.read_bytes())
    for size, is_named in (len(content), True), (len(content) // 2, False):
        packed.write_bytes(content[:size])
        objcopy("--strip-all", f"--add-section=.gnu_debugdata={packed}", whole, app)
        assert ("hidden" in listing(recording(app))) == is_named


@pytest.mark.parametrize("magic", [0xFFFFFFFA, 0xFFFFFFF0, 0xFFFFFFF1])
def test_a_stripped_go_program_has_its_names(listing, compiled, tmp_path, magic):
    (tmp_path / "table").write_bytes(go_table(magic, ENTRY, "main.(*Server).run"))
    objcopy("--strip-all", f"--add-section=.gopclntab={tmp_path}/table", compiled(SOURCE, FLAGS),
            tmp_path / "app")
    assert "main.(*Server).run" in listing(recording(tmp_path / "app"))


@pytest.fixture
def server(tmp_path):
    """Serves tmp_path/served on loopback. Gives its URL, and the list of paths asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path / "served")

        def log_message(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as instance:
        threading.Thread(target=instance.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{instance.server_port}", asked
        instance.shutdown()


def test_debuginfod_is_asked_only_if_it_is_named(cstrace, compiled, server, tmp_path):
    whole = compiled(SOURCE, f"{FLAGS},--build-id")
    served = tmp_path / "served/buildid" / build_id(whole).hex()
    served.mkdir(parents=True)
    objcopy("--strip-all", whole, served / "executable")
    objcopy("--only-keep-debug", whole, served / "debuginfo")
    (tmp_path / "perf.data").write_bytes(recording("/opt/app", build_id(whole)).as_file())
    url, asked = server
    plain = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "no_proxy": "*"}

    cstrace("decode", tmp_path / "perf.data", env=plain, status=3)
    assert not asked
    result = cstrace("decode", "--source", tmp_path / "perf.data", cache=tmp_path / "cache",
                     env=plain | {"DEBUGINFOD_URLS": url})
    assert "hidden" in result.stdout and "program.c:3" in result.stdout


def test_coverage_says_that_a_dwo_file_is_missing(cstrace, compiled, trace_program):
    program = compiled("int main(void) { return 0; }\n", "-g -gsplit-dwarf -static")
    command = "export", "--to=lcov", trace_program(program).capture
    whole = cstrace(*command)
    assert "FNF:1" in whole.stdout and ".dwo" not in whole.stderr
    dwo, = program.parent.glob("*.dwo")
    dwo.unlink()
    result = cstrace(*command)
    assert "DA:1," in result.stdout and dwo.name in result.stderr


def module_recording(address):
    file = PerfFile()
    file.map_kernel("/lib/modules/driver.ko", MODULE, 0x4000)
    file.trace(framed(run(address, level=1)))
    return file


@pytest.mark.parametrize("packing", ["", "-gz"])
def test_a_module_has_source_lines(listing, compiled, tmp_path, packing):
    source = "int first(void) { return 1; }\nvoid second(void)\n{\n\tfor (;;)\n\t\t;\n}\n"
    shutil.copy(compiled(source, f"-O1 -g {packing} -ffunction-sections -c"),
                tmp_path / "driver.ko")
    text = listing(module_recording(MODULE + 8), "--image-dir", tmp_path)
    assert "second" in text and "program.c:4" in text


def test_a_module_that_starts_with_its_plt_is_placed(decode, compiled, tmp_path):  # noqa: F811
    source = r'''asm(".section .plt, \"a\"; .byte 0; .section .text.driver, \"ax\"; .balign 4;"
        "entry: nop; nop; ret; bl one; bl one; bl two; b two");
    '''
    shutil.copy(compiled(source, "-c"), tmp_path / "driver.ko")
    # Three entries for the branches, and one that is spare.
    found = decode(module_recording(MODULE + 4 * 12), "--image-dir", tmp_path)
    assert perf.lengths(found.stdout) == [3]
