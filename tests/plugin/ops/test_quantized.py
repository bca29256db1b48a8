"""Products of bytes, and what ONNX Runtime's static quantizer writes, against its CPU provider."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

import onnxruntime_ep_embercl as package
from plugin.ops.single_node import Node, integers, reals
from support.builder import Builder
from support.sessions import cpu_session, plugin_session

IMAGES = reals(4, 3, 12, 12)


def any_bytes(dtype, *shape):
    return integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, *shape, dtype=dtype)


def constant(array):
    return list(array) if array.ndim else array[()]


@pytest.mark.parametrize(
    ("left", "right", "stored"), [(np.uint8, np.int8, constant), (np.int8, np.uint8, np.asarray)]
)
def test_a_product_of_bytes_is_exact_with_a_zero_point_for_each_row_and_column(left, right, stored):
    a, b = any_bytes(left, 5, 2100), any_bytes(right, 2100, 7)
    a[0], b[:, 0] = np.iinfo(left).max, np.iinfo(right).max
    zeros = any_bytes(left, 5), any_bytes(right, 7)
    (product,) = Node("MatMulInteger", a, stored(b), zeros[0], stored(zeros[1])).on_plugin()
    expected = (a.astype(int) - zeros[0][:, None]) @ (b.astype(int) - zeros[1])
    np.testing.assert_array_equal(product, expected)


@pytest.mark.parametrize(("groups", "channels"), [(1, 32), (2, 3), (4, 1)])
def test_a_convolution_of_bytes_is_exact(groups, channels):
    x, w = any_bytes(np.uint8, 2, groups * channels, 7, 6), any_bytes(np.uint8, 4, channels, 3, 2)
    options = {"group": groups, "pads": [1, 2, 0, 1], "strides": [2, 1], "dilations": [1, 2]}
    node = Node("ConvInteger", x, constant(w), np.array(99, np.uint8), np.uint8(7), **options)
    np.testing.assert_array_equal(node.on_plugin(), node.on_cpu())


def residual_network():
    builder = Builder(opset=17)

    def convolved(x, inputs, size):
        weights = reals(64, inputs, size, size) / (size * inputs**0.5)
        return builder.node("Conv", x, weights, reals(64), pads=[size // 2] * 4)

    x = builder.node("Relu", convolved(builder.input("x", ["batch", 3, 12, 12]), 3, 1))
    x = builder.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    gated = convolved(x, 64, 3)
    x = builder.node("Add", x, builder.node("Mul", gated, builder.node("Sigmoid", gated)))
    x = builder.node("Flatten", builder.node("GlobalAveragePool", x))
    builder.output(builder.node("Gemm", x, reals(10, 64), reals(10), transB=1), ["batch", 10])
    return builder.model()


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([{"x": IMAGES}])

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize(
    ("form", "activations", "per_channel"), [("QDQ", "QInt8", True), ("QOperator", "QUInt8", False)]
)
def test_a_statically_quantized_network_keeps_its_bytes(tmp_path, form, activations, per_channel):
    path = tmp_path / "quantized.onnx"
    quantization.quantize_static(
        residual_network(),
        path,
        Calibration(),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        reduce_range=True,  # Without VNNI, the CPU provider saturates sums of two products.
        activation_type=quantization.QuantType[activations],
    )
    model = onnx.load(path)
    (expected,) = cpu_session(model).run(None, {"x": IMAGES})
    (actual,) = plugin_session(model).run(None, {"x": IMAGES})
    # A last bit can move a value by a whole step.
    assert np.abs(actual - expected).max() <= 1.1 * np.ptp(expected) / 255
    assert np.mean(np.isclose(actual, expected)) > 0.8
    assert package.Core().compile_model(path).report()["weight_bytes"] < 1.15 * path.stat().st_size
