"""RoiAlign, DeformConv, AffineGrid, Col2Im and MaxUnpool."""

import numpy as np
import pytest

from plugin.ops.single_node import (
    Node,
    assert_left_to_the_cpu,
    assert_out_of_range,
    assert_same,
    assert_same_in_one_session,
    integers,
    reals,
    some_of,
)

f32 = np.float32


def roi_align(boxes=9, side=11, opset=16, **attributes):
    """Some boxes reach out of the image."""
    corners = reals(boxes, 2) * 4 + 3
    edges = np.concatenate([corners, corners + np.abs(reals(boxes, 2)) * 7], 1)
    inputs = reals(2, 4, side, 9), edges, integers(0, 2, boxes)
    return Node("RoiAlign", *inputs, opset=opset, output_height=3, output_width=2, **attributes)


def unpool(*rest):
    indices = np.arange(96).reshape(2, 2, 4, 6)[..., ::2, 1::2].copy()
    return Node("MaxUnpool", reals(2, 2, 2, 3), indices, *rest, kernel_shape=[2, 2], strides=[2, 2])


# fmt: off
CASES = [
    Node("DeformConv", reals(2, 6, 5, 7), list(reals(4, 3, 3, 2)), reals(2, 36, 3, 6) * 2, reals(4),
         reals(2, 18, 3, 6), group=2, offset_group=3, pads=[1, 0, 1, 1], strides=[2, 1],
         dilations=[1, 2]),
    Node("DeformConv", reals(1, 3, 4, 4), reals(5, 3, 1, 1), reals(1, 2, 4, 4) * 1e9),
    Node("DeformConv", reals(0, 3, 4, 4), reals(5, 3, 2, 2), reals(0, 8, 3, 3)),
    roi_align(mode="max", sampling_ratio=3),
    roi_align(mode="max", spatial_scale=0.5),
    roi_align(opset=10, sampling_ratio=2, spatial_scale=0.3),
    Node("Col2Im", reals(2, 12, 12), [5, 6], np.array([3, 2]), strides=[2, 1], dilations=[1, 3],
         pads=[1, 0, 2, 1]),
    roi_align(coordinate_transformation_mode="output_half_pixel"),
    Node("Col2Im", reals(1, 4, 3), [10], [2], strides=[4]),
    Node("Col2Im", reals(1, 8, 8), [3, 3, 3], [2, 2, 2]),
    Node("AffineGrid", reals(2, 2, 3), np.array([2, 3, 5, 4])),
    Node("AffineGrid", reals(1, 3, 4), [1, 1, 2, 3, 4], align_corners=1),
    Node("AffineGrid", reals(2, 2, 3), np.array([2, 3, 1, 4]), align_corners=1),
    Node("AffineGrid", reals(2, 2, 3), np.array([2, 3, 4, 1])),
    Node("MaxUnpool", reals(1, 2, 3), np.array([[[0, 3, 3], [9, 5, 7]]]), kernel_shape=[3],
         strides=[2], pads=[1, 1]),
    Node("DeformConv", reals(1, 1, 1, 1), reals(1, 1, 2, 2), reals(1, 8, 0, 0)),
]
# fmt: on


@pytest.mark.parametrize("node", some_of(CASES), ids=str)
def test_a_node_gives_what_the_cpu_gives(node):
    assert_same(node.on_plugin(), node.on_cpu())


def test_one_session_pools_any_number_of_boxes():
    assert_same_in_one_session([roi_align(), roi_align(0), roi_align(1, 1), roi_align(40, 30)])


def test_a_box_of_any_size_ends_and_counts_only_what_is_inside():
    image = np.ones((1, 1, 4, 4), f32)
    wild = [[3, 3, 1, 1], [0, 0, 1e30, 1e30], [-3e38, -3e38, 3e38, 3e38], [0, 0, np.nan, np.inf]]
    boxes = f32([[-5000, -5000, 5000, 5000], *wild])
    (pooled,) = Node("RoiAlign", image, boxes, np.zeros(5, np.int64)).on_plugin()
    # Six samples of each 10,000 are within a pixel of the image.
    np.testing.assert_allclose(pooled.ravel(), [36e-8, 0, 0, 0, 0], 1e-6, 1e-30)


def test_an_index_out_of_range_fails_that_run_alone():
    assert_out_of_range(roi_align(), "x2", [2, -1, 2**32])
    assert_out_of_range(unpool(), "x1", [96, -1, 2**32])


def test_unpooling_to_a_given_shape_is_left_to_the_cpu():
    assert_left_to_the_cpu(unpool([2, 2, 5, 7]))


@pytest.mark.parametrize("rank", some_of([3, 1]))
def test_one_offset_for_all_taps_is_a_convolution_of_a_moved_input(rank):
    """The CPU provider has only two axes."""
    x, weights = reals(1, 2, *[4] * rank), reals(3, 2, *[2] * rank)
    offsets = np.zeros((1, 2**rank, rank, *[3] * rank), f32)
    offsets[:, :, -1] = 0.25
    moved = 0.75 * x + 0.25 * np.pad(x[..., 1:], [(0, 0)] * (rank + 1) + [(0, 1)])
    node = Node("DeformConv", x, weights, offsets.reshape(1, -1, *[3] * rank))
    assert_same(node.on_plugin(), Node("Conv", moved, weights).on_cpu())
