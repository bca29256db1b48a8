"""One small model for all tests of the C API, so that they share their programs."""

import numpy as np

from support.builder import Builder

WEIGHTS = np.random.default_rng(0).standard_normal((24, 10), np.float32)


def model():
    builder = Builder()
    product = builder.node("MatMul", builder.input("x", ["batch", 24]), WEIGHTS, name="product")
    builder.output(builder.node("Relu", product, name="y"), ["batch", 10])
    return builder.model()


def inputs(batch=3, seed=1):
    return np.random.default_rng(seed).standard_normal((batch, 24), np.float32)


def expected(x):
    return np.maximum(x.astype(np.float64) @ WEIGHTS, 0)


def check(y, x):
    np.testing.assert_allclose(y, expected(x), atol=1e-4)
