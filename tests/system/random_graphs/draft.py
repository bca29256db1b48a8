"""A random graph while it is being written.

Each graph has two sets of inputs. So an extent is a pair, with its size in each, and a shape is an
array of such pairs. An extent whose sizes differ is dynamic.
"""

import dataclasses
import random

import numpy as np
from onnx.helper import np_dtype_to_tensor_dtype as element_type

# The extents to choose from, and about the largest tensor. Large graphs span several tiles, and
# have constants too large to be folded on the host.
SCALES = {
    "small": ((1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 8, 12, 16), 1500),
    "large": ((1, 2, 3, 8, 16, 24, 32, 37, 64, 96, 130, 256), 400_000),
}


def shape_of(*extents):
    """Takes pairs and plain numbers."""
    return np.array([np.broadcast_to(extent, 2) for extent in extents], np.int64).reshape(-1, 2)


def is_fixed(extent):
    return extent[0] == extent[1]


def count(shape):
    return int(shape.prod(axis=0).max())


def integers(*values):
    return np.array(values, np.int64)


@dataclasses.dataclass(eq=False)
class Value:
    name: str
    shape: np.ndarray
    # About its largest magnitude. Large values are squashed, so that rounding errors stay small.
    size: float = 1
    # Whether both providers must give the same bits. Only such values are compared or truncated.
    exact: bool = False

    @property
    def rank(self):
        return len(self.shape)


class Draft:
    """Adds one graph to a Builder, which may hold others."""

    def __init__(self, builder, seed, scale):
        self.sizes, self.most_elements = SCALES[scale]
        self.builder = builder
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.is_dynamic = self.chance(0.4)
        self.values = []
        self.feeds = ({}, {})
        self.on_cpu = []  # The nodes that the plugin is meant to leave to the host.

    def chance(self, probability):
        return self.random.random() < probability

    def choose(self, *choices):
        return self.random.choice(choices)

    def extent(self, may_change=True):
        changes = may_change and self.is_dynamic and self.chance(0.4)
        first = self.choose(*self.sizes)
        return (first, self.choose(*self.sizes) if changes else first)

    def shape(self, rank):
        while (
            count(shape := shape_of(*(self.extent() for _ in range(rank)))) > self.most_elements / 3
        ):
            pass
        return shape

    def array(self, shape):
        """Random values that are exact in f16."""
        return np.asarray(self.numbers.integers(-64, 65, shape) / 64, np.float32)

    def feed(self, shape, arrays):
        name = f"input_{len(self.builder.inputs)}"
        declared = [int(a) if a == b else f"size_{a}_{b}" for a, b in shape]
        self.builder.input(name, declared, element_type(arrays[0].dtype))
        for feeds, array in zip(self.feeds, arrays, strict=True):
            feeds[name] = array
        return name

    def input(self, shape):
        name = self.feed(shape, [self.array(sizes) for sizes in shape.T])
        self.values.append(Value(name, shape, exact=True))
        return self.values[-1]

    def operand(self, shape, constant=0.5):
        """A value of the shape: an earlier one, a constant or a new input."""
        earlier = [value for value in self.values if np.array_equal(value.shape, shape)]
        if earlier and self.chance(0.6):
            return self.choose(*earlier)
        if not all(map(is_fixed, shape)) or not self.chance(constant):
            return self.input(shape)
        self.values.append(Value(self.builder.constant(self.array(shape[:, 0])), shape, exact=True))
        return self.values[-1]

    def broadcast_operand(self, shape):
        if self.chance(0.5):
            shape = shape[self.random.randint(0, len(shape)) :]
            shape = shape_of(*(extent if self.chance(0.6) else 1 for extent in shape))
        return self.operand(shape)

    def node(self, op, *inputs, **attributes):
        """Returns the name of the node's output."""
        names = [value.name if isinstance(value, Value) else value for value in inputs]
        return self.builder.node(op, *names, **attributes)

    def apply(self, op, x, *others, shape=None, size=None, exact=False, **attributes):
        """A node whose output later steps may use. By default it has the shape and size of `x`."""
        name = self.node(op, x, *others, **attributes)
        result = Value(name, x.shape if shape is None else shape, size or x.size, exact)
        if result.size > 20:
            result = Value(self.node("Tanh", self.node("Div", name, np.float32(8))), result.shape)
        self.values.append(result)
        return result

    def move(self, op, x, *others, shape, **attributes):
        """The same for a node that only moves elements."""
        return self.apply(op, x, *others, shape=shape, exact=x.exact, **attributes)

    def shape_tensor(self, shape):
        """The shape as an input of a node. Dynamic extents are computed from other tensors'."""
        if all(map(is_fixed, shape)):
            return shape[:, 0].copy()
        return self.node("Concat", *map(self._extent_tensor, shape), axis=0)

    def _extent_tensor(self, extent):
        if is_fixed(extent):
            return integers(extent[0])
        for value in reversed(self.values):
            for axis, other in enumerate(value.shape):
                if extent[0] % other[0] == 0 and np.all(extent == other * (extent[0] // other[0])):
                    found = self.node("Gather", self.node("Shape", value), integers(axis))
                    return self.node("Mul", found, integers(extent[0] // other[0]))
        return self.feed(shape_of(1), [integers(size) for size in extent])

    def reshape(self, x, shape):
        return self.move("Reshape", x, self.shape_tensor(shape), shape=shape)

    def transpose(self, x, order):
        return self.move("Transpose", x, shape=x.shape[list(order)], perm=list(order))
