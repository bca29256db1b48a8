"""Steps that compute, among them the patterns that the compiler fuses."""

import numpy as np

from system.random_graphs.extents import count, integers, is_fixed, shape_of, with_extent

# Rows of equal values are common here, and a usual epsilon would magnify their rounding errors.
EPSILON = 0.05
UNARY_OPERATORS = ("Relu", "Relu", "Neg", "Abs", "Clip", "Sigmoid", "Tanh", "Erf", "Gelu", "Elu")


def unary(draft, x):
    op = draft.choose(*UNARY_OPERATORS)
    if op == "Clip":
        return draft.move(op, x, np.float32(-0.25), np.float32(0.5), shape=x.shape)
    return draft.apply(op, x, exact=x.exact and op in ("Relu", "Neg", "Abs"))


def binary(draft, x):
    op = draft.choose("Add", "Add", "Add", "Sub", "Mul", "Mul", "Max", "Min")
    a, b = draft.random.sample([x, draft.broadcast_operand(x.shape)], 2)
    size = a.size * b.size if op == "Mul" else a.size + b.size
    return draft.apply(op, a, b, shape=x.shape, size=size)


def broadcast_both_ways(draft, x):
    """Where an extent of x is 1, and only there, the other operand's is larger."""
    axis = draft.random.randrange(x.rank)
    extent = np.where(x.shape[axis] == 1, draft.extent(), x.shape[axis])
    shape = with_extent(x.shape, axis, extent)
    other = draft.operand(shape)
    return draft.apply(draft.choose("Add", "Max"), x, other, shape=shape, size=x.size + other.size)


def where(draft, x):
    compared = [draft.broadcast_operand(x.shape) for _ in range(2)]
    if not all(value.exact for value in compared):
        return None
    condition = draft.node(draft.choose("Less", "GreaterOrEqual"), *compared)
    other = draft.broadcast_operand(x.shape)
    return draft.apply("Where", condition, x, other, shape=x.shape, size=x.size + other.size)


def gated(draft, x):
    if draft.chance(0.5):
        return draft.apply("Mul", x, draft.apply("Sigmoid", x))
    gate = draft.apply("Erf", draft.apply("Div", x, np.float32(2**0.5)))
    product = draft.apply("Mul", x, draft.apply("Add", gate, np.float32(1)))
    return draft.apply("Mul", product, np.float32(0.5))


def reduce(draft, x):
    axes = draft.random.sample(range(x.rank), draft.random.randint(1, x.rank))
    keeps = draft.chance(0.6)
    extents = [(1 if i in axes else e) for i, e in enumerate(x.shape) if keeps or i not in axes]
    op = draft.choose("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")
    if not x.shape[axes].all():  # The others have no finite value for no elements.
        op = "ReduceSum"
    size = x.size * (count(x.shape[axes]) if op == "ReduceSum" else 1)
    result = draft.apply(
        op, x, integers(*axes), shape=shape_of(*extents), size=size, keepdims=int(keeps)
    )
    if keeps and draft.chance(0.5):
        return draft.apply("Sub", x, result, size=x.size + result.size)
    return result


def softmax(draft, x):
    op = draft.choose("Softmax", "Softmax", "LogSoftmax")
    return draft.apply(op, x, size=x.size + 2, axis=draft.random.randrange(x.rank))


def layer_normalization(draft, x):
    if draft.chance(0.5):
        axis = draft.random.randrange(x.rank)
        scale, bias = (draft.operand(x.shape[axis:]) for _ in range(2))
        size = 2 * scale.size + bias.size
        return draft.apply(
            "LayerNormalization", x, scale, bias, size=size, axis=axis, epsilon=EPSILON
        )
    if not x.shape[-1].all():
        return None
    means = shape_of(*x.shape[:-1], 1)
    centred = draft.apply("Sub", x, draft.apply("ReduceMean", x, integers(-1), shape=means))
    variance = draft.node("ReduceMean", draft.node("Pow", centred, np.float32(2)), integers(-1))
    spread = draft.node("Sqrt", draft.node("Add", variance, np.float32(EPSILON)))
    return draft.apply("Div", centred, spread, size=2)


def matmul(draft, x):
    depth, width = x.shape[-1], draft.extent()
    if count(x.shape[:-1]) * max(width) > draft.most_elements:
        return None
    batch = [e if draft.chance(0.7) else 1 for e in x.shape[:-2]] if draft.chance(0.4) else []
    if draft.chance(0.3):
        right = draft.operand(shape_of(*batch, width, depth))
        right = draft.transpose(right, [*range(len(batch)), len(batch) + 1, len(batch)])
    else:
        shape = shape_of(*batch, depth, width)
        if batch and draft.chance(0.3):
            shape = draft.sometimes_one(shape, 0)
        right = draft.operand(shape, constant=0.8)
    size = x.size * right.size * max(depth) ** 0.5
    return draft.apply("MatMul", x, right, shape=shape_of(*x.shape[:-1], width), size=size)


def projections(draft, x):
    """Several dense layers on one input."""
    if not is_fixed(x.shape[-1]) or count(x.shape[:-1]) > draft.most_elements / 16:
        return None
    depth = x.shape[-1, 0]
    for _ in range(draft.choose(2, 3)):
        width = draft.choose(8, 8, 16, 5)
        weights, bias = draft.array((depth, width)) / depth**0.5, draft.array(width)
        weights, shape = weights.astype(np.float32), shape_of(*x.shape[:-1], width)
        if x.rank == 2 and draft.chance(0.7):
            result = draft.apply("Gemm", x, weights.T.copy(), bias, shape=shape, transB=1)
        else:
            result = draft.apply("MatMul", x, weights, shape=shape)
            if draft.chance(0.6):
                result = draft.apply("Add", result, bias)
    return result


def attention(draft, x):
    if x.rank < 3 or count(x.shape[:-1]) > draft.most_elements / 24:
        return None
    batch, rows, depth = x.shape[:-2], x.shape[-2], x.shape[-1]
    length = draft.choose(rows, draft.extent())
    keys = draft.operand(shape_of(*batch, length, depth), constant=0.2)
    values = draft.operand(shape_of(*batch, length, draft.choose(depth, 8)), constant=0.2)
    keys = draft.transpose(keys, [*range(x.rank - 2), x.rank - 1, x.rank - 2])
    if draft.chance(0.3):
        x = draft.apply("Mul", x, np.float32(0.5))
    shape = shape_of(*batch, rows, length)
    scores = draft.apply("MatMul", x, keys, shape=shape, size=x.size * keys.size)
    scores = draft.apply("Mul", scores, np.float32(0.25))
    if draft.chance(0.5):
        scores = draft.apply("Add", scores, draft.broadcast_operand(shape))
    shape = shape_of(*batch, rows, values.shape[-1])
    return draft.apply(
        "MatMul", draft.apply("Softmax", scores), values, shape=shape, size=values.size
    )


def batch_normalization(draft, x):
    if x.rank < 3 or not is_fixed(x.shape[1]):
        return None
    scale, bias, mean, variance = (draft.array(x.shape[1, 0]) for _ in range(4))
    return draft.apply("BatchNormalization", x, scale, bias, mean, variance + 2, size=x.size + 2)


def instance_normalization(draft, x):
    # Observed: the CPU provider crashes on an empty image.
    if x.rank < 3 or not is_fixed(x.shape[1]) or not x.shape[1:].all():
        return None
    scale, bias = (draft.array(x.shape[1, 0]) for _ in range(2))
    return draft.apply("InstanceNormalization", x, scale, bias, size=3, epsilon=EPSILON)


def einsum(draft, x):
    if not x.shape.all():  # Observed: the CPU provider crashes on some empty operands.
        return None
    extents = dict(zip("abcde", x.shape, strict=False)) | {"z": shape_of(draft.choose(1, 3, 4))[0]}
    left = list(extents)[:-1]
    right = draft.random.sample(list(extents), draft.random.randint(1, min(3, len(extents))))
    kept = [axis for axis in extents if axis in left + right and draft.chance(0.7)]
    draft.random.shuffle(kept)
    other = draft.operand(shape_of(*map(extents.get, right)))
    terms = count(shape_of(*(extents[axis] for axis in left if axis not in kept)))
    equation = f"{''.join(left)},{''.join(right)}->{''.join(kept)}"
    shape, size = shape_of(*map(extents.get, kept)), x.size * other.size * terms**0.5
    return draft.apply("Einsum", x, other, shape=shape, size=size, equation=equation)


def running_sum(draft, x):
    axis = draft.random.randrange(x.rank)
    flags = {"exclusive": draft.choose(0, 1), "reverse": draft.choose(0, 1)}
    return draft.apply("CumSum", x, np.int64(axis), size=x.size * count(x.shape[[axis]]), **flags)


# Each with its share of the choices. The heavy kernels take the longest to compile.
STEPS = {
    unary: 10,
    binary: 16,
    broadcast_both_ways: 2,
    where: 3,
    gated: 2,
    reduce: 4,
    softmax: 2,
    layer_normalization: 2,
    matmul: 4,
    projections: 1,
    attention: 1,
    batch_normalization: 1,
    instance_normalization: 1,
    einsum: 1,
    running_sum: 2,
}
