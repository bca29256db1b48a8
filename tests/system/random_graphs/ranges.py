"""Steps that halves cannot take as they stand: values far from 1, statistics and angles.

Each ends near 1 again, so that an error on the way shows in the result.
"""

import numpy as np
from onnx import TensorProto

from system.random_graphs.arithmetic import EPSILON
from system.random_graphs.draft import Value
from system.random_graphs.extents import integers, is_fixed, shape_of


def _magnitude(draft):
    return 10 ** draft.random.uniform(-6, 6)


def _record(draft, name, shape, size):
    return draft.apply("Identity", Value(name, shape), size=size)


def _scaled(draft, x, factor):
    """x times the factor, or a new input of that size."""
    if draft.chance(0.7):
        return draft.node("Mul", x, np.float32(factor))
    return draft.feed(x.shape, [draft.array(sizes) * np.float32(factor) for sizes in x.shape.T])


def _dense(draft, name, shape, factor=1):
    """A square layer along the last axis, or the channels, that scales by about the factor."""
    if len(shape) == 4 and is_fixed(shape[1]) and shape[1:].all() and draft.chance(0.5):
        channels = int(shape[1, 0])
        depth = draft.choose(1, channels)
        weights = draft.array((channels, depth, 3, 3)) * np.float32(factor / (9 * depth) ** 0.5)
        return draft.node("Conv", name, weights, pads=[1] * 4, group=channels // depth)
    if not is_fixed(shape[-1]):
        return draft.node("Mul", name, np.float32(factor))
    depth = shape[-1, 0]
    return draft.node("MatMul", name, draft.array((depth, depth)) * np.float32(factor / depth**0.5))


def _mean_square(draft, x, shape, axis):
    axes = integers(axis)
    if is_fixed(shape[axis]) and draft.chance(0.4):
        if draft.chance(0.5):
            total = draft.node("ReduceSumSquare", x, axes)
        else:
            total = draft.node("Pow", draft.node("ReduceL2", x, axes), np.float32(2))
        return draft.node("Div", total, np.float32(shape[axis, 0]))
    if draft.chance(0.3):
        x = draft.node("Cast", x, to=TensorProto.FLOAT)
    square = draft.node("Mul", x, x) if draft.chance(0.5) else draft.node("Pow", x, np.float32(2))
    return draft.node("ReduceMean", square, axes)


def _normalized(draft, x, shape, size):
    """A layer or RMS norm of values of about this size, in one of many spellings."""
    axis = draft.choose(-1, -1, draft.random.randrange(len(shape)))
    epsilon = np.float32(EPSILON * size**2)
    if draft.chance(0.2):
        scale = np.ones(1, np.float32) if not is_fixed(shape[-1]) else np.ones(shape[-1, 0], "f")
        return draft.node("LayerNormalization", x, scale, epsilon=float(epsilon))
    if draft.chance(0.5):
        x = draft.node("Sub", x, draft.node("ReduceMean", x, integers(axis)))
    variance = draft.node(
        "Add", *draft.random.sample([_mean_square(draft, x, shape, axis), epsilon], 2)
    )
    spelling = draft.choose("Div", "Reciprocal", "Pow", "one over")
    if spelling == "Pow":
        return draft.node("Mul", draft.node("Pow", variance, np.float32(-0.5)), x)
    spread = draft.node("Sqrt", variance)
    if spelling == "Div":
        return draft.node("Div", x, spread)
    inverse = ("Reciprocal", spread) if spelling == "Reciprocal" else ("Div", np.float32(1), spread)
    return draft.node("Mul", x, draft.node(*inverse))


def far_from_one(draft, x):
    """Layers whose inputs, weights and results lie anywhere from 1e-6 to 1e6."""
    size = _magnitude(draft)
    name = _scaled(draft, x, size / x.size)
    for _ in range(draft.choose(1, 2, 2, 3)):
        after = _magnitude(draft) if draft.chance(0.5) else size
        result = _dense(draft, name, x.shape, after / size)
        if draft.chance(0.4):
            result = draft.node("Relu", result)
        if after == size and draft.chance(0.5):
            result = draft.node("Add", result, name)
        name, size = result, after
    if draft.chance(0.5):
        return _record(draft, draft.node("Mul", name, np.float32(1 / size)), x.shape, 2)
    return _record(draft, _normalized(draft, name, x.shape, size), x.shape, 3)


def residual_stream(draft, x):
    """Blocks that each normalize a copy of a stream, and add to it."""
    size = _magnitude(draft)
    stream = _scaled(draft, x, size / x.size)
    for _ in range(draft.choose(1, 2)):
        update = _dense(draft, _normalized(draft, stream, x.shape, size), x.shape, size)
        stream = draft.node("Add", stream, update)
    return _record(draft, _normalized(draft, stream, x.shape, size), x.shape, 3)


def written_out_softmax(draft, x):
    axes = integers(draft.choose(-1, draft.random.randrange(x.rank)))
    scores = _dense(draft, x.name, x.shape, 1 / x.size)
    scores = draft.node("Add", scores, np.float32(draft.choose(-30, -12, 0, 12, 30)))
    spelling = draft.choose("plain", "shifted", "logarithm")
    if spelling == "logarithm":
        total = draft.node("ReduceLogSumExp", scores, axes)
        shares = draft.node("Exp", draft.node("Sub", scores, total))
    else:
        if spelling == "shifted":
            scores = draft.node("Sub", scores, draft.node("ReduceMax", scores, axes))
        powers = draft.node("Exp", scores)
        total = draft.node("ReduceSum", powers, axes)
        if draft.chance(0.5):
            shares = draft.node("Div", powers, total)
        else:
            shares = draft.node("Mul", draft.node("Reciprocal", total), powers)
    return _record(
        draft, _dense(draft, shares, x.shape) if draft.chance(0.5) else shares, x.shape, 1
    )


def rotation(draft, x):
    """Multiplies by the cosine or sine of a late position times a rate."""
    if x.rank < 2 or not is_fixed(x.shape[-1]):
        return None
    first = draft.random.randrange(2000, 30000)
    shape = shape_of(x.shape[-2], 1)
    arrays = [np.arange(first, first + rows).reshape(-1, 1) for rows in x.shape[-2]]
    if draft.chance(0.7):
        positions = draft.node("Cast", draft.feed(shape, arrays), to=TensorProto.FLOAT)
    else:
        positions = draft.feed(shape, [array.astype(np.float32) for array in arrays])
    rates = draft.array((1, x.shape[-1, 0]))
    angles = draft.node(draft.choose("MatMul", "Mul"), positions, rates)
    return draft.apply("Mul", x, draft.node(draft.choose("Cos", "Sin"), angles))


# Each with its share of the choices.
STEPS = {far_from_one: 4, residual_stream: 2, written_out_softmax: 2, rotation: 1}
