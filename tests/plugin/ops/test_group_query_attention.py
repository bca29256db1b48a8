"""GroupQueryAttention against ONNX Runtime's CPU provider."""

import numpy as np
import pytest
from onnx import TensorProto

import onnxruntime_ep_embercl as package
from plugin.ops.single_node import (
    Node,
    assert_left_to_the_cpu,
    assert_out_of_range,
    assert_same,
    assert_same_in_one_session,
    integers,
    open_model,
    reals,
)
from support.builder import Builder
from support.sessions import cpu_session, plugin_session

HEADS, GROUPS, SIZE, POSITIONS = 4, 2, 32, 48
ANGLES = reals(POSITIONS, SIZE // 2)


def step(
    tokens,
    lengths,
    room=None,
    *,
    packed=False,
    new_keys=True,
    pairs=0,
    ids=False,
    bias=False,
    sinks=False,
    dtype=np.float32,
    more=(),
    **attributes,
):
    """`lengths` include the new tokens. The past has `room` rows, or as few as it needs."""
    batch, total, fresh = len(lengths), max(tokens, *lengths), tokens if new_keys else 0

    def floats(*shape):
        return reals(*shape, dtype=dtype)

    def past():
        rows = floats(batch, GROUPS, room or total - fresh, SIZE)
        # The CPU provider gives zeros for the unused rows.
        for entry, length in zip(rows, lengths, strict=True):
            entry[:, max(length - fresh, 0) :] = 0
        return rows

    if packed:
        new = [floats(batch, tokens, (HEADS + 2 * GROUPS) * SIZE), None, None]
    else:
        new = [floats(batch, tokens, HEADS * SIZE)]
        new += [floats(batch, fresh, GROUPS * SIZE) for _ in range(2)]
    tables = [list(f(ANGLES[:, :pairs]).astype(dtype)) if pairs else None for f in (np.cos, np.sin)]
    return Node(
        "com.microsoft.GroupQueryAttention",
        *(*new, past(), past(), np.int32(lengths) - 1, np.array(total, np.int32), *tables),
        integers(0, POSITIONS - tokens, batch, tokens) if ids else None,
        floats(batch, 1, tokens, total) if bias else None,
        list(ANGLES[0, :HEADS].astype(dtype)) if sinks else None,
        *more,
        outputs=3,
        num_heads=HEADS,
        kv_num_heads=GROUPS,
        do_rotary=int(pairs > 0),
        **attributes,
    )


# A padded prompt, a token for entries of two lengths and a later chunk, then the same in a buffer.
STEPS = [(5, [5, 2]), (1, [6, 3]), (3, [9]), (5, [2, 5], 12), (1, [4, 7], 12), (3, [12], 12)]
FORMS = {
    "plain": {},
    "packed rotary": {"packed": True, "pairs": 16},
    "halves": {"packed": True, "pairs": 16, "dtype": np.float16},
    "partly interleaved at given positions": {"pairs": 8, "ids": True, "rotary_interleaved": 1},
    "both ways": {"causal": 0},
    "sinks": {"sinks": True},
    "smooth": {"smooth_softmax": 1},
}


@pytest.mark.parametrize("form", FORMS)
def test_prompts_and_later_tokens_match_the_cpu(form):
    assert_same_in_one_session([step(*shape, **FORMS[form]) for shape in STEPS])


# Observed: what the CPU provider gives for padding inside a window depends on its choice of kernel.
def test_a_window_of_capped_and_biased_scores_matches_the_cpu():
    options = {"local_window_size": 2, "softcap": 1.5, "scale": 0.3, "bias": True}
    shapes = [shape for shape in STEPS if min(shape[1]) >= shape[0]]
    assert_same_in_one_session([step(*shape, **options) for shape in [(5, [5, 5]), *shapes]])


def test_a_layer_without_new_keys_attends_to_the_cache_that_it_is_given():
    shapes = [(3, [3]), (1, [6, 3]), (2, [7], 12)]
    assert_same_in_one_session([step(*shape, new_keys=False, pairs=16) for shape in shapes])


def test_a_prompt_needs_no_past():
    nodes = [step(*shape) for shape in [(5, [5, 2]), (3, [3])]]
    without = [[*n.inputs[:3], None, None, *n.inputs[5:]] for n in nodes]
    attributes = nodes[0].attributes
    assert_same_in_one_session([Node(nodes[0].op, *x, outputs=3, **attributes) for x in without])


def test_only_the_new_rows_of_a_buffer_change_and_its_unused_ones_do_not_count():
    nodes = [step(*shape) for shape in STEPS]
    session, node = plugin_session(open_model(nodes)), step(2, [6], 12)
    expected = node.on_cpu()
    for past, present in zip(node.inputs[3:5], expected[1:], strict=True):
        past[:, :, 4:] = present[:, :, 6:] = np.nan
    assert_same(session.run(None, node.feeds), expected)

    node = step(1, [3, 7], 12)
    expected = node.on_cpu()
    node.inputs[3][0, :, 2:] = node.inputs[4][0, :, 2:] = np.nan
    assert_same(session.run(None, node.feeds)[:1], expected[:1])


def test_a_length_or_position_out_of_range_fails_that_run_alone():
    assert_out_of_range(step(3, [9]), "x5", [-1, 1, 9, 2**31 - 1, -(2**31)])
    assert_out_of_range(step(1, [6, 3], pairs=8, ids=True), "x9", [-1, POSITIONS, 2**32])


def test_the_length_of_each_padded_chunk_is_left_to_the_cpu():
    assert_left_to_the_cpu(step(2, [6], 12, more=[None] * 4 + [np.int32([2])]))


def layer_with_a_mask():
    """The lengths follow from a mask, as in the models that onnxruntime-genai builds."""
    builder = Builder(opset=21)
    mask = builder.input("mask", ["batch", "total"], TensorProto.INT64)
    lengths = builder.node("Sub", builder.node("ReduceSum", mask, np.int64([1])), np.int64([1]))
    total = builder.node("Gather", builder.node("Shape", mask), np.int64(1))
    builder.node(
        "GroupQueryAttention",
        builder.input("packed", ["batch", "tokens", (HEADS + 2 * GROUPS) * SIZE]),
        *("", ""),
        *(builder.input(name, ["batch", GROUPS, "past", SIZE]) for name in ("keys", "values")),
        *(builder.node("Cast", value, to=TensorProto.INT32) for value in (lengths, total)),
        *(np.cos(ANGLES), np.sin(ANGLES)),
        domain="com.microsoft",
        num_heads=HEADS,
        kv_num_heads=GROUPS,
        do_rotary=1,
    )
    builder.nodes[-1].output.extend(["present_keys", "present_values"])
    for name in builder.nodes[-1].output:
        builder.output(name)
    return builder.model()


@pytest.mark.parametrize("room", [0, POSITIONS])
def test_decoding_makes_no_plan_for_each_length(room):
    model = layer_with_a_mask()
    ours, theirs = package.Core().compile_model(model.SerializeToString()), cpu_session(model)
    keys = values = np.zeros((1, GROUPS, room, SIZE), np.float32)
    for total in range(5, 45):
        feeds = {
            "mask": np.ones((1, total), np.int64),
            "packed": reals(1, 5 if total == 5 else 1, (HEADS + 2 * GROUPS) * SIZE),
            "keys": keys,
            "values": values,
        }
        outputs = ours(feeds)
        output, keys, values = (outputs[i] for i in range(3))
        assert_same([output, keys, values], theirs.run(None, feeds))
    assert ours.report()["plans"] <= 3
