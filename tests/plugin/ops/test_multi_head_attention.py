"""MultiHeadAttention, Attention and QAttention against ONNX Runtime's CPU provider."""

import numpy as np
import pytest

from plugin.ops.single_node import (
    Node,
    assert_left_to_the_cpu,
    assert_out_of_range,
    assert_same_in_one_session,
    integers,
    reals,
)

HEADS, SIZE = 2, 8
WIDTH = HEADS * SIZE
WEIGHTS, BIAS = reals(12, 4 * WIDTH) / 3, reals(4 * WIDTH)
# Mild enough that a query which has only padding keeps its precision.
FILTER = {"mask_filter_value": -3.0}


def padding(kind, batch, queries, keys):
    shapes = {
        "lengths": [batch],
        "ends and starts": [2 * batch],
        "lengths and offsets": [3 * batch + 2],
        "keys": [batch, keys],
        "pairs": [batch, queries, keys],
        "one for all": [batch, 1],
    }
    if kind is None:
        return None
    shape = shapes[kind]
    mask = integers(0, keys + 2 if len(shape) == 1 else 2, *shape, dtype=np.int32)
    if kind == "keys":
        mask[:, -1] = 1
    return mask


def multi_head(
    batch,
    queries,
    keys,
    earlier,
    *,
    mask=None,
    bias=False,
    score_bias=False,
    past=False,
    by_head=False,
    value_size=SIZE,
    dtype=np.float32,
    **attributes,
):
    def floats(*shape):
        return reals(*shape, dtype=dtype)

    def fresh(size):
        return floats(batch, HEADS, keys, size) if by_head else floats(batch, keys, HEADS * size)

    total = keys + earlier * past
    return Node(
        "com.microsoft.MultiHeadAttention",
        *(floats(batch, queries, WIDTH), fresh(SIZE), fresh(value_size)),
        list(BIAS[: 2 * WIDTH + HEADS * value_size].astype(dtype)) if bias else None,
        padding(mask, batch, queries, total),
        floats(1, HEADS, queries, total) if score_bias else None,
        *(floats(batch, HEADS, earlier, SIZE) if past else None for _ in range(2)),
        outputs=3 if past else 1,
        num_heads=HEADS,
        **attributes,
    )


MULTI_HEAD_FORMS = {
    "plain": {},
    "wider values": {"bias": True, "value_size": 16, "scale": 0.2, "mask": "keys"},
    "lengths": {"mask": "lengths", **FILTER},
    "lengths and offsets": {"mask": "lengths and offsets", **FILTER},
    "masked pairs": {"mask": "pairs", "score_bias": True, **FILTER},
    "decoder": {"past": True, "bias": True, "unidirectional": 1, "mask": "keys", **FILTER},
    "halves": {"past": True, "unidirectional": 1, "dtype": np.float16},
    "keys by head": {"by_head": True, "bias": True},
}


@pytest.mark.parametrize("form", MULTI_HEAD_FORMS)
def test_multi_head_attention_matches_the_cpu(form):
    shapes = [(2, 5, 5, 0), (3, 1, 1, 5), (1, 3, 6, 2), (2, 4, 2, 1)]
    assert_same_in_one_session([multi_head(*shape, **MULTI_HEAD_FORMS[form]) for shape in shapes])


def test_a_shared_buffer_of_multi_head_attention_is_left_to_the_cpu():
    node = multi_head(1, 1, 1, 4, past=True)
    assert_left_to_the_cpu(Node(node.op, *node.inputs, np.int32([3]), outputs=3, num_heads=HEADS))


def projecting(
    batch,
    tokens,
    earlier,
    *,
    mask=None,
    score_bias=False,
    past=False,
    constant=list,
    dtype=np.float32,
    **attributes,
):
    columns = sum(attributes.get("qkv_hidden_sizes", [WIDTH] * 3))
    total = tokens + earlier * past
    return Node(
        "com.microsoft.Attention",
        reals(batch, tokens, len(WEIGHTS), dtype=dtype),
        *(constant(x[..., :columns].astype(dtype)) for x in (WEIGHTS, BIAS)),
        padding(mask, batch, tokens, total),
        reals(2, batch, HEADS, earlier, SIZE, dtype=dtype) if past else None,
        reals(batch, 1, tokens, total, dtype=dtype) if score_bias else None,
        outputs=2 if past else 1,
        num_heads=HEADS,
        **attributes,
    )


PROJECTING_FORMS = {
    "lengths": {"mask": "lengths", **FILTER},
    "ends and starts": {"mask": "ends and starts", "scale": 0.2, **FILTER},
    "wider values": {"qkv_hidden_sizes": [WIDTH, WIDTH, 2 * WIDTH], "mask": "keys"},
    "masked pairs": {"mask": "pairs", "score_bias": True, **FILTER},
    "fed weights": {"constant": np.array, "mask": "one for all", **FILTER},
    "decoder": {"past": True, "unidirectional": 1, "mask": "keys", **FILTER},
    "halves": {"past": True, "unidirectional": 1, "dtype": np.float16},
}
PROJECTING_SHAPES = [(2, 5, 0), (3, 1, 5), (1, 3, 2)]


@pytest.mark.parametrize("form", PROJECTING_FORMS)
def test_attention_with_its_own_projection_matches_the_cpu(form):
    options = PROJECTING_FORMS[form]
    assert_same_in_one_session([projecting(*shape, **options) for shape in PROJECTING_SHAPES])


def test_a_negative_length_fails_that_run_alone():
    assert_out_of_range(projecting(2, 5, 0, mask="lengths", **FILTER), "x3", [-1])


def test_quantized_attention_matches_the_cpu():
    columns = 3 * WIDTH
    # Seven bits, since the CPU provider's sums may saturate on more.
    weights = list(integers(-64, 64, 12, columns, dtype=np.int8))
    scales = list(1 / integers(100, 200, columns, dtype=np.float32))
    zero_points = list(integers(-3, 4, columns, dtype=np.int8))
    nodes = [
        Node(
            "com.microsoft.QAttention",
            integers(0, 256, batch, tokens, 12, dtype=np.uint8),
            *(weights, list(BIAS[:columns]), np.array(0.01, np.float32), scales),
            padding("keys", batch, tokens, earlier + tokens),
            *(np.array(120, np.uint8), zero_points, reals(2, batch, HEADS, earlier, SIZE)),
            outputs=2,
            num_heads=HEADS,
            unidirectional=1,
            **FILTER,
        )
        for batch, tokens, earlier in PROJECTING_SHAPES
    ]
    assert_same_in_one_session(nodes)
