"""Steps whose shapes, bounds or values are computed from extents, as exported models have them."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from system.random_graphs import sizes
from system.random_graphs.draft import Value
from system.random_graphs.extents import count, integers, is_fixed, shape_of, with_extent
from system.random_graphs.movement import sliced_extent
from system.random_graphs.sizes import as_list, as_scalar, combine, literal, measured

FAR = 2**63 - 1


def _one_of(draft, x, axis, size, others):
    """A list with an entry for each axis of x."""
    return as_list(draft, [size if i == axis else literal(others) for i in range(x.rank)])


def _positions(draft, start, end, step=1):
    return draft.node("Range", as_scalar(draft, start), as_scalar(draft, end), np.int64(step))


def slice_by_sizes(draft, x):
    axis, step = draft.random.randrange(x.rank), draft.choose(1, 1, 1, 2, -1)
    bound = sizes.computed(draft)
    if draft.chance(0.4):
        bound = combine(draft, "Sub", literal(0), bound)
    first, last = (0, FAR) if step > 0 else (-1, -FAR)
    start, end = draft.choose(
        (literal(first), bound),
        (bound, literal(draft.choose(last, 1000 * step))),
        (bound, combine(draft, "Add", bound, literal(3 * step))),
    )
    extent = sliced_extent(x.shape[axis], start.values, end.values, step)
    bounds = (start.tensor, end.tensor, integers(axis), integers(step))
    return draft.move("Slice", x, *bounds, shape=with_extent(x.shape, axis, extent))


def add_rows_of_a_table(draft, x):
    """Position embeddings, of as many rows as x has."""
    if x.rank < 2 or not is_fixed(x.shape[-1]):
        return None
    start = sizes.computed_extent(draft) if draft.chance(0.5) else literal(0)
    end = combine(draft, "Add", start, measured(draft, x, x.rank - 2))
    table = draft.array((end.values.max() + draft.choose(0, 3), x.shape[-1, 0]))
    if draft.chance(0.5):
        rows = draft.node("Slice", table, start.tensor, end.tensor)
    else:
        rows = draft.node("Gather", table, _positions(draft, start, end))
    return draft.apply("Add", x, rows, size=x.size + 1)


def take_the_last(draft, x):
    axis = draft.random.randrange(x.rank)
    if x.shape[axis].min() == 0:
        return None
    index = as_scalar(draft, combine(draft, "Sub", measured(draft, x, axis), literal(1)))
    return draft.move("Gather", x, index, shape=np.delete(x.shape, axis, 0), axis=axis)


def pad_by_sizes(draft, x):
    axis = draft.random.randrange(x.rank)
    amount = sizes.computed_extent(draft, 5)
    if draft.chance(0.3):  # It crops where that is negative.
        amount = combine(draft, "Sub", sizes.computed_extent(draft), measured(draft, x, axis))
    pads = as_list(draft, draft.random.sample([amount, literal(0)], 2))
    shape = with_extent(x.shape, axis, x.shape[axis] + amount.values)
    return draft.move("Pad", x, pads, np.float32(0.5), integers(axis), shape=shape)


def cut_into_windows(draft, x):
    """Pads an axis to a multiple, and folds it."""
    axis, width = draft.random.randrange(x.rank), literal(draft.choose(2, 3, 4, 8))
    rest = combine(draft, "Mod", measured(draft, x, axis), width)
    amount = combine(draft, "Mod", combine(draft, "Sub", width, rest), width)
    padded = x.shape[axis] + amount.values
    pads, shape = as_list(draft, [literal(0), amount]), with_extent(x.shape, axis, padded)
    x = draft.move("Pad", x, pads, "", integers(axis), shape=shape)
    parts = [measured(draft, x, i) for i in range(x.rank)]
    parts[axis : axis + 1] = [combine(draft, "Div", parts[axis], width), width]
    shape = shape_of(*(part.values for part in parts))
    return draft.move("Reshape", x, as_list(draft, parts), shape=shape, allowzero=1)


def tile_by_a_size(draft, x):
    axis, repeats = draft.random.randrange(x.rank), sizes.computed_extent(draft, 3)
    shape = with_extent(x.shape, axis, x.shape[axis] * repeats.values)
    return draft.move("Tile", x, _one_of(draft, x, axis, repeats, 1), shape=shape)


def split_by_sizes(draft, x):
    axis = draft.random.randrange(x.rank)
    whole = measured(draft, x, axis)
    if whole.values.min() >= 2 and draft.chance(0.4):
        first, inputs, options = (whole.values + 1) // 2, [], {"num_outputs": 2}
    else:
        head = combine(draft, "Min", sizes.computed_extent(draft), whole)
        parts = as_list(draft, [head, combine(draft, "Sub", whole, head)])
        first, inputs, options = head.values, [parts], {}
    shape = with_extent(x.shape, axis, first)
    part = draft.move("Split", x, *inputs, shape=shape, axis=axis, **options)
    return draft.choose(
        part, draft.second_output(x, with_extent(shape, axis, whole.values - first))
    )


def expand_as_exported(draft, x):
    """PyTorch's `expand`, whose -1 keeps an extent."""
    if count(x.shape) > draft.most_elements / 8:
        return None
    added = sizes.computed_extent(draft, 8)
    wanted = as_list(draft, [added, *[literal(-1)] * x.rank])
    one = numpy_helper.from_array(integers(1))
    ones = draft.node("ConstantOfShape", draft.node("Shape", wanted), value=one)
    is_kept = draft.node("Equal", wanted, draft.node("Mul", ones, np.int64(-1)))
    extents = draft.node("Where", is_kept, ones, wanted)
    return draft.move("Expand", x, extents, shape=shape_of(added.values, *x.shape))


def append_a_filling(draft, x):
    axis, added = draft.random.randrange(x.rank), sizes.computed_extent(draft)
    extents = [added if i == axis else measured(draft, x, i) for i in range(x.rank)]
    value = numpy_helper.from_array(draft.array(1))
    filling = draft.node("ConstantOfShape", as_list(draft, extents), value=value)
    shape = with_extent(x.shape, axis, x.shape[axis] + added.values)
    return draft.move("Concat", x, filling, shape=shape, axis=axis)


def multiply_by_a_range(draft, x):
    """An outer product, along a new last axis."""
    if count(x.shape) > draft.most_elements / 8:
        return None
    start, step = literal(draft.choose(0, 0, 1, 2)), draft.choose(1, 1, 2, -1)
    start, end = (start, sizes.computed_extent(draft))[:: 1 if step > 0 else -1]
    extent = [len(range(a, b, step)) for a, b in zip(start.values, end.values, strict=True)]
    if draft.chance(0.5):
        ramp = draft.node("Cast", _positions(draft, start, end, step), to=TensorProto.FLOAT)
    else:
        bounds = (draft.node("Squeeze", sizes.as_float(draft, size)) for size in (start, end))
        ramp = draft.node("Range", *bounds, np.float32(step))
    ramp = draft.node("Div", ramp, np.float32(max(draft.sizes)))
    x = draft.move("Unsqueeze", x, integers(-1), shape=shape_of(*x.shape, 1))
    return draft.apply("Mul", x, ramp, shape=shape_of(*x.shape[:-1], extent))


def scale_by_a_size(draft, x):
    size = sizes.computed(draft)
    if draft.chance(0.3):
        draft.builder.output(size.tensor, element_type=TensorProto.INT64)
    number = sizes.as_float(draft, size)
    if size.values.min() > 0 and draft.chance(0.6):
        return draft.apply("Div", x, draft.node("Sqrt", number))
    number = draft.node("Div", number, np.float32(max(np.abs(size.values).max(), 1)))
    return draft.apply(draft.choose("Add", "Mul"), x, number, size=x.size + 1)


def _causal_mask(draft, rows, length):
    """Whether each of the last `rows` positions sees each of all `length`."""
    past = combine(draft, "Sub", length, rows)
    if draft.chance(0.5):
        queries = draft.node("Unsqueeze", _positions(draft, past, length), integers(1))
        return draft.node("LessOrEqual", _positions(draft, literal(0), length), queries)
    one = numpy_helper.from_array(np.float32([1]))
    ones = draft.node("ConstantOfShape", as_list(draft, [rows, length]), value=one)
    triangle = draft.node("Trilu", ones, as_scalar(draft, past), upper=0)
    return draft.node("Cast", triangle, to=TensorProto.BOOL)


def mask_causally(draft, x):
    if x.rank < 2:
        return None
    seen = _causal_mask(draft, measured(draft, x, x.rank - 2), measured(draft, x, x.rank - 1))
    return draft.apply("Where", seen, x, np.float32(-1), shape=x.shape, size=x.size + 1)


def attend_to_a_past(draft, x):
    """A decoder's step, whose keys and values follow those of earlier steps."""
    if x.rank < 3 or count(x.shape[:-1]) > draft.most_elements / 24:
        return None
    axis, past = x.rank - 2, draft.open_extent()
    if draft.chance(0.5):
        past[0] = 0
    whole = with_extent(x.shape, axis, past + x.shape[axis])
    keys, values = (
        draft.apply(
            "Concat",
            draft.input(with_extent(x.shape, axis, past)),
            new,
            shape=whole,
            size=max(new.size, 1),
            axis=axis,
        )
        for new in (x, draft.operand(x.shape))
    )
    seen = _causal_mask(draft, measured(draft, x, axis), measured(draft, keys, axis))
    keys = draft.transpose(keys, [*range(axis), axis + 1, axis])
    depth = combine(draft, "Max", measured(draft, x, axis + 1), literal(1))
    scale = draft.node("Sqrt", sizes.as_float(draft, depth))
    scores = draft.node("MatMul", draft.node("Div", x, np.float32(x.size * keys.size)), keys)
    scores = draft.node("Div", scores, scale)
    hidden = np.float32(draft.choose(-np.inf, np.finfo(np.float32).min, -1e4))
    if draft.chance(0.5):
        scores = draft.node("Where", seen, scores, hidden)
    else:
        scores = draft.node("Add", scores, draft.node("Where", seen, np.float32(0), hidden))
    shares = Value(draft.node("Softmax", scores), with_extent(x.shape, axis + 1, whole[axis]))
    return draft.apply("MatMul", shares, values, shape=x.shape, size=values.size)


def keep_the_best(draft, x):
    axis = draft.random.randrange(x.rank)
    kept = combine(draft, "Min", sizes.computed_extent(draft), measured(draft, x, axis))
    shape = with_extent(x.shape, axis, kept.values)
    best = draft.move("TopK", x, kept.tensor, shape=shape, axis=axis, largest=draft.choose(0, 1))
    draft.builder.nodes[-1].output.append(f"{best.name}_indices")
    return best


def branch(draft, x):
    """An If on a size, with bodies that read a value of the enclosing graph."""
    bodies = {}
    for key, op in (("then_branch", "Neg"), ("else_branch", "Relu")):
        name = f"{key}_{len(draft.builder.nodes)}"
        output = helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        bodies[key] = helper.make_graph(
            [helper.make_node(op, [x.name], [name])], name, [], [output]
        )
    if draft.chance(0.5):
        condition = draft.node("Less", draft.node("Size", x), np.int64(count(x.shape)))
    else:
        extent = measured(draft, x, draft.random.randrange(x.rank))
        condition = sizes.compare(draft, extent, sizes.operand(draft)).tensor
    return draft.apply("If", condition, shape=x.shape, size=x.size, exact=x.exact, **bodies)


# Each with its share of the choices.
STEPS = {
    slice_by_sizes: 4,
    add_rows_of_a_table: 2,
    take_the_last: 1,
    pad_by_sizes: 2,
    cut_into_windows: 2,
    tile_by_a_size: 1,
    split_by_sizes: 2,
    expand_as_exported: 2,
    append_a_filling: 2,
    multiply_by_a_range: 2,
    scale_by_a_size: 3,
    mask_causally: 2,
    attend_to_a_past: 3,
    keep_the_best: 1,
    branch: 1,
}
