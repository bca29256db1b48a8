"""Steps on images: convolution, pooling and resizing."""

import numpy as np

from system.random_graphs import sizes
from system.random_graphs.arithmetic import batch_normalization
from system.random_graphs.extents import count, is_fixed, shape_of


def _is_image(x, ranks=(3, 4, 5)):
    """Only its batch may be empty."""
    return x.rank in ranks and x.shape[1:].min() > 0


def _window(draft, x, may_round_up=False):
    """The attributes of a window over the spatial axes, and the extents of its output."""
    extents = x.shape[2:]
    widths = [draft.random.randint(1, 3) for _ in extents]
    strides = [draft.choose(1, 1, 2) for _ in extents]
    window = {"kernel_shape": widths, "strides": strides}
    steps = np.array(strides)[:, None]
    if draft.chance(0.25):
        # ONNX does not say what a negative padding would mean.
        window["kernel_shape"] = list(map(max, widths, strides))
        return window | {"auto_pad": draft.choose("SAME_UPPER", "SAME_LOWER")}, -(-extents // steps)

    before = [draft.random.randrange(width) for width in widths]
    after = [
        max(draft.random.randrange(width), width - start - int(extent.min()))
        for width, start, extent in zip(widths, before, extents, strict=True)
    ]
    window["pads"] = before + after
    room = extents + (np.add(before, after) - widths)[:, None]
    if not (may_round_up and draft.chance(0.4)):
        return window, room // steps + 1
    # No window starts in the padding at the end.
    last = np.minimum(-(-room // steps), (extents + np.array(before)[:, None] - 1) // steps)
    return window | {"ceil_mode": 1}, last + 1


def convolution(draft, x):
    if not _is_image(x) or not is_fixed(x.shape[1]):
        return None
    channels = int(x.shape[1, 0])
    groups = draft.choose(1, 1, channels, 2 if channels % 2 == 0 else 1)
    outputs = groups * draft.choose(*((1, 1, 2) if groups == channels > 1 else draft.sizes))
    window, extents = _window(draft, x)
    shape = shape_of(x.shape[0], outputs, *extents)
    if max(count(shape), outputs * channels // groups) > draft.most_elements:
        return None
    weights = draft.operand(shape_of(outputs, channels // groups, *window["kernel_shape"]), 0.85)
    # The CPU provider trusts the length of a bias, so that one is never left open.
    bias = [] if draft.chance(0.4) else [draft.operand(shape_of(outputs), 0.85, may_open=False)]
    size = x.size * weights.size * count(weights.shape[1:]) ** 0.5
    result = draft.apply("Conv", x, weights, *bias, shape=shape, size=size, group=groups, **window)
    return batch_normalization(draft, result) if draft.chance(0.3) else result


def transposed_convolution(draft, x):
    if not _is_image(x, (3, 4)) or not is_fixed(x.shape[1]):
        return None
    if count(x.shape) > draft.most_elements / 8:
        return None
    channels = int(x.shape[1, 0])
    groups, outputs = draft.choose((1, 3), (1, 4), (channels, channels))
    widths, strides = ([draft.choose(1, 2, 3) for _ in x.shape[2:]] for _ in range(2))
    extents = [(e - 1) * step + n for e, step, n in zip(x.shape[2:], strides, widths, strict=True)]
    weights = draft.operand(shape_of(channels, outputs // groups, *widths), constant=0.85)
    shape, size = shape_of(x.shape[0], outputs, *extents), x.size * weights.size * channels**0.5
    window = {"group": groups, "strides": strides}
    return draft.apply("ConvTranspose", x, weights, shape=shape, size=size, **window)


def pool(draft, x):
    if not _is_image(x):
        return None
    if draft.chance(0.25):
        shape = shape_of(*x.shape[:2], *[1] * (x.rank - 2))
        return draft.apply("GlobalAveragePool", x, shape=shape)
    window, extents = _window(draft, x, may_round_up=True)
    op = draft.choose("MaxPool", "AveragePool")
    if op == "AveragePool":
        window["count_include_pad"] = draft.choose(0, 0, 1)
    return draft.apply(op, x, shape=shape_of(*x.shape[:2], *extents), **window)


def resize(draft, x):
    if not _is_image(x, (4,)):
        return None
    options = {"mode": draft.choose("nearest", "linear")}
    if draft.chance(0.5):
        scales = np.float32([1, 1, draft.choose(1, 2), draft.choose(2, 2, 1.5, 0.5)])
        shape = (x.shape * scales[:, None]).astype(np.int64)
        return (
            draft.apply("Resize", x, "", scales, shape=shape, **options) if shape[3].all() else None
        )
    sides = [sizes.computed_extent(draft) for _ in range(2)]
    sides = [sizes.combine(draft, "Max", side, sizes.literal(1)) for side in sides]
    kept = draft.node("Shape", x, end=2)
    extents = draft.node("Concat", kept, *(side.tensor for side in sides), axis=0)
    options["coordinate_transformation_mode"] = draft.choose(
        "half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"
    )
    shape = shape_of(*x.shape[:2], *(side.values for side in sides))
    return draft.apply("Resize", x, "", "", extents, shape=shape, **options)


# Each with its share of the choices. The heavy kernels take the longest to compile.
STEPS = {convolution: 8, transposed_convolution: 1, pool: 5, resize: 4}
