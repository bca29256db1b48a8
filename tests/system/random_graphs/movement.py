"""Steps that move elements. Each takes a Draft and a Value, and gives None if it does not suit."""

import numpy as np
from onnx import TensorProto

from system.random_graphs.draft import Value, count, integers, is_fixed, shape_of


def with_extent(shape, axis, extent):
    return shape_of(*shape[:axis], extent, *shape[axis + 1 :])


def transpose(draft, x):
    return draft.transpose(x, draft.random.sample(range(x.rank), x.rank))


def merge_axes(draft, x):
    first = draft.random.randrange(x.rank)
    end = draft.random.randint(first + 1, x.rank)
    merged = x.shape[first:end].prod(axis=0)
    return draft.reshape(x, shape_of(*x.shape[:first], merged, *x.shape[end:]))


def split_axis(draft, x):
    axis = draft.random.randrange(x.rank)
    factor = draft.choose(*(f for f in (1, 2, 3, 4, 8) if not np.any(x.shape[axis] % f)))
    parts = draft.random.sample([factor, x.shape[axis] // factor], 2)
    return draft.reshape(x, shape_of(*x.shape[:axis], *parts, *x.shape[axis + 1 :]))


def reshape_across_axes(draft, x):
    return draft.reshape(x, x.shape[draft.random.sample(range(x.rank), x.rank)])


def slice_axis(draft, x):
    axis = draft.random.randrange(x.rank)
    start = draft.random.randrange(x.shape[axis].min())
    step = draft.choose(1, 1, 1, 2, 3, -1, -2)
    end = draft.choose(start + draft.choose(*range(1, 9)), 1 << 40)
    if step < 0:
        start, end = -1 - start, -1 - end
    extent = [len(range(size)[start:end:step]) for size in x.shape[axis]]
    bounds = map(integers, (start, end, axis, step))
    return draft.move("Slice", x, *bounds, shape=with_extent(x.shape, axis, extent))


def split(draft, x):
    axis = draft.random.randrange(x.rank)
    if not is_fixed(x.shape[axis]) or x.shape[axis, 0] < 2:
        return None
    first = draft.random.randrange(1, x.shape[axis, 0])
    sizes = integers(first, x.shape[axis, 0] - first)
    part = draft.move("Split", x, sizes, shape=with_extent(x.shape, axis, first), axis=axis)
    rest = Value(f"{part.name}_rest", with_extent(x.shape, axis, sizes[1]), x.size, x.exact)
    draft.builder.nodes[-1].output.append(rest.name)
    draft.values.append(rest)
    return draft.choose(part, rest)


def concatenate(draft, x):
    axis = draft.random.randrange(x.rank)
    parts = [x]
    for _ in range(draft.choose(1, 1, 2)):
        extent = draft.choose(x.shape[axis], draft.extent())
        parts.append(draft.operand(with_extent(x.shape, axis, extent)))
    draft.random.shuffle(parts)
    shape = with_extent(x.shape, axis, sum(part.shape[axis] for part in parts))
    size, exact = max(part.size for part in parts), all(part.exact for part in parts)
    return draft.apply("Concat", *parts, shape=shape, size=size, exact=exact, axis=axis)


def expand(draft, x):
    if count(x.shape) > draft.most_elements / 8:
        return None
    axis = draft.random.randint(0, x.rank)
    before, after = x.shape[:axis], x.shape[axis:]
    x = draft.move("Unsqueeze", x, integers(axis), shape=shape_of(*before, 1, *after))
    shape = shape_of(*before, draft.extent(), *after)
    return draft.move("Expand", x, draft.shape_tensor(shape), shape=shape)


def gather(draft, x):
    axis = draft.random.randrange(x.rank)
    shape = shape_of(*draft.choose((), (1,), (3,), (2, 2)))
    limit = x.shape[axis].min()
    arrays = [np.asarray(draft.numbers.integers(-limit, limit, sizes)) for sizes in shape.T]
    indices = arrays[0] if draft.chance(0.5) else draft.feed(shape, arrays)
    result = shape_of(*x.shape[:axis], *shape, *x.shape[axis + 1 :])
    return draft.move("Gather", x, indices, shape=result, axis=axis)


def pad(draft, x):
    mode = draft.choose("constant", "constant", "edge", "reflect")
    limits = [min(2, extent.min() - 1) if mode == "reflect" else 2 for extent in x.shape]
    pads = integers(*(draft.choose(0, draft.random.randint(0, limit)) for limit in limits * 2))
    shape = x.shape + pads.reshape(2, -1).sum(axis=0)[:, None]
    return draft.move("Pad", x, pads, shape=shape, mode=mode)


def tile(draft, x):
    repeats = integers(*(draft.choose(1, 1, 2) for _ in x.shape))
    return draft.move("Tile", x, repeats, shape=x.shape * repeats[:, None])


def resize(draft, x):
    if x.rank != 4:
        return None
    scales = integers(1, 1, draft.choose(1, 2), 2)
    shape, mode = x.shape * scales[:, None], draft.choose("nearest", "linear")
    return draft.apply("Resize", x, "", scales.astype(np.float32), shape=shape, mode=mode)


def depth_to_space(draft, x):
    if x.rank != 4 or np.any(x.shape[1] % 4):
        return None
    shape = shape_of(x.shape[0], x.shape[1] // 4, *x.shape[2:] * 2)
    return draft.move("DepthToSpace", x, shape=shape, blocksize=2, mode=draft.choose("DCR", "CRD"))


def triangle(draft, x):
    if x.rank < 2:
        return None
    diagonal = np.int64(draft.choose(-1, 0, 1))
    return draft.move("Trilu", x, diagonal, shape=x.shape, upper=draft.choose(0, 1))


def _element_indices(draft, x):
    """An axis, and indices into it for each of the other coordinates."""
    axis = draft.random.randrange(x.rank)
    shape = with_extent(x.shape, axis, draft.choose(1, 2, 5))
    arrays = [draft.numbers.integers(0, x.shape[axis].min(), sizes) for sizes in shape.T]
    return axis, Value(draft.feed(shape, arrays), shape)


def gather_elements(draft, x):
    axis, indices = _element_indices(draft, x)
    return draft.move("GatherElements", x, indices, shape=indices.shape, axis=axis)


def scatter(draft, x):
    axis, indices = _element_indices(draft, x)
    updates = draft.operand(indices.shape)
    options = {"axis": axis, "reduction": draft.choose("add", "max")}
    return draft.apply(
        "ScatterElements", x, indices, updates, size=x.size + updates.size, **options
    )


def rank_elements(draft, x):
    axis = draft.random.randrange(x.rank)
    if x.exact and draft.chance(0.5):
        places = draft.node(draft.choose("ArgMax", "ArgMin"), x, axis=axis)
        shape, size = with_extent(x.shape, axis, 1), x.shape[axis].max()
        return draft.apply("Cast", places, shape=shape, size=size, to=TensorProto.FLOAT)
    kept = draft.random.randint(1, x.shape[axis].min())
    first_node = len(draft.builder.nodes)
    shape = with_extent(x.shape, axis, kept)
    best = draft.move("TopK", x, integers(kept), shape=shape, axis=axis, largest=draft.choose(0, 1))
    draft.builder.nodes[first_node].output.append(f"{best.name}_indices")
    return best


def copy(draft, x):
    return draft.move(draft.choose("Identity", "Dropout"), x, shape=x.shape)


def move_in_another_type(draft, x):
    if not x.exact:
        return None
    kept = len(draft.values)
    to = draft.choose(*map(TensorProto.DataType.Value, ("INT8", "INT32", "INT64", "BOOL")))
    x = Value(draft.node("Cast", draft.node("Mul", x, np.float32(4)), to=to), x.shape, 4, True)
    x = draft.choose(transpose, slice_axis, reshape_across_axes, gather)(draft, x)
    del draft.values[kept:]
    floats = Value(draft.node("Cast", x, to=TensorProto.FLOAT), x.shape)
    return draft.apply("Div", floats, np.float32(4), exact=True)


def detour_over_the_cpu(draft, x):
    """Nodes on doubles, which the plugin leaves to the host."""
    first_node = len(draft.builder.nodes)
    doubles = draft.node("Neg", draft.node("Cast", x, to=TensorProto.DOUBLE))
    floats = draft.node("Cast", doubles, to=TensorProto.FLOAT)
    draft.on_cpu += [node.name for node in draft.builder.nodes[first_node:]]
    return draft.move("Neg", Value(floats, x.shape, x.size, x.exact), shape=x.shape)


# Each with its share of the choices.
STEPS = {
    transpose: 8,
    merge_axes: 3,
    split_axis: 3,
    reshape_across_axes: 2,
    slice_axis: 5,
    split: 2,
    concatenate: 5,
    expand: 2,
    gather: 2,
    pad: 2,
    tile: 1,
    resize: 1,
    depth_to_space: 1,
    triangle: 1,
    gather_elements: 1,
    scatter: 1,
    rank_elements: 1,
    copy: 1,
    move_in_another_type: 2,
    detour_over_the_cpu: 2,
}
