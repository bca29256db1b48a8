"""Weights that a DequantizeLinear widens stay compressed, and give what the CPU provider gives."""

import re

import numpy as np
import pytest
from ml_dtypes import int4, uint4
from onnx import TensorProto

from onnxruntime_ep_embercl import Core
from plugin.ops.single_node import assert_same, integers, reals
from support.accuracy import WEIGHT_BOUND
from support.builder import Builder
from support.sessions import cpu_session, plugin_session


def codes(dtype, *shape):
    return integers(0, 16 if dtype in (int4, uint4) else 256, *shape, dtype=np.uint8).view(dtype)


def dequantized(builder, dtype, shape, axis=None, block=0, zeros=True, floats=np.float32):
    grid = [] if axis is None else [shape[axis]]
    if block:
        grid = [-(-extent // block) if i == axis else extent for i, extent in enumerate(shape)]
    inputs = [codes(dtype, *shape), np.asarray(reals(*grid) / 8, floats)]
    inputs += [codes(dtype, *grid)] if zeros else []
    return builder.node("DequantizeLinear", *inputs, axis=axis or 0, block_size=block)


def check(builder, *feeds):
    """Returns the loaded model. The CPU provider's optimizer would round activations to 8 bits."""
    model = builder.model()
    own = Core().compile_model(model.SerializeToString())
    hosted, reference = plugin_session(model), cpu_session(model, optimize=False)
    for inputs in feeds:
        expected = reference.run(None, inputs)
        assert_same(own(inputs), expected)
        assert_same(hosted.run(None, inputs), expected)
    return own


def assert_stays_compressed(builder, *feeds):
    assert (
        check(builder, *feeds).report()["weight_bytes"] <= WEIGHT_BOUND * builder.model().ByteSize()
    )


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (np.int8, {"zeros": False}),
        (np.uint8, {"axis": 1}),
        (np.int8, {"axis": 0, "block": 96}),
        (uint4, {"axis": 0, "block": 32, "zeros": False}),
        (int4, {"axis": 0, "block": 64}),
    ],
)
def test_a_product_reads_the_codes(dtype, options):
    builder = Builder(21)
    weights = dequantized(builder, dtype, [283, 203], **options)
    builder.output(builder.node("MatMul", builder.input("x", [2, 3, 283]), weights))
    assert_stays_compressed(builder, {"x": reals(2, 3, 283)})


@pytest.mark.slow
def test_a_gemm_keeps_its_attributes_in_halves():
    builder = Builder(21)
    weights = dequantized(builder, np.uint8, [200, 320], axis=0, floats=np.float16)
    inputs = builder.input("x", [320, 3], TensorProto.FLOAT16), weights, reals(200, dtype="f2")
    product = builder.node("Gemm", *inputs, transA=1, transB=1, alpha=0.5, beta=30.0)
    builder.output(product, element_type=TensorProto.FLOAT16)
    assert_stays_compressed(builder, {"x": reals(320, 3, dtype="f2")})


@pytest.mark.parametrize("options", [{"axis": 1}, {"axis": 1, "block": 10}, {}])
def test_a_lookup_reads_the_codes_and_checks_its_indices(options):
    builder = Builder(21)
    table = dequantized(builder, int4, [300, 255], **options)
    builder.output(builder.node("Gather", table, builder.input("x", [1, 3], TensorProto.INT64)))
    assert_stays_compressed(builder, {"x": np.array([[0, -1, 17]])})
    with pytest.raises(Exception, match="gather.*out of range"):
        plugin_session(builder.model()).run(None, {"x": np.array([[0, 300, 17]])})


def test_an_embedding_and_the_last_product_share_one_copy_across_branches():
    builder = Builder(21)
    table = dequantized(builder, np.int8, [300, 256], axis=0)
    dequantize = builder.nodes[0]
    rows = builder.node("Gather", table, builder.input("x", [3], TensorProto.INT64))
    branches = {}
    for name, op in ("then_branch", "Relu"), ("else_branch", "Neg"):
        body = Builder(21)
        weights = body.node("DequantizeLinear", *dequantize.input, name=f"{op}_w", axis=0)
        operands = body.node(op, rows), body.node("Transpose", weights, name=f"{op}_t")
        body.output(body.node("MatMul", *operands, name=f"{op}_y"))
        branches[name] = body.graph(name)
    builder.output(builder.node("If", builder.input("flag", [], TensorProto.BOOL), **branches))
    feeds = [{"x": np.array([0, 299, 4]), "flag": np.array(flag)} for flag in (True, False)]
    assert_stays_compressed(builder, *feeds)


@pytest.mark.parametrize(("dtype", "zeros"), [(np.int8, None), (np.uint8, []), (np.int8, [21])])
def test_an_integer_product_is_exact_on_a_byte_for_each_weight(dtype, zeros):
    """The first sum is past what a float holds. The CPU provider's own may saturate."""
    weights = codes(dtype, 603, 21)
    weights[:, 0] = np.iinfo(dtype).max
    points = (
        [] if zeros is None else [np.asarray(np.iinfo(dtype).min + integers(0, 9, *zeros), dtype)]
    )
    builder = Builder(21)
    x = builder.input("x", ["rows", 603], TensorProto.UINT8)
    product = builder.node("MatMulInteger", x, weights, np.uint8(2), *points)
    builder.output(product, element_type=TensorProto.INT32)
    model = Core().compile_model(builder.model().SerializeToString())
    assert model.report()["weight_bytes"] <= WEIGHT_BOUND * weights.nbytes
    for rows in 1, 3, 6:
        given = codes(np.uint8, rows, 603)
        given[0] = 255
        expected = (given.astype(int) - 2) @ (
            weights.astype(int) - sum(p.astype(int) for p in points)
        )
        np.testing.assert_array_equal(model(given)[0], expected)


@pytest.mark.slow
def test_a_quantized_product_reads_the_codes():
    builder = Builder(21)
    x = builder.input("x", [3, 283], TensorProto.UINT8), np.float32(0.02), np.uint8(120)
    weights = codes(np.uint8, 283, 203), np.abs(reals(203)) / 99, codes(np.uint8, 203)
    product = builder.node("QLinearMatMul", *x, *weights, np.float32(0.5), np.uint8(128))
    builder.output(product, element_type=TensorProto.UINT8)
    assert_stays_compressed(builder, {"x": codes(np.uint8, 3, 283)})


@pytest.mark.slow
def test_a_quantized_convolution_packs_its_weights_at_load(embercl):
    builder = Builder(21)
    x = builder.input("x", [1, 32, 5, 5], TensorProto.UINT8), np.float32(0.02), np.uint8(120)
    weights = codes(np.uint8, 17, 32, 3, 3), np.abs(reals(17)) / 99, np.uint8(131)
    result = builder.node("QLinearConv", *x, *weights, np.float32(0.5), np.uint8(128))
    builder.output(result, element_type=TensorProto.UINT8)
    check(builder, {"x": codes(np.uint8, 1, 32, 5, 5)})
    listing = embercl("inspect", embercl.save(builder.model()), "--primitives").stdout
    (packed,) = re.findall(r"= ByteProduct.*\n.*\n +input .*\n +input (b\d+):i8\[1,17,", listing)
    written = re.findall(r"^ *(b\d+):.* = ", listing, re.M)
    assert written and packed not in written


@pytest.mark.slow
def test_scales_that_no_kernel_takes_are_folded():
    builder = Builder(21)
    x = builder.input("x", [3, 40])
    for options in {"axis": 0}, {"axis": 0, "block": 10}, {"axis": 1, "block": 16}:
        builder.output(
            builder.node("MatMul", x, dequantized(builder, np.int8, [40, 32], **options))
        )
    check(builder, {"x": reals(3, 40)})


def test_projections_of_one_input_become_one_product(embercl):
    builder = Builder(21)
    x = builder.input("x", [3, 256])
    for width in 128, 64, 64:
        weights = dequantized(builder, uint4, [256, width], axis=0, block=32)
        product = builder.node("MatMul", x, weights)
        builder.output(builder.node("Add", product, reals(width)) if width == 64 else product)
    assert_stays_compressed(builder, {"x": reals(3, 256)})
    path = embercl.save(builder.model())
    assert embercl("inspect", path, "--primitives").stdout.count("CompressedMatMul") == 1
