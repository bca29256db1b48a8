"""Steps that come down to fewer launches than they have parts, as in a decoder's layer."""

import numpy as np

from system.random_graphs.arithmetic import EPSILON
from system.random_graphs.decoders import rms_normalization
from system.random_graphs.extents import count, integers, shape_of


def rotary(draft, x):
    """Two parts of an axis change places, and the result is mixed with the original."""
    axis = draft.choose(x.rank - 1, draft.random.randrange(x.rank))
    cut = draft.choose(1, 2, 4)
    ends = (0, cut), (cut, 2**31)
    low, high = (draft.node("Slice", x, *map(integers, (*part, axis))) for part in ends)
    turned = draft.node("Concat", draft.node("Neg", high), low, axis=axis)
    cosines, sines = (draft.broadcast_operand(x.shape) for _ in range(2))
    products = draft.node("Mul", x, cosines), draft.node("Mul", turned, sines)
    size = x.size * (cosines.size + sines.size)
    return draft.apply("Add", *products, shape=x.shape, size=size)


def twins(draft, x):
    """Two maps that are the same or nearly so, each with two readers."""
    factors = 0.5, draft.choose(0.5, 0.5, 0.25)
    a, b = (draft.apply("Mul", x, np.float32(factor)) for factor in factors)
    softened = [draft.node("Softmax", twin) for twin in (a, b)]
    return draft.apply("Sum", a, b, *softened, size=x.size + 2)


def gated_layer(draft, x):
    """Often on one row, which the multiplies then compute themselves."""
    depth, width = draft.choose(8, 16, 24), draft.choose(8, 16)
    rows = draft.sometimes_one(shape_of(x.shape[0]), 0)[0]
    if count(shape_of(rows, 2 * width + depth)) > draft.most_elements:
        return None
    stream = draft.operand(shape_of(1, rows, depth), constant=0, may_open=False)

    def weights(*shape):
        return (draft.array(shape) / shape[0] ** 0.5).astype(np.float32)

    if draft.chance(0.5):
        normal = rms_normalization(draft, stream)
    else:
        scale, bias = draft.array(depth), draft.array(depth)
        normal = draft.node("LayerNormalization", stream, scale, bias, epsilon=EPSILON)
    gate, up = (draft.node("MatMul", normal, weights(depth, width)) for _ in range(2))
    hidden = draft.node("Mul", draft.node("Sigmoid", gate), up)
    change = draft.node("MatMul", hidden, weights(width, depth))
    return draft.apply("Add", stream, change, size=stream.size + 3)


def windowed_layer(draft, x):
    """The rows of an image are normalized, multiplied window by window, and put back."""
    down, high, across, wide = (draft.choose(1, 2, 3) for _ in range(4))
    depth = draft.choose(5, 8, 16)
    sides = down * high, across * wide, depth
    if count(shape_of(x.shape[0], *sides)) > draft.most_elements:
        return None
    image = draft.operand(shape_of(x.shape[0], *sides), constant=0, may_open=False)

    def reordered(value, parts, shape):
        apart = draft.node("Reshape", value, integers(0, *parts, depth))
        moved = draft.node("Transpose", apart, perm=[0, 1, 3, 2, 4, 5])
        return draft.node("Reshape", moved, integers(0, *shape))

    normal = draft.node("LayerNormalization", image, draft.array(depth), epsilon=EPSILON)
    windows = reordered(normal, (down, high, across, wide), (down * across, high * wide, depth))
    mixed = draft.node("MatMul", windows, draft.array((depth, depth)) / np.float32(depth**0.5))
    change = reordered(mixed, (down, across, high, wide), sides)
    return draft.apply("Add", image, change, size=image.size + 3)


STEPS = {rotary: 1, twins: 1, gated_layer: 2, windowed_layer: 1}
