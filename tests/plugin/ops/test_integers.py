"""Integer operators are exact, on the device and where the host folds them.

The expected values are Python's: the CPU provider goes through float64, so it is off past 2^53.
"""

import math

import numpy as np
import pytest
from onnx import TensorProto, helper

from plugin.ops.single_node import Node, assert_same, some_of
from support.builder import Builder
from support.sessions import plugin_session

i32, i64, u64 = np.int32, np.int64, np.uint64


def assert_exact(op, inputs, expected, **attributes):
    """Runs the node on inputs, and then on constants, which the host computes with."""
    for given in (inputs, [list(x) for x in inputs]):
        (actual,) = Node(op, *given, **attributes).on_plugin()
        assert actual.dtype == inputs[0].dtype
        assert actual.ravel().tolist() == expected


def reduce_rows(op, rows, expected):
    assert_exact(op, [rows], expected, axes=[1], opset=13)


@pytest.mark.parametrize(
    ("start", "limit", "step"),
    [
        (1_700_000_000_000_000_001, 1_700_000_000_000_000_101, 10),
        (0, 2**60 + 1, 2**60),
        (-(2**63), 2**63 - 1, 2**62),
        (2**63 - 1, -(2**63), -(2**63)),
        (2**60 + 1, 2**60, 1),
    ],
)
def test_a_range_has_every_element(start, limit, step):
    (actual,) = Node("Range", np.array(start), np.array(limit), np.array(step)).on_plugin()
    assert actual.tolist() == list(range(start, limit, step))


def test_a_whole_float_exponent_is_exact():
    bases, exponents = [3, -3, 3, 2**53 + 1, 0, 2, -1], [17, 3, 39, 1, 0, -1, -3]
    assert_exact(
        "Pow", [i64(bases), np.float32(exponents)], [3**17, -27, 3**39, 2**53 + 1, 1, 0, -1]
    )


def test_a_fractional_exponent_rounds_down():
    bases = [0, 1, 2, 16, 81, 10**8 - 1, 10**8, 2**31 - 1]
    bases += np.random.default_rng(0).integers(2, 2**31, 100).tolist()
    cases = [(base, quarters) for base in bases for quarters in (1, 2, 3, 5)] + [(9, 62)]
    expected = [math.isqrt(math.isqrt(base**quarters)) for base, quarters in cases]
    bases, quarters = zip(*cases, (1, -2), (4, -2), strict=True)
    assert_exact("Pow", [i64(bases), np.float32(quarters) / 4], [*expected, 1, 0])


@pytest.mark.parametrize("dtype", [i32, i64])
def test_a_mean_does_not_overflow(dtype):
    top = int(np.iinfo(dtype).max)
    rows = [[top, top, top - 1], [-top, -top, -top - 1], [-7, 2, 0], [6, -1, 0], [-6, 1, 0]]
    reduce_rows("ReduceMean", dtype(rows), [top - 1, -top, -1, 1, -1])


def test_a_norm_is_the_exact_root():
    rows = [[300000003, -400000004], [2**31 - 2, 65535], [2**31 - 2, 65536], [0, 0], [1, 1]]
    rows += np.random.default_rng(0).integers(-(2**30), 2**30, (200, 2)).tolist()
    reduce_rows("ReduceL2", i32(rows), [math.isqrt(a * a + b * b) for a, b in rows])


@pytest.mark.parametrize(
    "op", ["ReduceSum", "ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceProd"]
)
def test_a_result_past_32_bits_saturates_as_on_the_cpu(op):
    low = -(2**31)
    rows = i32([[2e9, 2e9, -2e9, -2e9, 7], [low] * 5, [low, low, low, 9, 0], [2e9, 2e9, 1, 1, 1]])
    node = Node(op, rows, [1])
    assert_same(node.on_plugin(), node.on_cpu())


def test_the_host_computes_a_shape_from_unsigned_integers():
    builder = Builder(opset=18)
    x = builder.input("x", [1], TensorProto.UINT64)
    quotient = builder.node("Div", builder.node("Max", x, u64([5])), u64([2**62]))
    shape = builder.node("Cast", quotient, to=TensorProto.INT64)
    builder.output(builder.node("ConstantOfShape", shape))
    (zeros,) = plugin_session(builder.model()).run(None, {"x": u64([2**64 - 1])})
    assert zeros.shape == (3,)


@pytest.mark.parametrize(
    ("source", "target"),
    some_of([("f4", "i4"), ("u4", "f4"), ("f2", "u2"), ("i2", "f2"), ("i8", "u8"), ("?", "i1")]),
)
def test_a_bit_cast_keeps_the_bits_on_the_host_and_the_device(source, target):
    floats = np.float32([0, -0.0, 1.5, -2e-40, -6e-8, np.inf, 65504, -7])
    x = floats != 0 if source == "?" else floats.astype(f"f{source[1]}").view(source)
    to = helper.np_dtype_to_tensor_dtype(np.dtype(target))
    for given in x, list(x):
        (actual,) = Node("BitCast", given, to=to, opset=26).on_plugin()
        assert (actual.dtype, actual.tobytes()) == (target, x.tobytes())
