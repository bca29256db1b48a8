"""Products of floats against f64, whichever units of the device multiply them."""

import numpy as np
import pytest

from support.builder import Builder
from support.sessions import plugin_session

MODES = {"f32": {}, "portable": {"vendor_paths": "off"}, "tf32": {"precision": "tf32"}}


@pytest.fixture(scope="module")
def sessions():
    net = Builder()
    net.output(net.node("MatMul", net.input("a", ["m", "k"]), net.input("b", ["k", "n"])))
    return {mode: plugin_session(net.model(), **config) for mode, config in MODES.items()}


# A subnormal factor has few bits to begin with, and tensor cores lose three more.
@pytest.mark.parametrize(
    ("size", "scales", "bound", "tf32_bound"),
    [
        pytest.param(4096, (1, 1), 2e-6, 1e-3, marks=pytest.mark.slow),
        (64, (1, 1), 3e-7, 1e-3),
        (64, (1e-37, 1e35), 3e-7, 1e-3),
        (64, (1e-39, 1e36), 1e-5, 1e-2),
    ],
    ids=str,
)
def test_a_product_has_the_error_of_its_precision(sessions, size, scales, bound, tf32_bound):
    random = np.random.default_rng(0)
    a, b = ((random.standard_normal((size, size)) * scale).astype("f") for scale in scales)
    exact = a.astype("d") @ b.astype("d")
    for mode, session in sessions.items():
        (result,) = session.run(None, {"a": a, "b": b})
        error = np.linalg.norm(result - exact) / np.linalg.norm(exact)
        print(f"{size} cubed, scaled by {scales}, {mode}: {error:.1e}")
        assert error <= (tf32_bound if mode == "tf32" else bound)
