import numpy as np
import pytest

from support import ir
from support.ir import ops, ov


class Sample:
    """difference = (a - b) * weights, and product = a * b, for a and b of shape [1..8, 2, 6]."""

    def __init__(self, folder):
        weights = np.arange(12, dtype=np.float32).reshape(2, 6) - 3
        a, b = (ir.parameter(name, "[1..8,2,6]") for name in "ab")
        scaled = ops.multiply(ops.subtract(a, b, name="minus"), weights, name="scaled")
        product = ops.multiply(a, b, name="times")
        scaled.output(0).set_names({"difference"})
        product.output(0).set_names({"product"})
        self.path = ir.save(ov.Model([scaled, product], [a, b]), folder / "sample.xml", True)
        self.text = self.path.read_text()
        self.weights = self.path.with_suffix(".bin").read_bytes()
        x, y = np.random.default_rng(0).integers(-9, 9, (2, 3, 2, 6)).astype(np.float32)
        self.inputs = {"a": x, "b": y}
        self.outputs = [(x - y) * weights, x * y]

    def matches(self, outputs):
        return len(outputs) == 2 and all(map(np.array_equal, outputs, self.outputs))


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return Sample(tmp_path_factory.mktemp("sample"))
