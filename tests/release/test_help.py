# SPDX-License-Identifier: Apache-2.0
"""--help and --version, and the manual pages and completion that come from them."""
import os
import re
import shlex

import pytest

from tests.conftest import BUILD, ROOT
from tests.release.conftest import output

COMMANDS = "record topology doctor ctl info decode report annotate export diff gdb gdbserver".split()
# Each page, and the command whose --help it holds.
PAGES = {"cli/cstrace.1": "cstrace",
         **{f"cli/cstrace-{name}.1": f"cstrace {name}" for name in COMMANDS},
         "daemon/service/cstraced.8": "cstraced"}
VERSION = re.search(r"AC_INIT\(\[cstrace\], \[(.*?)\]", (ROOT / "configure.ac").read_text())[1]
ENVIRONMENT = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}", "LC_ALL": "C"}


def ask(command, option):
    return output(*command.split(), option, env=ENVIRONMENT)


def show(page):
    shown = output("sh", "-c", 'man --warnings -l "$0" 2>&1', BUILD / page,
                   env=ENVIRONMENT | {"MANWIDTH": "200"})
    assert "warning:" not in shown
    return shown


def words(text):
    return set(re.findall(r"[\w./=@-]*\w", text.lower()))


def complete(line, folder):
    """What bash offers at the end of @line, which readline also splits at each '='."""
    typed = re.findall(r"=|[^ =]+", line) + [""] * line.endswith(" ")
    script = f"""
        . /usr/share/bash-completion/bash_completion
        . {shlex.quote(str(ROOT / "cli/completion.bash"))}
        compopt() {{ :; }}
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
        COMP_WORDS=({shlex.join(typed)}) COMP_CWORD={len(typed) - 1}
        _cstrace
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return set(output("bash", "-c", script, cwd=folder, env=ENVIRONMENT).split())


def test_every_command_is_tested_here():
    listed = ask("cstrace", "--help").partition("Examples:")[0]
    assert re.findall(r"(?m)^  (\w+) ", listed) == COMMANDS


@pytest.mark.parametrize("command", PAGES.values())
def test_help_has_examples_and_there_is_a_version(command):
    assert re.search(rf"\nExamples?:\n(  .*\n)*  (sudo )?{command}\b", ask(command, "--help"))
    assert ask(command, "--version").split()[-1] == VERSION


@pytest.mark.parametrize("page, command", PAGES.items())
def test_manual_page_says_all_that_help_does(page, command):
    helped = re.sub(r"Mandatory or optional[^.]*|^Usage:|\n  or:", "", ask(command, "--help"))
    assert words(helped) - words(show(page)) == set()


def test_configuration_page_holds_the_default_file():
    default = (ROOT / "etc/cstraced.yaml").read_text()
    assert " ".join(default.split()) in " ".join(show("daemon/service/cstraced.yaml.5").split())


@pytest.mark.parametrize("command", list(PAGES.values())[1:])
def test_completion_offers_every_option(command, tmp_path):
    options = re.findall(r"\[(--[\w-]+=?)", ask(command, "--usage"))
    assert complete(f"{command} --", tmp_path) == set(options)


@pytest.mark.parametrize("line, offers", [
    ("cstrace ", {*COMMANDS, "--help", "--version"}),
    ("cstrace re", {"record", "report"}),
    ("cstrace ctl st", {"status", "start", "stop"}),
    ("cstrace topology --format=", {"tree", "json", "dot"}),
    ("cstrace decode --format=j", {"jsonl"}),
    ("cstrace report --by l", {"line"}),
    ("cstrace export --to=fla", {"flamegraph"}),
    ("cstrace record --backend=s", {"sysfs"}),
    ("cstrace record --buffer-size=", {"perf.data"}),
    ("cstrace decode --protocol=et", {"etm3", "etm4", "ete"}),
    ("cstrace decode --image=p", {"perf.data"}),
    ("cstrace decode --strict p", {"perf.data"}),
    ("cstrace record --cpu=0 -- trc_pkt_l", {"trc_pkt_lister"}),
])
def test_completion(line, offers, tmp_path):
    (tmp_path / "perf.data").touch()
    assert complete(line, tmp_path) == offers
    assert os.listdir(tmp_path) == ["perf.data"]


def test_changelogs_begin_with_this_version():
    assert re.search(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text())[1] == VERSION
    assert (ROOT / "debian/changelog").read_text().startswith(f"cstrace ({VERSION}) ")
