# SPDX-License-Identifier: Apache-2.0
"""`cstrace topology --dtb`, on the trees of real boards and on odd ones."""
import json
import random
import subprocess
from pathlib import Path

import pytest

PACKAGES = Path(__file__).resolve().parent.parent / "packages.sh"

# Each unit's address, in the order of its CPU, with the addresses on its way to the replicator.
JUNO = {unit: [funnel, 0x20040000, 0x20010000] for unit, funnel in [
    (0x22040000, 0x220c0000), (0x22140000, 0x220c0000), (0x23040000, 0x230c0000),
    (0x23140000, 0x230c0000), (0x23240000, 0x230c0000), (0x23340000, 0x230c0000)]}
JUNO_R1 = {unit: path + [0x20150000] for unit, path in JUNO.items()}
HIKEY = {base + 0x1000 * i: [0xf6501000, 0xf6401000, 0xf6402000]
         for base in (0xf659c000, 0xf65dc000) for i in range(4)}
DRAGONBOARD = {0x85c000 + 0x1000 * i: [0x841000, 0x821000, 0x825000] for i in range(4)}
JUNO_ENDS = {"replicator": 0x20120000, "etf": 0x20010000, "etr": 0x20070000, "tpiu": 0x20030000}

BOARDS = {
    "arm/juno": (JUNO, JUNO_ENDS),
    "arm/juno-r1": (JUNO_R1, JUNO_ENDS),
    "arm/juno-r2": (JUNO_R1, JUNO_ENDS),
    "hisilicon/hi6220-hikey":
        (HIKEY, {"replicator": None, "etf": 0xf6402000, "etr": 0xf6404000, "tpiu": 0xf6405000}),
    "qcom/apq8016-sbc":
        (DRAGONBOARD, {"replicator": 0x824000, "etf": 0x825000, "etr": 0x826000, "tpiu": 0x820000}),
}

SERVER = """/dts-v1/;
/ {
    #address-cells = <2>; #size-cells = <2>;
    cpus {
        #address-cells = <1>; #size-cells = <0>;
        first: cpu@0 { device_type = "cpu"; reg = <0>; };
        second: cpu@100 { device_type = "cpu"; reg = <0x100>; };
    };
    ete-b { compatible = "arm,embedded-trace-extension"; cpu = <&first>; };
    ete-a {
        compatible = "arm,embedded-trace-extension"; cpu = <&second>;
        out-ports { port { endpoint { remote-endpoint = <&a>; }; }; };
    };
    trbe { compatible = "arm,trace-buffer-extension"; };
    bus {
        #address-cells = <1>; #size-cells = <1>;
        ranges = <0 1 0x80000000 0x100000>;
        funnel@1000 {
            compatible = "arm,coresight-dynamic-funnel"; reg = <0x1000 0x1000>;
            in-ports { port { a: endpoint { }; }; };
            out-ports { port { endpoint { remote-endpoint = <&b>; }; }; };
        };
        tmc@2000 {
            compatible = "arm,coresight-tmc"; reg = <0x2000 0x1000>;
            in-ports { port { b: endpoint { }; }; };
            out-ports { port { endpoint { remote-endpoint = <&a>; }; }; };
        };
        tpiu@3000 { compatible = "arm,coresight-tpiu"; reg = <0x3000 0x1000>; status = "disabled"; };
    };
};
"""


@pytest.fixture(scope="module")
def trees():
    root = subprocess.run(["bash", "-c", '. "$0" && arm64_kernel', PACKAGES], check=True,
                          stdout=subprocess.PIPE, text=True).stdout.strip()
    return next(Path(root).glob("usr/lib/linux-image-*"))


def compile_tree(text, folder):
    subprocess.run(["dtc", "-q", "-O", "dtb", "-o", folder / "board.dtb"], input=text, text=True,
                   check=True)
    return folder / "board.dtb"


def read_devices(cstrace, dtb):
    document = json.loads(cstrace("topology", "--dtb", dtb, "--format=json").stdout)
    return {device["name"]: device for device in document["devices"]}


def check_board(devices, paths, ends):
    units = [device for device in devices.values() if device["kind"] == "etm"]
    assert [unit["address"] for unit in units] == list(paths)
    for device in units:
        for address in paths[device["address"]] + [ends["replicator"]]:
            [name] = device["outputs"]
            device = devices[name]
            assert device["address"] == address
            assert device["kind"] == {a: kind for kind, a in ends.items()}.get(address, "funnel")
        assert {(devices[name]["kind"], devices[name]["address"]) for name in device["outputs"]} == {
            ("etr", ends["etr"]), ("tpiu", ends["tpiu"])}
    return units


@pytest.mark.parametrize("board", BOARDS)
def test_trees_of_the_kernel_package(cstrace, trees, board):
    units = check_board(read_devices(cstrace, trees / f"{board}.dtb"), *BOARDS[board])
    assert [unit["cpu"] for unit in units] == list(range(len(units)))


def test_legacy_binding(cstrace, corpus, tmp_path):
    dtb = compile_tree((corpus / "devicetree" / "juno-legacy.dts").read_text(), tmp_path)
    units = check_board(read_devices(cstrace, dtb), JUNO, JUNO_ENDS | {"replicator": None})
    assert {unit["cpu"] for unit in units} == {None}


def test_tree_lists_the_sinks_of_each_cpu(cstrace, trees):
    lines = cstrace("topology", "--dtb", trees / "arm/juno-r1.dtb").stdout.splitlines()
    assert lines[1:3] == ["20070000.etr  etr at 0x20070000",
                          "`-- 20120000.replicator  replicator at 0x20120000"]
    # The second ETF is the STM's alone.
    assert lines[-6:] == [f"CPU {cpu}: 20070000.etr, 20010000.etf, 20030000.tpiu" for cpu in range(6)]


def test_trbe_translation_disabled_nodes_and_loops(cstrace, tmp_path):
    dtb = compile_tree(SERVER, tmp_path)
    assert [tuple(device.values()) for device in read_devices(cstrace, dtb).values()] == [
        ("ete-b", "ete", None, 0, ["trbe0"]),
        ("ete-a", "ete", None, 1, ["180001000.funnel", "trbe1"]),
        ("180001000.funnel", "funnel", 0x180001000, None, ["180002000.tmc"]),
        ("180002000.tmc", "etf", 0x180002000, None, ["180001000.funnel"]),
        ("trbe0", "trbe", None, 0, []),
        ("trbe1", "trbe", None, 1, [])]
    assert "CPU 1: trbe1, 180002000.tmc\n" in cstrace("topology", "--dtb", dtb).stdout
    assert '\t"ete-b" -> "trbe0";\n' in cstrace("topology", "--dtb", dtb, "--format=dot").stdout


def test_names_stay_text(cstrace, tmp_path):
    dtb = compile_tree(SERVER, tmp_path)
    dtb.write_bytes(dtb.read_bytes().replace(b"ete-b", b'"<\x1b\\\xff'))
    assert len(read_devices(cstrace, dtb)) == 6
    for form in "tree", "dot":
        assert "\x1b" not in cstrace("topology", "--dtb", dtb, f"--format={form}").stdout


def test_other_files_are_refused(cstrace, tmp_path):
    (tmp_path / "board.dts").write_text(SERVER)
    assert "dtc -O dtb" in cstrace("topology", "--dtb", tmp_path / "board.dts", status=1).stderr
    empty = compile_tree("/dts-v1/; / { };", tmp_path)
    assert "no enabled CoreSight" in cstrace("topology", "--dtb", empty, status=1).stderr
    cut = compile_tree(SERVER, tmp_path)
    cut.write_bytes(cut.read_bytes()[:-40])
    assert "damaged" in cstrace("topology", "--dtb", cut, status=1).stderr


@pytest.mark.parametrize("length", [-1, -4, -12, -16])
def test_a_property_of_negative_length_is_refused(cstrace, tmp_path, length):
    dtb = compile_tree(SERVER, tmp_path)
    blob = bytearray(dtb.read_bytes())
    root = int.from_bytes(blob[8:12], "big")
    assert blob[root + 8:root + 12] == (3).to_bytes(4, "big"), "the root starts with a property"
    size = int.from_bytes(blob[root + 12:root + 16], "big")
    blob[root + 12:root + 16] = length.to_bytes(4, "big", signed=True)
    blob[root + 20:root + 20 + size] = (4).to_bytes(4, "big") * (size // 4)  # no-ops
    dtb.write_bytes(blob)
    assert "damaged" in cstrace("topology", "--dtb", dtb, status=1).stderr


def test_damage_never_crashes(cstrace, tmp_path):
    dtb = compile_tree(SERVER, tmp_path)
    whole, generator = dtb.read_bytes(), random.Random(1)
    for _ in range(100):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[generator.randrange(len(whole))] = generator.choice([0, 1, 2, 3, 9, 0xff])
        dtb.write_bytes(damaged)
        assert cstrace("topology", "--dtb", dtb, status=None).returncode in (0, 1)
