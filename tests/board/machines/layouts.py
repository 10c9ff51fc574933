# SPDX-License-Identifier: Apache-2.0
"""Each machine's CPUs and CoreSight devices, as device tree source to add to virt.dts."""
import struct

from tests.board.machines import fdt

BOARDS = {"juno": "arm/juno-r1.dtb", "hikey620": "hisilicon/hi6220-hikey.dtb",
          "dragonboard410c": "qcom/apq8016-sbc.dtb"}
SERVERS = {"server": "arm,neoverse-n2", "server-n1": "arm,neoverse-n1"}
CLOCK = 'clocks = <&bus_clock>; clock-names = "apb_pclk";'
FUNNEL_INPUTS = 8
# A GICv2 serves only eight CPUs. lib/machine.sh makes the same choice.
GIC_V3 = """interrupt-controller@8000000 { compatible = "arm,gic-v3";
    reg = <0 0x8000000 0 0x10000>, <0 0x80a0000 0 0xf60000>; };"""
# These lead to hardware that the virtual board lacks.
LEFT_OUT = ("clocks", "clock-names", "power-domains", "iommus", "cpu")
DEEP_IDLE = fdt.Node("sleep", {"entry-latency-us": struct.pack(">I", 100),
                               "exit-latency-us": struct.pack(">I", 200),
                               "min-residency-us": struct.pack(">I", 1000)})


def _cpus(kinds, idle_state):
    """@kinds has the properties of each CPU. QEMU puts 16 in a cluster."""
    text = ""
    for index, properties in enumerate(kinds):
        affinity = index // 16 << 8 | index % 16
        text += f"""cpu{index}: cpu@{affinity:x} {{
            device_type = "cpu"; reg = <{affinity}>; enable-method = "psci"; {properties}
            {"cpu-idle-states = <&deep_idle>;" if idle_state else ""} }};\n"""
    if idle_state:
        times = "".join(f"{name} = <{idle_state.cell(name)}>;" for name in DEEP_IDLE.properties)
        text += f"""idle-states {{ entry-method = "psci"; deep_idle: cpu-sleep {{
            compatible = "arm,idle-state"; arm,psci-suspend-param = <0x10000>; {times} }}; }};"""
    return f"cpus {{ {text} }};\n" + (GIC_V3 if len(kinds) > 8 else "")


def _ports(side, links):
    """A link is named by its source, and has an endpoint of each side."""
    other = "out" if side == "in" else "in"
    ports = "".join(f"""port@{index} {{ reg = <{index}>;
        {link}_{side}: endpoint {{ remote-endpoint = <&{link}_{other}>; }}; }};"""
                    for index, link in enumerate(links))
    return f"{side}-ports {{ #address-cells = <1>; #size-cells = <0>; {ports} }};" if links else ""


def _device(name, driver, address, inputs=(), outputs=(), extra=""):
    return f"""{name}@{address:x} {{
        compatible = "arm,coresight-{driver}", "arm,primecell"; reg = <0 {address:#x} 0 0x1000>;
        {CLOCK} {extra} {_ports("in", inputs)} {_ports("out", outputs)} }};\n"""


def default(count, etb, deep_idle):
    """Units, as many levels of funnels as they need, an ETF, and a choice of two sinks."""
    units = "".join(_device("etm", "etm4x", 0x7f050000 + (cpu << 16), outputs=[f"etm{cpu}"],
                            extra=f"cpu = <&cpu{cpu}>;") for cpu in range(count))
    links, funnels, address = [f"etm{cpu}" for cpu in range(count)], "", 0x7fa00000
    while len(links) > FUNNEL_INPUTS:
        inputs, links = links[:FUNNEL_INPUTS], links[FUNNEL_INPUTS:] + [f"funnel{address:x}"]
        funnels += _device("funnel", "dynamic-funnel", address, inputs, links[-1:])
        address += 0x10000
    return (_cpus(['compatible = "arm,cortex-a53";'] * count, deep_idle and DEEP_IDLE)
            + _device("funnel", "dynamic-funnel", 0x7f000000, links, ["funnel"])
            + (_device("replicator", "dynamic-replicator", 0x7f020000, ["funnel"], ["pins", "ram"])
               + _device("etb", "etb10", 0x7f030000, ["ram"]) if etb else
               _device("etf", "tmc", 0x7f010000, ["funnel"], ["etf"])
               + _device("replicator", "dynamic-replicator", 0x7f020000, ["etf"], ["pins", "ram"])
               + _device("etr", "tmc", 0x7f030000, ["ram"]))
            + _device("tpiu", "tpiu", 0x7f040000, ["pins"]) + funnels + units)


def panic_memory() -> str:
    """Memory in which the default machine's ETR keeps its trace. plugin/machine.c knows it too."""
    return """reserved-memory { #address-cells = <2>; #size-cells = <2>; ranges;
            trace_data: trace@7c000000 { reg = <0 0x7c000000 0 0x1000000>; no-map; };
            trace_facts: trace@7d000000 { reg = <0 0x7d000000 0 0x10000>; no-map; }; };
        etr@7f030000 { memory-region = <&trace_data>, <&trace_facts>;
            memory-region-names = "tracedata", "metadata"; };"""


def server(core, count, deep_idle):
    units = "".join(f'ete-{cpu} {{ compatible = "arm,embedded-trace-extension"; '
                    f"cpu = <&cpu{cpu}>; }};\n" for cpu in range(count))
    return (_cpus([f'compatible = "{core}";'] * count, deep_idle and DEEP_IDLE) + units
            + 'trbe { compatible = "arm,trace-buffer-extension"; interrupts = <1 15 4>; };')


def _is_trace_device(node):
    names = node.strings("compatible")
    return (any(name.startswith("arm,coresight-") for name in names)
            and "arm,coresight-cpu-debug" not in names and node.strings("status") != ["disabled"])


def _graft(node, parent, cpu_numbers):
    """A board's device, moved to the root of our tree. Its bus maps addresses one to one."""
    extra = CLOCK
    if "cpu" in node.properties:
        extra += f"cpu = <&cpu{cpu_numbers[node.cell('cpu')]}>;"
    kept = {name: value for name, value in node.properties.items() if name not in LEFT_OUT}
    if "reg" in kept and parent.cell("#address-cells") == 1:
        kept["reg"] = b"".join(struct.pack(">Q", cell) for cell in node.cells("reg"))
    return fdt.Node(node.name, kept, node.children).source(extra)


def _identity(cpu):
    capacity = cpu.cell("capacity-dmips-mhz")
    return (f'compatible = "{cpu.strings("compatible")[0]}";'
            + (f"capacity-dmips-mhz = <{capacity}>;" if capacity else ""))


def board(blob):
    """The CPUs, first idle state and CoreSight devices of a real board's tree."""
    tree = fdt.read(blob)
    cpus = [node for node in tree.child("cpus").children if node.strings("device_type") == ["cpu"]]
    # A board with two kinds of core boots on a Cortex-A53, and Linux calls that CPU 0.
    boot = next(cpu for cpu in cpus if "arm,cortex-a53" in cpu.strings("compatible"))
    cpus.sort(key=lambda cpu: cpu is not boot)
    numbers = {cpu.cell("phandle"): index for index, cpu in enumerate(cpus)}
    idle_state = next(iter(tree.child("cpus").child("idle-states").children), None)
    devices = [_graft(node, parent, numbers) for node, parent in tree.walk()
               if _is_trace_device(node)]
    return (f'model = "{tree.strings("model")[0]}";'
            + _cpus([_identity(cpu) for cpu in cpus], idle_state) + "\n".join(devices))
