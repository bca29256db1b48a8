"""Under precision=f16 a result is right, and the user hears of it when that took floats."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper, numpy_helper

from support import ir
from support.accuracy import F16_BOUND, relative_error
from support.sessions import cpu_session, plugin_session

EYE = np.eye(8, dtype="f")
RATES = (1e4 ** (-np.arange(16) / 16)).astype("f").reshape(16, 1)


def normal(*shape, scale=1.0, seed=0):
    return (np.random.default_rng(seed).standard_normal(shape) * scale).astype("f")


def model_of(text, feeds, **weights):
    """Nodes are named after their outputs, of which `y` is the model's."""
    header = '<ir_version: 10, opset_import: ["": 17]>'
    model = onnx.parser.parse_model(f"{header} model () => () {{ {text} }}")
    graph = model.graph
    for name, value in feeds.items():
        kind = helper.np_dtype_to_tensor_dtype(value.dtype)
        graph.input.append(helper.make_tensor_value_info(name, kind, value.shape))
    weights = {"eye": EYE, "two": np.float32(2), "tiny": np.float32(1e-12), **weights}
    for node in graph.node:
        node.name = node.output[0]
    for name in sorted({name for node in graph.node for name in node.input} & weights.keys()):
        graph.initializer.append(numpy_helper.from_array(np.asarray(weights[name]), name))
    graph.output.add().name = "y"
    return onnx.shape_inference.infer_shapes(model)


def case(text, feeds, **weights):
    return model_of(text, feeds, **weights), feeds


def with_outlier(values, outlier):
    values[:, 0] = outlier
    return values


MASKED = "t = Transpose(i)  s = MatMul(i, t)  m = Add(s, mask)  p = Softmax(m)  y = MatMul(p, i)"
SAFE_BY_DESIGN = {
    "an RMS norm written out": case(
        """x = MatMul(i, eye)  s = Pow(x, two)  v = ReduceMean<axes=[-1]>(s)  e = Add(v, tiny)
           q = Sqrt(e)  r = Reciprocal(q)  n = Mul(x, r)  y = MatMul(n, eye)""",
        {"i": normal(8, 8, scale=300)},
    ),
    "a layer norm with its epsilon first": case(
        """x = MatMul(i, eye)  m = ReduceMean<axes=[-1]>(x)  d = Sub(x, m)  s = Mul(d, d)
           v = ReduceMean<axes=[-1]>(s)  e = Add(tiny, v)  q = Sqrt(e)  n = Div(d, q)
           y = MatMul(n, eye)""",
        {"i": normal(8, 8, scale=1000)},
    ),
    "a softmax written out": case(
        "x = MatMul(i, eye)  e = Exp(x)  s = ReduceSum(e, last)  p = Div(e, s)  y = MatMul(p, eye)",
        {"i": 12 + np.arange(64, dtype="f").reshape(8, 8) % 5},
        last=np.int64([-1]),
    ),
    "angles of late positions": case(
        "p = Cast<to=1>(ids)  a = MatMul(rates, p)  y = Cos(a)",
        {"ids": np.arange(4170, 4178).reshape(1, 8)},
        rates=RATES,
    ),
    "angles of positions given as floats": case(
        "a = MatMul(rates, p)  b = Concat<axis=0>(a, a)  y = Sin(b)",
        {"p": np.arange(4170, 4178, dtype="f").reshape(1, 8)},
        rates=RATES,
    ),
    "differences of positions": case(
        "p = Cast<to=1>(ids)  y = MatMul(p, step)",
        {"ids": np.arange(40001, 40009).reshape(1, 8)},
        step=np.float32(np.eye(8, 7, -1) - np.eye(8, 7)),
    ),
    "a residual stream past the largest half": case(
        """p = MatMul(i, four)  x = Add(i, p)  n = LayerNormalization(x, g)  q = MatMul(n, eye)
           u = Add(x, q)  m = LayerNormalization(u, g)  y = MatMul(m, eye)""",
        {"i": with_outlier(normal(8, 8, scale=3000), 30000)},
        four=4 * EYE,
        g=np.ones(8, "f"),
    ),
    "a mask of the lowest float, with one row hidden whole": case(
        MASKED,
        {"i": normal(8, 8), "mask": np.triu(np.full((8, 8), np.finfo("f").min))},
    ),
    "a mask of minus infinity": case(
        MASKED,
        {"i": normal(8, 8), "mask": np.triu(np.full((8, 8), -np.inf, "f"), 1)},
    ),
}

CHAIN = "a = MatMul(i, first)  b = Relu(a)  y = MatMul(b, second)"
# Each with the node that the warning names, and the side on which its values leave the range.
UNFIT = {
    "an input": (case("y = MatMul(i, eye)", {"i": normal(8, 8, scale=1e6)}), "y", "large"),
    "one negative element": (
        case(
            "y = MatMul(i, eye)",
            {"i": np.where(np.arange(8000) == 7777, -7e4, 1).astype("f").reshape(-1, 8)},
        ),
        "y",
        "large",
    ),
    "an activation": (
        case(CHAIN, {"i": normal(8, 8, scale=1e3)}, first=1e3 * EYE, second=EYE),
        "b",
        "large",
    ),
    "a weight": (case(CHAIN, {"i": normal(8, 8)}, first=EYE, second=1e6 * EYE), "y", "large"),
    "a tiny input": (case("y = MatMul(i, eye)", {"i": normal(8, 8, scale=1e-6)}), "y", "small"),
    "a tiny activation": (
        case(CHAIN, {"i": normal(4000, 8, scale=1e-3)}, first=1e-3 * EYE, second=EYE),
        "b",
        "small",
    ),
    "tiny weights": (
        case(CHAIN, {"i": normal(8, 8)}, first=EYE, second=normal(8, 8, scale=1e-7)),
        "y",
        "small",
    ),
    "what a pointwise convolution computes as it loads": (
        case(
            "a = Conv(i, w)  b = Mul(a, gain)  y = Conv(b, w)",
            {"i": normal(1, 8, 6, 6, scale=1e3)},
            w=EYE.reshape(8, 8, 1, 1),
            gain=np.full((8, 1, 1), 1e3, "f"),
        ),
        "b",
        "large",
    ),
    "a convolution's input": (
        case("y = Conv(i, w)", {"i": normal(1, 3, 6, 6, scale=1e6)}, w=normal(5, 3, 3, 3)),
        "y",
        "large",
    ),
}


def warnings_in(text):
    return [line for line in text.splitlines() if "half" in line or "halves" in line]


@pytest.mark.parametrize("name", SAFE_BY_DESIGN)
def test_what_halves_would_spoil_stays_in_floats_without_a_word(name, plugin, capfd):
    model, feeds = SAFE_BY_DESIGN[name]
    (actual,) = plugin_session(model, precision="f16").run(None, feeds)
    assert relative_error(actual, cpu_session(model).run(None, feeds)[0]) <= F16_BOUND
    assert warnings_in(capfd.readouterr().err) == []


@pytest.mark.parametrize("name", list(SAFE_BY_DESIGN)[:5])
def test_that_holds_for_the_own_readers_too(name, embercl):
    model, feeds = SAFE_BY_DESIGN[name]
    (expected,) = cpu_session(model).run(None, feeds)
    path = embercl.save(model)
    for file in (path, ir.convert(path, path.with_suffix(".xml"))):
        (actual,) = embercl.outputs(file, *embercl.input_flags(feeds), "--precision", "f16")
        assert relative_error(actual, expected) <= F16_BOUND


def test_a_table_that_feeds_no_multiply_keeps_every_digit(plugin):
    model, feeds = case(
        "y = Gather(table, i)", {"i": np.int64([4173, 16383])}, table=np.arange(16384, dtype="f")
    )
    assert plugin_session(model, precision="f16").run(None, feeds)[0].tolist() == [4173, 16383]


@pytest.mark.parametrize("name", UNFIT)
def test_what_does_not_fit_a_half_runs_in_floats_with_one_warning(name, plugin, capfd):
    (model, feeds), node, side = UNFIT[name]
    (expected,) = cpu_session(model).run(None, feeds)
    session = plugin_session(model, precision="f16", optimize=False)
    for _ in range(3):
        assert relative_error(session.run(None, feeds)[0], expected) <= F16_BOUND
    (warning,) = warnings_in(capfd.readouterr().err)
    assert f'node "{node}"' in warning
    assert f"too {side}" in warning


@pytest.mark.parametrize("scale", [1e6, 1e-6])
def test_a_run_is_checked_whatever_came_before_it(scale, plugin, capfd):
    model, feeds = case("y = MatMul(i, eye)", {"i": normal(64, 8)})
    session = plugin_session(model, precision="f16")
    (rounded,) = session.run(None, feeds)
    assert 1e-5 < relative_error(rounded, feeds["i"]) < 1e-3, "no halves were used"
    assert not session.run(None, {"i": 0 * feeds["i"]})[0].any()
    assert warnings_in(capfd.readouterr().err) == []
    scaled = feeds["i"] * np.float32(scale)
    assert relative_error(session.run(None, {"i": scaled})[0], scaled) < 1e-6
    assert len(warnings_in(capfd.readouterr().err)) == 1


def test_a_part_that_went_back_to_floats_stays_there_until_the_next_load(plugin):
    model, feeds = case("y = MatMul(i, eye)", {"i": normal(64, 8)})
    session = plugin_session(model, precision="f16")
    session.run(None, {"i": normal(64, 8, scale=1e6)})
    assert np.array_equal(session.run(None, feeds)[0], feeds["i"])
    (reloaded,) = plugin_session(model, precision="f16").run(None, feeds)
    assert np.array_equal(reloaded, feeds["i"].astype(np.float16))


def test_a_required_cache_serves_a_repeat_only_if_it_was_filled_by_one(embercl):
    model, fitting = case("y = MatMul(i, eye)", {"i": normal(64, 8)})
    unfit = {"i": normal(64, 8, scale=1e6)}
    flags = [embercl.save(model), "--precision", "f16", "--cache-dir", "cache"]
    required = [*flags, "--cache-mode", "require"]
    embercl.outputs(*flags, *embercl.input_flags(fitting))
    embercl.outputs(*required, *embercl.input_flags(fitting))
    assert "require" in embercl.error("run", *required, *embercl.input_flags(unfit))
    embercl.outputs(*flags, *embercl.input_flags(unfit))
    (result,) = embercl.outputs(*required, *embercl.input_flags(unfit))
    assert np.array_equal(result, unfit["i"])


def test_only_the_part_that_overflows_goes_back_to_floats(plugin):
    feeds = {"i": normal(8, 8, scale=1e6), "j": normal(8, 8)}
    model = model_of("a = MatMul(i, eye)  b = MatMul(j, eye)  y = Concat<axis=0>(a, b)", feeds)
    (result,) = plugin_session(model, precision="f16").run(None, feeds)
    assert np.array_equal(result[:8], feeds["i"])
    assert np.array_equal(result[8:], feeds["j"].astype(np.float16))


def test_an_overflow_in_every_one_of_many_layers_ends_right(plugin, capfd):
    layers = " ".join(f"x{i + 1} = MatMul(x{i}, eye)" for i in range(40))
    model, feeds = case(f"{layers} y = Identity(x40)", {"x0": normal(8, 8, scale=1e6)})
    assert np.array_equal(plugin_session(model, precision="f16").run(None, feeds)[0], feeds["x0"])
    assert len(warnings_in(capfd.readouterr().err)) == 1


def test_infinity_and_nan_are_no_overflow(plugin, capfd):
    feeds = {"i": np.float32([[np.inf] * 8, [np.nan] * 8, [1] * 8])}
    model = model_of("y = MatMul(i, w)", feeds, w=np.ones((8, 1), "f"))
    (result,) = plugin_session(model, precision="f16").run(None, feeds)
    np.testing.assert_array_equal(result, [[np.inf], [np.nan], [8]])
    assert warnings_in(capfd.readouterr().err) == []


def test_a_model_in_halves_keeps_its_own_types(plugin, capfd):
    feeds = {"i": np.float16([[-60000] * 8, [60000] * 8, [1] * 8])}
    model = model_of("y = MatMul(i, w)", feeds, w=np.ones((8, 1), np.float16))
    (result,) = plugin_session(model, precision="f16").run(None, feeds)
    assert result.dtype == np.float16
    assert result.tolist() == [[-np.inf], [np.inf], [8]]
    assert warnings_in(capfd.readouterr().err) == []
