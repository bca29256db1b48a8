"""Steps on images: convolution, pooling and resizing."""

import numpy as np

from system.random_graphs import sizes
from system.random_graphs.arithmetic import EPSILON, batch_normalization
from system.random_graphs.extents import count, integers, is_fixed, shape_of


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
    # Before opset 22, ONNX's shape inference counts such a window, and then refuses the model.
    if any(map(is_fixed, extents[(last < -(-room // steps)).any(axis=1)])):
        return window, room // steps + 1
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
    widths, strides = (
        [draft.choose(*of) for _ in x.shape[2:]] for of in (range(1, 6), (1, 2, 2, 3))
    )
    extents = [(e - 1) * step + n for e, step, n in zip(x.shape[2:], strides, widths, strict=True)]
    cuts = [draft.random.randrange(width) for width in widths]
    pads = [draft.random.randint(0, cut) for cut in cuts]
    pads += [cut - before for cut, before in zip(cuts, pads, strict=True)]
    extra = [draft.random.randrange(step) for step in strides]
    extents = [e - cut + more for e, cut, more in zip(extents, cuts, extra, strict=True)]
    weights = draft.operand(shape_of(channels, outputs // groups, *widths), constant=0.85)
    bias = [draft.array(outputs)] if draft.chance(0.5) else []
    shape, size = shape_of(x.shape[0], outputs, *extents), x.size * weights.size * channels**0.5
    window = {"group": groups, "strides": strides, "pads": pads, "output_padding": extra}
    return draft.apply("ConvTranspose", x, weights, *bias, shape=shape, size=size, **window)


def dense_block(draft, x):
    """Features that several concatenations share, in order or not."""
    if not _is_image(x, (3, 4)) or not is_fixed(x.shape[1]):
        return None
    width = draft.choose(3, 8, 16)
    if 4 * count(shape_of(x.shape[0], width, *x.shape[2:])) > draft.most_elements:
        return None

    def pointwise(value):
        channels = int(value.shape[1, 0])
        weights = draft.array((width, channels, *[1] * (x.rank - 2))) / np.float32(channels**0.5)
        return draft.apply("Conv", value, weights, shape=shape_of(x.shape[0], width, *x.shape[2:]))

    features = [pointwise(x)]
    for _ in range(draft.choose(2, 3)):
        chosen = features if draft.chance(0.7) else draft.random.choices(features, k=2)
        shape = shape_of(x.shape[0], width * len(chosen), *x.shape[2:])
        joined = draft.apply("Concat", *chosen, shape=shape, axis=1)
        if draft.chance(0.3):
            gate = draft.node("Sigmoid", draft.node("GlobalAveragePool", joined))
            features.append(pointwise(draft.apply("Mul", joined, gate)))
        else:
            features.append(pointwise(draft.apply("Relu", batch_normalization(draft, joined))))
    return features[-1]


def group_normalization(draft, x):
    """As exporters write it. Observed: the CPU provider crashes on an empty image."""
    if not _is_image(x) or not is_fixed(x.shape[1]) or not x.shape.all():
        return None
    channels = int(x.shape[1, 0])
    groups = draft.choose(*(n for n in range(1, channels + 1) if channels % n == 0))
    plain = np.ones(groups, np.float32), np.zeros(groups, np.float32)
    factors = plain if draft.chance(0.5) else (draft.array(groups), draft.array(groups))
    rows = draft.node("Reshape", x, integers(0, groups, -1))
    normal = draft.node("InstanceNormalization", rows, *factors, epsilon=EPSILON)
    return draft.apply("Reshape", normal, draft.node("Shape", x), shape=x.shape, size=3)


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
STEPS = {convolution: 8, transposed_convolution: 2, pool: 5, resize: 4}
STEPS |= {dense_block: 2, group_normalization: 1}
