"""Steps with compressed weights, and with the narrow types."""

import ml_dtypes
import numpy as np
from onnx import TensorProto

from system.random_graphs.extents import count, is_fixed, shape_of

CODES = {np.int8: 8, np.uint8: 8, ml_dtypes.int4: 4, ml_dtypes.uint4: 4}


def _codes(draft, dtype, shape):
    return np.asarray(draft.numbers.integers(0, 2 ** CODES[dtype], shape), np.uint8).view(dtype)


def _matrix(draft, rows, columns):
    """A dequantized constant whose elements lie within 1, in any of the forms that ONNX has."""
    dtype, is_transposed = draft.choose(*CODES), draft.chance(0.3)
    shape = [columns, rows] if is_transposed else [rows, columns]
    axis, block = draft.choose(0, 1), draft.choose(0, 0, 0, 5, 16, 16, 48)
    grid = draft.choose([], [shape[axis]])
    if block:
        grid = [-(-extent // block) if i == axis else extent for i, extent in enumerate(shape)]
    scales = np.asarray(draft.array(grid) / 2 ** CODES[dtype], np.float32)
    zeros = [_codes(draft, dtype, grid)] if draft.chance(0.6) else []
    inputs = _codes(draft, dtype, shape), scales, *zeros
    name = draft.node("DequantizeLinear", *inputs, axis=axis, block_size=block)
    return draft.node("Transpose", name, perm=[1, 0]) if is_transposed else name


def compressed_products(draft, x):
    """A first product makes the rows long enough for the others to stay compressed."""
    if not is_fixed(x.shape[-1]) or count(x.shape[:-1]) > draft.most_elements / 16:
        return None

    def product(left, width):
        depth = int(left.shape[-1, 0])
        shape, size = shape_of(*left.shape[:-1], width), left.size * depth**0.5 / 2
        return draft.apply("MatMul", left, _matrix(draft, depth, width), shape=shape, size=size)

    wide = product(x, draft.choose(16, 21, 32, 70))
    return [product(wide, draft.choose(3, 8, 16)) for _ in range(draft.choose(1, 2))][-1]


def compressed_lookup(draft, x):
    rows, width, leading = draft.choose(2, 9), draft.choose(7, 16, 35), x.shape[:2]
    if count(leading) * width > draft.most_elements:
        return None
    indices = draft.feed(leading, [draft.numbers.integers(-rows, rows, run) for run in leading.T])
    table = _matrix(draft, rows, width)
    return draft.apply("Gather", table, indices, shape=shape_of(*leading, width), size=1)


def through_a_narrow_type(draft, x):
    if not x.exact:
        return None
    if draft.chance(0.4):
        narrow = draft.node("Cast", x, to=TensorProto.BFLOAT16)
        return draft.apply("Cast", narrow, shape=x.shape, size=x.size, to=TensorProto.FLOAT)
    step = np.float32(0.1), _codes(draft, draft.choose(ml_dtypes.int4, ml_dtypes.uint4), [])
    codes = draft.node("QuantizeLinear", x, *step)
    return draft.apply("DequantizeLinear", codes, *step, shape=x.shape, size=2)


def _quantized(draft, x):
    step = np.float32(0.05), _codes(draft, draft.choose(np.int8, np.uint8), [])
    return draft.node("DequantizeLinear", draft.node("QuantizeLinear", x, *step), *step)


def quantized_product(draft, x):
    """Both operands are dequantized, as static quantization leaves them."""
    convolves = x.rank in (3, 4) and x.shape.all() and draft.chance(0.7)
    depth, width = x.shape[1 if convolves else -1], draft.choose(2, 5, 8)
    if not x.exact or not is_fixed(depth) or not depth.all():
        return None
    if count(x.shape) * width > draft.most_elements * depth[0]:
        return None
    dtype, grid = draft.choose(np.int8, np.uint8), draft.choose([], [width])
    window = [draft.choose(1, 3)] * (x.rank - 2)
    weights = draft.node(
        "DequantizeLinear",
        _codes(draft, dtype, [width, depth[0], *window] if convolves else [depth[0], width]),
        np.asarray(draft.array(grid) / 256, np.float32),
        *([_codes(draft, dtype, grid)] if draft.chance(0.6) else []),
        axis=0 if convolves else 1,
    )
    operands, size = (_quantized(draft, x), weights), 12 * depth[0] ** 0.5
    if not convolves:
        return draft.apply("MatMul", *operands, shape=shape_of(*x.shape[:-1], width), size=size)
    shape, pads = shape_of(x.shape[0], width, *x.shape[2:]), [side // 2 for side in window] * 2
    return draft.apply("Conv", *operands, draft.array([width]), shape=shape, size=size, pads=pads)


STEPS = {
    quantized_product: 1,
    compressed_products: 1,
    compressed_lookup: 0.5,
    through_a_narrow_type: 1,
}
