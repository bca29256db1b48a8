"""Layers against OpenVINO's own results."""

import numpy as np
import pytest

from support import ir
from support.ir import ops, ov
from support.ir_layers import CASES


@pytest.mark.parametrize("name", CASES)
def test_a_layer_means_what_it_does_in_openvino(embercl, tmp_path, name):
    results = [ops.result(output) for output in CASES[name]()]
    path = ir.save(ov.Model(results, []), tmp_path / "model.xml")
    pairs = zip(embercl.run(path), ir.reference(path, {}), strict=True)
    for index, (actual, expected) in enumerate(pairs):
        np.testing.assert_allclose(actual, expected, 1e-4, 1e-5, err_msg=f"{index}", strict=True)


@pytest.mark.parametrize("shape", [[2, 3, 8], [3, 8]])
def test_an_rms_normalization_with_scalars_of_three_axes_is_recognized(embercl, tmp_path, shape):
    x, values = ir.parameter("x", shape), np.random.default_rng(0).standard_normal(shape, "f")
    two, epsilon, one = np.float32([2, 0.25, 1]).reshape(3, 1, 1, 1)
    root = ops.sqrt(ops.add(ops.reduce_mean(ops.power(x, two), np.int64([2]), True), epsilon))
    model = ov.Model([ops.multiply(x, ops.divide(one, root))], [x])
    path = ir.save(model, tmp_path / "model.xml", compress=True)
    # OpenVINO's own fusion loses the axis that the scalars add.
    expected = values / np.sqrt((values**two).mean(-1, keepdims=True) + epsilon)
    np.testing.assert_allclose(embercl.run(path, x=values)[0], expected, 1e-5, strict=True)
    assert "= Normalize" in embercl("inspect", path, "--primitives").stdout


def test_normalizing_over_no_axes_gives_ones_and_keeps_zeros(embercl, tmp_path):
    """With an input, because OpenVINO crashes when it folds this layer."""
    x, values = ir.parameter("x", [1, 4]), np.float32([[-2, 0, 3, 1e-5]])
    layer = ops.normalize_l2(x, np.int64([]), 0.1, "add")
    path = ir.save(ov.Model([layer], [x]), tmp_path / "model.xml")
    np.testing.assert_array_equal(embercl.run(path, x=values), ir.reference(path, [values]))


@pytest.mark.parametrize("mode", ["linear", "linear_onnx", "cubic"])
def test_interpolated_bytes_are_rounded_and_saturate(embercl, tmp_path, mode):
    """With an input, because OpenVINO drops the fraction in some modes when it folds this layer."""
    # Even, so that no result lies halfway between two integers.
    values = np.uint8([[[[0, 254, 10, 16], [8, 200, 4, 90]]]])
    x = ir.parameter("x", values.shape, np.uint8)
    layer = ir.opset(11).interpolate(x, np.int64([2, 9]), mode, "sizes", axes=np.int64([2, 3]))
    path = ir.save(ov.Model([layer], [x]), tmp_path / "model.xml")
    np.testing.assert_array_equal(embercl.run(path, x=values), ir.reference(path, [values]))


def test_a_cut_after_a_new_axis_and_an_index_gives_what_numpy_gives(embercl, tmp_path):
    x, values = ir.parameter("x", [2, 5, 2]), np.arange(20, dtype="f").reshape(2, 5, 2)
    bounds = np.int64([[0, -1, -1], [0, 0, -6], [1, 1, -1]])
    layer = ops.strided_slice(x, *bounds, [0] * 3, [0] * 3, [1, 0, 0], [0, 1, 0])
    path = ir.save(ov.Model([layer], [x]), tmp_path / "model.xml")
    np.testing.assert_array_equal(embercl.run(path, x=values)[0], values[None, -1, -1:-6:-1])


def test_random_layers_keep_to_their_ranges_and_chances(embercl, tmp_path):
    bounds = np.float32(-2), np.float32(6)
    uniform = ops.random_uniform(np.int64([100, 100]), *bounds, "f32", 3, 4)
    classes = ops.multinomial(np.float32([[0, 3, 1]]), np.int64([10000]), "i64", True, False, 3, 5)
    path = ir.save(ov.Model([uniform, classes], []), tmp_path / "model.xml")
    numbers, drawn = embercl.run(path)
    # Five deviations.
    np.testing.assert_allclose(
        np.histogram(numbers, [-9, -2, 0, 6, 9])[0], [0, 2500, 7500, 0], 0.087
    )
    np.testing.assert_allclose(np.bincount(drawn[0]), [0, 7500, 2500], 0.087)
    np.testing.assert_array_equal(embercl.run(path)[0], numbers)


def test_a_real_transform_takes_minus_one_for_the_usual_size(embercl, tmp_path):
    """OpenVINO's CPU plugin fails on it."""
    x, values = ir.parameter("x", [3, 6]), np.arange(18, dtype="f").reshape(3, 6) ** 2
    axes, sizes = np.int64([0, 1]), np.int64([-1, -1])
    there_and_back = ops.irdft(ops.rdft(x, axes, sizes), axes, sizes)
    path = ir.save(ov.Model([there_and_back], [x]), tmp_path / "model.xml")
    np.testing.assert_allclose(embercl.run(path, x=values)[0], values, atol=1e-4, strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[6, 8], [4, 3]])
def test_a_spectrum_is_padded_or_cut_as_in_numpy(embercl, tmp_path, sizes):
    values = np.random.default_rng(0).standard_normal((4, 3, 2), "f")
    x = ir.parameter("x", values.shape)
    layer = ops.irdft(x, np.int64([0, 1]), np.int64(sizes))
    path = ir.save(ov.Model([layer], [x]), tmp_path / "model.xml")
    expected = np.fft.irfftn(values @ [1, 1j], sizes, [0, 1])
    np.testing.assert_allclose(embercl.run(path, x=values)[0], expected, atol=1e-6)
