"""IR files as each release of OpenVINO writes them."""

from pathlib import Path

import numpy as np
import onnx.parser

from support.sessions import run_python

ROOT = Path(__file__).parents[2]
OLDER_RELEASES = ["2024.6.0", "2025.3.0"]  # The Makefile installs them.

# Without `support.ir`, which needs a newer release.
CONVERT = """
    import sys

    sys.modules["openvino_telemetry"] = None
    import openvino as ov

    print(ov.get_version())
    for path in sys.argv[1:]:
        ov.save_model(ov.convert_model(path), path.removesuffix(".onnx") + ".xml")
"""

# No order of the names, of the first uses or of the depths is that of the ports.
SOURCES = {
    "three_ports": """(float[2, 3] m, float[2, 3] z, float[2, 3] a) =>
                      (float[2, 3] second, float[2, 3] third, float[2, 3] first) {
        first = Sub(a, z)  deep = Mul(first, m)  second = Sub(deep, z)  third = Sub(m, a) }""",
    "branches": """(float[2, 3] y, bool c, float[2, 3] x) => (float[2, 3] v, float[2, 3] u) {
        u, v = If(c)<
            then_branch = t() => (float[2, 3] p, float[2, 3] q) { p = Sub(x, y)  q = Mul(x, y) },
            else_branch = e() => (float[2, 3] r, float[2, 3] s) { s = Sub(y, x)  r = Mul(y, y) }
        > }""",
}


def source(name):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> m {SOURCES[name]}')


def inputs(name, condition=True):
    """By position."""
    random = np.random.default_rng(0)
    return [
        np.array(condition) if port.name == "c" else random.standard_normal((2, 3), np.float32)
        for port in source(name).graph.input
    ]


def write(release, folder):
    """Converts each source to `folder`/NAME.xml. A `release` of None is the installed one."""
    variables = {}
    if release:
        wheel = ROOT / "build" / f"openvino-{release}"
        assert wheel.exists(), f"{wheel} is missing: run `make build/{wheel.name}`"
        variables["PYTHONPATH"] = wheel
    paths = [folder / f"{name}.onnx" for name in SOURCES]
    for path in paths:
        onnx.save(source(path.stem), path)
    result = run_python(CONVERT, *paths, **variables)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(release or ""), f"it was written by {result.stdout}"
