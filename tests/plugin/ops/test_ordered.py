"""Sorting, scattering and running totals at sizes that take several passes, and exact rounding."""

import numpy as np
import pytest

from plugin.ops.single_node import Node, assert_same, integers, reals


@pytest.mark.parametrize(("columns", "k"), [(1, 1), (33, 33), (2053, 5), (2053, 300), (300, 300)])
def test_top_k_takes_the_first_of_equal_elements(columns, k):
    x = integers(-50, 50, 2, columns, dtype=np.float32)
    values, indices = Node("TopK", x, [k], outputs=2).on_plugin()
    expected = np.argsort(-x, stable=True)[:, :k]
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_array_equal(values, np.take_along_axis(x, expected, -1))


def test_top_k_counts_nan_as_the_greatest():
    x = reals(3, 70)
    x[:, ::9] = np.nan
    x[:, 5] = np.inf
    _, indices = Node("TopK", x, [10], outputs=2).on_plugin()
    np.testing.assert_array_equal(indices[:, :9], [[*range(0, 70, 9), 5]] * 3)


@pytest.mark.parametrize(("exclusive", "reverse"), [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_a_long_running_sum_is_exact_on_integers(exclusive, reverse):
    x = integers(-(2**40), 2**40, 4099, 2)
    step = -1 if reverse else 1
    node = Node("CumSum", x, np.int64(0), exclusive=exclusive, reverse=reverse)
    assert_same(node.on_plugin(), [x[::step].cumsum(0)[::step] - exclusive * x])


def test_repeated_indices_add_up_in_their_order():
    data, indices, updates = reals(7, 3), integers(-7, 7, 1031, 1), reals(1031, 3) * 1e3
    expected = data.copy()
    np.add.at(expected, indices[:, 0], updates)
    (actual,) = Node("ScatterND", data, indices, updates, reduction="add").on_plugin()
    np.testing.assert_array_equal(actual, expected)


def test_the_last_of_repeated_indices_wins():
    node = Node("ScatterElements", reals(3, 40), integers(-40, 40, 2, 61), reals(2, 61), axis=1)
    assert_same(node.on_plugin(), node.on_cpu())


def test_quantizing_rounds_as_the_cpu_does_next_to_ties():
    scales = np.abs(reals(64, 1)) + np.float32(0.01)
    ties = (np.arange(-128, 128, dtype=np.float32) + np.float32(0.5)) * scales
    near = [(ties.view(np.int32) + step).view(np.float32) for step in range(-2, 3)]
    x = np.concatenate([*near, np.tile(np.float32([np.inf, -np.inf, 0, 3e38]), (64, 1))], 1)
    with np.errstate(over="ignore"):
        expected = np.clip(np.rint(x / scales), -128, 127).astype(np.int8)
    node = Node("QuantizeLinear", x, scales[:, 0], np.zeros(64, np.int8), axis=0)
    assert_same(node.on_plugin(), [expected])
