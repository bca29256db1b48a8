"""Converts the node tests of the onnx package to IR, and runs them through `embercl run`.

A test counts if EmberCL supports its ONNX file, and OpenVINO converts it and gets it right. The
exit status is 0 when at least 90% of those pass, and the rest are refused by name.
"""

import argparse
import collections
import functools
import json
import os
import re
import signal
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx

sys.path.insert(0, str(Path(__file__).parents[3]))
from plugin.ops.node_tests import (
    DATA,
    VERDICTS,
    Outcome,
    call,
    difference,
    read_tensor,
    with_float_ports,
)
from support import ir, sessions
from support.device import print_device

LEAST_SHARE = 0.9


def first_difference(outputs, expected):
    return next(
        filter(None, (difference(*pair) for pair in zip(outputs, expected, strict=True))), ""
    )


def openvino_is_right(source, target, inputs, expected):
    """In a process of its own, since OpenVINO crashes on some of the tests."""
    if (child := os.fork()) == 0:
        try:
            signal.alarm(120)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            model = ir.ov.convert_model(source)
            used = {name: inputs[name] for port in model.inputs for name in port.names & {*inputs}}
            os._exit(bool(first_difference(ir.reference(ir.save(model, target), used), expected)))
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def run_ir(command, model, inputs, expected):
    inspection = call(command, "inspect", model, "--json")
    if inspection.returncode == 0:
        report = json.loads(inspection.stdout)
        if nodes := report["unsupported"]:
            return Outcome("refused", f"{nodes[0]['op']}: {nodes[0]['reason']}")
        flags = ["--output-dir", model.parent]
        for index, port in enumerate(report["inputs"]):
            np.save(model.parent / f"input_{index}.npy", inputs[port["name"]])
            flags += ["--input", f"{port['name']}={model.parent}/input_{index}.npy"]
    run = inspection if inspection.returncode != 0 else call(command, "run", model, *flags)
    message = " ".join(run.stderr.split())[-300:]
    if run.returncode not in (0, 1):
        return Outcome("crashed", f"status {run.returncode}: {message}")
    if run.returncode == 1:
        is_refusal = run is inspection and re.search(r'layer ".*" \(id \d+\): ', run.stderr)
        return Outcome("refused" if is_refusal else "failed", message)
    outputs = [np.load(model.parent / f"{index}.npy") for index in range(len(expected))]
    fault = first_difference(outputs, expected)
    return Outcome("wrong", fault) if fault else Outcome("passed")


def run_test(command, folder):
    """None for a test that does not count."""
    source, data = folder / "model.onnx", folder / "test_data_set_0"
    inspection = call(command, "inspect", source, "--json")
    if inspection.returncode != 0 or json.loads(inspection.stdout)["unsupported"]:
        return None
    graph = onnx.load(source).graph
    inputs = {p.name: read_tensor(data / f"input_{i}.pb", p) for i, p in enumerate(graph.input)}
    expected = [read_tensor(data / f"output_{i}.pb", p) for i, p in enumerate(graph.output)]
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.xml")
        if not openvino_is_right(with_float_ports(source, scratch), model, inputs, expected):
            return None
        return run_ir(command, model, inputs, expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default=sessions.build_dir() / "bin" / "embercl")
    parser.add_argument("--filter", default="", help="a regular expression for the tests' names")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    folders = [f for f in sorted(DATA.glob("test_*")) if re.search(options.filter, f.name)]
    print_device(options.command)
    counts = collections.Counter()
    with ProcessPoolExecutor(options.jobs) as pool:
        outcomes = pool.map(functools.partial(run_test, options.command), folders)
        for folder, outcome in zip(folders, outcomes, strict=True):
            if outcome is not None:
                counts[outcome.verdict] += 1
                if outcome.verdict != "passed":
                    print(f"{outcome.verdict:8} {folder.name} {outcome.detail}", flush=True)
    total = counts.total()
    print(f"{total} of {len(folders)} count: " + ", ".join(f"{counts[v]} {v}" for v in VERDICTS))
    is_clean = counts["passed"] + counts["refused"] == total
    return 0 if is_clean and counts["passed"] >= LEAST_SHARE * total > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
