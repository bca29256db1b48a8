"""Compressed weights as NNCF writes them, and narrow types, against OpenVINO's own results."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support import ir
from support.accuracy import F16_BOUND, F32_BOUND, WEIGHT_BOUND, relative_error
from support.ir import ops, ov

_random = np.random.default_rng(0)


def codes(name, shape):
    tensor = ov.Tensor(getattr(ov.Type, name), shape)
    tensor.data.view(np.uint8).flat = _random.integers(0, 256, tensor.byte_size)
    return ops.constant(tensor)


def decompressed(name, shape, grid, zeros, matrix):
    value = ops.convert(codes(name, shape), "f16")
    if zeros is not None:
        value = ops.subtract(value, ops.convert(codes(name, zeros), "f16"))
    # Powers of two, since OpenVINO may round the product to a half.
    value = ops.multiply(value, (2.0 ** _random.integers(-8, -3, grid)).astype("f2"))
    if shape != matrix:
        value = ops.reshape(value, np.int64(matrix), False)
    return ops.convert(value, "f32")


def check(package, path, inputs, bound=F32_BOUND):
    model = package.Core().compile_model(path)
    for actual, expected in zip(model(inputs), ir.reference(path, inputs), strict=True):
        assert relative_error(actual, expected) < bound
    assert model.report()["weight_bytes"] < WEIGHT_BOUND * path.with_suffix(".bin").stat().st_size


@pytest.mark.parametrize(
    ("name", "shape", "grid", "zeros"),
    [
        ("u4", [200, 3, 128], [200, 3, 1], [200, 3, 1]),
        ("u4", [200, 6, 64], [200, 6, 1], [1]),
        ("i4", [200, 6, 64], [200, 6, 1], None),
        ("nf4", [200, 6, 64], [200, 6, 1], None),
        ("u8", [200, 384], [200, 1], [200, 1]),
        ("i8", [200, 384], [200, 1], None),
    ],
)
def test_tied_weights_stay_one_compressed_copy(package, tmp_path, name, shape, grid, zeros):
    weights = decompressed(name, shape, grid, zeros, [200, 384])
    tokens = ir.parameter("tokens", [-1], np.int64)
    rows = ops.gather(weights, tokens, 0)
    model = ov.Model([rows, ops.matmul(rows, weights, False, True)], [tokens])
    # OpenVINO may round nf4's levels to halves too.
    bound = 1e-3 if name == "nf4" else F32_BOUND
    check(package, ir.save(model, tmp_path / "model.xml"), [np.array([3, 199, 0])], bound)


@pytest.mark.slow
def test_groups_may_lie_down_the_columns(package, tmp_path):
    weights = decompressed("u4", [3, 128, 200], [3, 1, 200], [3, 1, 200], [384, 200])
    x = ir.parameter("x", [-1, 384])
    path = ir.save(ov.Model([ops.matmul(x, weights, False, False)], [x]), tmp_path / "model.xml")
    check(package, path, [_random.standard_normal((3, 384), np.float32)])


def test_a_table_in_halves_is_widened_as_it_is_read(package, tmp_path):
    tokens = ir.parameter("tokens", [-1], np.int64)
    rows = ops.gather(_random.standard_normal((200, 64), np.float32), tokens, 0)
    path = ir.save(ov.Model([rows], [tokens]), tmp_path / "model.xml", compress=True)
    check(package, path, [np.array([3, 199, 0])])


def test_a_model_may_be_all_bf16(package, tmp_path):
    weights, given = (_random.standard_normal(s).astype(bfloat16) for s in ([96, 64], [5, 96]))
    x = ir.parameter("x", [-1, 96], ov.Type.bf16)
    constant = ops.constant(weights.astype("f"), ov.Type.bf16)
    y = ops.clamp(ops.matmul(x, constant, False, False), -7, 7)
    (actual,) = package.Core().compile_model(ir.save(ov.Model([y], [x]), tmp_path / "m.xml"))(given)
    assert actual.dtype == bfloat16
    expected = np.clip(given.astype("f") @ weights.astype("f"), -7, 7)
    assert relative_error(actual, expected) < F16_BOUND
