"""LinearAttention and CausalConvWithState, in the domain in which the CPU provider has them."""

import numpy as np
import pytest

from plugin.ops.single_node import Node, assert_same, assert_same_in_one_session, reals, some_of


def attention(batch, steps, rule, group=2, decays=2, rates=2, past=True):
    return Node(
        "com.microsoft.LinearAttention",
        reals(batch, steps, 10 * group),
        reals(batch, steps, 10) / 3,
        reals(batch, steps, 6),
        reals(batch, 2, 5, 3) if past else None,
        -np.abs(reals(batch, steps, decays)) if "gated" in rule else None,
        np.abs(reals(batch, steps, rates)) / 3 if "delta" in rule else None,
        outputs=2,
        q_num_heads=2 * group,
        kv_num_heads=2,
        update_rule=rule,
    )


def convolution(batch, steps, taps=4, past=True, **attributes):
    state = reals(batch, 5, taps - 1) if past else None
    inputs = reals(batch, 5, steps), list(np.ones((5, 1, taps)).cumsum(2) / 4), reals(5), state
    return Node("com.microsoft.CausalConvWithState", *inputs, outputs=2, **attributes)


@pytest.mark.parametrize(
    "options",
    some_of(
        [
            {"rule": "gated_delta"},
            {"rule": "gated", "decays": 10, "group": 1},
            {"rule": "delta", "rates": 1, "past": False},
            {"rule": "linear", "group": 3},
        ]
    ),
    ids=str,
)
def test_attention_takes_a_prompt_and_single_tokens(options):
    assert_same_in_one_session([attention(*size, **options) for size in ((2, 37), (1, 1), (3, 2))])


@pytest.mark.parametrize(
    "options", some_of([{"activation": "silu"}, {"past": False}, {"taps": 1}]), ids=str
)
def test_a_convolution_takes_a_prompt_and_single_tokens(options):
    assert_same_in_one_session([convolution(*size, **options) for size in ((2, 9), (1, 1), (3, 2))])


def test_a_form_that_only_the_host_has_is_refused():
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        convolution(1, 3, past=False, dilation=2).on_plugin()


def test_no_tokens_leave_the_state_as_it_was():
    node = attention(2, 0, "gated_delta")
    assert_same(node.on_plugin(), [reals(2, 0, 12), node.feeds["x3"]])
