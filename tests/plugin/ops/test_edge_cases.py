"""Odd nodes that the CPU provider runs. Each is run too, or left to it, and never fails."""

import numpy as np
import pytest

from plugin.ops.single_node import Node, assert_same, integers, reals
from support.sessions import cpu_session, plugin_session

i32, f16, f32 = np.int32, np.float16, np.float32
EXTREMES = f32([-np.inf, np.inf, np.nan, 0, 1, -1])
OVERHANG = {"kernel_shape": [3, 3], "strides": [2, 2]}


def ones(*shape):
    return np.ones(shape, f32)


def masked_attention(mask):
    queries = reals(1, 1, 3, 8)
    queries[0, 0, 0, 0] = np.nan
    return Node("Attention", queries, reals(1, 1, 2, 8), reals(1, 1, 2, 8), mask, opset=24)


def without_shapes(node):
    """With them, shape inference would reject some of these before a provider saw them."""
    model = node.model()
    for value in model.graph.input:
        value.type.tensor_type.ClearField("shape")
    return model


# fmt: off
RUN = [
    Node("ReduceSum", reals(3, 4, 5), [2, -1]),
    Node("ReduceSum", reals(), [0]),
    Node("ReduceMean", reals(0, 3), [0]),
    Node("ArgMax", reals()),
    Node("Squeeze", reals(1, 3), [0, -2]),
    Node("Reshape", reals(0, 6), np.array([0, -1, 2]), allowzero=1),
    Node("Pad", reals(2, 3), [1, 2, 1, 0], None, [1, -1]),
    Node("Slice", reals(5), [3], [2**63 - 1], [0], [-1]),
    Node("Tile", reals(2, *[1] * 19), [1] * 19 + [3]),
    Node("MeanVarianceNormalization", reals(2, 3, 4), axes=[2, 2]),
    Node("MeanVarianceNormalization", reals(2, 3, 4)),
    Node("BatchNormalization", reals(5), ones(1), reals(1), reals(1), ones(1)),
    Node("LRN", reals(1, 3, 2, 2), size=65537, alpha=1e4),
    Node("com.microsoft.SkipLayerNormalization", reals(4, 3, 4), reals(2, 3, 4), reals(4)),
    Node("MaxPool", reals(1, 1, 2, 2), kernel_shape=[3, 3]),
    Node("MaxPool", reals(1, 1, 2, 2), kernel_shape=[5, 5], strides=[2, 2], ceil_mode=1),
    Node("MaxPool", reals(1, 1, 2, 2), outputs=2, **OVERHANG),
    Node("MaxPool", reals(0, 1, 0), kernel_shape=[2], pads=[1, 1]),
    *(Node("AveragePool", reals(1, 1, 2, 2), count_include_pad=1, opset=opset, **OVERHANG)
      for opset in (11, 19)),
    Node("AveragePool", reals(1, 1, 2), kernel_shape=[2], dilations=[3], pads=[1, 1]),
    Node("LpPool", reals(1, 1, 2, 2), kernel_shape=[2, 2], p=-1),
    Node("Conv", reals(1, 1, 0, 2), reals(1, 1, 1, 1), pads=[1, 1, 1, 1]),
    Node("ConvTranspose", reals(1, 1, 0), reals(1, 1, 3)),
    Node("Conv", reals(1, 0, 2, 2), reals(2, 0, 1, 1), reals(2)),
    Node("Conv", reals(1, 0, 2, 2), [reals(0, 1, 1)] * 2),
    Node("Conv", reals(1, 1, 2, 2), reals(0, 1, 1, 1)),
    Node("ConvTranspose", reals(1, 1, 2), reals(1, 0, 3)),
    Node("Gemm", reals(3), reals(3, 2)),
    Node("Gemm", reals(3), reals(1, 2), transA=1),
    Node("Pow", f32([-1, -1, -2]), np.array([2**24 + 1, 2**40, -3])),
    # The first query is NaN. It sees a key, or none.
    *(masked_attention(mask) for mask in [
        np.array([[1, 1], [0, 0], [1, 0]], bool),
        np.array([[0, 0], [1, 1], [0, 1]], bool),
        f32([[0, -np.inf], [-np.inf, -np.inf], [0, 1]]),
        f32([[-np.inf, -np.inf], [np.finfo(f32).min] * 2, [0, np.inf]]),
    ]),
    Node("GatherND", reals(2, 3), integers(0, 3, 4, 1), batch_dims=1),
    Node("Clip", reals(), f32([0]), f32([1])),
    Node("Clip", EXTREMES, f32(0)),
    Node("Clip", EXTREMES, None, f32(0)),
    Node("Clip", EXTREMES, min=0.0, opset=6),
    Node("Clip", EXTREMES.astype(f16), f16(0)),
    Node("Clip", EXTREMES, np.array(np.nan, f32), f32(np.nan)),
]

LEFT_TO_THE_CPU = [
    Node("Conv", reals(1, 1, 4), reals(1, 1, 2), pads=[-1, 0]),
    Node("ConvTranspose", reals(1, 1, 4), reals(1, 1, 2), pads=[-1, 0]),
    Node("Conv", reals(1, 1, 2, 2, 2, 2), reals(1, 1, 1, 1, 1, 2), strides=[1] * 4),
    Node("MaxPool", reals(1, 1, 4), kernel_shape=[2], strides=[2**30]),
    Node("ReduceL2", np.array([3, 4]) * (10**12 + 1)),
    Node("ReduceLogSum", i32([485165195])),
    Node("ReduceLogSumExp", i32([10**9 + 1] * 3)),
]
# fmt: on


@pytest.mark.parametrize("node", RUN, ids=str)
def test_an_odd_node_gives_what_the_cpu_gives(node):
    model = without_shapes(node)
    actual = plugin_session(model, optimize=False).run(None, node.feeds)
    expected = cpu_session(model).run(None, node.feeds)
    assert_same(actual, expected)
    # Next to the largest float, the tolerance would hide any other error.
    if node.op == "Clip":
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("node", LEFT_TO_THE_CPU, ids=str)
def test_a_node_that_cannot_run_is_not_claimed(node):
    model = without_shapes(node)
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        plugin_session(model, optimize=False)
    actual = plugin_session(model, optimize=False, allow_cpu=True).run(None, node.feeds)
    assert_same(actual, cpu_session(model).run(None, node.feeds))
