# SPDX-License-Identifier: Apache-2.0
"""Lists the hardware of a finished device tree, in the form that plugin/machine.c reads."""

MIDRS = {"arm,cortex-a53": 0x410fd034, "arm,cortex-a57": 0x411fd071,
         "arm,neoverse-n1": 0x414fd0c1, "arm,neoverse-n2": 0x410fd490}
KINDS = {"arm,embedded-trace-extension": "ete", "arm,coresight-etm4x": "etm",
         "arm,coresight-dynamic-funnel": "funnel", "arm,coresight-tmc": "tmc",
         "arm,coresight-dynamic-replicator": "replicator", "arm,coresight-etb10": "etb",
         "arm,coresight-static-replicator": "static-replicator", "arm,coresight-tpiu": "tpiu",
         "arm,coresight-stm": "stm", "arm,coresight-cti": "cti"}


def _kind(node):
    return next((KINDS[name] for name in node.strings("compatible") if name in KINDS), None)


def _endpoints(device, side):
    """{port number: endpoint}"""
    return {port.cell("reg", 0): port.children[0] for port in device.child(side).children}


def _model(device, cpu):
    """One binding covers every TMC, and one every ETMv4."""
    kind = _kind(device)
    if kind == "tmc":
        return "etf" if _endpoints(device, "out-ports") else "etr"
    return "etm-" + cpu.strings("compatible")[0].split("-")[-1] if kind == "etm" else kind


def describe(tree, idle_loses_state):
    cpus = [node for node in tree.child("cpus").children if node.name.startswith("cpu@")]
    numbers = {cpu.cell("phandle"): index for index, cpu in enumerate(cpus)}
    devices = [node for node in tree.children if _kind(node)]
    inputs = {endpoint.cell("phandle"): f"{index}:{port}" for index, device in enumerate(devices)
              for port, endpoint in _endpoints(device, "in-ports").items()}
    loses_state = idle_loses_state or any(
        "arm,coresight-loses-context-with-cpu" in device.properties for device in devices)
    for cpu in cpus:
        yield f"cpu {MIDRS[cpu.strings('compatible')[0]]:x} {loses_state:d}\n"
    for device in devices:
        high, low = device.cells("reg")[:2] or (0, 0)
        cpu = numbers.get(device.cell("cpu", 0), 0)
        targets = {port: inputs[endpoint.cell("remote-endpoint")]
                   for port, endpoint in _endpoints(device, "out-ports").items()}
        outputs = " ".join(targets.get(port, "-1:0") for port in (0, 1))
        yield f"{_model(device, cpus[cpu])} {high << 32 | low:x} {cpu} {outputs}\n"
