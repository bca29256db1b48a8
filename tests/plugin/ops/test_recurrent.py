"""LSTM, GRU and RNN."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from plugin.ops.single_node import (
    Node,
    assert_left_to_the_cpu,
    assert_out_of_range,
    assert_same,
    assert_same_in_one_session,
    integers,
    open_model,
    reals,
    some_of,
)
from support.accuracy import F16_BOUND, F32_BOUND, relative_error
from support.sessions import cpu_session, plugin_session

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
BOTH = {"direction": "bidirectional"}


def layer(op, steps=5, batch=3, units=6, has="bhc", fed=False, dtype=np.float32, **attributes):
    """`has` names the optional inputs: bias, lengths, initial h and c, and peepholes."""
    directions, width = 1 + (attributes.get("direction") == "bidirectional"), GATES[op] * units
    random = np.random.default_rng(0)

    def weight(*shape):
        values = (random.standard_normal((directions, *shape)) / shape[-1] ** 0.5).astype(dtype)
        return values if fed else list(values)

    lengths = np.int32([steps, 0, 1, steps - 1] * batch)[:batch]
    state = directions, batch, units
    optional = {"b": weight(2 * width), "l": lengths, "h": reals(*state, dtype=dtype)}
    if op == "LSTM":
        optional |= {"c": reals(*state, dtype=dtype), "p": weight(3 * units)}
    inputs = [reals(steps, batch, 7, dtype=dtype), weight(width, 7), weight(width, units)]
    inputs += [value if key in has else None for key, value in optional.items()]
    return Node(op, *inputs, outputs=2 + (op == "LSTM"), hidden_size=units, **attributes)


def functions(names, alphas=(), betas=()):
    lists = {"activations": names.split(), "activation_alpha": alphas, "activation_beta": betas}
    return {name: list(values) for name, values in lists.items() if values}


CASES = [
    layer("LSTM", has="blhcp", clip=0.7, **BOTH),
    layer("RNN", has="", direction="reverse"),
    layer("LSTM", has="c", input_forget=1, fed=True),
    layer("GRU", has="blh", linear_before_reset=1, **BOTH),
    layer("GRU", has="l", linear_before_reset=1, clip=0.5),
    layer("LSTM", has="h", steps=1, batch=1, units=1),
    layer("GRU", has="blh", direction="reverse", clip=0.9, **functions("HardSigmoid Softsign")),
    layer("GRU", units=300, **BOTH),
    layer("RNN", has="blh", **BOTH, **functions("Relu Tanh")),
    layer("RNN", **functions("Affine", [0.5], [0.1])),
    layer("LSTM", dtype=np.float16),
    layer("LSTM", **functions("Sigmoid LeakyRelu Softplus", [0.2])),
    layer(
        "LSTM",
        **BOTH,
        **functions(
            "HardSigmoid Elu ScaledTanh Sigmoid ThresholdedRelu Tanh",
            [0.3, 0.8, 1.5, 0.1],
            [0.4, 0.6],
        ),
    ),
]


@pytest.mark.parametrize("node", some_of(CASES), ids=str)
def test_a_layer_gives_what_the_cpu_gives(node):
    assert_same(node.on_plugin(), node.on_cpu())


def sequences():
    sizes = (5, 3), (1, 1), (40, 2), (2, 9)
    return [layer("LSTM", *size, has="blhcp", clip=0.7, **BOTH) for size in sizes]


def test_one_session_takes_any_length_and_batch():
    assert_same_in_one_session(sequences())


def test_a_new_length_needs_no_new_plan_or_program(package, tmp_path):
    nodes = sequences()
    onnx.save(open_model(nodes), tmp_path / "model.onnx")
    model = package.Core({"prepare": "all"}).compile_model(tmp_path / "model.onnx")
    counts = set()
    for node in nodes:
        assert_same(model(node.feeds), node.on_cpu())
        report = model.report()
        counts.add((report["plans"], *report["programs"].values()))
    assert len(counts) == 1


@pytest.mark.parametrize(("steps", "batch"), [(0, 3), (5, 0)])
def test_an_empty_sequence_or_batch_gives_zeros(steps, batch):
    shapes = (steps, 2, batch, 6), (2, batch, 6), (2, batch, 6)
    node = layer("LSTM", steps, batch, has="bhcp", clip=0.7, **BOTH)
    assert_same(node.on_plugin(), [np.zeros(shape, np.float32) for shape in shapes])


def test_a_length_out_of_range_fails_that_run_alone():
    assert_out_of_range(CASES[0], "x4", [-1, 6, 2**31 - 1])


def test_the_batch_may_come_first():
    """The CPU provider lacks this layout."""
    plain, turned = CASES[0], layer("LSTM", has="blhcp", clip=0.7, layout=1, **BOTH)
    turned.feeds = {name: x.swapaxes(0, x.ndim > 1) for name, x in plain.feeds.items()}
    sequence, *states = plain.on_cpu()
    expected = [sequence.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    assert_same(turned.on_plugin(), expected)


@pytest.mark.parametrize("in_branch", [False, True])
def test_the_sequence_may_be_left_out_of_the_outputs(in_branch):
    node = CASES[0]
    model = node.model()
    model.graph.node[0].output[:2] = "", ""
    del model.graph.output[:2]
    if in_branch:
        inner = model.graph.node.pop()
        inner.output[2] = "memory"
        result = helper.make_tensor_value_info("memory", TensorProto.FLOAT, None)
        body = helper.make_graph([inner], "body", [], [result])
        model.graph.node.append(
            helper.make_node("If", ["yes"], ["y2"], then_branch=body, else_branch=body)
        )
        model.graph.initializer.append(numpy_helper.from_array(np.array(True), "yes"))
    assert_same(plugin_session(model, optimize=False).run(None, node.feeds), node.on_cpu()[2:])


def test_two_hundred_steps_stay_accurate_in_floats_and_halves(embercl, tmp_path):
    node = layer("LSTM", 200, 2, 256, has="b", **BOTH)
    for precision, bound in ("f32", F32_BOUND), ("f16", F16_BOUND):
        results = plugin_session(node.model(), precision=precision).run(None, node.feeds)
        assert max(map(relative_error, results, node.on_cpu())) <= bound
    onnx.save(node.model(), tmp_path / "model.onnx")
    assert embercl("inspect", "model.onnx", "--primitives").stdout.count("= MatMul") == 1


@pytest.mark.parametrize(
    ("dtype", "each", "fed"),
    some_of([(np.int8, (24,), [1]), (np.uint8, (), []), (np.int8, (), [0, 1])]),
)
def test_a_quantized_lstm_rounds_its_inputs_but_not_its_state(dtype, each, fed):
    plain = layer("LSTM", has="blhcp", **BOTH)
    middle = 128 * (dtype == np.uint8)
    codes = [integers(middle - 60, middle + 60, 2, rows, 24, dtype=dtype) for rows in (7, 6)]
    scales = [(np.abs(reals(2, *each)) + 1) / 200 for _ in codes]
    zeros = np.full((2, *each), middle, dtype)
    x, _, _, *others = plain.inputs
    constants = [list(array) for array in (*codes, scales[0], zeros, scales[1], zeros)]
    matrices = [codes[i] if i in fed else constants[i] for i in range(2)]
    inputs = x, *matrices, *others, *constants[2:]
    node = Node("com.microsoft.DynamicQuantizeLSTM", *inputs, outputs=3, **plain.attributes)
    results = node.on_plugin()
    assert max(map(relative_error, results, node.on_cpu())) <= 1e-2

    bytes_of_x, step, zero = Node("DynamicQuantizeLinear", x, outputs=3).on_cpu()
    weights = [
        ((np.float32(code) - middle) * scale.reshape(2, 1, -1)).swapaxes(1, 2)
        for code, scale in zip(codes, scales, strict=True)
    ]
    rounded = (np.float32(bytes_of_x) - zero) * step
    assert_same(
        results, Node("LSTM", rounded, *weights, *others, outputs=3, **plain.attributes).on_cpu()
    )


def test_an_activation_without_its_parameters_is_left_to_the_cpu():
    assert_left_to_the_cpu(layer("RNN", **functions("ThresholdedRelu")))


@pytest.mark.parametrize("index", range(8))
def test_an_input_of_the_wrong_shape_is_named(index):
    node = layer("LSTM", has="blhcp", fed=True)
    model = node.model()
    for port in model.graph.input:
        port.type.tensor_type.ClearField("shape")
    feeds = node.feeds | {f"x{index}": node.feeds[f"x{index}"][..., 1:]}
    with pytest.raises(Exception, match=r"subject.*input \d has the shape"):
        plugin_session(model).run(None, feeds)
    with pytest.raises(Exception, match="must have shape"):
        cpu_session(model).run(None, feeds)
