"""Steps that read or write at places which other tensors give, and those that draw numbers."""

import numpy as np

from system.random_graphs.extents import count, integers, is_fixed, shape_of


def _is_picture(draft, x, growth=1):
    return x.rank == 4 and x.shape.all() and growth * count(x.shape) <= draft.most_elements


def deformable_convolution(draft, x):
    if not _is_picture(draft, x) or not is_fixed(x.shape[1]):
        return None
    channels, outputs = int(x.shape[1, 0]), draft.choose(3, 8)
    sets = draft.choose(1, 2 - channels % 2)
    per_tap = [shape_of(x.shape[0], sets * 3 * each, *x.shape[2:]) for each in (2, 1)]
    if count(per_tap[0]) > 2 * draft.most_elements:
        return None
    offsets, mask = map(draft.input, per_tap)
    inputs = draft.array((outputs, channels, 1, 3)), offsets, draft.array(outputs), mask
    shape, size = shape_of(x.shape[0], outputs, *x.shape[2:]), x.size * channels**0.5
    options = {"pads": [0, 1, 0, 1], "offset_group": sets}
    return draft.apply("DeformConv", x, *inputs, shape=shape, size=size, **options)


def roi_align(draft, x):
    """The corners are exact, so that both providers count the same samples."""
    if not _is_picture(draft, x):
        return None
    boxes, sides = draft.extent(), (draft.choose(1, 2), draft.choose(2, 4))
    shape = shape_of(boxes, x.shape[1], *sides)
    if count(shape) > draft.most_elements:
        return None
    starts = [draft.array((n, 2)) * 4 + 2 for n in boxes]
    corners = [np.hstack([start, start + draft.array(start.shape) * 4 + 4]) for start in starts]
    owners = [draft.numbers.integers(0, *pair) for pair in zip(x.shape[0], boxes, strict=True)]
    inputs = draft.feed(shape_of(boxes, 4), corners), draft.feed(shape_of(boxes), owners)
    options = {
        "output_height": sides[0],
        "output_width": sides[1],
        "mode": draft.choose("avg", "max"),
    }
    return draft.apply(
        "RoiAlign", x, *inputs, shape=shape, sampling_ratio=draft.choose(0, 2), **options
    )


def warp(draft, x):
    if not _is_picture(draft, x):
        return None
    matrices = draft.input(shape_of(x.shape[0], 2, 3))
    grid = draft.node("AffineGrid", matrices, draft.node("Shape", x))
    return draft.apply("GridSample", x, grid)


def fold(draft, x):
    """Takes the last axis for blocks that overlap in a row."""
    if x.rank != 3 or not x.shape.all() or not is_fixed(x.shape[1]):
        return None
    rows = int(x.shape[1, 0])
    taps, step = draft.choose(*(n for n in (1, 2, 3, 4) if rows % n == 0)), draft.choose(1, 2)
    scaled = draft.node("Mul", draft.node("Shape", x, start=2), integers(step))
    image = draft.node("Add", scaled, integers(taps - step))
    shape = shape_of(x.shape[0], rows // taps, x.shape[2] * step + taps - step)
    return draft.apply(
        "Col2Im", x, image, integers(taps), shape=shape, size=x.size * 2, strides=[step]
    )


def unpool(draft, x):
    if not _is_picture(draft, x, 4):
        return None
    shape = shape_of(*x.shape[:2], *(2 * x.shape[2:]))
    arrays = [draft.numbers.integers(0, 4 * sizes.prod(), sizes) for sizes in x.shape.T]
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    return draft.move("MaxUnpool", x, draft.feed(x.shape, arrays), shape=shape, **window)


def certain_draw(draft, x):
    """The two providers draw other numbers, so chance gets less room than the bound on errors."""
    op, options = draft.choose(
        ("RandomNormalLike", {"mean": 0.5, "scale": 1e-7}),
        ("RandomUniformLike", {"low": 0.25, "high": 0.2500001}),
    )
    return draft.apply("Add", x, draft.node(op, x, **options), size=x.size + 1)


STEPS = {deformable_convolution: 1, roi_align: 1.5, warp: 0.7, fold: 1, unpool: 0.7}
STEPS |= {certain_draw: 0.5}
