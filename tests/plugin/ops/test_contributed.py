"""ONNX Runtime's embeddings and scaled integer products, against its CPU provider."""

import numpy as np
import pytest

from plugin.ops.single_node import (
    Node,
    assert_out_of_range,
    assert_same_in_one_session,
    integers,
    reals,
)

i8, u8, i32, f16, f32 = np.int8, np.uint8, np.int32, np.float16, np.float32
TOKENS = [(2, 5), (3, 1), (1, 7)]
ANGLES = reals(12, 4)
WEIGHTS = [reals(9, 16), reals(8, 16), reals(2, 16), reals(16), reals(16)]


def rotary(batch, tokens, *, by_head=False, counted=False, pairs=4, dtype=f32, **attributes):
    return Node(
        "com.microsoft.RotaryEmbedding",
        reals(*((batch, 3, tokens, 8) if by_head else (batch, tokens, 24)), dtype=dtype),
        integers(0, 5, 1) if counted else integers(0, 12, batch, tokens),
        *(list(f(ANGLES[:, :pairs]).astype(dtype)) for f in (np.cos, np.sin)),
        **attributes,
    )


ROTARY_FORMS = {
    "plain": {},
    "halves": {"dtype": f16, "num_heads": 3},
    "counted by head": {"by_head": True, "counted": True, "interleaved": 1},
    "partial": {"pairs": 2, "rotary_embedding_dim": 4, "num_heads": 3},
    "partial with wide tables": {"rotary_embedding_dim": 4, "num_heads": 3},
}


@pytest.mark.parametrize("form", ROTARY_FORMS)
def test_rotary_embedding_matches_the_cpu(form):
    assert_same_in_one_session([rotary(*shape, **ROTARY_FORMS[form]) for shape in TOKENS])


def test_a_position_out_of_range_fails_that_run_alone():
    assert_out_of_range(rotary(2, 5), "x1", [-1, 12, 2**32])
    assert_out_of_range(rotary(2, 5, counted=True), "x1", [-1, 8, 2**63 - 1])


def ids(high, batch, tokens):
    return integers(0, high, batch, tokens, dtype=i32)


def embedding(batch, tokens, *, segments=True, mask=True, positions=None, dtype=f32, outputs=2):
    words, places, parts, scale, shift = (list(x.astype(dtype)) for x in WEIGHTS)
    return Node(
        "com.microsoft.EmbedLayerNormalization",
        ids(9, batch, tokens),
        ids(2, batch, tokens) if segments else None,
        *(words, places, parts if segments else None, scale, shift),
        ids(2, batch, tokens) if mask else None,
        positions and ids(8, batch if positions == "each" else 1, tokens),
        outputs=outputs,
        epsilon=0.01,
    )


EMBEDDING_FORMS = {
    "plain": {},
    "halves": {"dtype": f16},
    "with its sum": {"positions": "each", "outputs": 3},
    "words and shared positions": {"segments": False, "mask": False, "positions": "shared"},
}


@pytest.mark.parametrize("form", EMBEDDING_FORMS)
def test_normalized_embeddings_match_the_cpu(form):
    assert_same_in_one_session([embedding(*shape, **EMBEDDING_FORMS[form]) for shape in TOKENS])


@pytest.mark.parametrize(("name", "rows"), [("x0", 9), ("x1", 2), ("x8", 8)])
def test_an_id_out_of_range_fails_that_run_alone(name, rows):
    assert_out_of_range(embedding(2, 5, positions="each"), name, [-1, rows])


def test_quantized_embeddings_match_the_cpu():
    weights = [list(integers(0, 256, *x.shape, dtype=u8)) for x in WEIGHTS]
    steps, zero_points = f32([0.01, 0.02, 0.03, 0.004, 0.005]), u8([120, 130, 100, 3, 140])
    nodes = [
        Node(
            "com.microsoft.QEmbedLayerNormalization",
            *(ids(9, *shape), ids(2, *shape), *weights, ids(2, *shape), *steps, *zero_points),
            outputs=2,
        )
        for shape in TOKENS
    ]
    assert_same_in_one_session(nodes)


@pytest.mark.parametrize("op", ["DynamicQuantizeMatMul", "MatMulIntegerToFloat"])
@pytest.mark.parametrize("by_column", [False, True])
def test_scaled_integer_products_match_the_cpu(op, by_column):
    # Seven bits, since the CPU provider's sums may saturate on more.
    right = list(integers(-64, 64, 12, 8, dtype=i8))
    scale = list(reals(8)) if by_column else f32(0.02)
    rest = [list(integers(-3, 4, 8, dtype=i8)), list(reals(8))] if by_column else []

    def inputs(*shape):
        if op == "DynamicQuantizeMatMul":
            return reals(*shape), right, scale, *rest
        left = integers(0, 256, *shape, dtype=u8)
        return left, right, np.array(0.1, f32), scale, np.array(120, u8), *rest

    assert_same_in_one_session([Node(f"com.microsoft.{op}", *inputs(*x, 12)) for x in TOKENS])
