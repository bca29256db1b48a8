"""Steps from language models: ONNX Runtime's attention operators, and what exporters write out."""

import numpy as np

from system.random_graphs.arithmetic import EPSILON
from system.random_graphs.draft import Value
from system.random_graphs.extents import count, integers, is_fixed, shape_of

MICROSOFT = {"domain": "com.microsoft"}


def _projected(draft, x, width):
    depth = x.shape[-1, 0]
    weights = (draft.array((depth, width)) / depth**0.5).astype(np.float32)
    return draft.apply("MatMul", x, weights, shape=shape_of(*x.shape[:-1], width))


def _tokens(draft, x):
    """[batch, tokens, depth]: `x`, or a value with its first extents. None if they are too large.

    The CPU provider refuses empty batches and prompts.
    """
    leading = np.maximum(shape_of(1, *x.shape[:2])[-2:], 1)
    if count(leading) > draft.most_elements / 24:
        return None
    if x.rank == 3 and x.shape.all() and is_fixed(x.shape[2]):
        return x
    return draft.operand(shape_of(*leading, 8), constant=0, may_open=False)


def _fed_integers(draft, shape, arrays):
    return draft.feed(shape, [np.asarray(array, np.int32) for array in arrays])


def group_query_attention(draft, x):
    if (x := _tokens(draft, x)) is None:
        return None
    batch, tokens = x.shape[:2]
    groups, size = draft.choose(1, 2), 16
    heads = groups * draft.choose(1, 2)
    if draft.chance(0.5):
        new = [_projected(draft, x, (heads + 2 * groups) * size), "", ""]
    else:
        new = [_projected(draft, x, number * size) for number in (heads, groups, groups)]
    # The CPU provider takes several tokens after a past only in a batch of one.
    earlier = np.where((batch == 1) | (tokens == 1), draft.extent(), 0)
    total = earlier + tokens
    room = earlier if draft.chance(0.5) else total.max() + draft.choose(0, 3)
    past = [draft.input(shape_of(batch, groups, room, size), may_open=False) for _ in range(2)]
    # Observed: with a window, the CPU provider's kernels disagree about a prompt's padding.
    window = draft.choose(-1, -1, 3)
    shortest = tokens if window > 0 else np.ones_like(tokens)
    last_rows = [
        np.r_[longest - 1, draft.numbers.integers(least - 1, longest, entries - 1)]
        for entries, least, longest in zip(batch, shortest, total, strict=True)
    ]
    lengths = _fed_integers(draft, shape_of(batch), last_rows), _fed_integers(draft, [], total)
    tables = [draft.array((total.max(), size // 2)) for _ in range(draft.choose(0, 2))]
    shape = shape_of(batch, tokens, heads * size)
    result = draft.node(
        "GroupQueryAttention",
        *(*new, *past, *lengths, *tables),
        num_heads=heads,
        kv_num_heads=groups,
        do_rotary=int(bool(tables)),
        rotary_interleaved=draft.choose(0, 1),
        local_window_size=window,
        softcap=draft.choose(0.0, 2.0),
        **MICROSOFT,
    )
    # The unused rows of these are not specified.
    draft.builder.nodes[-1].output.extend([f"{result}_keys", f"{result}_values"])
    draft.values.append(Value(result, shape, max(x.size, 1)))
    return draft.values[-1]


def multi_head_attention(draft, x):
    if (x := _tokens(draft, x)) is None:
        return None
    batch, tokens = x.shape[:2]
    heads, size = draft.choose(1, 2), draft.choose(4, 8)
    queries = _projected(draft, x, heads * size)
    length = tokens if draft.chance(0.5) else np.maximum(draft.extent(), 1)
    keys, values = (
        draft.operand(shape_of(batch, length, heads * size), constant=0, may_open=False)
        for _ in range(2)
    )
    bias = draft.array(3 * heads * size) if draft.chance(0.5) else ""
    mask = ""
    if draft.chance(0.6):
        shape = draft.choose(shape_of(batch), shape_of(batch, length))
        mask = _fed_integers(draft, shape, [draft.numbers.integers(0, 4, run) for run in shape.T])
    return draft.apply(
        "MultiHeadAttention",
        *(queries, keys, values, bias, mask),
        size=values.size + 1,
        num_heads=heads,
        unidirectional=draft.choose(0, 1),
        mask_filter_value=-4.0,
        **MICROSOFT,
    )


def rms_normalization(draft, x):
    if not x.shape[-1].all():
        return None
    square = draft.node("Pow", x, np.float32(2)) if draft.chance(0.5) else draft.node("Mul", x, x)
    mean = draft.node("ReduceMean", square, integers(-1))
    root = draft.node("Sqrt", draft.node("Add", mean, np.float32(EPSILON)))
    if draft.chance(0.3):
        return draft.apply("Div", x, root, size=2)
    inverse = ("Reciprocal", root) if draft.chance(0.5) else ("Div", np.float32(1), root)
    return draft.apply("Mul", x, draft.node(*inverse), size=2)


def repeated_heads(draft, x):
    """A product whose right operand is repeated for the heads that share it."""
    if (x := _tokens(draft, x)) is None:
        return None
    (batch, rows, _), heads, depth = x.shape, draft.choose(2, 4, 6), 4
    name = draft.node("Reshape", _projected(draft, x, heads * depth), integers(0, 0, heads, depth))
    x = draft.transpose(Value(name, shape_of(batch, rows, heads, depth), x.size), [0, 2, 1, 3])
    repeats = draft.choose(2, heads)
    shared = draft.operand(shape_of(batch, heads // repeats, 1, 8, depth), may_open=False)
    wide = draft.node("Expand", shared, integers(1, 1, repeats, 1, 1))
    keys = draft.node("Reshape", wide, integers(0, heads, 8, depth))
    keys = draft.node("Transpose", keys, perm=[0, 1, 3, 2])
    if draft.chance(0.5):
        keys = draft.node("Mul", keys, np.float32(0.5))
    size = x.size * shared.size * depth**0.5
    return draft.apply("MatMul", x, keys, shape=shape_of(batch, heads, rows, 8), size=size)


STEPS = {group_query_attention: 1, multi_head_attention: 1, rms_normalization: 1, repeated_heads: 1}
