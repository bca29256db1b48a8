"""Sums of millions of terms, against float64. Equal terms are the worst case for drift."""

import time

import numpy as np
import pytest

from plugin.ops.single_node import Node, assert_same, reals
from support.accuracy import F32_BOUND, relative_error
from support.builder import Builder
from support.sessions import plugin_session

LONG = 1 << 22


@pytest.fixture(params=["equal", "positive"])
def terms(request):
    if request.param == "equal":
        return np.full(LONG, 0.1, np.float32)
    return np.random.default_rng(0).random(LONG, np.float32)


def assert_close(node, expected):
    (actual,) = node.on_plugin()
    assert relative_error(actual.ravel(), np.ravel(expected)) <= F32_BOUND


@pytest.mark.parametrize(
    ("op", "left", "right"),
    [
        ("MatMul", (1, -1), (-1, 1)),
        ("Conv", (1, -1, 4, 4), (1, -1, 4, 4)),
        ("Conv", (1, 1, -1, 2), (1, 1, -1, 2)),
    ],
)
def test_a_dot_product_does_not_drift(terms, op, left, right):
    node = Node(op, terms.reshape(left), terms.reshape(right))
    assert_close(node, np.square(terms, dtype=np.float64).sum())


def test_a_mean_does_not_drift(terms):
    expected = terms.mean(dtype=np.float64)
    assert_close(Node("ReduceMean", terms), expected)
    image = terms.reshape(1, 1, 2048, 2048)
    assert_close(Node("AveragePool", image, kernel_shape=[2048, 2048]), expected)


def test_a_running_sum_does_not_drift(terms):
    rows = terms.reshape(-1, 256)
    assert_close(Node("CumSum", rows, np.int64(0)), rows.cumsum(0, np.float64))


def test_updates_of_one_slot_do_not_drift(terms):
    updates = terms[: 1 << 16]
    indices = np.zeros(updates.size, np.int64)
    node = Node("ScatterElements", np.zeros(1, np.float32), indices, updates, reduction="add")
    assert_close(node, updates.sum(dtype=np.float64))


def test_a_normalization_does_not_drift(terms):
    terms[::1000] = 1
    wide = terms.astype(np.float64)
    node = Node("InstanceNormalization", terms.reshape(1, 1, 2048, 2048), [1.0], [0.0])
    assert_close(node, (wide - wide.mean()) / np.sqrt(wide.var() + 1e-5))
    assert_close(Node("Softmax", terms), np.exp(wide) / np.exp(wide).sum())


def test_attention_over_a_million_keys_does_not_drift(terms):
    keys = terms.reshape(1, 1, -1, 4)
    rows = keys[0, 0].astype(np.float64)
    weights = np.exp(rows.sum(1) / 2)
    node = Node("Attention", np.ones((1, 1, 1, 4), np.float32), keys, keys, opset=23)
    assert_close(node, weights @ rows / weights.sum())


def test_the_longest_row_is_added_up():
    builder = Builder()
    row = builder.node("Expand", builder.input("x", [1]), np.int64([2**31 - 1]))
    builder.output(builder.node("ReduceSum", row))
    session = plugin_session(builder.model(), optimize=False)
    (total,) = session.run(None, {"x": np.float32([0.1])})
    assert relative_error(total, [0.1 * (2**31 - 1)]) <= F32_BOUND


@pytest.mark.parametrize("include_pad", [0, 1])
def test_a_wide_window_counts_as_the_cpu_does(include_pad):
    window = {"kernel_shape": [21, 22, 23], "strides": [3, 2, 4], "pads": [10, 3, 20, 9, 18, 2]}
    node = Node(
        "AveragePool", reals(2, 3, 6, 5, 7), ceil_mode=1, count_include_pad=include_pad, **window
    )
    assert_same(node.on_plugin(), node.on_cpu())


def test_padding_costs_a_window_no_time():
    x = reals(1, 2, 8, 8)
    node = Node("MaxPool", x, kernel_shape=[200_001] * 2, pads=[100_000] * 4, outputs=2)
    session = plugin_session(node.model())
    session.run(None, node.feeds)
    start = time.perf_counter()
    maxima, places = session.run(None, node.feeds)
    assert time.perf_counter() - start < 1
    np.testing.assert_array_equal(maxima, np.broadcast_to(x.max((2, 3), keepdims=True), x.shape))
    np.testing.assert_array_equal(x.ravel()[places], maxima)
