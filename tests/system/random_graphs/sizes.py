"""Extents as data: the integer arithmetic with which exported models work out shapes."""

import dataclasses

import numpy as np
from onnx import TensorProto

from system.random_graphs.extents import RUNS, integers, is_fixed, is_mostly_empty, shape_of


@dataclasses.dataclass
class Size:
    """An int64 tensor of one element."""

    tensor: str | np.ndarray  # A name, or a constant.
    values: np.ndarray  # In each run.


def literal(number):
    return Size(integers(number), np.full(RUNS, number))


def fed(draft, values):
    values = np.asarray(values)
    return Size(draft.feed(shape_of(1), [integers(value) for value in values]), values)


def measured(draft, x, axis):
    spelling = draft.choose("Gather", "scalar", "Slice", "attributes")
    if spelling == "attributes":
        return Size(draft.node("Shape", x, start=axis, end=axis + 1), x.shape[axis])
    extents, index = draft.node("Shape", x), draft.choose(axis, axis - x.rank)
    if spelling == "Gather":
        name = draft.node("Gather", extents, integers(index))
    elif spelling == "scalar":
        name = draft.node("Unsqueeze", draft.node("Gather", extents, np.int64(index)), integers(0))
    else:
        name = draft.node("Slice", extents, integers(axis), integers(axis + 1))
    return Size(name, x.shape[axis])


def size_of(draft, extent):
    """A constant, a multiple of some tensor's extent, or else a new input."""
    if is_fixed(extent):
        return literal(extent[0])
    for value in reversed(draft.values):
        for axis, other in enumerate(value.shape):
            factor = extent.max() // max(other.max(), 1)
            if np.array_equal(extent, other * factor):
                found = measured(draft, value, axis)
                return found if factor == 1 else combine(draft, "Mul", found, literal(factor))
    return fed(draft, extent)


def as_scalar(draft, size):
    return draft.node("Squeeze", size.tensor)


def as_float(draft, size):
    return draft.node("Cast", size.tensor, to=TensorProto.FLOAT)


def as_list(draft, sizes):
    tensors = [size.tensor for size in sizes]
    if any(isinstance(tensor, str) for tensor in tensors):
        return draft.node("Concat", *tensors, axis=0)
    return integers(*(size.values[0] for size in sizes))


def shape_tensor(draft, shape):
    return as_list(draft, [size_of(draft, extent) for extent in shape])


OPERATORS = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": lambda a, b: np.trunc(a / b).astype(np.int64),
    "Mod": np.mod,
    "Min": np.minimum,
    "Max": np.maximum,
}
COMPARISONS = {"Equal": np.equal, "Less": np.less, "GreaterOrEqual": np.greater_equal}


def combine(draft, op, a, b):
    return Size(draft.node(op, a.tensor, b.tensor), OPERATORS[op](a.values, b.values))


def compare(draft, a, b):
    op = draft.choose("Equal", *COMPARISONS)
    return Size(draft.node(op, a.tensor, b.tensor), COMPARISONS[op](a.values, b.values))


def given(draft):
    """An open extent of some tensor, or a small input."""
    places = [(x, i) for x in draft.values for i in range(x.rank) if not is_fixed(x.shape[i])]
    if draft.chance(0.25):
        return fed(draft, draft.open_extent())
    x, axis = draft.choose(*places)
    if draft.chance(0.9):
        return measured(draft, x, axis)
    if draft.chance(0.5):
        return Size(draft.node("ReduceProd", draft.node("Shape", x)), x.shape.prod(axis=0))
    return Size(draft.node("Unsqueeze", draft.node("Size", x), integers(0)), x.shape.prod(axis=0))


def operand(draft):
    return given(draft) if draft.chance(0.4) else literal(draft.choose(1, 2, 2, 3, 4, 8))


def _arithmetic(draft, a):
    op, b = draft.choose(*OPERATORS), operand(draft)
    if op in ("Div", "Mod") and not b.values.all():
        b = combine(draft, "Max", b, literal(1))
    return combine(draft, op, a, b)


def _chosen(draft, a):
    condition, other = compare(draft, a, operand(draft)), operand(draft)
    name = draft.node("Where", condition.tensor, other.tensor, a.tensor)
    return Size(name, np.where(condition.values, other.values, a.values))


def _through_floats(draft, a):
    name, values = as_float(draft, a), a.values.astype(np.float32)
    if values.min() >= 0 and draft.chance(0.3):
        name, values = draft.node("Sqrt", name), np.sqrt(values)
    elif draft.chance(0.5):
        factor = np.float32(draft.choose(0.3, 0.5, 0.7, 1.5))
        name, values = draft.node("Mul", name, factor), values * factor
    else:
        divisor = np.float32(draft.choose(2, 3, 7))
        name, values = draft.node("Div", name, divisor), values / divisor
    if op := draft.choose("Floor", "Ceil", None):
        name, values = draft.node(op, name), np.floor(values) if op == "Floor" else np.ceil(values)
    return Size(draft.node("Cast", name, to=TensorProto.INT64), values.astype(np.int64))


def computed(draft):
    """Any integer, also a negative one."""
    size = given(draft)
    for _ in range(draft.choose(0, 1, 1, 2, 3)):
        size = draft.choose(*[_arithmetic] * 4, _chosen, _through_floats)(draft, size)
    return size


def computed_extent(draft, most=None):
    """One from 0 to about `most` that is seldom 0."""
    size, most = computed(draft), most or max(draft.sizes)
    if size.values.min() < 0:
        size = Size(draft.node("Abs", size.tensor), np.abs(size.values))
    if size.values.max() > most:
        size = combine(draft, draft.choose("Min", "Mod"), size, literal(most))
    if is_mostly_empty(shape_of(size.values)):
        size = combine(draft, "Add", size, literal(1))
    return size
