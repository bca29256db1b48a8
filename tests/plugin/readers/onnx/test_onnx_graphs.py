"""The ONNX reader on sound models: their tensors, their order, their functions and their bodies."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from plugin.readers.onnx.protos import (
    X,
    branch,
    call,
    constants_model,
    field,
    function,
    model,
    model_bytes,
    node,
    value,
    with_reference,
)

INTEGER_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def sample_arrays():
    arrays = [np.array([[np.iinfo(t).min, 1], [7, np.iinfo(t).max]], t) for t in INTEGER_TYPES]
    arrays += [np.array([-1.5, 0.1, 65504], t) for t in (np.float16, np.float32)]
    return [*arrays, np.array([True, False]), np.float32(2.5), np.zeros((2, 0), np.float32)]


def assert_same(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("raw", [True, False], ids=["raw", "typed fields"])
def test_initializers_of_every_type_keep_their_elements(embercl, raw):
    arrays = sample_arrays()
    tensors = [
        helper.make_tensor(
            f"t{index}",
            helper.np_dtype_to_tensor_dtype(array.dtype),
            array.shape,
            array.tobytes() if raw else np.ravel(array),
            raw=raw,
        )
        for index, array in enumerate(arrays)
    ]
    assert_same(embercl.run(constants_model(*tensors)), arrays)


def test_repeated_fields_may_be_packed_or_not(embercl):
    singles = b"".join(b"\x25" + element.tobytes() for element in X[:2])
    tensor = field(1, b"\x02\x02") + b"\x10\x01" + singles + field(4, X[2:].tobytes())
    graph = field(5, tensor + field(8, b"w")) + field(12, field(1, b"w"))
    assert_same(embercl.run(embercl.save(model_bytes(graph))), [X.reshape(2, 2)])


def test_constant_nodes_become_constants(embercl):
    attributes = [
        {"value": numpy_helper.from_array(X)},
        {"value_float": 0.0},
        {"value_int": -3},
        {"value_floats": [1.5, 2.5]},
        {"value_ints": [2**40, -1]},
    ]
    nodes = [node("Constant", [], [f"c{i}"], **a) for i, a in enumerate(attributes)]
    proto = model(nodes, inputs=[], outputs=[n.output[0] for n in nodes])
    expected = [X, np.float32(0), np.int64(-3), np.float32([1.5, 2.5]), np.int64([2**40, -1])]
    assert_same(embercl.run(proto), expected)
    assert embercl.json("inspect", "model.onnx")["nodes"] == 0


def test_an_initializer_listed_as_an_input_is_a_constant(embercl):
    weights = numpy_helper.from_array(X * 2, "w")
    proto = model([node("Add", ["x", "w"], ["y"])], inputs=["w", "x"], initializers=[weights])
    assert_same(embercl.run(proto, x=X), [X * 3])
    assert [port["name"] for port in embercl.json("inspect", "model.onnx")["inputs"]] == ["x"]


def test_declared_shapes_keep_their_symbols(embercl):
    proto = model(
        [node("Relu", ["x"], ["y"])],
        inputs=[value("x", ["batch", None, -1, 3]), value("any", None)],
        value_info=[value("y", ["batch", 5, 5, 3])],
    )
    report = embercl.json("inspect", embercl.save(proto))
    assert [port["shape"] for port in report["inputs"]] == [["batch", -1, -1, 3], None]
    assert report["outputs"] == [{"name": "y", "type": "f32", "shape": ["batch", 5, 5, 3]}]


def test_nodes_may_come_in_any_order(embercl):
    nodes = [
        node("Add", ["b", "a"], ["y"]),
        node("Add", ["a", "x"], ["b"]),
        node("Add", ["x", "x"], ["a"]),
    ]
    assert_same(embercl.run(model(nodes), x=X), [X * 5])


def test_the_default_domain_may_be_spelled_out(embercl):
    proto = model([node("Add", ["x", "x"], ["y"], domain="ai.onnx")])
    proto.opset_import[0].domain = "ai.onnx"
    assert_same(embercl.run(proto, x=X), [X * 2])


def test_functions_are_inlined_with_their_attributes(embercl):
    factor = with_reference(node("Constant", [], ["k"]), "value_float", AttributeProto.FLOAT, "by")
    scale = function(
        "Scale",
        ["a"],
        ["b"],
        [factor, node("Mul", ["a", "k"], ["b"])],
        attribute_protos=[helper.make_attribute("by", 10.0)],
    )
    inner = with_reference(call("Scale", ["a"], ["k"]), "by", AttributeProto.FLOAT, "first")
    twice = function(
        "Twice", ["a"], ["b"], [inner, call("Scale", ["k"], ["b"], by=2.0)], attributes=["first"]
    )
    nodes = [call("Twice", ["x"], ["y"], first=3.0), call("Twice", ["x"], ["z"])]
    proto = model(nodes, outputs=["y", "z"], functions=[twice, scale])
    assert_same(embercl.run(proto, x=X), [X * 6, X * 20])
    assert embercl.json("inspect", "model.onnx")["operators"] == {"Mul": 4}


def test_a_function_may_leave_out_pass_on_and_repeat_its_values(embercl):
    nodes = [node("Clip", ["a", "low"], ["clipped"]), node("Add", ["clipped", "a"], ["sum"])]
    several = function("Several", ["a", "low"], ["clipped", "sum", "a", "sum"], nodes)
    outputs = ["first", "same", "second"]
    proto = model([call("Several", ["x"], ["", *outputs])], outputs=outputs, functions=[several])
    assert_same(embercl.run(proto, x=X), [X * 2, X, X * 2])


def test_overloads_of_a_function_are_told_apart(embercl):
    functions = [
        function("F", ["a"], ["b"], [node(op, ["a", "a"], ["b"])], overload=op)
        for op in ("Add", "Mul")
    ]
    proto = model([call("F", ["x"], ["y"], overload="Mul")], functions=functions)
    assert_same(embercl.run(proto, x=X), [X * X])


def test_a_body_reads_the_values_around_it(embercl):
    """The If comes first in the file, and only its branches tell that it must run last."""
    choice = node(
        "If",
        ["flag"],
        ["y"],
        then_branch=branch([node("Add", ["double", "x"], ["result"])], "result"),
        else_branch=branch([node("Mul", ["double", "x"], ["result"])], "result"),
    )
    inputs = ["x", value("flag", [], TensorProto.BOOL)]
    proto = model([choice, node("Add", ["x", "x"], ["double"])], inputs=inputs)
    assert_same(embercl.run(proto, x=X, flag=np.array(True)), [X * 3])
    assert_same(embercl.run(proto, x=X, flag=np.array(False)), [2 * X * X])


def test_what_cannot_run_is_still_read_so_that_its_operator_is_named(embercl):
    text = helper.make_tensor("text", TensorProto.STRING, [1], [b"word"])
    nodes = [
        node("SequenceConstruct", ["x"], ["list"]),
        node("Optional", [], ["none"], type=helper.make_tensor_type_proto(TensorProto.FLOAT, [1])),
        node("StringNormalizer", ["text"], ["y"], stopwords=["a", "the"]),
    ]
    path = embercl.save(model(nodes, outputs=["list", "none", "y"], initializers=[text]))
    unsupported = embercl.json("inspect", path)["unsupported"]
    assert [entry["op"] for entry in unsupported] == [n.op_type for n in nodes]


@pytest.mark.download
def test_a_published_model_has_the_nodes_that_onnx_finds(embercl, model_path):
    path = model_path("minilm")
    graph = onnx.load(path).graph
    operators = [n.op_type for n in graph.node if n.op_type != "Constant"]
    report = embercl.json("inspect", path)
    assert report["operators"] == {op: operators.count(op) for op in set(operators)}
    assert [port["name"] for port in report["inputs"]] == [i.name for i in graph.input]
