"""A random graph while it is being written."""

import dataclasses
import random

import numpy as np
from onnx.helper import np_dtype_to_tensor_dtype as element_type

from system.random_graphs import extents
from system.random_graphs.extents import RUNS, count, is_fixed, shape_of

# The extents to choose from, and about the largest tensor. Large graphs span several tiles, and
# have constants too large to be folded on the host.
SCALES = {
    "small": ((1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 8, 12, 16), 1500),
    "large": ((1, 2, 3, 8, 16, 24, 32, 37, 64, 96, 130, 256), 400_000),
}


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
        self.seed = seed
        self.open_share = self.choose(0.3, 0.5, 0.7)
        self.naming = self.choose("by size", "by size", "by axis", "none")
        self.empty_run = self.random.randrange(RUNS) if self.chance(0.4) else None
        self.extents = []  # All that were drawn.
        self.values = []
        self.feeds = [{} for _ in range(RUNS)]
        self.on_cpu = []  # The nodes that the plugin is meant to leave to the host.

    def chance(self, probability):
        return self.random.random() < probability

    def choose(self, *choices):
        return self.random.choice(choices)

    def open_extent(self):
        others = [np.maximum(extent, 1) for extent in self.extents]
        while is_fixed(extent := extents.open_extent(self.random, self.sizes, others)):
            pass
        if self.empty_run is not None and self.chance(0.5):
            extent[self.empty_run] = 0
        return extent

    def extent(self, open_share=None):
        if not self.chance(self.open_share if open_share is None else open_share):
            extent = np.full(RUNS, self.choose(*self.sizes))
        elif self.extents and self.chance(0.1):
            extent = self.choose(*self.extents)
        else:
            extent = self.open_extent()
        self.extents.append(extent)
        return extent

    def first_shape(self, rank):
        """At least one extent is open. Channels seldom are, so that convolutions can follow."""
        shares = [0.2 if axis == 1 and rank > 2 else None for axis in range(rank)]
        while True:
            self.extents.clear()
            shape = shape_of(*map(self.extent, shares))
            if count(shape) <= self.most_elements * 0.6 and not all(map(is_fixed, shape)):
                return shape

    def array(self, shape):
        """Random values that are exact in f16."""
        return np.asarray(self.numbers.integers(-64, 65, shape) / 64, np.float32)

    def _declared(self, extent, axis_name, may_open):
        if is_fixed(extent) and not (may_open and self.chance(0.05)):
            return int(extent[0])
        by_size = "_".join(map(str, ["size", self.seed, *extent]))
        return {"by size": by_size, "by axis": axis_name, "none": None}[self.naming]

    def feed(self, shape, arrays, may_open=False):
        """With `may_open`, an extent that never changes is sometimes left open too."""
        name = f"input_{self.seed}_{len(self.feeds[0])}"
        declared = [self._declared(e, f"{name}_{i}", may_open) for i, e in enumerate(shape)]
        self.builder.input(name, declared, element_type(arrays[0].dtype))
        for feeds, array in zip(self.feeds, arrays, strict=True):
            feeds[name] = array
        return name

    def input(self, shape, may_open=True):
        name = self.feed(shape, [self.array(sizes) for sizes in shape.T], may_open)
        self.values.append(Value(name, shape, exact=True))
        return self.values[-1]

    def operand(self, shape, constant=0.5, may_open=True):
        """A value of the shape: an earlier one, a constant or a new input."""
        earlier = [value for value in self.values if np.array_equal(value.shape, shape)]
        if earlier and self.chance(0.6):
            return self.choose(*earlier)
        if not all(map(is_fixed, shape)) or not self.chance(constant):
            return self.input(shape, may_open)
        self.values.append(Value(self.builder.constant(self.array(shape[:, 0])), shape, exact=True))
        return self.values[-1]

    def broadcast_operand(self, shape):
        if self.chance(0.5):
            shape = shape[self.random.randint(0, len(shape)) :]
            shape = shape_of(*(extent if self.chance(0.6) else 1 for extent in shape))
        if len(shape) and self.chance(0.3):
            shape = self.sometimes_one(shape, self.random.randrange(len(shape)))
        return self.operand(shape)

    def sometimes_one(self, shape, axis):
        """The shape, with an axis that broadcasts in the first runs only, or in the last."""
        is_one = (np.arange(RUNS) < self.random.randint(1, RUNS - 2)) == self.chance(0.7)
        return extents.with_extent(shape, axis, np.where(is_one, 1, shape[axis]))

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

    def second_output(self, x, shape):
        """Gives the last node another output, with elements of `x`."""
        node = self.builder.nodes[-1]
        node.output.append(f"{node.name}_rest")
        self.values.append(Value(node.output[-1], shape, x.size, x.exact))
        return self.values[-1]

    def transpose(self, x, order):
        return self.move("Transpose", x, shape=x.shape[list(order)], perm=list(order))
