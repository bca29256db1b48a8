"""Layers whose meaning differs from their ONNX counterpart's, each case a list of outputs.

The operands are constants, so that the host computes most cases and few kernels are built.
"""

import numpy as np

from support import ir
from support.ir import ops, opset, ov

c = ops.constant


def real(*shape, seed=0):
    return c(np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32))


def f32(value):
    return c(np.array(value, np.float32))


def i64(value):
    return c(np.array(value, np.int64))


X = real(2, 4, 5, 6)
SIGNED = c(np.array([7, -7, 7, -7, 6], np.int32)), c(np.array([2, 2, -2, -2, 3], np.int32))
ONES = [1, 1]


def strided(begin, end, steps, **masks):
    masks = {"begin_mask": [], "end_mask": [], **masks}
    masks = {name: bits + [0] * (len(begin) - len(bits)) for name, bits in masks.items()}
    return ops.strided_slice(X, i64(begin), i64(end), i64(steps), **masks)


def pool(function, rounding, kernel=2, stride=2, pad=1, **options):
    window = {"strides": [stride] * 2, "pads_begin": [pad] * 2, "pads_end": [pad] * 2}
    return function(X, kernel_shape=[kernel] * 2, rounding_type=rounding, **window, **options)


def spread(auto_pad, extents=None):
    extents = None if extents is None else i64(extents)
    return ops.convolution_backprop_data(
        X, real(4, 4, 3, 3), [2, 2], extents, [1, 0], [0, 1], ONES, auto_pad
    )


def attention(mask=None, scale=None, causal=False):
    operands = real(2, 3, 4, 8), real(2, 3, 6, 8), real(2, 3, 6, 8, seed=1)
    return ops.scaled_dot_product_attention(*operands, mask, scale, causal)


def widened(element_type, values):
    return ops.convert(ov.op.Constant(element_type, ov.Shape([len(values)]), values), np.float32)


def branches(condition):
    choice = ops.if_op(c(np.array(condition)))
    first, second = (ir.parameter(name, [2, 4, 5, 6]) for name in "ab")
    results = [[ops.result(f(p)), ops.result(p)] for f, p in ((ops.abs, first), (ops.exp, second))]
    choice.set_then_body(ov.Model(results[0], [first]))
    choice.set_else_body(ov.Model(results[1], [second]))
    choice.set_input(X.output(0), first, second)
    return [choice.set_output(results[0][i], results[1][i]) for i in (1, 0)]


def resized(version, mode, **options):
    if version == 4:
        sizes, scales, axes = i64([10, 9]), f32([2, 1.5]), i64([2, 3])
        return opset(10).interpolate(X, sizes, scales, mode, "scales", axes=axes, **options)
    return opset(11).interpolate(X, i64([7, 4]), mode, "sizes", axes=i64([2, 3]), **options)


def scaled(scales, mode, **options):
    return opset(11).interpolate(
        real(1, 1, 22, 21), f32(scales), mode, "scales", axes=i64([2, 3]), **options
    )


def blocks(function, *shape):
    return [function(real(*shape), mode, 2) for mode in ("blocks_first", "depth_first")]


def narrowed(value):
    return ops.convert(i64([value]), "i32")


CASES = {
    "division": lambda: [ops.divide(*SIGNED), ops.floor_mod(*SIGNED), ops.mod(*SIGNED)],
    "real remainder": lambda: [ops.floor_mod(X, f32(0.7)), ops.floor_mod(X, f32(-0.7))],
    "rounding": lambda: [
        ops.round(f32([-2.5, -0.5, 0.4, 0.5, 1.5, 2.5]), mode)
        for mode in ("half_to_even", "half_away_from_zero")
    ],
    "clamp": lambda: [ops.clamp(SIGNED[0], -2.5, 1e20), ops.clamp(X, -0.5, 0.25)],
    "prelu": lambda: [ops.prelu(X, real(*shape)) for shape in ([4], [6], [1], [4, 1, 1])],
    "activations": lambda: [
        ops.swish(X, f32(0.5)),
        ops.hsigmoid(X),
        ops.selu(X, f32([1.5]), f32([0.7])),
        ops.hard_sigmoid(X, f32(0.3), f32(0.4)),
        ops.squared_difference(X, real(6)),
    ],
    "logic": lambda: [ops.is_finite(f32([1, np.inf, -np.inf, np.nan])), ops.not_equal(*SIGNED)],
    "fake quantize": lambda: [
        ops.fake_quantize(X, f32(-1), f32(1.5), real(1, 4, 1, 1), f32(9), 16),
        ops.fake_quantize(X, f32(0.1), f32(0.1), f32(-1), f32(1), 2),
    ],
    "narrow constants": lambda: [
        widened(ov.Type.i4, [-8, 7, -1]),
        widened(ov.Type.u4, [15, 0, 9]),
        widened(ov.Type.bf16, [1.5, -3e20]),
    ],
    "shapes": lambda: [
        ops.reshape(X, i64([0, -1]), True),
        ops.squeeze(real(1, 3, 1), i64([0, 1])),
        ops.broadcast(real(3), i64([2, 3, 4]), i64([1]), "EXPLICIT"),
        ops.shape_of(X, "i32"),
        ops.range(f32(1), f32(9), f32(3), "i32"),
        ops.eye(i64(3), i64(4), i64(1), "f32", i64([2])),
    ],
    "strided slice": lambda: [
        strided([1, 0, 4], [2, 3, 0], [1, 2, -1]),
        strided([1, 1], [0, 1], [-1, 1], begin_mask=[0, 1], end_mask=[1, 1]),
        strided([-1, 0, 2], [0, 0, 3], [1, 1, 1], shrink_axis_mask=[1, 0, 1], new_axis_mask=[0, 1]),
        strided(
            *([0, 0, 1, 0, 2], [1, 0, 2, 0, 5], [1] * 5),
            ellipsis_mask=[0, 1],
            shrink_axis_mask=[0, 0, 1],
            new_axis_mask=[0, 0, 0, 1],
        ),
    ],
    "ends of slices": lambda: [
        ops.slice(X, narrowed(1), narrowed(2**63 - 1), narrowed(1), i64([3])),
        ops.slice(X, i64([3]), i64([2**63 - 1]), i64([-1]), i64([3])),
        strided([1], [2**31 - 1], [-1]),
        ops.slice(X, i64([-7]), i64([-9]), i64([-1]), i64([3])),
    ],
    "blocks": lambda: [
        *blocks(ops.depth_to_space, 1, 16, 2, 1, 3),
        *blocks(ops.space_to_depth, 1, 2, 4, 2, 6),
        *blocks(ops.depth_to_space, 2, 4, 3),
    ],
    "splits": lambda: [
        *ops.split(X, i64(-1), 3).outputs(),
        *ops.variadic_split(X, i64(2), i64([1, -1, 2])).outputs(),
    ],
    "movement": lambda: [
        ops.transpose(X, i64([])),
        ops.roll(X, i64([2, -7]), i64([1, -1])),
        ops.tile(real(2, 3), i64([2])),
        ops.tile(real(2, 3), i64([2, 1, 2])),
        ops.pad(X, i64([0, 0, -1, 2]), i64([0, 1, 1, -2]), "constant", f32(3)),
        ops.pad(X, i64([0, 0, 3, 0]), i64([0, 0, -3, 0]), "reflect"),
        ops.reverse_sequence(X, i64([5, 2]), 0, 2),
        ops.shuffle_channels(X, -1, 2),
        ops.depth_to_space(X, "depth_first", 2),
        ops.slice(X, i64([1]), i64([-9]), i64([-1])),
    ],
    "indexing": lambda: [
        ops.gather(X, i64([[0, 3], [2, 1]]), i64(1), 1),
        ops.scatter_update(X, i64([4, 1]), real(2, 4, 2, 6), i64(-2)),
        ops.scatter_update(i64([5, 6, 7]), i64([1]), i64([9]), i64(0)),
        ops.scatter_elements_update(i64([5, 6, 7]), i64([-1, 0]), i64([8, 9]), i64(0)),
        ops.scatter_nd_update(i64([5, 6, 7]), i64([[2], [1]]), i64([8, 9])),
        ops.one_hot(i64([0, 2, 5]), i64(3), f32(4), f32(-1), 0),
    ],
    "reductions": lambda: [
        ops.reduce_sum(X, i64([]), False),
        ops.reduce_l2(i64([[3, -4], [12, 5]]), i64([1]), False),
        ops.reduce_max(X, i64(-1), False),
        ops.reduce_logical_and(ops.greater(X, f32(-1)), i64([1]), True),
        *ops.topk(X, i64(1), 1, "min", "value").outputs(),
        *ops.topk(X, i64(2), -1, "max", "value", "i64").outputs(),
    ],
    "normalizations": lambda: [
        ops.mvn(X, i64([3, 2]), True, 0.1, "inside_sqrt"),
        ops.mvn(X, i64([1]), True, 0.1, "inside_sqrt"),
        ops.mvn(X, i64([3]), True, 0.1, "outside_sqrt"),
        ops.mvn(X, i64([3]), False, 0.1, "inside_sqrt"),
        opset(2).mvn(X, True, True, 0.1),
        ops.normalize_l2(X, i64([1]), 2.0, "max"),
    ],
    "pooling": lambda: [
        *pool(ops.max_pool, "ceil", 3, pad=0, dilations=ONES, axis=2).outputs(),
        pool(ops.max_pool, "ceil_torch", dilations=ONES).output(0),
        pool(ops.avg_pool, "ceil", 3, exclude_pad=True),
        pool(ops.avg_pool, "ceil", 3, exclude_pad=False),
        pool(ops.avg_pool, "ceil", 3, pad=0, exclude_pad=False),
        pool(ops.avg_pool, "ceil_torch", 3, exclude_pad=False),
        ops.adaptive_avg_pool(X, i64([1, 3])),
    ],
    "transposed convolution": lambda: [
        spread("explicit"),
        spread("same_upper"),
        spread("same_upper", [10, 12]),
        spread("same_lower", [10, 12]),
        spread("explicit", [10, 12]),
    ],
    "interpolation": lambda: [
        resized(4, "nearest", nearest_mode="simple", coordinate_transformation_mode="asymmetric"),
        resized(11, "linear"),
        resized(11, "linear_onnx", coordinate_transformation_mode="align_corners"),
    ],
    "extents from scales": lambda: [
        scaled([13 / 22, 1.7], "linear_onnx"),
        scaled([13 / 22, 1.04], "nearest"),
        scaled([1.3, 0.6], "cubic", coordinate_transformation_mode="align_corners"),
    ],
    "attention": lambda: [
        attention(causal=True),
        attention(real(4, 6), f32(0.2)),
        attention(c(np.tri(4, 6, -1, dtype=bool))),  # It hides the first row whole.
    ],
    "if": lambda: [*branches(True), *branches(False)],
}
