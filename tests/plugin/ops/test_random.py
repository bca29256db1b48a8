"""The operators that draw random numbers. Each bound on a statistic is five deviations."""

import math

import numpy as np
import pytest
from onnx import TensorProto

from plugin.ops.single_node import Node, open_model, reals
from support.builder import Builder
from support.sessions import plugin_session

COUNT = 100_000


def philox(key, counter):
    """Philox4x32-10."""
    for _ in range(10):
        first, second = 0xD2511F53 * counter[0], 0xCD9E8D57 * counter[2]
        words = second >> 32 ^ counter[1] ^ key[0], second, first >> 32 ^ counter[3] ^ key[1], first
        counter = [word % 2**32 for word in words]
        key = key[0] + 0x9E3779B9, key[1] + 0xBB67AE85
    return counter


def draws(node, runs=1, **options):
    session = plugin_session(node.model(), **options)
    return [session.run(None, node.feeds)[0] for _ in range(runs)]


def assert_shares(counts, chances):
    total, chances = sum(counts), np.asarray(chances)
    assert np.all(np.abs(counts - total * chances) <= 5 * np.sqrt(total * chances * (1 - chances)))


def test_a_seed_the_run_and_the_place_decide_each_number():
    assert philox((0, 0), [0] * 4)[:2] == [0x6627E8D5, 0xE169C58D]  # The published answer.
    nodes = [
        Node("RandomUniformLike", reals(*shape), seed=7.0) for shape in ((2, 3), (2, 3), (5, 1))
    ]
    key = int(np.float32(7).view(np.uint32)), 0
    session = plugin_session(open_model(nodes), prepare="all")
    for run, node in enumerate(nodes):
        (drawn,) = session.run(None, node.feeds)
        expected = [philox(key, [i, 0, run, 0])[0] % 2**24 / 2**24 for i in range(drawn.size)]
        np.testing.assert_array_equal(drawn, np.reshape(expected, node.feeds["x0"].shape))


def test_without_a_seed_each_node_run_and_load_has_other_numbers():
    """Also where the nodes read only constants, or nothing."""
    builder = Builder()
    like = builder.node("RandomNormalLike", np.zeros(99, np.float32))
    for drawn in like, *(builder.node("RandomNormal", shape=[99]) for _ in range(2)):
        builder.output(builder.node("Neg", drawn))
    sessions = [plugin_session(builder.model()) for _ in range(2)]
    results = [row for session in sessions * 2 for row in session.run(None, {})]
    assert np.abs(np.corrcoef(results) - np.eye(12)).max() <= 5 / 99**0.5


def test_normal_numbers_have_their_distribution():
    (drawn,) = draws(Node("RandomNormal", shape=[COUNT], mean=3.0, scale=2.0, seed=1.0))
    edges = np.array([-np.inf, *np.linspace(-3, 3, 13), np.inf])
    below = [(1 + math.erf(edge / 2**0.5)) / 2 for edge in edges]
    assert_shares(np.histogram((drawn - 3) / 2, edges)[0], np.diff(below))
    assert abs(np.corrcoef(drawn[1:], drawn[:-1])[0, 1]) <= 5 / COUNT**0.5


def test_uniform_halves_never_reach_the_end_of_their_range():
    options = {"low": -3.0, "high": 1.0, "dtype": TensorProto.FLOAT16, "seed": 2.0}
    (drawn,) = draws(Node("RandomUniform", shape=[COUNT], **options))
    assert (drawn.dtype, drawn.min(), drawn.max()) == (np.float16, -3, 1 - 2**-11)
    assert_shares(np.histogram(drawn, np.arange(-3, 2))[0], [0.25] * 4)


def test_bernoulli_follows_each_chance():
    chances = np.float32([0, 0.01, 0.5, 0.9, 1])
    node = Node("Bernoulli", np.tile(chances, (COUNT, 1)), seed=3.0, dtype=TensorProto.BOOL)
    for chance, ones in zip(chances, draws(node)[0].sum(0), strict=True):
        assert_shares([ones, COUNT - ones], [chance, 1 - chance])


def test_multinomial_follows_the_softmax_of_each_row():
    logits = np.float32([[-np.inf, 0, 1, -np.inf, 2, -np.inf], [900, 901, np.nan, 899, 0, 900]])
    node = Node("Multinomial", logits, sample_size=COUNT, seed=4.0, dtype=TensorProto.INT64)
    session = plugin_session(node.model())
    for row, drawn in zip(logits, session.run(None, node.feeds)[0], strict=True):
        weights = np.nan_to_num(np.exp(row - np.nanmax(row)))
        assert_shares(np.bincount(drawn, minlength=6), weights / weights.sum())
    with pytest.raises(Exception, match=r"subject.*no finite logit"):
        session.run(None, {"x0": np.full_like(logits, -np.inf)})


def test_a_run_that_is_repeated_in_floats_draws_the_same_numbers():
    builder = Builder()
    noise = builder.node("RandomUniformLike", builder.input("x", [4, 16]), seed=5.0)
    large = builder.node("Mul", builder.node("Add", noise, "x"), np.float32(1e6))
    builder.output(builder.node("MatMul", large, np.eye(16, dtype=np.float32)))
    feeds = {"x": np.zeros((4, 16), np.float32)}
    floats, halves = (plugin_session(builder.model(), precision=p) for p in ("f32", "f16"))
    for _ in range(2):
        np.testing.assert_allclose(halves.run(None, feeds), floats.run(None, feeds), 2e-3)
